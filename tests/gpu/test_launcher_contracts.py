"""What every CUDA backend must do with a launcher. These use unittest alone, as the other contracts do."""

import unittest
from contextlib import closing
from unittest import mock

import numpy as np

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import UnavailableError
from kernelwright.devices.layout import Placement
from kernelwright.errors import CandidateError
from kernelwright.kernel.source import Source
from kernelwright.languages.registry import BACKENDS
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings

MODES = (
    *("PLAIN", "SIDE_STREAM", "FRESH_SCRATCH", "COUNT_CALLS", "LEAK", "TOO_MANY_THREADS", "WILD_WRITE", "EXIT"),
    *("THROW", "ABORT", "HOST_READ", "LEFT_THREAD", "JOINED_THREAD", "HANG"),
)
# One build serves every test, because each costs seconds.
SOURCE = """\
#include <pthread.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

enum { MODES };
extern "C" int never_linked();

namespace maths {
struct Shift { char unused; double by; };
__constant__ float gain;
__device__ int calls;

template <class T> __global__ void affine(T *out, const T *x, int n, Shift shift) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = gain * x[i] + shift.by;
}

__global__ void count(float *out) { out[0] = ++calls; }

static void *nap(void *seconds) { return sleep((size_t)seconds), nullptr; }

template <class T, int THREADS> static double run(T *out, const T *x, int n, Shift shift, int mode, int &host_calls) {
    static int calls_so_far;
    static cudaStream_t side;
    if (!side) cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    host_calls += ++calls_so_far;
    int threads = mode == TOO_MANY_THREADS ? 4096 : THREADS;
    T *target = mode == WILD_WRITE ? out - (1L << 40) : out, *scratch;
    affine<<<(n + threads - 1) / threads, threads, 0, mode == SIDE_STREAM ? side : 0>>>(target, x, n, shift);
    cudaGetLastError();
    if (mode == COUNT_CALLS) count<<<1, 1>>>(out);
    if (mode == FRESH_SCRATCH || mode == LEAK) cudaMalloc(&scratch, n * sizeof(T));
    if (mode == FRESH_SCRATCH) cudaMemcpy(out, scratch, n * sizeof(T), cudaMemcpyDeviceToDevice), cudaFree(scratch);
    if (mode == WILD_WRITE && cudaDeviceSynchronize()) exit(2);
    if (mode == EXIT) printf("no luck with %d\\n", n), exit(3);
    if (mode == THROW) throw std::runtime_error("too odd");
    if (mode == ABORT) fprintf(stderr, "giving up\\n"), abort();
    if (mode == HOST_READ) return x[0];
    pthread_t thread;
    if (mode == LEFT_THREAD) pthread_create(&thread, nullptr, nap, (void *)99);
    if (mode == JOINED_THREAD) pthread_create(&thread, nullptr, nap, nullptr), pthread_join(thread, nullptr);
    if (mode == HANG) sleep(99);
    puts("done");
    return shift.by * n;
}
}

int main() { return never_linked(); }
""".replace("MODES", ", ".join(MODES))
SHIFT = np.dtype([("unused", np.int8), ("by", np.float64)], align=True)
OUT, HOST_CALLS, RETURNED = 0, 5, 6


