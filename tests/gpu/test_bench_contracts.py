"""What `tune_kernel` needs of each kind of device. With unittest alone, like the other contracts."""

import contextlib
import importlib.util
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

from kernelwright.devices.base import UnavailableError
from kernelwright.devices.virtual_gpu.device import VirtualGpu
from kernelwright.errors import InputError
from kernelwright.languages.cuda.language import Cuda
from kernelwright.tuner.bench.bench import Bench
from kernelwright.tuner.bench.values import Instance, Setup

N = 200
X = np.arange(N, dtype=np.float32)


def instance(code, block, name="k", **more):
    source = f"#define BLOCK {block}\n#line 1\n{code}"
    return Instance(name=name, source=source, block=(block, 1, 1), grid=(-(-N // block), 1, 1), **more)


class Contract:
    lang: str
    head: str
    """Of a kernel `k(a, n)`, up to where it knows its `i`."""

    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory(" with a space"))))

    def opened(self, arguments, sample=None, **setup):
        try:
            bench = Bench(Setup(lang=self.lang, arguments=arguments, **setup), sample)
        except UnavailableError as error:
            raise unittest.SkipTest(error.message) from None
        return self.enterContext(contextlib.closing(bench))

    def test_an_in_place_sweep_has_one_outcome_each_and_a_winner(self):
        code = f"{self.head} if (i < n + (BLOCK == 48)) a[i] = a[i] * 2 + (BLOCK == 16); }}"
        made = [instance(code, block) for block in (8, 16, 32, 48, 64, 128)] + [instance("nonsense", 8)]
        bench = self.opened([X, np.int32(N)], answer=[2 * X, None], iterations=3)
        outcomes = [*bench.measure(made[:-1]), *bench.measure(made[-1:])]
        assert [o.failure for o in outcomes] == [None, "wrong", None, "crash", None, None, "compile_error"], outcomes
        assert all(len(o.times) == 3 and min(o.times) > 0 for o in outcomes if not o.failure)
        assert outcomes[made.index(bench.final().winner)].failure is None
        assert bench.environment["device_name"] == bench.name

    def test_headers_are_found_from_the_working_folder(self):
        Path("deep").mkdir()
        Path("deep/far.h").write_text("#define FAR 20\n")
        Path("near.h").write_text("#define NEAR 1\n")
        includes = '#include "near.h"\n#include "far.h"\n#include "second.h"\n'
        code = f"{includes}{self.head} if (i < n) a[i] = NEAR + FAR + SECOND + FLAG; }}"
        made = instance(code, 64, files={"second.h": "#define SECOND 300\n"})
        out, _ = self.opened([X, np.int32(N)], made, compiler_options=["-I deep", "-DFLAG=4000"]).run(made)
        assert (out == 4321).all()


class TestOpenCL(Contract, unittest.TestCase):
    lang, head = "OpenCL", "__kernel void k(__global float *a, int n) { int i = get_global_id(0);"

    def test_arguments_that_do_not_fit_are_the_scripts_mistake(self):
        (outcome,) = self.opened([X]).measure([instance(f"{self.head} }}", 8)])
        assert (outcome.failure, "do not fit" in outcome.message) == ("compile_error", True), outcome

    def test_a_device_that_is_not_there_is_named(self):
        with self.assertRaisesRegex(InputError, "No device matches '0:99'"):  # noqa: PT027
            self.opened([], device=99)


class TestDiscreteOpenCL(Contract, unittest.TestCase):
    lang, head = TestOpenCL.lang, TestOpenCL.head
    test_headers_are_found_from_the_working_folder = None

    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, KERNELWRIGHT_OPENCL_DISCRETE="1"))


class TestCuda(Contract, unittest.TestCase):
    lang, head = "cupy", "__global__ void k(float *a, int n) { int i = blockIdx.x * BLOCK + threadIdx.x;"
    backend = "cuda"

    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.object(Cuda, "backends", (self.backend,)))

    def test_templates_constants_shared_memory_and_scalars_of_other_sizes(self):
        code = """#include <cuda_fp16.h>
        struct Pair { int add; float scale; };
        __constant__ float table[4];
        template <class T, int B> __global__ void k(T *out, const T *x, size_t n, Pair p, __half h, int narrow) {
            extern __shared__ T tile[];
            size_t i = blockIdx.x * B + threadIdx.x;
            tile[threadIdx.x] = i < n ? x[i] : 0;
            __syncthreads();
            if (i < n) out[i] = tile[threadIdx.x ^ 1] * p.scale + p.add + table[1] + __half2float(h) + narrow;
        }"""
        pair = np.array((1, 2), [("add", "i4"), ("scale", "f4")])[()]
        arguments = [np.zeros_like(X), X, np.int32(N), pair, np.float16(0.5), np.int64(100)]
        bench = self.opened(arguments, cmem_args={"table": np.float32([0, 10])})
        out, *_ = bench.run(instance(code, 32, "k<float, 32>", shared_bytes=128))
        np.testing.assert_array_equal(out, 2 * X[np.arange(N) ^ 1] + 111.5)
        (too_much,) = bench.measure([instance(code, 32, "k<float, 32>", shared_bytes=2**20)])
        assert too_much.failure == "refused", too_much

    def test_a_wrong_name_and_constants_that_do_not_fit_are_named(self):
        kernel, bench = f"{self.head} }}", self.opened([X, np.int32(N)], cmem_args={"table": X})
        small, enough = (f"__constant__ float table[{size}];\n{kernel}" for size in (N - 1, N))
        outcomes = list(bench.measure([instance(kernel, 8), instance(small, 8), instance(enough, 8, "g")]))
        for outcome, words in zip(
            outcomes, ("no __constant__ table", "more than it holds", "no kernel g"), strict=True
        ):
            assert (outcome.failure, words in outcome.message) == ("compile_error", True), outcome

    def test_a_gpus_own_arrays_are_taken_and_left_alone(self):
        made = instance(f"{self.head} if (i < n) a[i] += 1; }}", 64)
        found = [name for name in ("cupy", "torch") if importlib.util.find_spec(name)]
        if not found:
            self.skipTest("neither cupy nor torch is installed")
        self.opened([])  # which skips where there is no GPU
        for name in found:
            library = importlib.import_module(name)
            given = library.asarray(X) if name == "cupy" else library.tensor(X, device="cuda")
            out, _ = self.opened([given, np.int32(N)]).run(made)
            assert isinstance(out, type(given))
            assert (out.tolist(), given.tolist()) == ((X + 1).tolist(), X.tolist())


class TestVirtualCuda(TestCuda):
    backend = "cuda_host"
    test_a_gpus_own_arrays_are_taken_and_left_alone = None

    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.object(VirtualGpu, "can_time", True))
