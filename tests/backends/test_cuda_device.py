"""The pycuda and cupy backends, with the real nvcc and sandbox but stand-ins for the two libraries.

This covers our side of each call. tests/gpu holds the tests for a real device.
"""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from kernelwright import suite
from kernelwright.backends import cuda_device, open_backend
from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import BuildSettings, UnavailableError
from kernelwright.backends.cuda_sanitizer import SanitizedWorker
from kernelwright.errors import CandidateError, InputError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import Source, read_source

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")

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
both_libraries = pytest.mark.parametrize("backend", ["pycuda", "cupy"], indirect=True)


@pytest.fixture(scope="module")
def pretend_gpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(STAND_INS)
        patch.setattr(cuda_device, "device_files", lambda patterns: [Path("/dev/zero")])
        yield


@pytest.fixture(scope="module")
def backend(request, pretend_gpu):
    with closing(open_backend(BuildSettings("cuda", backend=getattr(request, "param", None)))) as opened:
        yield opened


@pytest.fixture(scope="module")
def arena():
    with closing(Arena()) as made:
        yield made


def built(backend, code, name=None):
    source = Source(code, "cuda", "kernel.cu")
    return backend.build(Kernel(source, backend.describe(source, name)), code)


def launch_affine(backend, worker, n, last=0, cold=False):
    build, x = built(backend, AFFINE, "affine<float>"), np.arange(n, dtype=np.float32)
    arguments = [np.zeros(n, np.float32), x, np.array(n), np.array([0, 5, 0, last], np.float32)]
    bound = build.geometry.signature.bind(arguments, constants={"maths::gain": np.array(3.0)})
    launch = worker.launch(build, [bound], Placement.TIMING, 10, cold=cold)
    np.testing.assert_array_equal(launch.outputs[0][0], 3 * x + 5)


@both_libraries
def test_arguments_constants_and_large_shared_memory_reach_the_device(backend, arena):
    with closing(backend.worker(arena)) as worker:
        launch_affine(backend, worker, 7)
        launch_affine(backend, worker, 1000, cold=True)


@both_libraries
@pytest.mark.parametrize(("last", "reason"), [(FAULT, "crash"), (OVERRUN, "out_of_bounds")])
def test_the_worker_recovers_from_a_failure(backend, arena, last, reason):
    with closing(backend.worker(arena)) as worker:
        with pytest.raises(CandidateError) as caught:
            launch_affine(backend, worker, 64, last)
        assert caught.value.reason == reason
        launch_affine(backend, worker, 64)


@both_libraries
def test_the_device_and_driver_are_logged(backend):
    wanted = {"device": "Pretend GPU", "driver": "CUDA 12.4", "compiler_flags": "-arch=sm_80"}
    assert wanted.items() <= backend.environment().items()
    assert backend.device_key == "cuda-0000_01_00.0"


@both_libraries
def test_too_much_dynamic_shared_memory_gives_the_need_and_the_limit(backend, arena):
    with closing(backend.worker(arena)) as worker, pytest.raises(CandidateError, match=r"128,000 bytes.*101,376"):
        launch_affine(backend, worker, 2000)


@pytest.mark.parametrize(
    ("tool", "report", "reason"),
    [
        ("memcheck", "========= Invalid __shared__ read of size 4 bytes", "out_of_bounds"),
        ("racecheck", "========= Error: Race reported between Write access at affine", "race"),
        ("racecheck", "========= RACECHECK SUMMARY: 0 hazards displayed", None),
    ],
)
def test_a_sanitizer_finding_becomes_a_reason(backend, arena, write, tool, report, reason):
    script = write("stand-in", f'#!/bin/sh\nused=$2; shift 4; "$@"\n[ $used != {tool} ] || echo "{report}" >&2\n')
    script.chmod(0o755)
    worker = SanitizedWorker(backend, arena, script, lambda command: backend._start_under(command, arena))
    if reason is None:
        launch_affine(backend, worker, 7)
        return
    with pytest.raises(CandidateError, match="compute-sanitizer reports") as caught:
        launch_affine(backend, worker, 7)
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
def test_a_build_over_a_limit_says_the_need_and_the_limit(backend, code, message):
    with pytest.raises(CandidateError, match=message) as caught:
        built(backend, code)
    assert caught.value.reason == "resource_limit"


@pytest.mark.parametrize("name", [name for name, path in suite.sources().items() if path.suffix == ".cu"])
def test_every_bundled_kernel_compiles_with_nvcc(backend, name):
    code = read_source(suite.sources()[name]).text
    details = dict(built(backend, code).details)
    assert details["registers"] > 0
    assert (details["shared_bytes"] > 0) == ("__shared__" in code)


def test_pycuda_is_the_default_and_an_unknown_device_lists_the_choices(backend):
    assert backend.environment()["backend"] == "pycuda"
    with pytest.raises(InputError, match="0: Pretend GPU"):
        open_backend(BuildSettings("cuda", device="H100"))


def test_with_no_gpu_the_host_is_chosen_unless_a_device_was_asked_for(monkeypatch, caplog):
    monkeypatch.setattr(cuda_device, "device_files", lambda patterns: [])
    with closing(open_backend(BuildSettings("cuda"))) as host:
        assert not host.can_time
    assert "No NVIDIA GPU was found. Using cuda_host" in caplog.text
    for settings in (BuildSettings("cuda", device="0"), BuildSettings("cuda", backend="cupy")):
        with pytest.raises(UnavailableError, match="No NVIDIA GPU"):
            open_backend(settings)
