"""What real data has and random data lacks: runs, gaps, order, repeated rows, look-alikes, a level far from zero."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator

import numpy as np

from kernelwright.kernel.dtypes import Array, float_info, is_float, leaves
from kernelwright.kernel.nesting import Rows
from kernelwright.verify.integers import are_offsets, keeps_threads_apart
from kernelwright.verify.tolerance import FLIP_SHARE, ROUGH_SHARE
from kernelwright.verify.variations import HARD_WAY_OUT, Variation, replaced

Pattern = Callable[[Array, np.random.Generator], Array | None]
_MIN_SIZE = 8
_MAX_PIECES = 300
_LEVEL, _ENORMOUS = 2.0**12, 2.0**40


class Patterns:
    """For the arrays of one script."""

    def __init__(self, inputs: list[Array], fixed: Collection[int], is_parallel: bool, seed: int) -> None:
        self._seed, rows = seed, Rows(inputs)
        arrays = [
            (slot, field, values)
            for slot, array in enumerate(inputs)
            for field, values in leaves(array)
            if slot not in fixed and values.size >= _MIN_SIZE and values.min() < values.max()
        ]
        self._offsets = [(slot, field) for slot, field, values in arrays if are_offsets(values, inputs)]
        self._counted = [(slot, field) for slot, field, values in arrays if _counts_up(values)]
        self._floats = [(slot, field) for slot, field, values in arrays if is_float(values.dtype)]
        self._free = [
            (slot, field)
            for slot, field, values in arrays
            if not (_is_ordered(values) or rows.are_ordered(slot, values))
            and not (is_parallel and keeps_threads_apart(values, inputs))
        ]

    def families(self) -> Iterator[list[Variation]]:
        """The first of each changes every array. The rest change one each, for when that is too much."""
        for description, pattern in _REARRANGEMENTS.items():
            yield self._family(description, pattern, self._free, ROUGH_SHARE)
        yield self._family("empty and very long segments", _ragged, self._offsets, ROUGH_SHARE)
        yield self._family("a jump in a run of numbers", _with_jump, self._counted, ROUGH_SHARE)
        yield self._family("values far from zero", _raised, self._floats, FLIP_SHARE)
        yield self._family("enormous negative values", _enormous, self._floats, FLIP_SHARE)
        yield self._family("minute values", _minute, self._floats, FLIP_SHARE)
        yield [Variation("patterned data", "arrays that are nearly equal", self._alike, HARD_WAY_OUT, floor=FLIP_SHARE)]

    def _family(
        self, description: str, pattern: Pattern, arrays: list[tuple[int, str]], floor: float
    ) -> list[Variation]:
        def variation(chosen: list[tuple[int, str]]) -> Variation:
            def change(inputs: list[Array]) -> list[Array] | None:
                changed = inputs
                for slot, field in chosen:
                    values = dict(leaves(inputs[slot]))[field]
                    made = (
                        pattern(values.copy(), np.random.default_rng([self._seed, slot])) if values.size > 1 else None
                    )
                    changed = (replaced(changed, slot, field, made) if made is not None else None) or changed
                return None if changed is inputs else changed

            return Variation("patterned data", description, change, HARD_WAY_OUT, floor=floor)

        return [variation(arrays), *(variation([one]) for one in arrays if len(arrays) > 1)]

    def _alike(self, inputs: list[Array]) -> list[Array] | None:
        """As a prediction is like its target, or a text like its next version."""
        rng = np.random.default_rng(self._seed)
        for (slot, field), (later, later_field) in itertools.combinations(self._free, 2):
            model, values = dict(leaves(inputs[slot]))[field], dict(leaves(inputs[later]))[later_field]
            if slot == later or (model.dtype, model.ndim) != (values.dtype, values.ndim):
                continue
            common = tuple(slice(min(pair)) for pair in zip(model.shape, values.shape, strict=True))
            made = values.copy()
            if is_float(values.dtype):
                made[common] = model[common] * (
                    1 + rng.normal(0, 8 * float_info(values.dtype).eps ** (2 / 3), made[common].shape)
                )
            elif values.min() <= np.median(model) <= values.max():
                made[common] = model[common]
                start = int(rng.integers(made.size))
                made.flat[start : start + 9] = np.roll(made.flat[start : start + 9], 1)
            return replaced(inputs, later, later_field, made)
        return None


def _is_ordered(values: Array) -> bool:
    """A kernel that is given sorted data may need it so, without any fault to show for it."""
    if values.dtype.itemsize == 1 and values.max() <= 1:
        return False
    long_axes = [np.moveaxis(values, axis, 0) for axis in range(values.ndim) if values.shape[axis] > 1]
    return any((along[1:] >= along[:-1]).all() or (along[1:] <= along[:-1]).all() for along in long_axes)


def _counts_up(values: Array) -> bool:
    return bool(values.dtype.kind in "iu" and values.min() > 0 and (np.diff(values.reshape(-1)) == 1).all())


def _with_jump(values: Array, _: np.random.Generator) -> Array:
    values.flat[: values.size // 2] -= values.min()
    return values


def _pieces(size: int, rng: np.random.Generator) -> Iterator[slice]:
    """Of every length, from one element to a quarter of them all."""
    lengths = np.exp(rng.uniform(0, np.log(max(2, size / 4)), _MAX_PIECES)).astype(int)
    ends = np.cumsum(lengths)
    return (slice(end - length, end) for length, end in zip(lengths, ends, strict=True) if end - length < size)


def _blank(values: Array) -> Array:
    """Zero, unless the data never has it and is whole: it may be text, or one-based."""
    return np.zeros((), values.dtype) if is_float(values.dtype) or values.min() <= 0 else np.asarray(values.min())


def _round(value: Array) -> Array:
    """With few bits, so that sums over a run are exact in any order."""
    if not is_float(value.dtype):
        return value
    fraction, exponent = np.frexp(value.astype(np.float64))
    return np.asarray(np.ldexp(np.trunc(8 * fraction) / 8, exponent))


def _runs(values: Array, rng: np.random.Generator) -> Array:
    flat = values.reshape(-1)
    for piece in _pieces(flat.size, rng):
        if rng.random() < 0.7:
            flat[piece] = _round(flat[piece][:1])
    return flat.reshape(values.shape)


def _gaps(values: Array, rng: np.random.Generator) -> Array:
    flat, blank = values.reshape(-1), _blank(values)
    for piece in _pieces(flat.size, rng):
        if piece.start and rng.random() < 0.6:
            flat[piece] = blank
    return flat.reshape(values.shape)


def _specks(values: Array, rng: np.random.Generator) -> Array:
    """A matrix keeps its diagonal, or it could not be solved."""
    kept = rng.random(values.shape) < max(0.03, 2 / values.size)
    if values.ndim == 2:
        kept |= np.eye(len(values), values.shape[1], dtype=np.bool_)
    return np.where(kept, values, _blank(values))


def _band(values: Array, _: np.random.Generator) -> Array | None:
    """Narrowing towards the last row, and with the first column, as a sliding window with a sink has."""
    if values.ndim < 2:
        return None
    rows, columns = np.arange(values.shape[-2])[:, np.newaxis], np.arange(values.shape[-1])
    is_near = (columns <= rows) & (rows - columns <= 1 + (len(rows) - rows) // 8)
    return np.where(is_near | ((columns == 0) & (rows % 2 == 0) & (rows < len(rows) - 1)), values, _blank(values))


def _filled(values: Array, rng: np.random.Generator) -> Array | None:
    """Where the script leaves zeros, as in a triangle that the original never reads."""
    zeros = values == 0
    if not 0.05 < zeros.mean() < 1:
        return None
    values[zeros] = rng.choice(values[~zeros], int(zeros.sum()))
    return values


def _repeated_rows(values: Array, rng: np.random.Generator) -> Array | None:
    if values.ndim < 2:
        return None
    is_new = rng.random(len(values)) < 0.4
    is_new[1:2] = False
    return np.asarray(values[np.maximum.accumulate(np.where(is_new, np.arange(len(values)), 0))])


def _nearly_sorted(values: Array, rng: np.random.Generator) -> Array:
    flat = np.sort(values, axis=None)
    moved = rng.integers(flat.size // 3, flat.size, 3)
    flat[moved] = flat[rng.integers(0, flat.size, 3)]
    return flat.reshape(values.shape)


def _descending(values: Array, _: np.random.Generator) -> Array:
    return np.sort(values, axis=None)[::-1].reshape(values.shape)


def _ragged(offsets: Array, rng: np.random.Generator) -> Array:
    flat = offsets.reshape(-1)
    lengths = rng.pareto(1, flat.size - 1) * (rng.random(flat.size - 1) < 0.7)
    lengths[[0, int(rng.integers(lengths.size))]] += lengths.sum() / 8 + 1
    flat[1:-1] = np.cumsum(lengths)[:-1] / lengths.sum() * flat[-1]
    return flat.reshape(offsets.shape)


def _raised(values: Array, _: np.random.Generator) -> Array | None:
    """A difference of squares loses all of its digits here, and a square of differences few."""
    if values.itemsize < 4 or (values == 0).mean() > 0.05:
        return None
    return np.asarray(values + _LEVEL)


def _enormous(values: Array, _: np.random.Generator) -> Array | None:
    """Below any number that may have been taken for minus infinity."""
    if float_info(values.dtype).max < _ENORMOUS**2:
        return None
    return np.asarray((values - values.max() - np.abs(values).max()) * _ENORMOUS)


def _minute(values: Array, _: np.random.Generator) -> Array | None:
    """Below any number that may have been taken for zero, and with squares that are still normal."""
    return np.asarray(values * 2.0 ** (-42 if values.itemsize == 4 else -120)) if values.itemsize >= 4 else None


_REARRANGEMENTS: dict[str, Pattern] = {
    "runs of equal values": _runs,
    "gaps in the data": _gaps,
    "a few specks on a blank": _specks,
    "banded matrices": _band,
    "values in place of zeros": _filled,
    "repeated rows": _repeated_rows,
    "nearly sorted values": _nearly_sorted,
    "descending values": _descending,
}
