import json
from pathlib import Path

import numpy as np
import pytest
from support import ScriptedModel, fenced, opencl_toolchain

from kernelwright import KernelwrightError, MockChatModel, tune_kernel
from kernelwright.tracking.store import client

# Quadratic, so that a rewrite wins by far more than any machine's noise. Yet it claims to take no time.
PREFIX = """
extern "C" float prefix(long *out, int *x, int n) {
    for (int i = 0; i < n; i++) {
        long sum = 0;
        for (int j = 0; j <= i; j++) sum += x[j];
        out[i] = sum;
    }
    return 1e-9f * block_size_x;
}
"""
LINEAR = """
extern "C" float prefix(long *out, int *x, int n) {
    long sum = 0;
    for (int i = 0; i < n; i++) out[i] = sum += x[i];
    return 1000;
}
"""
SCRIPT = "n = dim(300)\ninput = [np.zeros(n, np.int64), rng.integers(-9, 9, n).astype(np.int32), n]"


def test_a_rewrite_is_gated_and_timed_by_our_clock_whatever_time_it_returns(tmp_path):
    x = np.random.default_rng(0).integers(-9, 9, 3000).astype(np.int32)
    only_at_that_size = LINEAR.replace("i < n", "i < (n == 3000 ? n : n / 2)")
    replies = fenced(SCRIPT, "python"), "1. Keep a sum.", fenced(only_at_that_size, "cpp"), fenced(LINEAR, "cpp")
    model = ScriptedModel(tmp_path, *replies)
    arguments = [np.zeros(x.size, np.int64), x, np.int32(x.size)]

    rows, env = tune_kernel("prefix", PREFIX, 1, arguments, {"block_size_x": [2, 1]}, model=model.name)

    assert [row["block_size_x"] for row in rows] == [2, 1]
    assert env["best_config"] is rows[1]
    rewrite = env["rewrite"]
    assert (rewrite["status"], rewrite["model_calls"]) == ("improved", 5), rewrite
    assert rewrite["speedup"] > 5
    assert "for (int i = 0; i < n; i++) out[i] = sum += x[i];" in Path(rewrite["best_source"]).read_text()
    assert "wrong_output" in model.prompts[3]


@pytest.mark.soak
@pytest.mark.parametrize("lang", ["OpenCL", "CUDA"])
def test_a_device_kernel_reaches_the_gate_with_its_launch(lang):
    body = (
        "for (int k = 0; k < ITEMS; k++) {{ int i = ({0} * ITEMS + k) * WIDTH + {1}; if (i < n) y[i] = {2} * x[i]; }}"
    )
    more = {}
    if lang == "OpenCL":
        opencl_toolchain().close()
        body = body.format("get_group_id(0)", "get_local_id(0)", 2)
        source = f"__kernel void scale(__global float *y, __global const float *x, int n) {{ {body} }}"
    else:
        body = body.format("blockIdx.x", "threadIdx.x", "gain[0]")
        source = f"__constant__ float gain[1];\n__global__ void scale(float *y, const float *x, int n) {{ {body} }}"
        more["cmem_args"] = {"gain": np.float32([2])}
    x = np.random.default_rng(0).random(1000, dtype=np.float32)
    more |= {"block_size_names": ["WIDTH"], "grid_div_x": ["WIDTH", "ITEMS"], "model": MockChatModel()}

    _, env = tune_kernel("scale", source, 1000, [0 * x, x, np.int32(1000)], {"WIDTH": [32], "ITEMS": [4]}, **more)

    assert env["rewrite"]["error"] is None
    assert env["rewrite"]["launch"] == "block (32), grid ((problem_size_x + 127) / 128)"


def test_a_rewrite_that_cannot_be_checked_says_why_and_keeps_the_rows(capsys):
    rows, env = tune_kernel("f", "float f(int n) { return 1; }", 1, [np.int32(1)], {"block_size_x": [1]}, model="mock")
    assert rows[0]["time"] == 1
    assert env["rewrite"]["status"] == "failed"
    assert "not rewritten. It changes none of its arguments" in capsys.readouterr().err


def test_an_unknown_model_is_refused_before_the_sweep(tune, capsys):
    with pytest.raises(KernelwrightError, match="Did you mean 'mock'"):
        tune(model="mok")
    assert not capsys.readouterr().out


@pytest.mark.soak
def test_a_tracked_sweep_is_a_run_with_every_row_and_no_speedup(tune, tmp_path):
    _, env = tune(faults=[0, 2], sizes=[2, 1], metrics={"rate": "8 / time"}, track=True)

    run = client().get_run(env["mlflow_run_id"])
    assert run.info.status == "FINISHED"
    assert run.data.params["best.block_size_x"] == "1"
    assert [run.data.metrics[name] for name in ("best_ms", "configs_tried", "configs_failed")] == [1, 4, 2]
    assert "speedup" not in run.data.metrics
    table = json.loads(Path(client().download_artifacts(run.info.run_id, "configurations.json", tmp_path)).read_text())
    rows = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
    assert [(row["status"], row["time_ms"]) for row in rows] == [("ok", 2), ("crash", None), ("ok", 1), ("crash", None)]


@pytest.mark.parametrize(("chosen", "tolerance"), [({}, None), ({"atol": 0.01}, (1e-5, 0.01))])
def test_a_chosen_atol_is_the_gates_tolerance(tune, monkeypatch, chosen, tolerance):
    problems = []

    def refuse(problem, folder):
        problems.append(problem)
        raise KernelwrightError("Seen.")

    monkeypatch.setattr("kernelwright.tuner.rewriting.LocalWorkbench", refuse)
    tune(sizes=[1], model="mock", **chosen)
    assert [problem.tolerance for problem in problems] == [tolerance]
