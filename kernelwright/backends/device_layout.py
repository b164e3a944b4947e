"""Where a device kernel's arguments lie. Unlike C, it may count on aligned arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelwright.backends.arena import PAGE, Arena, Layout, Placement, Zone
from kernelwright.kernel.dtypes import Array

_WIDEST_LOAD = 64


def in_place_layout(arena: Arena, argument_sets: Sequence[Sequence[Array]], placement: Placement) -> Layout:
    """For a device that is the processor. An array ends as near its inaccessible page as alignment allows."""
    if placement is not Placement.END_GUARDED:
        return arena.lay_out(argument_sets, placement)
    layout = arena.lay_out([[_padded(array) for array in arguments] for arguments in argument_sets], placement)
    padding = [
        Zone(at + array.nbytes, at + _padded(array).nbytes, slot, "past the end")
        for offsets, arguments in zip(layout.offsets, argument_sets, strict=True)
        for slot, (at, array) in enumerate(zip(offsets, arguments, strict=True))
    ]
    return replace(layout, zones=(*(zone for zone in padding if zone.end > zone.start), *layout.zones))


def mirrored_layout(arena: Arena, argument_sets: Sequence[Sequence[Array]]) -> Layout:
    """For a copy in a device's memory. No page there is inaccessible, so each gap is two guard zones."""
    layout = arena.lay_out(argument_sets, Placement.START_GUARDED)
    slots = [(slot, array) for arguments in argument_sets for slot, array in enumerate(arguments)]
    zones = list(layout.zones)
    for (start, length), (slot, array) in zip(layout.accessible, slots, strict=True):
        if array.ndim:
            zones.append(Zone(start - PAGE // 2, start, slot, "before the start"))
            zones.append(Zone(start + length, start + length + PAGE // 2, slot, "past the end"))
    return replace(layout, zones=tuple(zones))


def _padded(array: Array) -> Array:
    """A stand-in that has only a size."""
    size = max(_WIDEST_LOAD, array.nbytes + -array.nbytes % _WIDEST_LOAD)
    return np.broadcast_to(np.uint8(0), size) if array.ndim else array
