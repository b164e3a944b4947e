from contextlib import closing

import numpy as np
import pytest

from kernelwright import api, suite
from kernelwright.backends import open_backend
from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import BuildSettings, OutOfBoundsError, UnavailableError
from kernelwright.errors import CandidateError, InputError, ScriptError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import Source
from kernelwright.kernel.test import Test
from kernelwright.sandbox import usage
from kernelwright.sandbox.policy import Limits
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.verify.original import Original

SHIFTED = """__kernel void k(__global float *out, __global const float *x, int shift) {
    int i = get_global_id(0);
    if (i < 100) out[i + shift] = x[i];
}"""


@pytest.fixture(scope="module")
def backend():
    try:
        opened = open_backend(BuildSettings("opencl"))
    except UnavailableError as error:
        pytest.skip(error.message)
    with closing(opened):
        yield opened


@pytest.fixture
def worker(backend):
    with closing(Arena()) as arena, closing(backend.worker(arena)) as made:
        yield made


def kernel_of(backend, code):
    source = Source(code, "opencl", "kernel.cl")
    return Kernel(source, backend.describe(source, None))


def launch(backend, worker, shift, placement=Placement.END_GUARDED):
    kernel = kernel_of(backend, SHIFTED)
    arguments = kernel.signature.bind([np.zeros(100, np.float32), np.ones(100, np.float32), np.array(shift)])
    return worker.launch(backend.build(kernel, SHIFTED), [arguments], placement, 20, cold=True).outputs[0][0]


@pytest.mark.parametrize("in_place", [True, False], ids=["on the arena", "on a copy, as a GPU does"])
def test_guards_catch_writes_on_both_sides(backend, worker, monkeypatch, in_place):
    monkeypatch.setattr(backend, "in_place", in_place and backend.in_place)
    assert launch(backend, worker, 0).all()
    for shift, side in ((1, "past the end"), (-1, "before the start")):
        with pytest.raises(OutOfBoundsError, match=side):
            launch(backend, worker, shift)


def test_a_reused_worker_is_a_new_process(backend, worker):
    if not backend.device.is_cpu:
        pytest.skip("only a kernel on the processor shares a process with its worker")
    processes = set()
    for _ in range(3):
        launch(backend, worker, 0, Placement.TIMING)
        processes.add(max(pid for pid, _ in usage._descendants(worker._driver.job._process.pid)))
        worker.close()
    assert len(processes) == 3


def test_the_truth_is_computed_in_double_precision(backend):
    code = "__kernel void k(__global float2 *a) { if (!get_global_id(0)) a[0].y = native_sqrt(a[0].x + 1e-9f); }"
    kernel = kernel_of(backend, code)
    with closing(Original(kernel, backend)) as original:
        truth = original.wider_answer(kernel.signature.bind([np.ones(2, np.float32)]), [0], 20)
    assert truth[0][1] == pytest.approx(1 + 5e-10, abs=1e-12)


@pytest.mark.parametrize(
    ("code", "reason", "message"),
    [
        ("__kernel void k(__global int *a) {\n\n*a = nothing; }", "compile_error", "kernel.cl:3"),
        (
            "__kernel void k(__global int *a) { volatile __local int t[1 << 24]; t[*a] = 1; *a = t[a[1]]; }",
            "resource_limit",
            "67,108,864 bytes of local memory",
        ),
        (
            "__attribute__((reqd_work_group_size(8, 1, 1))) __kernel void k(__global int *a) {}",
            "bad_knobs",
            r"requires work-groups of \(8, 1, 1\)",
        ),
    ],
    ids=["syntax", "local memory", "required block"],
)
def test_a_failed_build_is_explained(backend, code, reason, message):
    with pytest.raises(CandidateError, match=message) as caught:
        backend.build(kernel_of(backend, code), code)
    assert caught.value.reason == reason


def test_an_unknown_device_lists_the_choices(backend):
    with pytest.raises(InputError, match="No device matches 'abacus'") as caught:
        open_backend(BuildSettings("opencl", device="abacus"))
    assert backend.device.name in caught.value.hint


def test_a_script_gives_the_problem_size_and_arrays_in_any_order():
    script = "input = [np.asfortranarray(np.arange(6).reshape(2, 3))]\nproblem_size = (np.int32(3), 2)"
    with closing(ScriptRunner(Test("test", script, "user"), Limits())) as runner:
        output = runner.run(0, on_device=True)
        assert (output.problem_size, output.arguments[0].tobytes()) == ((3, 2), np.arange(6).tobytes())
        for line, message in (("problem_size = 2.5", "whole number"), ("grid_div_x = ['a']", "kernel's source")):
            with pytest.raises(ScriptError, match=message):
                runner.run(0, script=f"input = []\n{line}", on_device=True)


@pytest.mark.soak
@pytest.mark.parametrize("name", [name for name, path in suite.sources().items() if path.suffix == ".cl"])
def test_every_bundled_kernel_matches_numpy(backend, name):
    source, inputs = suite.locate(name)
    verdict = api.check(source, source, inputs)
    assert verdict.accepted, verdict
