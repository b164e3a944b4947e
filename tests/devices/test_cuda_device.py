"""The CUDA backends, with the real compilers, cuda-bindings and sandbox, but stand-ins for the driver, pycuda and cupy.

This covers our side of each call. tests/gpu holds the tests for a real device.
"""

import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from kernelwright import check, suite
from kernelwright.cli.diagnosis import _backend
from kernelwright.devices import discovery, host_memory
from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import UnavailableError
from kernelwright.devices.cuda import device as cuda_device
from kernelwright.devices.layout import Placement
from kernelwright.errors import CandidateError, InputError
from kernelwright.kernel.results import Candidate, Choice
from kernelwright.kernel.source import Source, read_source
from kernelwright.kernel.test import Test
from kernelwright.languages.registry import BY_NAME
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings, python_policy
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")

STAND_INS = Path(__file__).with_name("stand_ins")
AFFINE = """\
#define shared_memory_bytes (64 * n)
namespace maths {
__constant__ float gain;
template <typename T> __global__ void affine(T *out, const T *x, int n, float4 shift) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = gain * x[i] + shift.y;
}
}
int main() { maths::affine<double><<<1, 1>>>(0, 0, 0, float4{}); }
"""
FAULT, OVERRUN = 13, 14
INPUTS = """n = dim(1000)
input = [np.zeros(n, "f"), rng.random(n, "f"), n, np.array([0, 5, 0, 0], "f")]
constants = {"maths::gain": 3.0}
"""
each_binding = pytest.mark.parametrize("toolchain", ["cuda", "pycuda", "cupy"], indirect=True)


def open_toolchain(**settings):
    return closing(Toolchain(BY_NAME["cuda"], BuildSettings(**settings)))


