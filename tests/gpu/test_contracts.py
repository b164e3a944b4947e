"""What every backend must do. These use unittest alone, so that they run on a node with no pytest."""

import unittest
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from kernelwright.backends import BACKENDS, open_backend
from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import BuildSettings, UnavailableError
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import Source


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

    @classmethod
    def setUpClass(cls):
        cls.language = BACKENDS[cls.name][1][0]
        try:
            cls.backend = open_backend(BuildSettings(cls.language, backend=cls.name))
        except UnavailableError as error:
            raise unittest.SkipTest(f"{cls.name}: {error.message}") from None
        cls.addClassCleanup(cls.backend.close)
        cls.arena, cls.dialect = Arena(), DIALECTS[cls.language]
        cls.addClassCleanup(cls.arena.close)

    def setUp(self):
        self.worker = self.enterContext(closing(self.backend.worker(self.arena)))

    def built(self, code):
        source = Source(code, self.language, "contract")
        kernel = Kernel(source, self.backend.describe(source, None))
        return kernel.signature, self.backend.build(kernel, code)

    def code(self, body):
        return self.dialect.kernel.replace("BODY", body)

    def launch(self, code, x, placement=Placement.END_GUARDED, seconds=20, problem_size=()):
        signature, build = self.built(code)
        arguments = signature.bind([np.zeros(x.size, np.float32), x, np.array(x.shape[-1])], problem_size)
        return self.worker.launch(build, [arguments], placement, seconds).outputs[0][0]

    def require_working(self, n=1001, placement=Placement.END_GUARDED):
        x = np.arange(n, dtype=np.float32)
        np.testing.assert_array_equal(self.launch(self.code(DOUBLE), x, placement), 2 * x)

    def test_it_computes_at_any_size_and_placement(self):
        for placement in Placement:
            for n in (0, 1, 1001, 70_001):
                self.require_working(n, placement)

    def test_each_set_of_a_batch_gets_its_own_data_and_the_time_is_positive(self):
        signature, build = self.built(self.code(DOUBLE))
        data = np.random.default_rng(0).random((4, 300), np.float32)
        sets = [signature.bind([np.zeros_like(x), x, np.array(300)]) for x in data]
        launch = self.worker.launch(build, sets, Placement.TIMING, 20, untimed=1, cold=True)
        np.testing.assert_array_equal([outputs[0] for outputs in launch.outputs], 2 * data)
        assert launch.seconds > 0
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
        space = "__global" * (self.language == "opencl")
        code = self.code(f"while (*(volatile {space} const float *)x > 0) out[0] += 1;")
        assert failure(lambda: self.launch(code, np.ones(9, np.float32), seconds=0.2)).reason == "timeout"
        self.require_working()

    def test_it_names_its_device_and_compiler(self):
        assert all(self.backend.environment()[key] for key in ("backend", "device", "compiler"))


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


class TestC(Contract, unittest.TestCase):
    name = "c"


class TestOpenCL(DeviceContract, unittest.TestCase):
    name = "opencl"


class TestCudaHost(DeviceContract, unittest.TestCase):
    name = "cuda_host"


class TestPyCuda(DeviceContract, unittest.TestCase):
    name = "pycuda"


class TestCuPy(DeviceContract, unittest.TestCase):
    name = "cupy"
