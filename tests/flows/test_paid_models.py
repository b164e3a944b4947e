"""Whole runs, through a provider's real client, against a loopback server that counts requests."""

import json
import multiprocessing
import os
import signal

import pytest
from forked import command_in
from loopback import Step, serving
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, SCALE, fenced

from kernelwright.common.files import home

pytestmark = pytest.mark.xdist_group("flows")

NO_QUOTA = Step(status=429, body={"error": {"code": "insufficient_quota", "message": "You exceeded your quota."}})
PATIENCE = 300
"""Seconds after which a test fails instead of hanging."""


@pytest.fixture
def command(write):
    def command(server, model=None, **pipeline):
        prefix = {"source": str(write("prefix.c", PREFIX)), "inputs": str(write("inputs.py", PREFIX_INPUTS))}
        entry = server.entry(price={"input": 1000, "output": 2000}, **model or {})
        kernels = [prefix, *pipeline.pop("more_kernels", ())]
        defaults = {"kernels": kernels, "model": entry, "testing": [], "strategy": "one_prompt", "retry_delay": 0}
        path = write("p.yaml", json.dumps({"pipelines": {"default": defaults | pipeline}}))
        return ["run", "-f", str(path), "--json"]

    return command


def test_a_spent_quota_is_asked_once_and_the_run_keeps_what_it_has_found(cli, command, write):
    with serving("openai", Step("a start", then="drop"), Step(fenced(PREFIX_FAST)), NO_QUOTA) as server:
        done = cli(*command(server, more_kernels=[str(write("scale.c", SCALE))]))

    first, second = done.json["results"]
    assert (len(server.requests), first["status"], second["status"]) == (3, "improved", "failed")
    assert (first["model_calls"], second["model_calls"]) == (2, 0)
    assert first["dollars"] > 0.05  # what the whole reply alone cost
    assert "quota or credit for openai:m is spent" in second["error"]
    assert any("is spent" in warning for warning in first["warnings"])


@pytest.mark.soak
@pytest.mark.parametrize(("pipeline", "requests"), [({"budget": {"calls": 1}}, 1), ({"retries": 1}, 2)])
def test_a_silent_model_is_asked_as_often_as_the_pipeline_allows(cli, command, pipeline, requests):
    with serving("anthropic", Step("a start", then="hang")) as server:
        done = cli(*command(server, {"timeout": 0.5}, **pipeline))

    (result,) = done.json["results"]
    assert (len(server.requests), result["model_calls"], result["status"]) == (requests, requests, "failed")
    assert min(result["tokens"], result["dollars"]) > 0
    assert "silent for 0.5 s" in result["error"]


@pytest.mark.soak
def test_ctrl_c_hangs_up_on_parallel_calls_and_a_resume_pays_only_for_those(cli, command):
    fast, hanging = Step(fenced(PREFIX_FAST)), Step("a start", then="hang")
    with serving("openai", fast, hanging, hanging, fast) as server:
        words = command(server, strategy={"name": "evolve", "options": {"width": 3}}, budget={"rewrites": 3})
        words += ["--resume", "paid"]
        (folder := home("runs") / "paid").mkdir()
        process = multiprocessing.get_context("spawn").Process(target=command_in, args=(dict(os.environ), words))
        process.start()
        try:
            assert all(server.waiting.acquire(timeout=PATIENCE) for _ in range(2))
            while not any(folder.glob("*/*.yaml")) and process.is_alive():
                process.join(0.1)
            os.kill(process.pid, signal.SIGINT)
            process.join(PATIENCE)
            assert process.exitcode is not None
        finally:
            process.kill()
        done = cli(*words)

    (result,) = done.json["results"]
    assert (len(server.requests), result["model_calls"], result["status"]) == (5, 5, "improved")
