"""Memory that we share with workers."""

from __future__ import annotations

import fcntl
import functools
import mmap
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from kernelwright.devices import host_memory
from kernelwright.devices.arguments import Arguments, Outputs
from kernelwright.devices.base import Device, Memory, OutOfBoundsError, require_within
from kernelwright.devices.cpu.facts import memory_bytes
from kernelwright.devices.layout import LARGE_BYTES, Layout, Placement, lay_out
from kernelwright.devices.spreading import GUARD_BYTE, PAGE
from kernelwright.devices.staging import Stage
from kernelwright.kernel.dtypes import Array
from kernelwright.sandbox.policy import MIB

_RESIDENT_BYTES = 4 * MIB
"""Less is written anew for each launch, which costs no more than keeping track of it."""
_COPIES_HELD = 3
"""One here, and at least a case's inputs and its answer."""
_PEAK_COPIES, _LIBRARY_BYTES = 4.35, 480 * MIB
"""Two arenas and two cases; and what Prefect, MLflow and the workers take."""


class SharedFile:
    """An anonymous file, which only grows, and our view of it."""

    def __init__(self, size: int) -> None:
        self.fd = os.memfd_create("arguments", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        self.grow(size)
        # A worker that shrank the file would crash us.
        fcntl.fcntl(self.fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_SEAL)

    def grow(self, size: int) -> None:
        os.ftruncate(self.fd, max(size, os.fstat(self.fd).st_size))
        self.map = mmap.mmap(self.fd, size)
        self.bytes: Array = np.frombuffer(self.map, np.uint8)

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1
            del self.map, self.bytes


class WorkerView:
    """What one worker's process has mapped of an arena, so that it is told only of changes."""

    def __init__(self, arena: Arena) -> None:
        self._arena, self._size = arena, 0
        self._layouts: dict[bool, tuple[Layout, int]] = {}

    def must_change_for(self, layout: Layout) -> bool:
        wanted = layout, self._arena.generation if layout.is_large else 0
        if self._layouts.get(layout.is_large) == wanted:
            return False
        if layout.end > self._size:  # it maps the file anew
            self._size, self._layouts = layout.end, {}
        self._layouts[layout.is_large] = wanted
        return True

    def forget(self, layout: Layout) -> None:
        self._layouts.pop(layout.is_large, None)


class Arena(Memory):
    """The memory of a device that is the processor. Programs work on it in place, and we digest it ourselves."""

    def __init__(self, device: Device, alignment: int = 1) -> None:
        super().__init__(device)
        self.file, self._alignment = SharedFile(PAGE), alignment
        self.generation = 0
        """Changes when pages are freed, after which a worker must touch them again."""
        self._large_end, self._stage = LARGE_BYTES, Stage()

    def lay_out(self, sets: Sequence[Arguments], placement: Placement) -> Layout:
        layout = lay_out(sets, placement, self._alignment)
        what = f"bytes of memory, for {_COPIES_HELD} copies of its arguments"
        require_within(what, _COPIES_HELD * layout.nbytes, memory_bytes(), "Use smaller sizes.")
        return layout

    def reserve(self, layout: Layout) -> None:
        """Shared pages are slow to get, so the other side's are freed only to stay within five times the arguments."""
        peak = _PEAK_COPIES * layout.nbytes + _LIBRARY_BYTES
        if peak > min(5 * layout.nbytes, memory_bytes() // 2):
            super().reserve(layout)
        elif layout.end > self._large_end:
            # The other side is about to need as much, and one file's pages come no sooner on two cores.
            others = [arena for arena in self.device.memories if isinstance(arena, Arena) and arena._was_never_freed]
            arenas = {self, *others}
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda arena: arena._allocate(layout), arenas))

    def put(self, layout: Layout, sets: Sequence[Arguments], resident: bool) -> None:
        held, sets = self._take_holds(layout), self._stage.put(layout, sets, resident)
        for zone in layout.zones:
            self.file.map[zone.start : zone.end] = GUARD_BYTE * (zone.end - zone.start)
        for offsets, arguments in zip(layout.offsets, sets, strict=True):
            for slot, (offset, size) in enumerate(zip(offsets, arguments.sizes, strict=True)):
                if resident and offset in held and held[offset] == (size, arguments.digests.get(slot)):
                    continue
                for at, piece in arguments.pieces(slot):
                    self._write(offset + at, piece)

    def inspect(self, layout: Layout, sets: Sequence[Arguments], resident: bool) -> list[Outputs]:
        for zone in layout.zones:
            if self.file.map[zone.start : zone.end] != GUARD_BYTE * (zone.end - zone.start):
                raise OutOfBoundsError(zone)
        outputs = []
        for offsets, arguments in zip(layout.offsets, self._stage.flat(sets), strict=True):
            read, digests = functools.partial(self._view, offsets, arguments.sizes), None
            if resident and layout.nbytes > _RESIDENT_BYTES:
                digests = {slot: host_memory.digest(read(slot)) for slot in arguments.array_slots}
                self._holds |= {offsets[slot]: (arguments.sizes[slot], found) for slot, found in digests.items()}
            outputs.append(Outputs(arguments, read, digests))
        return self._stage.outputs(sets, outputs)

    def wipe(self, layout: Layout) -> None:
        self._take_holds(layout)
        self.reserve(layout)
        host_memory.clear(self.file.bytes[layout.start : layout.end])

    def evict_from_caches(self, layout: Layout) -> None:
        host_memory.evict_from_caches(self.file.bytes[layout.start : layout.end])

    def release(self) -> None:
        self.generation += 1
        if self._large_end > LARGE_BYTES and self.file.fd >= 0:
            self.file.map.madvise(mmap.MADV_REMOVE, LARGE_BYTES, self._large_end - LARGE_BYTES)
            self._large_end = LARGE_BYTES
            self.forget()

    def close(self) -> None:
        self.file.close()

    @property
    def _was_never_freed(self) -> bool:
        return self.file.fd >= 0 and not self.generation

    def _allocate(self, layout: Layout) -> None:
        populated = self._large_end if layout.is_large else layout.end
        if layout.end > len(self.file.map):
            # With room for the other placements, because a new view has to fault every page in again.
            self.file.grow(layout.end + MIB)
        if layout.end > populated:
            host_memory.populate(self.file.bytes[populated : layout.end])
        self._large_end = max(self._large_end, layout.end)

    def _write(self, offset: int, data: Array) -> None:
        if data.size < _RESIDENT_BYTES:
            self.file.map[offset : offset + data.size] = data.data
        else:
            host_memory.copy_into(self.file.bytes[offset:], data)

    def _view(self, offsets: Sequence[int], sizes: Sequence[int], slot: int) -> Array:
        return self.file.bytes[offsets[slot] : offsets[slot] + sizes[slot]]
