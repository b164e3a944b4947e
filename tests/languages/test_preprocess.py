import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.errors import CandidateError
from kernelwright.kernel.geometry import Dimensions
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import Source
from kernelwright.languages.preprocess import Preprocessor
from kernelwright.sandbox.policy import BuildSettings

KERNELS = {
    "cuda": "__global__ void k(float *a, int lambda) {}",
    "opencl": "__kernel void k(__local int2 *one, __global float *a, __local float *two, int lambda) {}",
}


def dimensions(macros, problem_size=(), language="cuda"):
    source, preprocessor = (
        Source(f"{macros}\n{KERNELS[language]}", language, "kernel"),
        Preprocessor(BuildSettings(), ()),
    )
    kernel = Kernel(source, preprocessor.describe(source, None))
    arguments = kernel.signature.bind([np.zeros(1000, np.float32), np.array(10)], problem_size)
    return preprocessor.geometry(kernel, kernel.code).dimensions(arguments)


def test_by_default_blocks_of_256_cover_the_output():
    assert dimensions("") == Dimensions((4, 1, 1), (256, 1, 1), 0, ())


@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(st.tuples(*[st.integers(0, 5000)] * 3), st.integers(1, 64), st.integers(1, 8))
def test_the_grid_is_the_least_that_covers_the_problem(size, block, tile):
    macros = f"#define block_size_x {block}\n#define block_size_z 2\n#define grid_div_x (block_size_x * {tile}u)"
    for blocks, share, extent in zip(dimensions(macros, size).grid, (block * tile, 1, 2), size, strict=True):
        assert (blocks - 1) * share < extent <= blocks * share


def test_sizes_may_follow_scalars_and_conditions():
    macros = """#define WIDE 1
    #if WIDE
    #define shared_memory_bytes (lambda * sizeof(float4) + block_size_x)
    #else
    #define shared_memory_bytes 1
    #endif
    #define grid_size_y min(problem_size_x / 3, 2 * lambda)"""
    assert dimensions(macros) == Dimensions((4, 20, 1), (256, 1, 1), 416, ())


def test_a_local_argument_has_one_element_per_work_item_unless_a_macro_says():
    assert dimensions("#define local_bytes_two 12", language="opencl").local_bytes == (2048, 12)


@pytest.mark.parametrize(
    "macro",
    ["block_size_x 0", "block_size_x lambda", "grid_div_x TILE", "grid_size_x (5 / (lambda - 10))", "grid_div_y 1.5"],
)
def test_a_macro_that_is_no_count_is_explained(macro):
    with pytest.raises(CandidateError) as caught:
        dimensions(f"#define {macro}")
    assert caught.value.reason == "bad_knobs"


def test_true_is_true_to_a_launch_macro():
    assert dimensions("#define WIDE true\n#if WIDE\n#define block_size_x 64\n#endif").block == (64, 1, 1)


def launch(body, macros="#define B 64", head="__global__ void", flags=()):
    """The block, and any advice."""
    source = Source(f"{macros}\n{head} k(float *a, int n) {{ {body} }}", "opencl" if "kernel" in head else "cuda", "k")
    preprocessor = Preprocessor(BuildSettings(flags=flags), ())
    kernel = Kernel(source, preprocessor.describe(source, "k"), flagged={flag[2]: 0 for flag in flags})
    return preprocessor.geometry(kernel, kernel.code).block, kernel.block_advice()


INDEX = "int i = blockIdx.x * B + threadIdx.x; if (i < n) a[i] = 1;"


@pytest.mark.parametrize(
    ("arguments", "block"),
    [
        ((INDEX,), (64, 1, 1)),
        ((INDEX, "", "__global__ void", ("-DB=32",)), (32, 1, 1)),
        (("int t = threadIdx.x, i = t + (B * (int)blockIdx.x); if (i >= n) return;",), (64, 1, 1)),
        (("a[blockIdx.x * BLOCK_SIZE + threadIdx.x] = 1;", "#define BLOCK_SIZE 512"), (512, 1, 1)),
        (("for (int i = blockIdx.x * B + threadIdx.x; i < n; i += gridDim.x * B) a[i] = 1;",), (64, 1, 1)),
        ((INDEX + "int j = blockIdx.y * B + threadIdx.y; if (j < n) a[j] = 1;", "#define B 16"), (16, 16, 1)),
        (
            ("int i = get_group_id(0) * B + get_local_id(0); if (i < n) a[i] = 1;", "#define B 8", "kernel void"),
            (8, 1, 1),
        ),
        (("", "#define B 8", "kernel __attribute__((reqd_work_group_size(B, B / 2, 1))) void"), (8, 4, 1)),
        (("", "", "kernel __attribute__((reqd_work_group_size(16, 2, 1))) void"), (16, 2, 1)),
        ((INDEX, "const int W{32};\nconstexpr unsigned B = 2 * W;\n#define block_size_x B"), (64, 1, 1)),
        ((INDEX, "#define B 64\n#define block_size_x 32"), (32, 1, 1)),
        ((INDEX, "#define B 1024\n#define grid_div_x B"), (256, 1, 1)),
        (("", "#define B 64\n__global__ void other(float *a, int n) {" + INDEX + "}"), (256, 1, 1)),
    ],
)
def test_a_block_that_the_kernel_leaves_no_doubt_of_is_honoured(arguments, block):
    assert launch(*arguments) == (block, None)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (("a[blockIdx.x * blockDim.x + threadIdx.x] = 1;", "#define THREADS_PER_BLOCK 64"), "THREADS_PER_BLOCK"),
        (("__local int s[WG_SIZE]; s[get_local_id(0)] = 1;", "#define WG_SIZE 64", "kernel void"), "WG_SIZE"),
        ((INDEX + "if (i + 256 < n) a[i + 256] = 1;", "#define B 512"), "B"),
        ((INDEX + "for (; i < (blockIdx.x + 1) * B; i += blockDim.x) a[i] = 1;", "#define B 1024"), "B"),
        ((INDEX + "for (int j = 0; j < B; j += 8) a[j] = 1;",), "B"),
        (("a[blockIdx.x * B + threadIdx.x] = 1;", "#define B 512"), "B"),
        (("", "#define B 512", "__global__ void __launch_bounds__(B)"), "B"),
        ((INDEX, "constexpr int B = 64;"), "B"),
        ((INDEX.replace("B", "128"), ""), "128"),
    ],
)
def test_any_other_keeps_the_default_block_and_is_pointed_out(arguments, name):
    block, advice = launch(*arguments)
    assert block == (256, 1, 1)
    assert f"`#define block_size_x {name}`" in advice
