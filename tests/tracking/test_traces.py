import os
import secrets
import socket

import pytest

from kernelwright.models.exchange import Exchange, Message, Place, Reply, Request
from kernelwright.tracking.store import client, experiment_id

pytestmark = pytest.mark.xdist_group("flows")

REQUEST = Request(Place("k", "rewrite", 1), (Message("user", "Make Größe faster."),))
ANSWERED = Exchange(REQUEST, Reply("int a;", "m", input_tokens=3, output_tokens=4, seconds=2.0), 1000.0)


def traces_after(*deliveries):
    run_id = client().create_run(experiment_id(), run_name=secrets.token_hex(4)).info.run_id
    from kernelwright.tracking.traces import log_traces

    for exchanges in deliveries:
        log_traces(run_id, exchanges)
    return client().search_traces(locations=[experiment_id()], run_id=run_id, order_by=["timestamp_ms ASC"])


@pytest.mark.parametrize(
    "variables",
    [
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "{}", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"},
        {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "{}/v1/traces", "MLFLOW_TRACE_ENABLE_OTLP_DUAL_EXPORT": "true"},
        {"OTEL_SDK_DISABLED": "true"},
        {"OTEL_TRACES_SAMPLER": "always_off", "MLFLOW_TRACE_SAMPLING_RATIO": "0"},
        {"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": "8", "OTEL_ATTRIBUTE_COUNT_LIMIT": "2"},
        {"OTEL_SERVICE_NAME": "theirs", "MLFLOW_ENABLE_ASYNC_TRACE_LOGGING": "true"},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_traces_reach_mlflow_whole_whatever_the_environment_asks_of_opentelemetry(variables, monkeypatch):
    client()
    import mlflow

    with socket.create_server(("127.0.0.1", 0)) as collector:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(f"http://127.0.0.1:{collector.getsockname()[1]}"))
        mlflow.tracing.reset()  # as in a process that started with them
        before = dict(os.environ)

        (trace,) = traces_after([ANSWERED])

        collector.setblocking(False)
        with pytest.raises(BlockingIOError):
            collector.accept()
    (span,) = trace.data.spans
    assert (span.name, span.span_type, trace.info.execution_duration) == ("k: rewrite-1", "CHAT_MODEL", 2000)
    assert span.inputs["messages"][0]["content"] == "Make Größe faster."
    assert span.outputs["choices"][0]["message"]["content"] == "int a;"
    assert (trace.info.token_usage["total_tokens"], dict(os.environ)) == (7, before)


def test_each_lost_request_is_one_failed_trace_however_often_it_is_delivered():
    exchanges = [*(Exchange(REQUEST, Reply("", "m", ending="lost"), ended) for ended in (10.0, 20.0)), ANSWERED]

    traces = traces_after(exchanges[:1], exchanges, exchanges)

    endings = [(trace.info.state, trace.data.spans[0].attributes["ending"]) for trace in traces]
    assert endings == [("ERROR", "lost"), ("ERROR", "lost"), ("OK", "complete")]
    assert traces[0].data.spans[0].attributes["fault"] == exchanges[0].reply.fault
