"""What every backend must do. These use unittest alone, so that they run on a node with no pytest."""

import os
import unittest
from contextlib import closing
from dataclasses import dataclass
from unittest import mock

import numpy as np

from kernelwright.devices import host_memory
from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import UnavailableError
from kernelwright.devices.layout import Placement
from kernelwright.errors import CandidateError
from kernelwright.kernel.source import Source
from kernelwright.languages.registry import BACKENDS
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings


@dataclass(frozen=True)
class Dialect:
    kernel: str
    """`BODY` runs for each `i`, up to some value that is at least `n`."""
    transpose: str = ""
    reverse: str = ""
    """Reverses each block's elements, through memory whose size is given at launch."""


_TRANSPOSE = """#define block_size_x 8
#define block_size_y 4
KERNEL void k(GLOBAL float *out, GLOBAL const float *x, int n) {
    int col = COLUMN, row = ROW;
    if (col < n && row < 5) out[col * 5 + row] = x[row * n + col];
}"""
DIALECTS = {
    "c": Dialect("void k(float *out, const float *x, int n) { for (int i = 0; i <= n; i++) { BODY } }"),
    "opencl": Dialect(
        "__kernel void k(__global float *out, __global const float *x, int n) { int i = get_global_id(0); BODY }",
        "#define KERNEL __kernel\n#define GLOBAL __global\n#define COLUMN get_global_id(0)\n"
        f"#define ROW get_global_id(1)\n{_TRANSPOSE}",
        """#define local_bytes_tile (16 * 1024)
        __kernel void k(__global float *out, __local float *tile, __global const float *x, int n) {
            tile[16 * get_local_id(0)] = x[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = tile[16 * (255 - get_local_id(0))];
        }""",
    ),
    "cuda": Dialect(
        "__global__ void k(float *out, const float *x, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; BODY }",
        "#define KERNEL __global__\n#define GLOBAL\n#define COLUMN blockIdx.x * blockDim.x + threadIdx.x\n"
        f"#define ROW blockIdx.y * blockDim.y + threadIdx.y\n{_TRANSPOSE}",
        """#define shared_memory_bytes (64 * 1024)
        __global__ void k(float *out, const float *x, int n) {
            extern __shared__ float tile[];
            tile[64 * threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
            __syncthreads();
            out[blockIdx.x * 256 + threadIdx.x] = tile[64 * (255 - threadIdx.x)];
        }""",
    ),
}
DOUBLE = "if (i < n) out[i] = 2 * x[i];"


def failure(action):
    try:
        action()
    except CandidateError as error:
        return error
    raise AssertionError("it did not fail")


class Contract:
    name: str
    device = None

    @classmethod
    def setUpClass(cls):
        cls.language = BACKENDS[cls.name].name
        try:
            cls.toolchain = Toolchain(BACKENDS[cls.name], BuildSettings(backend=cls.name, device=cls.device))
        except UnavailableError as error:
            if cls.device == "virtual" and "is not installed" not in error.message:
                raise
            raise unittest.SkipTest(f"{cls.name}: {error.message}") from None
        cls.addClassCleanup(cls.toolchain.close)
        cls.memory, cls.dialect = cls.toolchain.device.memory(), DIALECTS[cls.language]

    def setUp(self):
        self.worker = self.enterContext(closing(self.toolchain.device.worker(self.memory)))

    def built(self, code):
        kernel = self.toolchain.describe(Source(code, self.language, "contract"))
        return kernel.signature, self.toolchain.build(kernel, code)

    def code(self, body):
        return self.dialect.kernel.replace("BODY", body)

    def launch(self, code, x, placement=Placement.END_GUARDED, seconds=20, problem_size=()):
        signature, build = self.built(code)
        arguments = signature.bind([np.zeros(x.size, np.float32), x, np.array(x.shape[-1])], problem_size)
        return self.worker.launch(build, [Arguments(arguments)], placement, seconds).outputs[0][0]

    def require_working(self, n=1001, placement=Placement.END_GUARDED):
        x = np.arange(n, dtype=np.float32)
        np.testing.assert_array_equal(self.launch(self.code(DOUBLE), x, placement), 2 * x)

    def test_it_computes_at_any_size_and_placement(self):
        for placement in (Placement.END_GUARDED, Placement.START_GUARDED, Placement.TIMING):
            for n in (0, 1, 1001, 70_001):
                self.require_working(n, placement)

    def test_each_set_of_a_batch_gets_its_own_data_and_the_time_is_positive(self):
        signature, build = self.built(self.code(DOUBLE))
        data = np.random.default_rng(0).random((4, 300), np.float32)
        sets = [signature.bind([np.zeros_like(x), x, np.array(300)]) for x in data]
        launch = self.worker.launch(build, list(map(Arguments, sets)), Placement.TIMING, 20, warm_ups=1, cold=True)
        np.testing.assert_array_equal([outputs[0] for outputs in launch.outputs], 2 * data)
        assert launch.timing.seconds > 0
        assert not any(arguments[0].any() for arguments in sets)

    def test_only_equal_binaries_have_equal_digests(self):
        first, same, other = "out[i] = 4;", "/* a remark */ out[i] = 2 + 2;", "out[i] = 5;"
        digests = [self.built(self.code(body))[1].digest for body in (first, same, other)]
        assert digests[0] == digests[1] != digests[2]

    def test_a_compile_error_names_its_cause(self):
        error = failure(lambda: self.built(self.code("out[i] = no_such_name;")))
        assert error.reason == "compile_error"
        assert "no_such_name" in error.message

    def test_a_write_past_the_end_is_caught(self):
        code = self.code("if (i <= n) out[i] = 1;")
        error = failure(lambda: self.launch(code, np.ones(101, np.float32), Placement.START_GUARDED))
        assert error.reason == "out_of_bounds"

    def test_it_works_again_after_a_crash(self):
        code = self.code("out[i - (1L << 44)] = 1;")
        assert failure(lambda: self.launch(code, np.ones(9, np.float32))).reason == "crash"
        self.require_working()

    def test_it_works_again_after_a_hang(self):
        self.require_working()
        space = "__global" if self.language == "opencl" else ""
        code = self.code(f"while (*(volatile {space} const float *)x > 0) out[0] += 1;")
        assert failure(lambda: self.launch(code, np.ones(9, np.float32), seconds=0.2)).reason == "timeout"
        self.require_working()

    def test_it_names_its_device_and_compiler(self):
        assert all(self.toolchain.environment()[key] for key in ("backend", "device", "compiler"))


