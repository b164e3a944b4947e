"""Finds where two arrays differ, and says so in a way that teaches. No step holds a temporary as large as they are."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from kernelwright.kernel.dtypes import Array, is_float, leaves
from kernelwright.kernel.results import Mismatch

_CHUNK = 1 << 15
_EXAMINED = 100_000


def chunks(*arrays: Array) -> Iterator[tuple[int, list[Array]]]:
    """Flat pieces that fit the cache, each with its first index: several times faster than whole-array temporaries."""
    flat = [array.reshape(-1) for array in arrays]
    for start in range(0, flat[0].size, _CHUNK):
        yield start, [array[start : start + _CHUNK] for array in flat]


def where(test: Callable[..., Array], *arrays: Array) -> Array:
    """The flat indices at which `test`, given a piece of each array, holds."""
    size = arrays[0].size
    # Pages that are never written take no memory.
    found, count = np.empty(size, np.int32 if size < 2**31 else np.int64), 0
    with np.errstate(all="ignore"):
        for start, pieces in chunks(*arrays):
            indices = np.flatnonzero(test(*pieces))
            found[count : count + indices.size] = start + indices
            count += indices.size
    return found[:count]


def picked(indices: Array, *arrays: Array) -> Iterator[list[Array]]:
    """Each array's values at these flat indices, a piece at a time."""
    for _, (some,) in chunks(indices):
        yield [array.flat[some] for array in arrays]


def field_of(array: Array, field: str) -> Array:
    """`field` is a name from `leaves`, such as '.x', or '' for a plain array."""
    return next(values for name, values in leaves(array) if name == field)


def differs(got: Array, wanted: Array) -> Array:
    """A mask of unequal values. NaN equals NaN."""
    unequal = got != wanted
    return np.asarray(unequal & ((got == got) | (wanted == wanted)) if is_float(got.dtype) else unequal)


def describe(name: str, bad: Array, got: Array, wanted: Array, before: Array | None, allowed: str = "") -> Mismatch:
    """`bad` holds the flat indices of the wrong values, in order."""
    index = tuple(int(i) for i in np.unravel_index(bad[0], got.shape))
    some = bad[:_EXAMINED]
    patterns = [_place(bad, got.shape), _contents(got.flat[some], None if before is None else before.flat[some])]
    pattern = "; ".join(filter(None, patterns))
    return Mismatch(name, index, str(wanted[index]), str(got[index]), len(bad), got.size, pattern, allowed)


def _place(bad: Array, shape: tuple[int, ...]) -> str:
    size = int(np.prod(shape))
    if len(bad) == size:
        return "all of them" if size > 1 else ""
    if sum(extent > 1 for extent in shape) > 1:
        if place := _place_in_axes(bad, shape, size):
            return place
    elif len(bad) >= 0.9 * (size - int(bad[0])) and bad[0] > 0:
        return f"only the tail, from index {bad[0]}"
    elif len(bad) >= 0.9 * (int(bad[-1]) + 1):
        return f"only the head, up to index {bad[-1]}"
    if len(bad) <= 3 or (step := bad[1] - bad[0]) == 1:
        return ""
    is_regular = all((later - earlier == step).all() for _, (earlier, later) in chunks(bad[:-1], bad[1:]))
    return f"one in every {step}" if is_regular else ""


def _place_in_axes(bad: Array, shape: tuple[int, ...], size: int) -> str:
    extents = np.array(shape)[:, np.newaxis]
    lowest, highest, on_border = np.array(shape), np.zeros(len(shape), int), True
    for _, (some,) in chunks(bad):
        at = np.array(np.unravel_index(some, shape))
        lowest, highest = np.minimum(lowest, at.min(1)), np.maximum(highest, at.max(1))
        on_border &= bool((((at == 0) | (at == extents - 1)) & (extents > 2)).any(0).all())
    for axis, extent in enumerate(shape):
        unit = ("row", "column")[axis] if len(shape) == 2 else f"slice along axis {axis}"
        if lowest[axis] > extent // 2 and len(bad) >= 0.9 * (extent - lowest[axis]) * size / extent:
            return f"only the tail, from {unit} {lowest[axis]} of {extent}"
        if extent > 2 and highest[axis] == 0 and len(bad) > 1:
            return f"only the first {unit}"
    return "only the border" if on_border and len(bad) > 1 else ""


def _contents(got: Array, before: Array | None) -> str:
    if before is not None and not differs(got, before).any():
        return "they still hold what they held before the launch"
    if is_float(got.dtype) and not np.isfinite(got).any():
        return "they are NaN or infinite"
    return "" if got.any() else "they are zero"
