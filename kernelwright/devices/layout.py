"""Where a launch's arguments lie, and the guards around each array."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.spreading import PAGE, Fence, Spread, spread
from kernelwright.sandbox.policy import MIB

LARGE_BYTES = 32 * MIB
"""A larger layout begins here, so that small checks leave resident data where it is."""
_LINE = 64
_ZONE = 4 * _LINE
_Numbers = tuple[int, ...]
_Shape = tuple[_Numbers, _Numbers, _Numbers, _Numbers, tuple[tuple[int, _Numbers], ...]]
"""Of one set: sizes, the slots of arrays, skews, read-only slots, and by slot the inaccessible pages among its rows."""


class Placement(Enum):
    """How arrays lie in memory that the processor can protect."""

    END_GUARDED = "each array ends at an inaccessible page"
    START_GUARDED = "each array starts after an inaccessible page"
    TIMING = "64-byte aligned, with guard zones"
    DISCRETE = "page-aligned, with wide guard zones, in a device's own memory"


_ROW_RULES: dict[Placement, tuple[int, Fence]] = {
    Placement.END_GUARDED: (_LINE, "end"),
    Placement.START_GUARDED: (_LINE, "start"),
    Placement.TIMING: (_LINE, None),
    Placement.DISCRETE: (_ZONE, None),
}


@dataclass(frozen=True)
class Zone:
    """Bytes beside an array, which a launch must leave as they are."""

    start: int
    end: int
    slot: int
    side: str


@dataclass(frozen=True)
class Layout:
    """Offsets into a device's memory, for one or more sets of arguments."""

    placement: Placement
    start: int
    end: int
    accessible: tuple[tuple[int, int], ...]
    """(offset, length) of the pages that a kernel may touch."""
    offsets: tuple[tuple[int, ...], ...]
    """Per set, where each argument lies."""
    zones: tuple[Zone, ...]
    read_only: tuple[tuple[int, int], ...] = ()
    """Those of the accessible pages that it may only read."""

    @property
    def nbytes(self) -> int:
        return self.end - self.start

    @property
    def is_large(self) -> bool:
        """Large and small layouts lie apart, and neither disturbs the other's data or protection."""
        return self.start >= LARGE_BYTES

    @property
    def region(self) -> tuple[int, int]:
        """The offset and length of all that layouts of its kind may use. No file is as long as the large one's."""
        return (LARGE_BYTES, 2**60) if self.is_large else (0, LARGE_BYTES)


def lay_out(sets: Sequence[Arguments], placement: Placement, alignment: int = 1) -> Layout:
    """An array that is placed by its end lies as near the inaccessible page as `alignment` allows."""
    shapes = tuple(_shape(arguments, placement) for arguments in sets)
    layout = _layout(shapes, placement, alignment, 0)
    return layout if layout.end <= LARGE_BYTES else _layout(shapes, placement, alignment, LARGE_BYTES)


def spreads_of(arguments: Arguments, placement: Placement) -> dict[int, Spread]:
    """For each slot of several rows."""
    unit, fence = _ROW_RULES[placement]
    skews = arguments.skews if fence else [0 for _ in arguments.skews]
    return {slot: spread(sizes, unit, fence, skews[slot]) for slot, sizes in arguments.rows.items()}


def _shape(arguments: Arguments, placement: Placement) -> _Shape:
    sizes, skews, spreads = arguments.sizes, arguments.skews, spreads_of(arguments, placement)
    if spreads:
        sizes = tuple(spreads[slot].nbytes if slot in spreads else size for slot, size in enumerate(sizes))
        skews = tuple(0 if slot in spreads else skew for slot, skew in enumerate(skews))
    holes = tuple((slot, rows.holes) for slot, rows in spreads.items())
    return sizes, arguments.array_slots, skews, arguments.read_only, holes


def _around(first: int, end: int, holes: Sequence[int]) -> list[tuple[int, int]]:
    """The offset and length of what is left between those pages."""
    bounds = zip([first, *(hole + PAGE for hole in holes)], [*holes, end], strict=True)
    return [(start, stop - start) for start, stop in bounds if stop > start]


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@functools.lru_cache(maxsize=256)
def _layout(shapes: tuple[_Shape, ...], placement: Placement, alignment: int, base: int) -> Layout:
    accessible, read_only, offsets, zones, end = [], [], [], [], base
    for sizes, array_slots, skews, constant, holes in shapes:
        starts = []
        for slot, size in enumerate(sizes):
            if placement in (Placement.TIMING, Placement.DISCRETE):
                unit, guard = (_LINE, _ZONE) if placement is Placement.TIMING else (PAGE, PAGE)
                guard = guard if slot in array_slots else 0
                first, start = end, end + guard
                end = _round_up(start + size, unit) + guard
            else:
                first = start = end + PAGE
                end = first + _round_up(size + _ZONE, PAGE)
                if skews[slot] and slot in array_slots:
                    start += skews[slot]
                elif placement is Placement.END_GUARDED and slot in array_slots:
                    start = end - _round_up(max(size, alignment - 1), alignment)
                pages = _around(first, end, [start + hole for hole in dict(holes).get(slot, ())])
                accessible += pages
                read_only += pages if slot in constant else []
            starts.append(start)
            if slot in array_slots:
                zones += [Zone(first, start, slot, "before the start"), Zone(start + size, end, slot, "past the end")]
        offsets.append(tuple(starts))
    end = _round_up(end, PAGE)
    guards = tuple(zone for zone in zones if zone.end > zone.start)
    pages = accessible or [(base, end - base)]
    return Layout(placement, base, end + PAGE, tuple(pages), tuple(offsets), guards, tuple(read_only))