@pytest.fixture(scope="module")
def pretend_gpu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    library = [STAND_INS / "libcuda.c", "-o", folder / "libcuda.so.1", "-Wl,-soname,libcuda.so.1"]
    subprocess.run(["cc", "-shared", "-fPIC", *library], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(STAND_INS)
        patch.setenv("LD_LIBRARY_PATH", str(folder))
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        patch.setattr(cuda_device, "device_files", lambda patterns: [Path("/dev/zero")])
        # The stand-in for the driver imports pretend_gpu, which lies beside the one for cupy.
        patch.setattr(discovery, "python_policy", lambda limits, names: python_policy(limits, ("cupy", *names)))
        yield


@pytest.fixture(scope="module")
def toolchain(request, pretend_gpu):
    with open_toolchain(backend=getattr(request, "param", None)) as opened:
        yield opened


@pytest.fixture
def worker(toolchain):
    with closing(toolchain.device.memory()) as memory, closing(toolchain.device.worker(memory)) as made:
        yield made


def built(toolchain, code, name=None):
    return toolchain.build_source(Source(code, "cuda", "kernel.cu"), name)


def launch_affine(toolchain, worker, n, last=0, **options):
    program, x = built(toolchain, AFFINE, "affine<float>"), np.arange(n, dtype=np.float32)
    arguments = [np.zeros(n, np.float32), x, np.array(n), np.array([0, 5, 0, last], np.float32)]
    bound = program.geometry.signature.bind(arguments, constants={"maths::gain": np.array(3.0)})
    (outputs,) = worker.launch(program, [Arguments(bound)], Placement.TIMING, 10, **options).outputs
    np.testing.assert_array_equal(outputs[0], 3 * x + 5)
    return outputs


@each_binding
def test_arguments_constants_and_large_shared_memory_reach_the_device(toolchain, worker):
    launch_affine(toolchain, worker, 7)
    launch_affine(toolchain, worker, 1000, cold=True)
    for _ in range(2):
        outputs = launch_affine(toolchain, worker, 999, resident=True)
        assert outputs.digests[0] == host_memory.digest(outputs[0])


@each_binding
@pytest.mark.parametrize(("last", "reason"), [(FAULT, "crash"), (OVERRUN, "out_of_bounds")])
def test_the_worker_recovers_from_a_failure(toolchain, worker, last, reason):
    with pytest.raises(CandidateError) as caught:
        launch_affine(toolchain, worker, 64, last, resident=True)
    assert caught.value.reason == reason
    launch_affine(toolchain, worker, 64, resident=True)


@each_binding
def test_the_device_and_driver_are_logged(toolchain):
    wanted = {"device": "Pretend GPU", "driver": "CUDA 13.0", "compiler_flags": "-arch=sm_80"}
    assert wanted.items() <= toolchain.environment().items()
    assert toolchain.environment()["compiler"].startswith("NVRTC 13")
    assert toolchain.device.key == "gpu-0000_01_00.0"


def test_too_much_dynamic_shared_memory_gives_the_need_and_the_limit(toolchain, worker):
    with pytest.raises(CandidateError, match=r"128,000 bytes.*101,376"):
        launch_affine(toolchain, worker, 2000)


def test_a_sweep_is_accepted_and_confirmed_and_claims_no_guard_pages(pretend_gpu, write, tmp_path):
    knobs = {"block_size_x": (32, 64, 128, 2048)}
    with LocalWorkbench(Problem(write("affine.cu", AFFINE), "affine<float>", knobs), tmp_path) as workbench:
        assert not workbench.run_test(Test("user", INPUTS, "user")).error
        candidate = Candidate("original", workbench.kernel.code, knobs)
        sweep = workbench.sweep(candidate)
        confirmation = workbench.confirm(Choice(candidate), Choice(candidate, sweep.winner.values), 1)

    statuses = {row.values["block_size_x"]: row.status for row in sweep.measurements}
    assert (statuses.pop(2048), set(statuses.values()) <= {"ok", "cut_off"}) == ("resource_limit", True)
    assert ("guard zones" in sweep.verdict.detail, "guard pages" in sweep.verdict.detail) == (True, False)
    assert len(confirmation.speedup.baseline_times_ms) >= 6


def test_arguments_that_do_not_fit_are_refused_with_the_need_and_the_limit(pretend_gpu, write):
    source = write("affine.cu", AFFINE.replace("(64 * n)", "0"))
    inputs = write("inputs.py", INPUTS.replace("dim(1000)", "2**26").replace('rng.random(n, "f")', 'np.zeros(n, "f")'))
    with pytest.raises(InputError, match=r"needs 570,\d+,\d+ bytes on Pretend GPU.*the limit is 268,435,456"):
        check(source, source, inputs, kernel="affine<float>")


@pytest.mark.parametrize(
    ("tool", "report", "reason"),
    [
        ("memcheck", "========= Invalid __shared__ read of size 4 bytes", "out_of_bounds"),
        ("racecheck", "========= Error: Race reported between Write access at affine", "race"),
        ("racecheck", "========= Warning: Race reported between Write access at affine", "race"),
        ("racecheck", "========= RACECHECK SUMMARY: 0 hazards displayed", None),
    ],
)
def test_a_sanitizer_finding_becomes_a_reason(toolchain, worker, monkeypatch, write, tool, report, reason):
    script = write("stand-in", f'#!/bin/sh\nused=$2; shift 4; "$@"\n[ $used != {tool} ] || echo "{report}" >&2\n')
    script.chmod(0o755)
    monkeypatch.setattr(toolchain.device, "sanitizer", script)
    worker = toolchain.device.race_worker(worker.memory)
    if reason is None:
        launch_affine(toolchain, worker, 7)
        return
    with pytest.raises(CandidateError, match="compute-sanitizer reports") as caught:
        launch_affine(toolchain, worker, 7)
    assert caught.value.reason == reason


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("#define block_size_x 2048\n__global__ void k(int *a) {}", "2,048 threads in a block; the limit is 1,024"),
        ("__global__ void __launch_bounds__(64) k(int *a) {}", "256 threads in a block; the limit is 64"),
        (
            "__global__ void k(int *a) { __shared__ int s[20000]; s[*a] = 1; __syncthreads(); *a = s[a[1]]; }",
            "80,000 bytes .* the limit is 49,152",
        ),
        (
            "#define block_size_x 1024\n__global__ void k(volatile int *a) {\nint r[100];\n"
            "#pragma unroll\nfor (int i = 0; i < 100; i++) r[i] = a[i];\n"
            "#pragma unroll\nfor (int i = 0; i < 100; i++) a[i] = r[99 - i];\n}",
            "registers in a block; the limit is 65,536",
        ),
    ],
    ids=["threads", "launch bounds", "static shared memory", "registers"],
)
def test_a_build_over_a_limit_says_the_need_and_the_limit(toolchain, code, message):
    with pytest.raises(CandidateError, match=message) as caught:
        built(toolchain, code)
    assert caught.value.reason == "resource_limit"


