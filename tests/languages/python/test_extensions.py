"""C++ and CUDA from Python files, built and run in real workers."""

import subprocess
import sys

import numpy as np
import pytest
from support import needs_torch

from kernelwright.devices.base import UnsupportedError
from kernelwright.devices.torch.values import Values
from kernelwright.errors import CandidateError
from kernelwright.languages.python.extensions.light import LightHeaders
from kernelwright.languages.python.extensions.request import read_request
from kernelwright.languages.python.extensions.targets import ForVirtualGpu
from kernelwright.languages.python.extensions.tools import host_compiler
from kernelwright.sandbox.policy import BuildSettings

X = np.arange(-300, 300, dtype=np.float32).reshape(6, 100)
HEAD = """import torch
from torch.utils.cpp_extension import load, load_inline
FLAGS = dict(extra_cflags=["-O3", "-march=native", "-fopenmp", "-DFACTOR=3"], extra_ldflags=["-fopenmp"])
"""
CONVERSIONS = (
    HEAD
    + r'''
SOURCE = """
#include <omp.h>
torch::Tensor scale(const torch::Tensor &x, float by, std::optional<torch::Tensor> shift, int64_t grain) {
    TORCH_CHECK(x.is_contiguous(), "it has gaps");
    auto y = torch::empty_like(x, x.options().dtype(torch::kFloat32));
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "scale", [&] {
        const scalar_t *from = x.data_ptr<scalar_t>();
        float *to = y.data_ptr<float>();
        at::parallel_for(0, x.numel(), grain, [&](int64_t i, int64_t end) {
            for (; i < end; i++) to[i] = FACTOR * by * from[i];
        });
    });
    return shift ? y + *shift : relu(y);
}
std::tuple<int, bool, std::string> echo(int number, bool truth, std::string text) { return {number, truth, text}; }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.doc() = "conversions";
    m.def("scale", &scale, "scales", py::arg("x"), py::arg("by") = 2,
          py::arg("shift") = py::none(), py::arg("grain") = 8);
    m.def("echo", &echo);
    m.def("sizes", [](at::IntArrayRef sizes, std::vector<double> more) { return sizes.size() + more.size(); });
    m.def("both", [](torch::Tensor x, py::object other) {
        return std::vector<torch::Tensor>{x, other.is_none() ? torch::Tensor() : other.cast<torch::Tensor>()};
    });
    m.def("is_parallel", [] {
        std::atomic<int> pieces = 0;
        at::parallel_for(0, 1 << 20, 1, [&](int64_t, int64_t) { pieces++; });
        return pieces == at::get_num_threads() && omp_get_max_threads() == pieces;
    });
}
"""
native = load_inline("conversions", SOURCE, **FLAGS)

def raises(kind, function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except kind as error:
        return str(error)
    raise AssertionError(f"it took {args} and {kwargs}")

def run(x):
    assert native.echo(True, None, "é") == (1, False, "é") and native.echo(torch.tensor(-7), 2, "")[:2] == (-7, True)
    assert native.sizes(x.shape, (1, 2.5, 3)) == 5 and native.is_parallel()
    weight = torch.nn.Parameter(x)
    first, second = native.both(weight, None)
    assert first is weight and second is None and native.both(x, weight)[1] is weight
    for wrong in ((1.0, True, ""), (2**31, True, ""), (1, "yes", ""), (1, True, 3), (1, True), (1, True, "", 0)):
        raises(TypeError, native.echo, *wrong)
    raises(TypeError, native.sizes, 3, [])
    raises(TypeError, native.scale, None)
    raises(TypeError, native.scale, x, 1, by=1)
    raises(TypeError, native.scale, x, unknown=1)
    assert "it has gaps" in raises(RuntimeError, native.scale, x.t())
    return native.scale(x.double(), shift=x) + native.scale(x, 1)
'''
)
CONVERTED = 7 * X + 3 * np.maximum(X, 0)
KERNELS = (
    HEAD
    + r'''
CUDA = """
#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <cublas_v2.h>
#include <cuda_fp16.h>

template <class T>
__global__ void add_rows(torch::PackedTensorAccessor32<T, 2, torch::RestrictPtrTraits> x, float *sums) {
    if (threadIdx.x >= x.size(1)) return;
    atomicAdd(sums + blockIdx.x, static_cast<float>(x[blockIdx.x][threadIdx.x]));
}

__global__ void add_halves(const __half *from, float *to) {
    to[threadIdx.x] += __half2float(from[threadIdx.x]);
}

torch::Tensor rows(torch::Tensor x, int overrun) {
    TORCH_CHECK(x.is_cuda() && x.type().is_cuda() && x.device().type() == torch::kCUDA);
    const at::cuda::OptionalCUDAGuard guard(device_of(x));
    auto sums = torch::empty({x.size(0)}, torch::dtype(torch::kFloat32).device(torch::kCUDA));
    cudaStream_t stream = at::cuda::getCurrentCUDAStream();
    AT_CUDA_CHECK(cudaMemsetAsync(sums.data_ptr(), 0, sums.nbytes(), stream));
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "rows", [&] {
        auto view = x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>();
        add_rows<scalar_t><<<x.size(0), 128, 0, stream>>>(view, sums.data_ptr<float>());
    });
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    auto signs = reinterpret_cast<const __half *>(sums.sign().to(torch::kHalf).data_ptr<at::Half>());
    add_halves<<<1, x.size(0) + overrun>>>(signs, sums.data_ptr<float>());
    TORCH_CHECK(sums.cpu().data_ptr<float>()[0] == sums[0].item<float>());
    return sums;
}
"""
native = load_inline("rows", "torch::Tensor rows(torch::Tensor, int);", CUDA, functions=["rows"], **FLAGS,
                     extra_cuda_cflags=["-O3", "-gencode arch=compute_70,code=sm_70"])

def run(x, overrun=0):
    return native.rows(x, overrun)
'''
)


