"""Negative, large and all-equal values for integer arrays. Whether they are indices, the original tells by failing."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator

import numpy as np

from kernelwright.kernel.dtypes import Array, leaves
from kernelwright.kernel.nesting import Rows
from kernelwright.kernel.signature import Signature
from kernelwright.verify.variations import HARD_WAY_OUT, Variation, replaced

EQUAL, LARGE, HUGE, EXTREME, MIXED = "all-equal", "large", "huge", "extreme", "mixed-sign"
_MAX_ARRAYS = 6
_UNWATCHED_HEADROOM_BITS = 6
"""Where nothing would report an overflow in the original, signed values leave room for sums of a few."""


def integer_chains(
    signature: Signature, inputs: list[Array], fixed: Collection[int], is_parallel: bool, sees_overflow: bool
) -> Iterator[dict[str, Variation]]:
    """By kind. Within a chain, where the original fails on one it would on the rest."""
    for slot, field, values in list(_integer_arrays(signature, inputs, fixed))[:_MAX_ARRAYS]:
        bits, is_signed = 8 * values.itemsize, values.dtype.kind == "i"
        top_bits = bits - is_signed - (_UNWATCHED_HEADROOM_BITS if is_signed and bits > 16 and not sees_overflow else 0)
        growing: dict[str, Callable[[Array], Array]] = {
            LARGE: functools.partial(_stretched, bits=bits * 5 // 8),
            "round": functools.partial(_rounded, bits=bits * 3 // 4),
            HUGE: functools.partial(_stretched, bits=top_bits),
        }
        if top_bits == bits - is_signed:
            growing[EXTREME] = _extreme
        chains: list[dict[str, Callable[[Array], Array]]]
        chains = [growing, {MIXED: _mixed, "negative": _negative}] if is_signed else [growing]
        if not (is_parallel and keeps_threads_apart(values, inputs)):
            chains.append({EQUAL: lambda values: np.full_like(values, values.max())})
        name = signature.slots[slot].name + field
        for chain in chains:
            yield {kind: _variation(f"{kind} values in '{name}'", slot, field, make) for kind, make in chain.items()}


def _variation(description: str, slot: int, field: str, make: Callable[[Array], Array]) -> Variation:
    def change(inputs: list[Array]) -> list[Array] | None:
        values = dict(leaves(inputs[slot]))[field]
        return replaced(inputs, slot, field, make(values)) if values.size else None

    return Variation("hard integers", description, change, HARD_WAY_OUT, cases=2)


def _integer_arrays(
    signature: Signature, inputs: list[Array], fixed: Collection[int]
) -> Iterator[tuple[int, str, Array]]:
    for slot, (parameter, array) in enumerate(zip(signature.slots, inputs, strict=True)):
        for field, values in leaves(array) if array.size > 1 and slot not in fixed else ():
            if values.dtype.kind not in "iu" or not values.any() or _holds_booleans(array, field):
                continue
            is_initial_state = not parameter.is_const and values.min() == values.max()
            if not (is_initial_state or are_offsets(values, inputs) or Rows(inputs).are_lengths(values)):
                yield slot, field, values


def _holds_booleans(array: Array, field: str) -> bool:
    return bool(functools.reduce(lambda part, name: part[name], field.split(".")[1:], array).dtype.kind == "b")


def keeps_threads_apart(values: Array, inputs: list[Array]) -> bool:
    """Whether these may be indices, and never repeat."""
    if (
        values.dtype.kind not in "iu"
        or not values.size
        or values.min() < 0
        or int(values.max()) > max(array.size for array in inputs)
    ):
        return False
    return np.unique(values).size == values.size


def are_offsets(values: Array, inputs: list[Array]) -> bool:
    """As a sparse matrix's rows: they divide another array, so they must rise from zero to its length."""
    flat = values.reshape(-1)
    lengths = {length for array in inputs if array.ndim for length in (len(array), array.size)}
    if flat.dtype.kind not in "iu":
        return False
    return bool(flat[0] == 0 and int(flat[-1]) in lengths and (flat[:-1] <= flat[1:]).all())


def _stretched(values: Array, bits: int) -> Array:
    """To just below 2**bits, in the same order, and with their low bits in use."""
    factor = ((1 << bits) // max(int(values.max()) + 1, -int(values.min())) - 1) | 1
    if factor < 3:
        return values
    wide = values.astype(f"{values.dtype.kind}8")
    return np.asarray((wide * factor + wide * 40503 % factor).astype(values.dtype))


def _rounded(values: Array, bits: int) -> Array:
    """With their low bits all zero, as addresses have."""
    return np.asarray(values << max(0, bits - max(int(values.max()), -int(values.min())).bit_length()))


def _mixed(values: Array) -> Array:
    low, high = int(values.min()), int(values.max())
    if low < 0:
        return values
    mixed = values - (low + high + 1) // 2
    mixed.flat[0] = mixed.min()  # as an index into the first row it faults; into a later one it would pass unseen
    return np.asarray(mixed)


def _negative(values: Array) -> Array:
    low, high = int(values.min()), int(values.max())
    fits = low - high - 1 >= np.iinfo(values.dtype).min
    return np.asarray(values - high - 1) if high >= 0 and fits else values


def _extreme(values: Array) -> Array:
    """Over the type's whole range, with both of its ends."""
    info = np.iinfo(values.dtype)
    spread = _stretched(_mixed(values), info.bits - 1) if info.min else _stretched(values - values.min(), info.bits)
    spread = np.where(values == values.min(), info.min, spread).astype(values.dtype)
    return np.asarray(np.where(values == values.max(), values.dtype.type(info.max), spread))
