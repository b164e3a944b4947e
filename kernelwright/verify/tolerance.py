"""How far a right answer may lie from the truth, judged by how far the original lies from it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kernelwright.kernel.dtypes import Array, DType, float_info, is_float, promoted
from kernelwright.verify.compare import chunks, differs, where

NOISE_FACTOR = 8
ROUGH_NOISE_FACTOR = 2
ROUGH_SHARE = 1e-3
"""Of the array's scale. An allowance past this is cut down to ROUGH_NOISE_FACTOR."""
MIN_RELATIVE = 1e-3
RELATIVE_FACTOR = 100
FLIP_SHARE = 0.05
"""A value this far from the truth, as a share of the scale, took another branch: it is not rounding."""
RARE = 0.05


@dataclass(frozen=True)
class Tolerance:
    """A user's own rule, in place of ours: |got - original| <= atol + rtol * |original|."""

    rtol: float = 0.0
    atol: float = 0.0


@dataclass(frozen=True)
class Allowance:
    """How far, and how often, one output may differ from the truth."""

    absolute: float = 0.0
    relative: float = math.inf
    flip_rate: float = 0.0
    """The share of values for which rounding decides a branch in the original itself."""
    largest_flip: float = math.inf
    noise_share: float = 0.0
    """The original's own error over the array's scale, where that is more than a few ulps."""
    samples: int = 0
    scale: float = 0.0
    """The largest of the original's values."""

    @property
    def share(self) -> float:
        return self.absolute / self.scale if self.scale else 0.0

    @property
    def rough(self) -> bool:
        return NOISE_FACTOR * self.noise_share > ROUGH_SHARE

    def __str__(self) -> str:
        if not self.absolute:
            return "exactly"
        relative = f" and {self.relative:.2g} of the value" if self.relative < 1 else ""
        return f"within {self.absolute:.2g}{relative}"


def relative_factor(dtype: DType) -> float:
    """RELATIVE_FACTOR, or less for a float so coarse that this many ulps would be the whole value."""
    return min(RELATIVE_FACTOR, max(2, 0.1 / float(float_info(dtype).eps)))


def flip_share(dtype: DType) -> float:
    """FLIP_SHARE, or more for a float so coarse that rounding moves it this far."""
    return max(FLIP_SHARE, 2 * float(float_info(dtype).eps)) if is_float(dtype) else FLIP_SHARE


def flips_allowed(rate: float, size: int) -> int:
    """A few times as many as the original's, with room for chance where few are expected."""
    return math.ceil(3 * rate * size + 4 * math.sqrt(rate * size)) if rate else 0


def allowance_from(originals: Sequence[Array], pairs: Iterable[tuple[Array, Array]]) -> Allowance:
    """Each pair holds one of the original's outputs, and the truth or another estimate of it. They come one by one."""
    pairs = iter(pairs)
    if not originals or (first := next(pairs, None)) is None:
        return Allowance()
    measure = _float_allowance if is_float(originals[0].dtype) else _integer_allowance
    with np.errstate(all="ignore"):
        return measure(originals, itertools.chain([first], pairs))


def outside(got: Array, original: Array, truth: Array, absolute: float, relative: float) -> Array:
    """Flat indices of the floats that neither equal the original's nor lie near the truth."""
    tiny = float_info(got.dtype).tiny

    def is_outside(ours: Array, theirs: Array, true: Array) -> Array:
        error, size = np.abs(promoted(ours) - true), np.abs(true)
        suspect = np.asarray(~(error <= np.fmin(absolute, relative * size)))
        if not suspect.any():
            return suspect
        near = (error <= absolute) & ((error <= tiny) | (size == 0))
        return np.asarray(suspect & differs(ours, theirs) & ~near)

    return where(is_outside, got, original, truth)


def outside_tolerance(got: Array, original: Array, tolerance: Tolerance) -> Array:
    def is_outside(ours: Array, theirs: Array) -> Array:
        return ~np.isclose(promoted(ours), promoted(theirs), tolerance.rtol, tolerance.atol, equal_nan=True)

    return where(is_outside, got, original)


def distance(one: Array, other: Array) -> Array:
    """Exact for integers too large for a float."""
    if is_float(one.dtype):
        with np.errstate(all="ignore"):
            return np.asarray(np.abs(one.astype(np.promote_types(one.dtype, np.float64)) - other))
    return np.asarray((np.maximum(one, other) - np.minimum(one, other)).view(f"u{one.dtype.itemsize}"))


def scale_of(arrays: Iterable[Array]) -> float:
    largest = 0.0
    for array in arrays:
        top = max(float(array.max(initial=0)), -float(array.min(initial=0)))
        largest = max(largest, top if math.isfinite(top) else scale_of(c[np.isfinite(c)] for _, (c,) in chunks(array)))
    return largest


def _float_allowance(originals: Sequence[Array], pairs: Iterable[tuple[Array, Array]]) -> Allowance:
    info, scale = float_info(originals[0].dtype), scale_of(originals)
    far, factor = flip_share(originals[0].dtype) * scale, relative_factor(originals[0].dtype)
    rounding = largest = worst_relative = 0.0
    flips = samples = 0
    for original, truth in pairs:
        samples += original.size
        for _, (ours, true) in chunks(original, truth):
            error = np.abs(promoted(ours) - true)
            top = float(error.max())
            if not top <= far:
                error[~np.isfinite(error)] = 0
                largest = max(largest, float(error.max()))
                flipped = error > far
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
        relative=max(MIN_RELATIVE, factor * worst_relative, min(NOISE_FACTOR, factor) * float(info.eps)),
        flip_rate=flips / max(samples, 1),
        noise_share=rounding / scale if rounding > 4 * ulp and scale else 0.0,
        samples=samples,
        scale=scale,
    )


def _integer_allowance(originals: Sequence[Array], pairs: Iterable[tuple[Array, Array]]) -> Allowance:
    samples, unequal, largest = 0, 0, 0.0
    for _, (ours, true) in (piece for pair in pairs for piece in chunks(*pair)):
        samples, unequal = samples + ours.size, unequal + int(np.count_nonzero(ours != true))
        largest = max(largest, float(distance(ours, true).max()))
    rate = unequal / max(samples, 1)
    if rate <= RARE:
        return Allowance(flip_rate=rate, samples=samples)
    # Where most values may differ, as in counts of binned floats, they must not differ by much.
    if largest > max(1.0, ROUGH_SHARE * scale_of(originals)):
        return Allowance(samples=samples)
    return Allowance(flip_rate=rate, largest_flip=NOISE_FACTOR * largest, samples=samples)