def answer(device, code, *more):
    with device.worker() as worker:
        worker.load(code, "candidate.py")
        worker.build("run", Values([]), 0)
        (output,) = worker.call(Values([X, *more]), 0, 60).outputs.named().values()
        return output.copy()


def refusal(device, code, *more):
    with pytest.raises(CandidateError) as raised:
        answer(device, code, *more)
    return raised.value


def line_of(words, code):
    return code[: code.index(words)].count("\n") + 1


def asked(**changes):
    source = {"name": "main.cpp", "text": "", "lines": [1]}
    plain = {"name": "x", "sources": [source], "cflags": [], "cuda_cflags": [], "ldflags": [], "gpu": None, "path": ""}
    return read_request(**plain | changes)


def test_flags_are_split_as_a_shell_would():
    assert asked(cflags=["-O3 -g", "", "-DTEXT='a (b)'"]).cflags == ("-O3", "-g", "-DTEXT=a (b)")


@pytest.mark.parametrize("flag", ["-O3; true", "-DX=$(id)", "-DX=`id`", "> file", "-DX='", "@flags", "-o x", "-Bbin"])
def test_flags_that_are_more_than_flags_are_refused(flag):
    with pytest.raises(CandidateError, match="flag"):
        asked(ldflags=[flag])


def test_a_name_is_no_path():
    with pytest.raises(CandidateError, match="C identifier"):
        asked(name="../x")


def test_bindings_convert_and_refuse_arguments(torch_device):
    np.testing.assert_array_equal(answer(torch_device, CONVERSIONS), CONVERTED)


@needs_torch
@pytest.mark.soak
def test_the_real_load_inline_does_the_same(tmp_path):
    np.save(tmp_path / "x.npy", X)
    script = f"{CONVERSIONS}import numpy\nnumpy.save('y.npy', run(torch.from_numpy(numpy.load('x.npy'))))"
    environment = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "TORCH_EXTENSIONS_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), CONVERTED)


