"""Finds where two arrays differ, and says so in a way that teaches."""

from __future__ import annotations

import ctypes

import numpy as np

from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.results import Mismatch

_memcmp = ctypes.CDLL(None).memcmp
_memcmp.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


def same_bytes(one: Array, other: Array) -> bool:
    """For contiguous arrays: one native pass, with no temporaries."""
    return one.nbytes == other.nbytes and not _memcmp(one.ctypes.data, other.ctypes.data, one.nbytes)


def differs(got: Array, wanted: Array) -> Array:
    """A mask of unequal values. NaN equals NaN."""
    unequal = got != wanted
    return np.asarray(unequal & ((got == got) | (wanted == wanted)) if got.dtype.kind == "f" else unequal)


def describe(name: str, bad: Array, got: Array, wanted: Array, before: Array, allowed: str = "") -> Mismatch:
    """`bad` holds the flat indices of the wrong values, in order."""
    index = tuple(int(i) for i in np.unravel_index(bad[0], got.shape))
    patterns = [_place(bad, got.shape), _contents(got.flat[bad[:100_000]], before.flat[bad[:100_000]])]
    pattern = "; ".join(filter(None, patterns))
    return Mismatch(name, index, str(wanted[index]), str(got[index]), len(bad), got.size, pattern, allowed)


def _place(bad: Array, shape: tuple[int, ...]) -> str:
    size = int(np.prod(shape))
    if len(bad) == size:
        return "all of them" if size > 1 else ""
    if sum(extent > 1 for extent in shape) > 1:
        axes = list(enumerate(zip(np.unravel_index(bad, shape), shape, strict=True)))
        for axis, (at, extent) in axes:
            unit = ("row", "column")[axis] if len(shape) == 2 else f"slice along axis {axis}"
            if at.min() > extent // 2 and len(bad) >= 0.9 * (extent - at.min()) * size / extent:
                return f"only the tail, from {unit} {at.min()} of {extent}"
            if extent > 2 and at.max() == 0 and len(bad) > 1:
                return f"only the first {unit}"
        edges = [(at == 0) | (at == extent - 1) for _, (at, extent) in axes if extent > 2]
        if edges and len(bad) > 1 and np.logical_or.reduce(edges).all():
            return "only the border"
    elif len(bad) >= 0.9 * (size - bad[0]) and bad[0] > 0:
        return f"only the tail, from index {bad[0]}"
    elif len(bad) >= 0.9 * (bad[-1] + 1):
        return f"only the head, up to index {bad[-1]}"
    steps = np.diff(bad)
    return f"one in every {steps[0]}" if len(steps) > 2 and steps.min() == steps.max() > 1 else ""


def _contents(got: Array, before: Array) -> str:
    if not differs(got, before).any():
        return "they still hold what they held before the launch"
    if got.dtype.kind == "f" and not np.isfinite(got).any():
        return "they are NaN or infinite"
    return "" if got.any() else "they are zero"