@pytest.mark.parametrize("name", [name for name, path in suite.sources().items() if path.suffix == ".cu"])
def test_every_bundled_kernel_compiles_with_nvrtc(toolchain, name):
    code = read_source(suite.sources()[name]).text
    details = dict(built(toolchain, code).details)
    assert (details["registers"] > 0, details["compiler"]) == (True, "NVRTC")
    assert (details["shared_bytes"] > 0) == ("__shared__" in code)


def test_cuda_is_the_default_and_an_unknown_device_lists_the_choices(toolchain):
    assert toolchain.environment()["backend"] == "cuda"
    with pytest.raises(InputError, match="0: Pretend GPU"):
        open_toolchain(device="H100")


@needs_nvcc
def test_a_driver_too_old_for_the_wheels_gets_nvcc_and_doctor_says_why(pretend_gpu, monkeypatch):
    monkeypatch.setenv("CUDA_PATH", "/old")
    assert "built by nvcc release" in _backend("cuda")
    assert "The driver supports CUDA 12.4" in _backend("cuda")
    with open_toolchain() as toolchain, closing(toolchain.device.worker(toolchain.device.memory())) as worker:
        launch_affine(toolchain, worker, 7, resident=True)


def test_a_gpu_that_cannot_be_used_is_named_in_the_verdict(pretend_gpu, monkeypatch, write):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")  # on which the stand-in's cuInit fails
    monkeypatch.setattr(BY_NAME["cuda"], "backends", ("cuda", "cuda_host"))
    source = write("affine.cu", AFFINE)
    verdict = check(source, source, write("inputs.py", INPUTS), kernel="affine<float>")
    assert verdict.accepted
    assert any("has a GPU" in text and "SYSTEM_DRIVER_MISMATCH" in text for text in verdict.warnings)


def test_a_gpu_with_no_driver_is_told_from_no_gpu(monkeypatch, write, tmp_path):
    monkeypatch.setattr(cuda_device, "device_files", lambda patterns: [])
    monkeypatch.setattr(cuda_device, "_PCI_DEVICES", tmp_path)
    write("0000:3b:00.0/vendor", "0x10de\n")
    write("0000:3b:00.0/class", "0x030200\n")
    with open_toolchain() as host:
        assert "GPU at 0000:3b:00.0 has no files under /dev" in host.device.caveats[0]


def test_with_no_gpu_the_host_is_chosen_unless_a_device_was_asked_for(monkeypatch, warnings_logged, tmp_path):
    monkeypatch.setattr(cuda_device, "device_files", lambda patterns: [])
    monkeypatch.setattr(cuda_device, "_PCI_DEVICES", tmp_path)
    with open_toolchain() as host:
        assert not host.device.can_time
    assert "No NVIDIA GPU was found. Using cuda_host" in warnings_logged[0].getMessage()
    for settings in ({"device": "0"}, {"backend": "cupy"}):
        with pytest.raises(UnavailableError, match="No NVIDIA GPU"):
            open_toolchain(**settings)
