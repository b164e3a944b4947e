"""Model calls as MLflow traces.

MLflow's own tracer follows OTEL_* variables to other places or to none, and belongs to the program that imports us.
So these have a tracer of their own.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from mlflow.entities import LiveSpan
from mlflow.tracing.constant import SpanAttributeKey
from mlflow.tracing.export.mlflow_v3 import MlflowV3SpanExporter
from mlflow.tracing.processor.mlflow_v3 import MlflowV3SpanProcessor
from mlflow.tracing.trace_manager import InMemoryTraceManager
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Tracer

from kernelwright.models.exchange import Exchange, Reply
from kernelwright.tracking.store import client, experiment_id, tracking_uri

_PLACE_TAG = "place"


class _Exporter(MlflowV3SpanExporter):
    def _should_enable_async_logging(self) -> bool:
        return False  # a delivery is not done until its traces are there


def log_traces(run_id: str, exchanges: Sequence[Exchange]) -> None:
    """One per call, leaving out those that the run has already."""
    if not exchanges:
        return
    experiment, tracer = experiment_id(), _tracer()
    earlier = client().search_traces(locations=[experiment], run_id=run_id, include_spans=False, max_results=500)
    done = {trace.info.tags.get(_PLACE_TAG) for trace in earlier}
    for exchange in exchanges:
        request, reply = exchange.request, exchange.reply
        is_lost = reply.ending == "lost"  # several of those may come before a place's reply
        place = f"{request.place}@{exchange.ended}" if is_lost else str(request.place)
        if place in done:
            continue
        start = exchange.ended if reply.replayed else exchange.ended - reply.seconds
        tags = {_PLACE_TAG: place, "kernel": request.place.kernel}
        span = _start_trace(tracer, f"{request.place.kernel}: {request.place}", start, experiment, run_id, tags)
        span.set_span_type("CHAT_MODEL")
        span.set_inputs({"messages": [asdict(message) for message in request.messages]})
        answer = {"choices": [{"message": {"role": "assistant", "content": reply.text}}]}
        span.end(answer, _attributes(reply), "ERROR" if is_lost else "OK", int(1e9 * exchange.ended))


def _attributes(reply: Reply) -> dict[str, Any]:
    attributes: dict[str, Any] = {"model": reply.model, "replayed": reply.replayed, "ending": reply.ending}
    attributes["dollars"] = "unknown" if reply.dollars is None else reply.dollars
    if reply.fault:
        attributes["fault"] = reply.fault
    if reply.input_tokens is not None and reply.output_tokens is not None:
        counts = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        attributes[SpanAttributeKey.CHAT_USAGE] = counts | {"total_tokens": sum(counts.values())}
    return attributes


def _tracer() -> Tracer:
    limits = SpanLimits(max_span_attributes=SpanLimits.UNSET, max_span_attribute_length=SpanLimits.UNSET)
    provider = TracerProvider(ALWAYS_ON, Resource.get_empty(), shutdown_on_exit=False, span_limits=limits)
    provider._disabled = False  # no argument overrides OTEL_SDK_DISABLED
    provider.add_span_processor(MlflowV3SpanProcessor(_Exporter(tracking_uri()), export_metrics=False))
    return provider.get_tracer(__name__)


def _start_trace(
    tracer: Tracer, name: str, start: float, experiment: str, run_id: str, tags: dict[str, str]
) -> LiveSpan:
    attributes = {SpanAttributeKey.EXPERIMENT_ID: json.dumps(experiment)}
    started = tracer.start_span(name, Context(), attributes=attributes, start_time=int(1e9 * start))
    traces = InMemoryTraceManager.get_instance()  # type: ignore[no-untyped-call]
    with traces.get_trace(str(traces.get_mlflow_trace_id_from_otel_id(started.get_span_context().trace_id))) as trace:
        assert trace
        trace.info.tags.update(tags)
        trace.info.trace_metadata["mlflow.sourceRun"] = run_id
        span: LiveSpan = next(iter(trace.span_dict.values()))
    return span
