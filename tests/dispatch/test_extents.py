import numpy as np
import pytest

from kernelwright.dispatch.extents import extents_of
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.source import Source

SIGNATURE = parse_signature(Source("__global__ void f(float *x, int rows, int cols) {}", "cuda", "f.cu"), None)
SIZES = ((1, 3), (7, 2), (30, 41), (257, 100))


@pytest.mark.parametrize(
    ("extent", "formula"),
    [
        (lambda rows, cols: cols, "cols"),
        (lambda rows, cols: rows * cols, "rows * cols"),
        (lambda rows, cols: 32 * rows, "rows * 32"),
        (lambda rows, cols: cols - 1, "cols - 1"),
        (lambda rows, cols: -(-rows * cols // 4), "(rows * cols + 3) / 4"),
        (lambda rows, cols: 256, "256"),
        (lambda rows, cols: rows + cols, None),
    ],
)
def test_the_problem_size_is_said_in_the_arguments_or_not_at_all(extent, formula):
    cases = [SIGNATURE.bind([np.zeros(1, "f"), *map(np.array, sizes)], [extent(*sizes)]) for sizes in SIZES]
    found = extents_of(SIGNATURE, cases)
    assert (found.get("problem_size_x"), found["problem_size_y"]) == (formula, "1")
