"""Data stays where the kernel runs, and no check is the weaker for it."""

import re
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SCALE, opencl_toolchain

from kernelwright.devices import host_memory
from kernelwright.devices.arguments import Arguments
from kernelwright.devices.cuda.device import CudaDevice
from kernelwright.devices.layout import Placement
from kernelwright.devices.spreading import Spread
from kernelwright.errors import CandidateError
from kernelwright.kernel.results import Candidate, Choice
from kernelwright.kernel.source import Source, read_source
from kernelwright.kernel.test import Test
from kernelwright.languages.registry import BY_NAME
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem

N = 1_000_003
INPUTS = f"n = dim({N})\ninput = [np.zeros(n, 'f'), rng.random(n, 'f'), n]"
THIRDS = """__kernel void scale(__global float *out, __global const float *x, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = x[i] / 3;
}"""
INEXACT = THIRDS.replace("/ 3", "* (1.0f / 3)")
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.fixture(scope="module")
def discrete(tmp_path_factory):
    folder = tmp_path_factory.mktemp("discrete")
    (folder / "scale.cl").write_text(THIRDS)
    opencl_toolchain().close()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELWRIGHT_OPENCL_DISCRETE", "1")
        workbench = LocalWorkbench(Problem(folder / "scale.cl"), folder)
    with workbench:
        assert not workbench.run_test(Test("user", INPUTS, "user")).error
        yield workbench


@pytest.fixture
def rank(discrete):
    """One ranking launch. Gives the bytes that went between host and device, as the driver counts them."""
    with closing(discrete.gate.worker()) as worker:

        def moved(code):
            program = discrete.toolchain.build(discrete.kernel, code)
            before = worker.memory.driver.ask("traffic")["bytes"]
            discrete.stopwatch.time(worker, program)
            return worker.memory.driver.ask("traffic")["bytes"] - before

        yield moved


def test_a_ranking_launch_whose_result_is_known_moves_under_a_hundredth_of_the_arguments(rank):
    uploads = [rank(THIRDS), rank(THIRDS)]  # the two timed cases take turns
    known = [rank(f"#define block_size_x {size}\n{THIRDS}") for size in (32, 64, 128)]
    assert all(moved >= 4 * N for moved in uploads)
    assert 0 < max(known) < 0.01 * 8 * N


def test_a_new_result_is_read_back_once_and_its_inputs_never(rank):
    rank(THIRDS), rank(THIRDS)
    first, later = [rank(INEXACT), rank(INEXACT)], [rank(INEXACT), rank(INEXACT)]
    assert all(4 * N <= moved < 4.1 * N for moved in first)
    assert max(later) < 0.01 * 8 * N


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        ("if (i == 777777) out[i] = 1;", "wrong_output"),
        ("if (i == n - 1) ((__global uint *)x)[i] ^= 1;", "input_changed"),
        ("if (i == n) out[i] = 1;", "out_of_bounds"),
    ],
)
def test_one_wrong_value_in_resident_data_is_caught_and_does_not_spoil_the_next_launch(rank, mistake, reason):
    rank(THIRDS), rank(THIRDS)
    with pytest.raises(CandidateError) as caught:
        rank(THIRDS.replace("\n}", f"\n{mistake}\n}}"))
    assert caught.value.reason == reason
    assert max(rank(THIRDS), rank(THIRDS)) < 0.01 * 8 * N


def test_a_damaged_pristine_copy_is_uploaded_again_and_blamed_on_nobody(discrete, rank):
    rank(THIRDS), rank(THIRDS)
    memory = discrete.gate.memory
    copies = [name for name, size in memory._buffers.items() if size == 4 * N]
    memory._upload((name, 400, np.full(4, 9, np.uint8)) for name in copies)
    assert rank(THIRDS) >= 4 * N


def test_the_first_and_last_samples_of_a_confirmation_read_everything(discrete, monkeypatch):
    reads, real = [], type(discrete.gate.memory).inspect

    def inspect(memory, layout, sets, resident):
        reads.append(not resident)
        return real(memory, layout, sets, resident)

    monkeypatch.setattr(type(discrete.gate.memory), "inspect", inspect)
    # A challenger that is plainly slower is dropped without a last look.
    monkeypatch.setattr("kernelwright.sweep.confirm._HOPELESS", 0.0)
    sides = (
        Choice(Candidate(name, code)) for name, code in (("a", THIRDS), ("b", "#define block_size_x 128\n" + THIRDS))
    )
    discrete.confirm(*sides, attempt=1)
    assert (all(reads[:4]), all(reads[-4:]), all(reads)) == (True, True, False)  # a sample is two launches


def test_a_discrete_device_claims_guard_zones_and_no_guard_pages(discrete):
    verdict = discrete.check(Candidate("inexact", INEXACT))
    assert (verdict.accepted, "guard zones" in verdict.detail, "guard pages" in verdict.detail) == (True, True, False)
    assert discrete.environment["memory"] == "discrete"


def test_arguments_beyond_a_devices_memory_are_refused_with_the_need_and_the_limit(discrete, monkeypatch):
    device = discrete.toolchain.device
    monkeypatch.setattr(device, "facts", replace(device.facts, memory_bytes=5_000_000))
    error = discrete.run_test(Test("second", INPUTS, "user")).error
    assert ("needs 8,0" in error, "the limit is 5,000,000" in error) == (True, True)


