"""A hint must explain all that differs."""

import numpy as np
import pytest

from kernelwright.verify.hints import _views


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_only_moved_values_are_taken_for_another_order(dtype):
    wanted = np.random.default_rng(0).random(100_000).astype(dtype)
    wrong, swapped = wanted.copy(), wanted.copy()
    wrong[:3], swapped[:3] = 0.5, wanted[2::-1]
    assert not any("order" in guess for _, guess in _views("out", wrong, wanted, {}))
    assert [guess for _, guess in _views("out", swapped, wanted, {})] == ["the order of 'out' is free"]
