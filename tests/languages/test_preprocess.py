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
