"""Shared memory that holds a launch's arguments, with guards around each array."""

from __future__ import annotations

import ctypes
import fcntl
import functools
import mmap
import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np

from kernelwright.kernel.dtypes import Array
from kernelwright.sandbox.tools import build_tool

PAGE = mmap.PAGESIZE
_LINE = 64
_ZONE = 4 * _LINE
_GUARD_BYTE = b"\x7b"  # huge as an integer and as any float, so a stray read shows in the output too


class Placement(Enum):
    END_GUARDED = "each array ends at an inaccessible page"
    START_GUARDED = "each array starts after an inaccessible page"
    TIMING = "64-byte aligned, with guard zones"


@dataclass(frozen=True)
class Zone:
    start: int
    end: int
    slot: int
    side: str


@dataclass(frozen=True)
class Layout:
    size: int
    accessible: tuple[tuple[int, int], ...]
    """(offset, length) of the pages that a kernel may touch."""
    offsets: tuple[tuple[int, ...], ...]
    """Per argument set, where each argument lies."""
    zones: tuple[Zone, ...]


class Arena:
    """Workers may share one, because only one of them is ever awake."""

    def __init__(self) -> None:
        self.fd = os.memfd_create("arguments", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        os.ftruncate(self.fd, PAGE)
        # A worker that shrank the file would crash us.
        fcntl.fcntl(self.fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_SEAL)
        self._memory = mmap.mmap(self.fd, PAGE)

    def lay_out(self, argument_sets: Sequence[Sequence[Array]], placement: Placement) -> Layout:
        sizes = tuple(tuple(a.nbytes if a.ndim else -a.nbytes for a in arguments) for arguments in argument_sets)
        layout = _layout(sizes, placement)
        if layout.size > len(self._memory):
            os.ftruncate(self.fd, max(layout.size, os.fstat(self.fd).st_size))
            self._memory = mmap.mmap(self.fd, layout.size, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        return layout

    def fill(self, layout: Layout, argument_sets: Sequence[Sequence[Array]]) -> list[list[Array]]:
        for zone in layout.zones:
            self._memory[zone.start : zone.end] = _GUARD_BYTE * (zone.end - zone.start)
        views = []
        for offsets, arguments in zip(layout.offsets, argument_sets, strict=True):
            pairs = list(zip(offsets, arguments, strict=True))
            for at, argument in pairs:
                self._memory[at : at + argument.nbytes] = argument.reshape(-1).view(np.uint8).data
            views.append([np.ndarray(a.shape, a.dtype, self._memory, at) for at, a in pairs])
        return views

    def damaged_zone(self, layout: Layout) -> Zone | None:
        return next((z for z in layout.zones if self._memory[z.start : z.end] != _GUARD_BYTE * (z.end - z.start)), None)

    def evict_from_caches(self, layout: Layout) -> None:
        address = np.frombuffer(self._memory, np.uint8).ctypes.data
        _evictor().evict(ctypes.c_void_p(address), ctypes.c_size_t(layout.size))

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1
            del self._memory


@functools.cache
def _evictor() -> ctypes.CDLL:
    return ctypes.CDLL(str(build_tool(Path(__file__).with_name("evict.c"), ("-O2", "-shared", "-fPIC"))))


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@functools.lru_cache(maxsize=256)
def _layout(sizes: tuple[tuple[int, ...], ...], placement: Placement) -> Layout:
    """A negative size marks a scalar, which needs no guard."""
    accessible, offsets, zones, at = [], [], [], 0
    for arguments in sizes:
        starts = []
        for slot, size in enumerate(arguments):
            if placement is Placement.TIMING:
                first, start = at, at + _ZONE * (size >= 0)
                at = end = _round_up(start + abs(size), _LINE) + _ZONE * (size >= 0)
            else:
                first = at + PAGE
                at = end = first + _round_up(abs(size) + _ZONE, PAGE)
                start = end - size if placement is Placement.END_GUARDED and size >= 0 else first
                accessible.append((first, end - first))
            starts.append(start)
            if size >= 0:
                zones += [Zone(first, start, slot, "before the start"), Zone(start + size, end, slot, "past the end")]
        offsets.append(tuple(starts))
    total = _round_up(at, PAGE) + PAGE
    return Layout(
        total, tuple(accessible or [(0, total - PAGE)]), tuple(offsets), tuple(z for z in zones if z.end > z.start)
    )
