"""How far a right answer may lie from the truth, judged by how far the original lies from it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kernelwright.kernel.dtypes import Array
from kernelwright.verify.compare import differs

NOISE_FACTOR = 8
ROUGH_NOISE_FACTOR = 2
ROUGH_SHARE = 1e-3
"""Of the array's scale. An allowance past this is cut down to ROUGH_NOISE_FACTOR."""
LEAST_RELATIVE = 1e-3
RELATIVE_FACTOR = 100
FLIP_SHARE = 0.05
"""A value this far from the truth, as a share of the scale, took another branch: it is not rounding."""
RARE = 0.05
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Tolerance:
    """A user's own rule, in place of ours: |got - original| <= atol + rtol * |original|."""

    rtol: float = 0.0
    atol: float = 0.0


@dataclass(frozen=True)
class Allowance:
    absolute: float = 0.0
    relative: float = math.inf
    flip_rate: float = 0.0
    """The share of values for which rounding decides a branch in the original itself."""
    largest_flip: float = math.inf
    noise_share: float = 0.0
    """The original's own error over the array's scale, where that is more than a few ulps."""
    samples: int = 0

    @property
    def rough(self) -> bool:
        return NOISE_FACTOR * self.noise_share > ROUGH_SHARE

    def __str__(self) -> str:
        if not self.absolute:
            return "exactly"
        relative = f" and {self.relative:.2g} of the value" if self.relative < 1 else ""
        return f"within {self.absolute:.2g}{relative}"


def flips_allowed(rate: float, size: int) -> int:
    """A few times as many as the original's, with room for chance where few are expected."""
    return math.ceil(3 * rate * size + 4 * math.sqrt(rate * size)) if rate else 0


def allowance_from(pairs: list[tuple[Array, Array]]) -> Allowance:
    """`pairs` hold an output of the original, and the truth or another estimate of it."""
    if not pairs:
        return Allowance()
    with np.errstate(all="ignore"):
        return _float_allowance(pairs) if pairs[0][0].dtype.kind == "f" else _integer_allowance(pairs)


def outside(got: Array, original: Array, truth: Array, absolute: float, relative: float) -> Array:
    """Flat indices of the floats that neither equal the original's nor lie near the truth."""
    found, tiny = [np.empty(0, np.intp)], np.finfo(got.dtype).tiny
    with np.errstate(all="ignore"):
        for start, (ours, theirs, true) in _chunks(got, original, truth):
            error, size = np.abs(ours - true), np.abs(true)
            suspects = np.flatnonzero(~(error <= np.fmin(absolute, relative * size)))
            if suspects.size:
                error, size = error[suspects], size[suspects]
                near = (error <= absolute) & ((error <= tiny) | (size == 0))
                found.append(start + suspects[differs(ours[suspects], theirs[suspects]) & ~near])
    return np.concatenate(found)


def outside_tolerance(got: Array, original: Array, tolerance: Tolerance) -> Array:
    close = np.isclose(got, original, rtol=tolerance.rtol, atol=tolerance.atol, equal_nan=True)
    return np.flatnonzero(~close)


def distance(one: Array, other: Array) -> Array:
    """Exact for integers too large for a float."""
    if one.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return np.asarray(np.abs(one.astype(np.promote_types(one.dtype, np.float64)) - other))
    return np.asarray((np.maximum(one, other) - np.minimum(one, other)).view(f"u{one.dtype.itemsize}"))


def scale_of(arrays: Iterable[Array]) -> float:
    largest = 0.0
    for array in arrays:
        top = max(float(array.max(initial=0)), -float(array.min(initial=0)))
        largest = max(largest, top if math.isfinite(top) else scale_of([array[np.isfinite(array)]]))
    return largest


def _chunks(*arrays: Array) -> Iterator[tuple[int, list[Array]]]:
    """Pieces that fit the cache: several times faster than whole-array temporaries."""
    flat = [array.reshape(-1) for array in arrays]
    for start in range(0, flat[0].size, _CHUNK):
        yield start, [array[start : start + _CHUNK] for array in flat]


def _float_allowance(pairs: list[tuple[Array, Array]]) -> Allowance:
    info = np.finfo(pairs[0][0].dtype)
    scale = scale_of(original for original, _ in pairs)
    rounding = largest = worst_relative = 0.0
    flips, samples = 0, sum(original.size for original, _ in pairs)
    for original, truth in pairs:
        for _, (ours, true) in _chunks(original, truth):
            error = np.abs(ours - true)
            top = float(error.max())
            if not top <= FLIP_SHARE * scale:
                error[~np.isfinite(error)] = 0
                largest = max(largest, float(error.max()))
                flipped = error > FLIP_SHARE * scale
                flips += int(flipped.sum())
                error[flipped] = 0
                top = float(error.max())
            rounding = max(rounding, top)
            size = np.abs(true)
            worst_relative = max(worst_relative, float(np.max(error / size, initial=0, where=size >= info.tiny)))
    if flips > RARE * samples:
        rounding, flips, worst_relative = largest, 0, math.inf
    ulp = max(scale * float(info.eps), float(info.smallest_subnormal))
    noise = rounding + ulp
    return Allowance(
        absolute=max(ROUGH_NOISE_FACTOR * noise, min(NOISE_FACTOR * noise, ROUGH_SHARE * scale)),
        relative=max(LEAST_RELATIVE, RELATIVE_FACTOR * worst_relative, NOISE_FACTOR * float(info.eps)),
        flip_rate=flips / max(samples, 1),
        noise_share=rounding / scale if rounding > 4 * ulp and scale else 0.0,
        samples=samples,
    )


def _integer_allowance(pairs: list[tuple[Array, Array]]) -> Allowance:
    samples = sum(original.size for original, _ in pairs)
    rate = sum(int(np.count_nonzero(original != truth)) for original, truth in pairs) / max(samples, 1)
    if rate <= RARE:
        return Allowance(flip_rate=rate, samples=samples)
    # Where most values may differ, as in counts of binned floats, they must not differ by much.
    largest = max(float(distance(original, truth).max(initial=0)) for original, truth in pairs)
    if largest > max(1.0, ROUGH_SHARE * scale_of(original for original, _ in pairs)):
        return Allowance(samples=samples)
    return Allowance(flip_rate=rate, largest_flip=NOISE_FACTOR * largest, samples=samples)