def test_an_error_names_the_line_of_the_python_file(torch_device):
    code = CONVERSIONS.replace("* from[i]", "* frum[i]")
    error = refusal(torch_device, code)
    assert error.reason == "compile_error"
    assert f"candidate.py:{line_of('frum', code)}: error: 'frum' was not declared" in error.message


@pytest.mark.soak
def test_a_dispatch_for_an_older_pytorch_is_named(torch_device):
    error = refusal(torch_device, CONVERSIONS.replace("x.scalar_type()", "x.type()"))
    assert (error.reason, "needs x.scalar_type()" in error.message) == ("compile_error", True)


@needs_torch
@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("#include <torch/extension.h>\nauto one = torch::tensor(1);", []),
        ("#define NDEBUG\n#include <torch/extension.h>", []),
        ('#include <torch/extension.h>\nm.def("f", one); m.def("f", two);', []),
        ("#include <torch/extension.h>", ["-DGRAIN_SIZE=4"]),
        ("int f();", []),
    ],
)
def test_the_real_headers_are_used_where_ours_would_differ(text, flags):
    light = LightHeaders(host_compiler(BuildSettings()))
    assert light.suit("#include <torch/extension.h>", ["-DTILE=4", "-DNDEBUG", "-DHINT=3"])  # a macro's parameter
    assert not light.suit(text, flags)


@needs_torch
@pytest.mark.parametrize(
    ("said", "is_final"),
    [
        ("source0.cpp:3:1: error: 'idx' was not declared in this scope\n    3 | y = at::relu(idx);", True),
        ('a.py(3): error: identifier "my_total" is undefined\n  y = my_total;', True),
        ("source0.cpp:3:1: error: expected ';' before 'int'\n    3 | int n", True),
        ("ptxas error   : Unknown symbol", True),
        ("source0.cpp:3:1: error: 'globalContext' is not a member of 'at'\n    3 | at::globalContext();", False),
        ("source0.cpp:3:1: error: 'str' is not a member of 'py'\n    3 | py::str x;", False),
        ("source0.cpp:3:1: error: expected constructor before ';'\n    3 | PYBIND11_MAKE_OPAQUE(V);", False),
        ("/cache/light_bindings.h:9:1: error: incomplete type used in nested name specifier", False),
    ],
)
def test_a_plain_mistake_is_not_compiled_again_with_the_real_headers(said, is_final):
    assert LightHeaders(host_compiler(BuildSettings())).may_lack(said) != is_final


@pytest.mark.soak
def test_what_our_headers_lack_is_built_with_the_real_ones(torch_device):
    source = 'torch::Tensor f(torch::Tensor x, py::dict d) { return x * d["k"].cast<int>(); }'
    code = f"{HEAD}native = load_inline('a', {source!r}, functions='f')\nrun = lambda x: native.f(x, {{'k': 5}})"
    np.testing.assert_array_equal(answer(torch_device, code), 5 * X)


@pytest.mark.soak
def test_two_sources_of_one_name_stay_apart_with_vectors_lists_and_indexing(torch_device):
    code = f'''{HEAD}
VECTORS = """#include <ATen/cpu/vec/vec.h>
torch::Tensor f(torch::Tensor x) {{
    using V = at::vec::Vectorized<float>;
    auto y = x.clone();
    for (int64_t i = 0; i < x.numel(); i += V::size()) {{
        const int count = std::min<int64_t>(V::size(), x.numel() - i);
        V::loadu(x.data_ptr<float>() + i, count).abs().store(y.data_ptr<float>() + i, count);
    }}
    return y;
}}"""
JOINING = """torch::Tensor f(torch::Tensor x) {{
    using namespace torch::indexing;
    return torch::cat({{x.index({{Slice(3, None)}}), x.narrow(0, 0, 3)}});
}}"""
first, second = (load_inline("a", source, functions={{"f": "doc"}}, **FLAGS) for source in (VECTORS, JOINING))
run = lambda x: first.f(x) + second.f(x)
'''
    np.testing.assert_array_equal(answer(torch_device, code), abs(X) + np.roll(X, 3, 0))


