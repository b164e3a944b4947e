"""Changes to a script's data: junk in outputs, hard values in inputs, and nudges of one ulp."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from kernelwright.devices.host_memory import copy_of, same_bytes
from kernelwright.kernel.dtypes import Array, DType, float_info, is_float, leaves, promoted, saturated
from kernelwright.kernel.nesting import Rows, holds_pointers
from kernelwright.verify.compare import chunks

HARD_KINDS = ("negative", "repeated", "large", "tiny", "mixed", "sparse")
OPERAND_TYPES = {"tf32": (11, -125), "fp16": (11, -13), "bf16": (8, -125)}
"""Each one's significant bits, and the exponent of its least normal value as `frexp` counts it."""
_JUNK_PERIOD, _PERIODS_AT_ONCE = 4099, 16


def sample_of(array: Array) -> Array:
    return array.reshape(-1)[:: array.size // 65536 | 1].copy()


def is_zero(array: Array) -> bool:
    return not any(values.any() for _, values in leaves(array))


def zero_rows(rows: Rows, slot: int, array: Array) -> Array:
    found = np.ones(rows.count(slot), np.bool_)
    for _, values in leaves(array):
        found &= ~rows.any_in_each(slot, values != 0)
    return found


def with_junk(inputs: Sequence[Array], examples: Mapping[int, Array], rng: np.random.Generator) -> list[Array] | None:
    """Fills zeroed outputs with finite junk, of the scale of each slot's example. None if there are none."""
    junked, rows = list(inputs), Rows(inputs)
    for slot, example in examples.items():
        array = inputs[slot]
        if holds_pointers(array.dtype):
            junked[slot] = _with_junk_in_fields(array, example, rng)
        elif array.size and is_zero(array):
            junked[slot] = _junk_for(array, example, rng)
        elif slot in rows.pools and (is_blank := np.repeat(zero_rows(rows, slot, array), rows.sizes(slot))).any():
            junked[slot] = copy_of(array)
            junked[slot].reshape(-1)[is_blank] = _junk_for(array, example, rng).reshape(-1)[is_blank]
    return junked if any(new is not old for new, old in zip(junked, inputs, strict=True)) else None


def _with_junk_in_fields(array: Array, example: Array, rng: np.random.Generator) -> Array:
    """Beside pointers lie sizes, so only a field that is zero and that the original fills is taken for an output."""
    junked, fields = copy_of(array), zip(leaves(_junk_for(array, example, rng)), leaves(example), strict=True)
    for (_, values), ((_, junk), (_, sample)) in zip(leaves(junked), fields, strict=True):
        if sample.any() and not values.any() and (is_float(values.dtype) or array.size == 1):
            values[...] = junk
    return array if same_bytes(junked, array) else junked


def _junk_for(array: Array, example: Array, rng: np.random.Generator) -> Array:
    junk = np.zeros(array.shape, array.dtype)
    for (_, target), (_, sample) in zip(leaves(junk), leaves(example), strict=True):
        _fill(target, np.tile(_junk_like(sample, min(target.size, _JUNK_PERIOD), rng), _PERIODS_AT_ONCE))
    return junk


def with_hard_values(inputs: Sequence[Array], kind: str) -> list[Array] | None:
    """None if no array changes. Every change keeps the order of values, so sorted data stays sorted."""
    longest = max((array.size for array in inputs), default=0)
    hardened, changed = [array.copy() for array in inputs], False
    for array in hardened:
        for _, values in leaves(array) if array.ndim else ():
            # A lone struct with pointers describes its arrays: its integers are sizes and strides, not data.
            is_setting = array.size == 1 and holds_pointers(array.dtype) and not is_float(values.dtype)
            if is_setting or not values.any():
                continue
            if is_float(values.dtype):
                harder = _rounded(_harder_floats(promoted(values), kind, values.dtype), values.dtype)
            elif values.dtype.kind in "iu" and int(values.max()) > longest:  # so not indices or offsets
                harder = _harder_integers(values, kind)
            else:
                continue
            changed = changed or not np.array_equal(values, harder)
            values[...] = harder
    return hardened if changed else None


def nudged(inputs: Sequence[Array], rng: np.random.Generator, types: Collection[DType] | None = None) -> list[Array]:
    """Moves each nonzero float in an array one ulp up or down; with `types`, only floats of those."""
    moved = [array.copy() for array in inputs]
    for values in (floats for floats in _floats_in(moved) if types is None or floats.dtype in types):
        # Not infinity, which float8_e4m3fn lacks.
        ends = np.array([-1, 1], values.dtype) * float_info(values.dtype).max
        towards = ends[rng.integers(0, 2, values.shape, np.bool_).view(np.uint8)]
        np.copyto(values, np.nextafter(values, towards), where=(values != 0) & np.isfinite(values))
    return moved


def stretched(inputs: Sequence[Array], share: float, rng: np.random.Generator) -> list[Array]:
    """Moves each float in an array by `share` of itself, up or down as `rng` says."""
    moved = [array.copy() for array in inputs]
    for values in _floats_in(moved):
        with np.errstate(over="ignore"):
            factors = np.where(rng.integers(0, 2, values.shape, np.bool_), 1 + share, 1 - share)
            values[...] = _rounded(values * factors, values.dtype)
    return moved


def doubled(inputs: Sequence[Array]) -> list[Array]:
    moved = [array.copy() for array in inputs]
    for values in _floats_in(moved):
        with np.errstate(over="ignore"):
            values[...] = values + values
    return moved


def truncated(inputs: Sequence[Array], precision: str) -> list[Array]:
    """Cuts each float in an array to one of OPERAND_TYPES, as a tensor core does that is given more bits."""
    digits, least_exponent = OPERAND_TYPES[precision]
    moved = [array.copy() for array in inputs]
    for values in _floats_in(moved):
        exact = values.astype(np.float64)
        unit = np.maximum(np.frexp(exact)[1], least_exponent) - digits
        values[...] = np.ldexp(np.trunc(np.ldexp(exact, -unit)), unit)
    return moved


def _floats_in(arrays: Sequence[Array]) -> Iterator[Array]:
    """As writable views, a piece at a time."""
    pieces = (piece for array in arrays if array.ndim for _, (piece,) in chunks(array))
    return (values for piece in pieces for _, values in leaves(piece) if is_float(values.dtype))


def _rounded(values: Array, dtype: DType) -> Array:
    """What was infinite stays so."""
    within = saturated(values, dtype)
    return (values if within is values else np.where(np.isinf(values), values, within)).astype(dtype, copy=False)


def _fill(target: Array, block: Array) -> None:
    """With `block`, over and over."""
    flat = target.reshape(-1) if target.flags.c_contiguous else target.flat
    for start in range(0, target.size, block.size or 1):
        flat[start : start + block.size] = block[: target.size - start]


def _junk_like(sample: Array, count: int, rng: np.random.Generator) -> Array:
    if is_float(sample.dtype):
        scale = float(np.abs(sample[np.isfinite(sample)]).max(initial=0)) or 1.0
        return np.asarray(scale * rng.uniform(0.1, 1, count) * rng.choice([-1, 1], count), sample.dtype)
    # Zero is left in, or a mask's junk would be all ones.
    return rng.integers(0, int(sample.max(initial=1)), count, sample.dtype.type, endpoint=True)


def _harder_floats(values: Array, kind: str, dtype: DType) -> Array:
    """`dtype` is what they will be stored as. Their squares should fit it, and their tiny form stay above zero."""
    info = float_info(dtype)
    finite = values[np.isfinite(values)]
    top = float(np.abs(finite).max(initial=0)) or 1.0
    if kind == "large":
        return np.asarray(values * 2 ** min(10, int(info.maxexp) // 4))
    if kind == "tiny":
        return np.asarray(values / 2 ** min(14, -int(info.minexp) - 2))
    if kind == "repeated":
        step = 2.0 ** np.floor(np.log2(top / 2))
        coarse = np.ceil(values / step) * step
        levels = [level for level in step * np.arange(-4, 5) if (coarse == level).any()]
        # The outermost levels may hold one value each, and it is the extremes that should tie.
        merged = np.clip(coarse, levels[1], levels[-2]) if len(levels) > 3 else coarse
        return np.asarray(np.where(np.isfinite(values) & (values != 0), merged, coarse))
    if kind == "sparse":
        return np.where(np.abs(values) < np.median(np.abs(finite)), 0, values) if finite.size > 1 else values
    if kind == "mixed":
        has_one_sign = finite.size > 1 and (finite.min() >= 0 or finite.max() <= 0) and finite.min() < finite.max()
        shifted = values - (finite.min() + 0.45 * np.ptp(finite)) if has_one_sign else values
    else:
        shifted = values - (max(0.0, float(finite.max(initial=0))) + top / 16)
    zeros = values == 0
    return np.where(zeros, values, shifted) if zeros.mean() > 0.05 else shifted  # many zeros are structure


def _harder_integers(values: Array, kind: str) -> Array:
    low, high = int(values.min()), int(values.max())
    if kind == "repeated" and high - low >= 8:
        coarse_bits = (high - low).bit_length() - 3
        return np.asarray(np.maximum(values >> coarse_bits << coarse_bits, low))
    return values - high // 2 if kind == "negative" and low >= 0 and values.dtype.kind == "i" else values