def test_arguments_beyond_the_machines_memory_are_refused_too(write, tmp_path, monkeypatch):
    monkeypatch.setattr("kernelwright.devices.arena.memory_bytes", lambda: 20_000_000)
    with LocalWorkbench(Problem(write("scale.c", SCALE)), tmp_path) as workbench:
        error = workbench.run_test(Test("user", INPUTS, "user")).error
    assert re.search(r"needs 24,0\d\d,\d+ bytes.*the limit is 20,000,000", error)


def test_the_processor_copies_no_input_that_a_launch_left_alone(write, monkeypatch):
    with ExitStack() as stack:
        toolchain = stack.enter_context(closing(Toolchain(BY_NAME["c"], BuildSettings())))
        worker = stack.enter_context(closing(toolchain.device.worker(toolchain.device.memory())))
        kernel = toolchain.describe(read_source(write("scale.c", SCALE)))
        large, small = (
            Arguments(kernel.signature.bind([np.zeros(n, "f"), np.ones(n, "f"), np.array(n)])) for n in (5 * N, 100)
        )
        program, written, real = toolchain.build(kernel, SCALE), [], worker.memory._write
        worker.launch(program, [large], Placement.TIMING, 20, resident=True)
        worker.launch(program, [small], Placement.END_GUARDED, 20)
        monkeypatch.setattr(worker.memory, "_write", lambda at, data: (written.append(data.size), real(at, data)))
        (outputs,) = worker.launch(program, [large], Placement.TIMING, 20, resident=True).outputs
        assert (written, (outputs[0] == 2).all()) == ([20 * N, 4], True)


@quick
@given(st.integers(1, 300), st.randoms(use_true_random=False))
def test_a_digest_changes_with_any_bit_and_with_the_order(size, random):
    data = np.frombuffer(random.randbytes(size), np.uint8)
    flipped = data.copy()
    flipped[random.randrange(size)] ^= 1 << random.randrange(8)
    assert host_memory.digest(flipped) != host_memory.digest(data) == host_memory.digest(data.copy())
    assert (host_memory.digest(data[::-1].copy()) == host_memory.digest(data)) == (data[::-1] == data).all()


def test_the_cuda_digest_kernel_agrees_with_the_host_on_the_virtual_gpu():
    data = np.random.default_rng(0).integers(0, 256, 50_000, np.uint8)
    ranges = [(0, 50_000), (4096, 12_345), (16_441, 4_103), (8, 1)]
    table = np.array([(*pair, 0) for pair in ranges], np.uint64)
    with closing(Toolchain(BY_NAME["cuda"], BuildSettings(device="virtual"))) as toolchain:
        source = read_source(CudaDevice.helper_source)
        kernel = toolchain.describe(source, "kernelwright_digest")
        values = [data, table, np.array(host_memory.DIGEST_KEY, np.uint64), np.array(1)]
        sets = [Arguments(kernel.signature.bind(values, (3 * 256, len(ranges))))]
        with closing(toolchain.device.worker(toolchain.device.memory())) as worker:
            launch = worker.launch(toolchain.build(kernel, kernel.code), sets, Placement.END_GUARDED, 60)
            found = launch.outputs[0][1][:, 2].tolist()
    assert found == [host_memory.digest(data[start : start + size]) for start, size in ranges]


ROWS = """\
void thirds(float **out, const float *const *x, int n) {
    for (int i = FIRST; i < n; i += STEP)
        for (int j = 0; j < 600 + i; j++) out[i][j] = x[i][j] / 3;
    // end
}
"""


@pytest.mark.parametrize("language", ["c", pytest.param("cuda", marks=pytest.mark.soak)])
def test_rows_stay_resident_and_a_known_result_is_not_read_again(language, write, monkeypatch):
    code = ROWS.replace("FIRST", "0").replace("STEP", "1")
    if language == "cuda":
        code = "__global__ " + ROWS.replace("FIRST", "threadIdx.x").replace("STEP", "blockDim.x")
    x = [np.full(600 + i, i, np.float32) for i in range(700)]
    gathered, real = [], Spread.gathered
    monkeypatch.setattr(Spread, "gathered", lambda *given: gathered.append(1) or real(*given))
    with ExitStack() as stack:
        toolchain = stack.enter_context(closing(Toolchain(BY_NAME[language], BuildSettings())))
        worker = stack.enter_context(closing(toolchain.device.worker(toolchain.device.memory())))
        kernel = toolchain.describe(Source(code, language, "rows"))
        slots = kernel.signature.bind([[0 * row for row in x], x, np.array(len(x))], (1,))
        arguments = Arguments(slots)

        def digests(last=""):
            program = toolchain.build(kernel, code.replace("// end", last))
            return worker.launch(program, [arguments], Placement.TIMING, 60, resident=True).outputs[0].digests

        right = arguments.digests | {3: host_memory.digest(slots[4] / 3)}
        assert [digests(), digests(), digests(), len(gathered)] == [right, right, right, 1]
        assert digests("((float *)x[333])[5] = -1;")[4] != right[4]
        with pytest.raises(CandidateError, match="past the end"):
            digests("out[333][933] = 0;")
        assert digests() == right