@pytest.mark.soak
def test_load_reads_files_that_the_code_wrote_and_registers_operators(torch_device):
    code = f'''{HEAD}
import pathlib, tempfile
folder = pathlib.Path(tempfile.mkdtemp())
(folder / "twice.h").write_text("#pragma once\\ninline at::Tensor twice(const at::Tensor &x) {{ return x + x; }}")
(folder / "main.cpp").write_text("""#include <torch/extension.h>
#include "twice.h"
#include "twice.h"
TORCH_LIBRARY(mine, m) {{ m.def("twice", twice); }}""")
load("a", [str(folder / "main.cpp")], build_directory=str(folder), is_python_module=False, verbose=True, **FLAGS)
run = lambda x: torch.ops.mine.twice(x)
'''
    np.testing.assert_array_equal(answer(torch_device, code), 2 * X)


def test_load_says_what_to_do_about_a_file_beside_the_code(torch_device):
    assert "must be one file" in refusal(torch_device, f"{HEAD}load('a', ['kernel.cpp'])").message


def test_code_may_call_the_compiler_itself(torch_device):
    code = """
import ctypes, subprocess, tempfile
library = tempfile.mkdtemp() + "/negate.so"
source = "void negate(float *x, long n) { while (n--) x[n] = -x[n]; }"
subprocess.run(["gcc", "-xc", "-", "-shared", "-fPIC", "-o", library], input=source, text=True, check=True)
def run(x):
    y = x.clone()
    ctypes.CDLL(library).negate(ctypes.c_void_p(y.data_ptr()), ctypes.c_long(y.numel()))
    return y
"""
    np.testing.assert_array_equal(answer(torch_device, code), -X)


@pytest.mark.soak
def test_cuda_runs_on_the_virtual_gpu_between_operators(virtual_torch_device):
    np.testing.assert_array_equal(answer(virtual_torch_device, KERNELS), X.sum(1) + np.sign(X.sum(1)))
    error = refusal(virtual_torch_device, KERNELS, 1)
    assert error.reason == "out_of_bounds"
    assert f"candidate.py:{line_of('to[threadIdx.x]', KERNELS)}" in error.message


@pytest.mark.soak
def test_cuda_behind_a_registered_operator_is_watched_too(virtual_torch_device):
    code = f'''{HEAD}
CUDA = """
__global__ void negate(float *x) {{ x[threadIdx.x] *= -1; }}
at::Tensor negated(const at::Tensor &x, int64_t count) {{
    auto y = x.clone();
    negate<<<1, count>>>(y.data_ptr<float>());
    return y;
}}
TORCH_LIBRARY(mine, m) {{ m.def("negated(Tensor x, int count) -> Tensor"); }}
TORCH_LIBRARY_IMPL(mine, CUDA, m) {{ m.impl("negated", negated); }}
"""
load_inline("a", "", CUDA, is_python_module=False, **FLAGS)
run = lambda x, count: torch.ops.mine.negated(x, count)
'''
    np.testing.assert_array_equal(answer(virtual_torch_device, code, X.size), -X)
    assert refusal(virtual_torch_device, code, X.size + 1).reason == "out_of_bounds"


@pytest.mark.soak
def test_cublas_is_not_judged_on_the_virtual_gpu(virtual_torch_device):
    code = KERNELS.replace("return sums;", "cublasCreate(nullptr); return sums;")
    error = refusal(virtual_torch_device, code)
    assert (error.reason, "the library cublas" in error.message) == ("unsupported", True)


@needs_torch
@pytest.mark.soak
def test_a_forgotten_include_is_a_mistake_and_what_we_lack_is_not():
    target = ForVirtualGpu(BuildSettings())
    said = 'a.py(3): error: namespace "at::cuda" has no member "{}"'
    target.explain(said.format("getCurrentCUDAStream"))
    with pytest.raises(UnsupportedError, match="CUDAEvent"):
        target.explain(said.format("CUDAEvent"))
