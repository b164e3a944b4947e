"""Model calls as MLflow traces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import mlflow

from kernelwright.models.exchange import Exchange
from kernelwright.tracking.store import client, experiment_id

_PLACE_TAG = "place"


def log_traces(run_id: str, exchanges: Sequence[Exchange]) -> None:
    """One per call, leaving out those that the run has already."""
    if not exchanges:
        return
    experiment = experiment_id()
    earlier = client().search_traces(locations=[experiment], run_id=run_id, include_spans=False, max_results=500)
    done = {trace.info.tags.get(_PLACE_TAG) for trace in earlier}
    for exchange in exchanges:
        request, reply = exchange.request, exchange.reply
        if str(request.place) in done:
            continue
        attributes: dict[str, Any] = {"model": reply.model, "replayed": reply.replayed}
        attributes["dollars"] = "unknown" if reply.dollars is None else reply.dollars
        if reply.input_tokens is not None and reply.output_tokens is not None:
            counts = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
            attributes["mlflow.chat.tokenUsage"] = counts | {"total_tokens": sum(counts.values())}
        span = mlflow.start_span_no_context(
            f"{request.place.kernel}: {request.place}",
            "CHAT_MODEL",
            inputs={"messages": [asdict(message) for message in request.messages]},
            attributes=attributes,
            tags={_PLACE_TAG: str(request.place), "kernel": request.place.kernel},
            metadata={"mlflow.sourceRun": run_id},
            experiment_id=experiment,
            start_time_ns=int(1e9 * (exchange.ended - reply.seconds * (not reply.replayed))),
        )
        answer = {"choices": [{"message": {"role": "assistant", "content": reply.text}}]}
        span.end(outputs=answer, end_time_ns=int(1e9 * exchange.ended))
    mlflow.flush_trace_async_logging()
