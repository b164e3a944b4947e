"""A provider's bad replies and their cost, from its real client to both web pages' data."""

import pytest
from loopback import Step, serving
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, fenced, kernelwright

from kernelwright.tracking.store import client, experiment_id

pytestmark = [pytest.mark.soak, pytest.mark.xdist_group("flows")]


def test_each_ending_is_named_in_the_log_and_in_mlflow_and_is_paid_for(prefect, write):
    script = [
        Step(ending="refusal", refusal="no tests from me"),
        Step(ending="length", reasoning="Hmm.", reasoning_tokens=20),
        Step(fenced(PREFIX_FAST) + '```json\n{"knobs": {"UNUSED_STEP": [1,', "length"),
        Step("No code."),
    ]
    files = write("prefix.c", PREFIX), "--inputs", write("inputs.py", PREFIX_INPUTS)
    with serving("anthropic", *script) as server:
        model = "--model", "anthropic:m", "--base-url", server.url, "--price", "1000,2000", "--max-dollars", 1
        done = kernelwright("tune", *files, *model, "--rewrites", 3, "--json")

    (result,) = done.json["results"]
    assert (len(server.requests), result["model_calls"], result["dollars"]) == (4, 4, pytest.approx(0.2))
    query = {"logs": {"flow_run_id": {"any_": [result["flow_run_id"]]}}}
    in_prefect = "\n".join(line["message"] for line in prefect.request("POST", "/logs/filter", json=query).json())
    traces = client().search_traces(locations=[experiment_id()], run_id=result["mlflow_run_id"])
    in_mlflow = "\n".join(span.attributes.get("fault", "") for trace in traces for span in trace.data.spans)
    for told in (done.stderr, in_prefect, in_mlflow):
        for named in ("refused: no tests from me", "reasoning used every output token", "cut off at the limit"):
            assert named in told
    for log in (done.stderr, in_prefect):
        assert log.index("the plan takes one call, which leaves 2 rewrites") < log.index("no tests from me")