class DeviceContract(Contract):
    def test_a_grid_may_have_two_dimensions(self):
        x = np.arange(5 * 13, dtype=np.float32).reshape(5, 13)
        np.testing.assert_array_equal(self.launch(self.dialect.transpose, x, problem_size=(13, 5)), x.T.ravel())

    def test_shared_memory_may_be_sized_at_launch(self):
        x = np.arange(512, dtype=np.float32)
        np.testing.assert_array_equal(self.launch(self.dialect.reverse, x), x.reshape(2, 256)[:, ::-1].ravel())

    def test_the_source_states_its_geometry(self):
        code = "#define block_size_x 32\n#define grid_div_x (2 * block_size_x)\n" + self.code(DOUBLE)
        written = self.launch(code, np.ones(640, np.float32))
        assert np.count_nonzero(written) == 320
        assert dict(self.built(code)[1].details)["launch"] == "block (32), grid ((problem_size_x + 63) / 64)"

    def test_too_many_threads_gives_the_need_and_the_limit(self):
        error = failure(lambda: self.built("#define block_size_x 100000\n" + self.code(DOUBLE)))
        assert error.reason == "resource_limit"
        assert "100,000" in error.message
        assert "the limit is" in error.message


class ResidentContract:
    """For a device that times. The data is large enough for every one of them to keep it."""

    def resident(self, body, arguments=None, n=1_000_003):
        signature, program = self.built(self.code(body))
        x = np.random.default_rng(0).random(n, np.float32)
        arguments = arguments or Arguments(signature.bind([np.ones(n, np.float32), x, np.array(n)]))
        return arguments, self.worker.launch(program, [arguments], Placement.TIMING, 20, resident=True).outputs[0]

    def test_a_digest_on_the_device_is_that_of_the_bytes_read_back(self):
        arguments, outputs = self.resident(DOUBLE)
        assert outputs.digests == {0: host_memory.digest(2 * arguments.arrays[1]), 1: arguments.digests[1]}

    def test_what_a_launch_changed_is_restored_before_the_next(self):
        arguments, outputs = self.resident(
            "if (i == n - 1) out[i] = 9, *(POINTER)x = 7;".replace("POINTER", self.pointer)
        )
        assert all(outputs.digests[slot] != arguments.digests[slot] for slot in (0, 1))
        for _ in range(2):
            _, outputs = self.resident("if (i < n) out[i] += x[i];", arguments)
            np.testing.assert_array_equal(outputs[0], 1 + arguments.arrays[1])

    def test_a_write_beside_resident_data_is_caught_and_mended(self):
        for body, side in (("if (i == n) out[i] = 1;", "past the end"), ("if (!i) out[-1] = 1;", "before the start")):
            assert side in failure(lambda body=body: self.resident(body)).message
            self.resident(DOUBLE)

    @property
    def pointer(self):
        return "__global float *" if self.language == "opencl" else "float *"


class TestC(Contract, ResidentContract, unittest.TestCase):
    name = "c"


class TestOpenCL(DeviceContract, ResidentContract, unittest.TestCase):
    name = "opencl"


class TestDiscreteOpenCL(TestOpenCL):
    @classmethod
    def setUpClass(cls):
        with mock.patch.dict(os.environ, KERNELWRIGHT_OPENCL_DISCRETE="1"):
            super().setUpClass()


class TestCuda(DeviceContract, ResidentContract, unittest.TestCase):
    name, device = "cuda", "0"


class TestPyCuda(TestCuda):
    name = "pycuda"


class TestCuPy(TestCuda):
    name = "cupy"


class TestVirtualCuda(TestCuda):
    device = "virtual"


class TestVirtualPyCuda(TestPyCuda):
    device = "virtual"
