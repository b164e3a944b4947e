"""Where a launch's arguments lie, and the guards around each array."""

from __future__ import annotations

import functools
import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from kernelwright.devices.arguments import Arguments
from kernelwright.sandbox.policy import MIB

PAGE = mmap.PAGESIZE
GUARD_BYTE = b"\x7b"  # huge as an integer and as any float, so a stray read shows in the output too
LARGE_BYTES = 32 * MIB
"""A larger layout begins here, so that small checks leave resident data where it is."""
_LINE = 64
_ZONE = 4 * _LINE


class Placement(Enum):
    """How arrays lie in memory that the processor can protect."""

    END_GUARDED = "each array ends at an inaccessible page"
    START_GUARDED = "each array starts after an inaccessible page"
    TIMING = "64-byte aligned, with guard zones"
    DISCRETE = "page-aligned, with wide guard zones, in a device's own memory"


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
    shapes = tuple((arguments.sizes, arguments.array_slots, arguments.skews, arguments.read_only) for arguments in sets)
    layout = _layout(shapes, placement, alignment, 0)
    return layout if layout.end <= LARGE_BYTES else _layout(shapes, placement, alignment, LARGE_BYTES)


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@functools.lru_cache(maxsize=256)
def _layout(shapes: tuple[tuple[tuple[int, ...], ...], ...], placement: Placement, alignment: int, base: int) -> Layout:
    accessible, read_only, offsets, zones, end = [], [], [], [], base
    for sizes, array_slots, skews, constant in shapes:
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
                accessible.append((first, end - first))
                read_only += accessible[-1:] if slot in constant else []
            starts.append(start)
            if slot in array_slots:
                zones += [Zone(first, start, slot, "before the start"), Zone(start + size, end, slot, "past the end")]
        offsets.append(tuple(starts))
    end = _round_up(end, PAGE)
    guards = tuple(zone for zone in zones if zone.end > zone.start)
    return Layout(base, end + PAGE, tuple(accessible or [(base, end - base)]), tuple(offsets), guards, tuple(read_only))