class TestCuda(unittest.TestCase):
    name, device = "cuda", "0"

    @classmethod
    def setUpClass(cls):
        try:
            cls.toolchain = Toolchain(BACKENDS[cls.name], BuildSettings(backend=cls.name, device=cls.device))
            cls.addClassCleanup(cls.toolchain.close)
            cls.program = cls.toolchain.build_source(Source(SOURCE, "cuda", "contract.cu"), "maths::run<float, 64>")
        except UnavailableError as error:
            raise unittest.SkipTest(f"{cls.name}: {error.message}") from None
        cls.worker = cls.enterClassContext(closing(cls.toolchain.device.worker(cls.toolchain.device.memory())))

    def launch(self, mode, n=1001, placement=Placement.END_GUARDED, seconds=20, **options):
        x, shift = np.arange(n, dtype=np.float32), np.array((0, 5), SHIFT)
        given = [np.zeros(n, np.float32), x, np.array(n), shift, np.array(MODES.index(mode)), np.array([100], np.int32)]
        arguments = Arguments(self.program.signature.bind(given, constants={"maths::gain": np.array(3.0)}))
        return self.worker.launch(self.program, [arguments], placement, seconds, **options)

    def require_working(self, mode="PLAIN", n=1001, **options):
        launch = self.launch(mode, n, **options)
        np.testing.assert_array_equal(launch.outputs[0][OUT], 3 * np.arange(n) + 5)
        assert launch.outputs[0][RETURNED] == 5 * n
        assert launch.timing.seconds > 0

    def failure(self, mode, **options):
        with self.assertRaises(CandidateError) as caught:  # noqa: PT027
            self.launch(mode, **options)
        return caught.exception

    def test_it_computes_at_any_size_on_any_stream(self):
        for mode in ("PLAIN", "SIDE_STREAM", "JOINED_THREAD"):
            for n in (0, 1, 70_001):
                self.require_working(mode, n)
        for _ in range(2):
            self.require_working(placement=Placement.TIMING, resident=True, cold=True)

    def test_only_a_fresh_worker_forgets_earlier_calls(self):
        for _ in range(2):
            self.worker.unload()
            for calls in (1, 2):
                (outputs,) = self.launch("COUNT_CALLS").outputs
                assert (outputs[OUT][0], outputs[HOST_CALLS][0]) == (calls, 100 + calls)

    def test_fresh_scratch_holds_junk_of_several_kinds(self):
        found = {self.launch("FRESH_SCRATCH").outputs[0][OUT].tobytes() for _ in range(8)}
        assert len(found - {bytes(4 * 1001)}) > 1

    def test_a_leak_is_a_finding(self):
        findings = [self.launch(mode).timing.findings for mode in ("PLAIN", "PLAIN", "LEAK")]
        assert [any("4,004 more bytes" in finding for finding in each) for each in findings] == [False, False, True]

    def test_its_process_is_renewed_once_it_holds_too_much(self):
        self.worker.unload()
        with mock.patch.object(self.toolchain.device, "max_held_bytes", 5000):
            calls = [int(self.launch("LEAK").outputs[0][HOST_CALLS][0]) for _ in range(3)]
        assert calls == [101, 102, 101]

    def test_a_launch_that_fails_unheeded_names_its_shape(self):
        error = self.failure("TOO_MANY_THREADS")
        assert (error.reason, "(4096, 1, 1)" in error.message) == ("resource_limit", True)

    def test_a_fault_is_the_verdict_even_if_the_launcher_then_exits(self):
        error = self.failure("WILD_WRITE")
        assert (error.reason, "(64, 1, 1)" in error.message, "exit" in error.message) == ("crash", True, False)
        self.require_working()

    def test_each_way_of_not_returning_is_named_with_what_was_printed(self):
        endings = {
            "EXIT": ("exit(3)", "no luck with 1001"),
            "THROW": ("too odd",),
            "ABORT": ("abort", "giving up"),
            "HOST_READ": ("Its host code crashed",),
        }
        for mode, words in endings.items():
            error = self.failure(mode)
            assert error.reason == "crash"
            assert all(word in error.message for word in words), error.message

    def test_a_thread_that_outlives_the_call_is_refused(self):
        assert self.failure("LEFT_THREAD").reason == "hidden_work"

    def test_a_hang_in_host_code_ends(self):
        assert self.failure("HANG", seconds=0.1).reason == "timeout"


class TestPyCuda(TestCuda):
    name = "pycuda"


class TestCuPy(TestCuda):
    name = "cupy"


class TestVirtualCuda(TestCuda):
    device = "virtual"
