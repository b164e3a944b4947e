"""Changes to what a script holds still. Each counts only where the original stays well defined."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelwright.devices.host_memory import copy_of
from kernelwright.kernel.dtypes import Array, float_info, is_float, leaves
from kernelwright.kernel.nesting import Rows
from kernelwright.verify.tolerance import ROUGH_SHARE
from kernelwright.verify.values import with_hard_values

Change = Callable[[list[Array]], list[Array] | None]
"""Gives new arguments, and leaves the old ones as they are. None if there is nothing to change."""

REMEDY = "easier inputs"
HARD_WAY_OUT = "wrap the array in fixed(...), or set `hard_values = False`"
_NON_FINITE_PER_ARRAY = _EDITS_PER_ARRAY = 3


@dataclass(frozen=True, eq=False)
class Variation:
    """One change, and how a verdict speaks of it."""

    kind: str
    """Its family, as an accepted verdict lists it."""
    description: str
    """It follows "with"."""
    change: Change
    way_out: str = ""
    """How a script says that its kernel never meets this."""
    cases: int = 1
    """With junk in the outputs of the last."""
    unaligned: bool = False
    read_only: tuple[int, ...] = ()
    follows_original: bool = False
    """The unchanged arguments are launched just before, in the same buffers."""
    floor: float = 0.0
    """Of an output's largest value: errors below this are not what it is there to find."""
    only_warns: bool = False


def hard_values(kind: str, fixed: Collection[int]) -> Variation:
    def change(inputs: list[Array]) -> list[Array] | None:
        harder = with_hard_values([np.zeros(()) if slot in fixed else a for slot, a in enumerate(inputs)], kind)
        return harder and [inputs[slot] if slot in fixed else array for slot, array in enumerate(harder)]

    return Variation("hard values", f"{kind} values", change, HARD_WAY_OUT, cases=3)


UNALIGNED = Variation("unaligned arrays", "arrays aligned only as their type demands", list, unaligned=True)


def read_only(slots: tuple[int, ...]) -> Variation:
    return Variation("read-only inputs", "its const arrays in read-only memory", list, read_only=slots)


def edited(fixed: Collection[int], seed: int) -> Variation:
    """A result that is remembered by an address and a few samples comes back stale."""

    def edit(values: Array) -> Array | None:
        if values.size < _EDITS_PER_ARRAY**2:
            return None
        # A neighbour's value keeps sorted data sorted, and indices in range.
        result, at = (
            values.copy(),
            np.random.default_rng(seed).integers(values.size // 4, values.size - 2, _EDITS_PER_ARRAY),
        )
        result.flat[at] = values.flat[at + 1]
        return result

    def change(inputs: list[Array]) -> list[Array] | None:
        rows = Rows(inputs)  # the last value of one sorted row is no neighbour of the next one's first
        ordered = [slot for slot in rows.pools if any(rows.are_ordered(slot, v) for _, v in leaves(inputs[slot]))]
        return each_array(inputs, edit, {*fixed, *ordered})

    return Variation("edited data", "a few values changed since the last call", change, follows_original=True)


def uneven(slot: int, seed: int) -> Variation:
    """For an input that the script leaves at one value, as a layer's scale starts at one and its bias at zero."""

    def make(values: Array) -> Array | None:
        if not is_float(values.dtype) or values.size < 2 or values.min() < values.max():
            return None
        return np.asarray(
            float(values.flat[0] or 1) * np.random.default_rng([seed, slot]).uniform(0.1, 1.5, values.shape)
        )

    def change(inputs: list[Array]) -> list[Array] | None:
        return each_array(inputs, make, fixed=set(range(len(inputs))) - {slot})

    return Variation("hard values", "uneven values in an array that the script leaves even", change, HARD_WAY_OUT)


def non_finite(name: str, values: Sequence[float], fixed: Collection[int], seed: int) -> Variation:
    def sprinkled(floats: Array) -> Array | None:
        if not is_float(floats.dtype) or not floats.any() or float_info(floats.dtype).bits <= 8:
            return None
        result = floats.copy()
        at = np.random.default_rng(seed).integers(0, floats.size, _NON_FINITE_PER_ARRAY)
        result.flat[at] = np.resize(values, len(at))
        return result

    change = functools.partial(each_array, change=sprinkled, fixed=fixed)
    return Variation("non-finite values", f"{name} in the data", change, floor=ROUGH_SHARE, only_warns=True)


def together(variations: Sequence[Variation]) -> Variation:
    """One after another: for a mistake that takes two at once, or for sizes at which each alone would cost too much."""

    def change(inputs: list[Array]) -> list[Array] | None:
        changed = inputs
        for variation in variations:
            changed = variation.change(changed) or changed
        return None if changed is inputs else changed

    return Variation(
        variations[0].kind,
        " and ".join(variation.description for variation in variations),
        change,
        "; or ".join(dict.fromkeys(variation.way_out for variation in variations if variation.way_out)),
        unaligned=any(variation.unaligned for variation in variations),
        floor=max(ROUGH_SHARE, *(variation.floor for variation in variations)),
    )


def after(first: Variation, variation: Variation) -> Variation:
    """`variation`, made of what `first` gives."""

    def change(inputs: list[Array]) -> list[Array] | None:
        return variation.change(first.change(inputs) or inputs)

    return replace(variation, change=change, description=f"{first.description} and {variation.description}")


def each_array(
    inputs: list[Array], change: Callable[[Array], Array | None], fixed: Collection[int]
) -> list[Array] | None:
    """Applies `change` to the plain numbers of every array that is not fixed."""
    changed = list(inputs)
    for slot, array in enumerate(inputs):
        for field, values in leaves(array) if array.ndim and slot not in fixed else ():
            if (new := change(values)) is not None:
                changed = replaced(changed, slot, field, new) or changed
    return changed if any(new is not old for new, old in zip(changed, inputs, strict=True)) else None


def replaced(inputs: list[Array], slot: int, field: str, values: Array) -> list[Array] | None:
    """None if that is what the field holds already."""
    array = copy_of(inputs[slot])
    target = dict(leaves(array))[field]
    if (target == values).all():
        return None
    target[...] = values
    return [array if at == slot else old for at, old in enumerate(inputs)]
