"""The memory of a device that has its own. Data is uploaded once, restored and digested there, and read when new."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernelwright.devices import host_memory
from kernelwright.devices.arena import SharedFile
from kernelwright.devices.arguments import Arguments, Outputs
from kernelwright.devices.base import Memory, OutOfBoundsError, require_within
from kernelwright.devices.discovery import DriverDevice, load_program
from kernelwright.devices.driver import HELPER, WINDOW_BYTES, WORKING
from kernelwright.devices.layout import LARGE_BYTES, Layout, Placement, Zone, lay_out
from kernelwright.devices.spreading import GUARD_BYTE
from kernelwright.devices.staging import Stage
from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import Array
from kernelwright.sandbox.remote import Remote, printable

_TABLE = "table"
_RESERVED_SHARE = 0.9
"""Of the device's memory. The driver and a kernel's stack need the rest."""


@dataclass(frozen=True)
class _Segment:
    """An array or a guard zone, as it must be before a launch."""

    offset: int
    data: Array
    digest: int

    @property
    def contents(self) -> tuple[int, int]:
        return self.data.size, self.digest

    @property
    def pristine(self) -> str:
        """The buffer that keeps its bytes. Equal bytes share one."""
        return f"{self.data.size}-{self.digest:x}"


class DiscreteMemory(Memory):
    """A working buffer, and pristine copies of what is timed. They live in a driver's process, and end with it."""

    device: DriverDevice

    def __init__(self, device: DriverDevice, start: Callable[[int], Remote]) -> None:
        """`start` starts a driver that shares the file it is given."""
        super().__init__(device)
        self._start, self._window = start, SharedFile(WINDOW_BYTES)
        self._driver: Remote | None = None
        self._buffers: dict[str, int] = {}
        """By name, their sizes."""
        self._has_helper, self._stage = False, Stage()

    @property
    def driver(self) -> Remote:
        if self._driver is None or not self._driver.is_alive:
            self._buffers, self._holds, self._has_helper = {}, {}, False
            self._driver = self._start(self._window.fd)
            self.device.open_in(self._driver)
        return self._driver

    def lay_out(self, sets: Sequence[Arguments], placement: Placement) -> Layout:
        layout, facts = lay_out(sets, Placement.DISCRETE), self.device.facts
        what = f"bytes on {facts.name} for its arguments"
        require_within(what, layout.end, min(facts.memory_bytes, facts.max_buffer_bytes), "Use smaller sizes.")
        return layout

    def load_helper(self) -> None:
        driver, helper = self.driver, self.device.helper
        if not self._has_helper:
            load_program(driver, HELPER, helper, helper.path)
            self._has_helper = True

    def put(self, layout: Layout, sets: Sequence[Arguments], resident: bool) -> None:
        held, sets = self._take_holds(layout), self._stage.put(layout, sets, resident)
        if not resident:
            self._upload(_everything(layout, sets))
            return
        segments = list(_segments(layout, sets))
        stale = [segment for segment in segments if held.get(segment.offset) != segment.contents]
        restorable = self._keep_pristine(stale, segments)
        if restorable:
            self.driver.ask("copy", pieces=[(s.pristine, s.offset, s.data.size) for s in restorable])
            # A stray write may have reached a pristine copy, and that must not be blamed on this launch.
            found = self._digests(restorable)
            self._drop({s.pristine for s, digest in zip(restorable, found, strict=True) if digest != s.digest})
        self._upload((WORKING, s.offset, s.data) for s in stale if s.pristine not in self._buffers)

    def inspect(self, layout: Layout, sets: Sequence[Arguments], resident: bool) -> list[Outputs]:
        flat = self._stage.flat(sets)
        if resident:
            segments = list(_segments(layout, flat))
            found = dict(zip((segment.offset for segment in segments), self._digests(segments), strict=True))
            damaged = [zone for zone in layout.zones if found[zone.start] != _guard(zone).digest]
            self._holds |= {segment.offset: (segment.data.size, found[segment.offset]) for segment in segments}
        else:
            zones = self._download([(WORKING, zone.start, zone.end - zone.start) for zone in layout.zones])
            damaged = [zone for zone, got in zip(layout.zones, zones, strict=True) if (got != ord(GUARD_BYTE)).any()]
        if damaged:
            raise OutOfBoundsError(damaged[0])
        outputs = []
        for offsets, arguments in zip(layout.offsets, flat, strict=True):
            digests = None
            if resident:
                digests = {slot: found[offsets[slot]] if arguments.sizes[slot] else 0 for slot in arguments.array_slots}
            outputs.append(Outputs(arguments, functools.partial(self._read, offsets, arguments.sizes), digests))
        return self._stage.outputs(sets, outputs)

    def wipe(self, layout: Layout) -> None:
        """A new worker gets a new buffer."""
        self._drop([WORKING])

    def release(self) -> None:
        if self._buffers.get(WORKING, 0) > LARGE_BYTES:
            self._drop(list(self._buffers))

    def close(self) -> None:
        if self._driver:
            self._driver.close()
        self._window.close()

    def _allocate(self, layout: Layout) -> None:
        driver = self.driver
        if layout.end <= self._buffers.get(WORKING, 0):
            return
        self._drop([WORKING])
        if self._create(WORKING, layout.end):
            return
        self._drop(list(self._buffers))
        if not self._create(WORKING, layout.end):
            raise CandidateError(
                "resource_limit",
                f"It needs {layout.end:,} bytes on {self.device.facts.name} for its arguments. The limit is "
                f"{self.device.facts.memory_bytes:,}, but too little of that is free. {printable(driver.job.output)}",
            )

    def _create(self, buffer: str, size: int) -> bool:
        """Whether the device had room."""
        job = self.driver.job
        job.shared_bytes = max(job.shared_bytes, WINDOW_BYTES + sum(self._buffers.values()) + size)
        if created := bool(self.driver.ask("create", buffer=buffer, size=size).get("created")):
            self._buffers[buffer] = size
        return created

    def _drop(self, buffers: Iterable[str]) -> None:
        if not (existing := [name for name in buffers if name in self._buffers]):
            return
        if WORKING in existing:
            self.forget()
        for name in existing:
            del self._buffers[name]
        if self._driver and self._driver.is_alive:
            self._driver.ask("drop", buffers=existing)

    def _keep_pristine(self, stale: list[_Segment], segments: list[_Segment]) -> list[_Segment]:
        """Uploads those that have no copy on the device yet. Gives those that now have one."""
        missing = {segment.pristine: segment.data for segment in stale if segment.pristine not in self._buffers}
        room = _RESERVED_SHARE * self.device.facts.memory_bytes
        if sum(self._buffers.values()) + sum(data.size for data in missing.values()) > room:
            self._drop(self._buffers.keys() - {WORKING, _TABLE, *(segment.pristine for segment in segments)})
        for name, data in missing.items():
            if sum(self._buffers.values()) + data.size <= room and self._create(name, data.size):
                self._upload([(name, 0, data)])
        return [segment for segment in stale if segment.pristine in self._buffers]

    def _digests(self, segments: Sequence[_Segment]) -> list[int]:
        """Of what lies where they belong."""
        if not segments:
            return []
        self.load_helper()
        table = np.array([(segment.offset, segment.data.size, 0) for segment in segments], np.uint64)
        if table.nbytes > self._buffers.get(_TABLE, 0):
            self._drop([_TABLE])
            self._create(_TABLE, table.nbytes)
        self._upload([(_TABLE, 0, host_memory.bytes_of(table))])
        # Neighbouring threads of a GPU should read neighbouring words; a core should read a long run.
        run, block = 512 if self.device.is_processor else 1, self.device.helper.geometry.block
        blocks = min(self.device.max_digest_blocks, -(-int(table[:, 1].max()) // (8 * run * block[0])))
        arguments: list[tuple[object, ...]] = [("array", name, 0, self._buffers[name]) for name in (WORKING, _TABLE)]
        arguments += [("scalar", np.uint64(value).tobytes().hex()) for value in (host_memory.DIGEST_KEY, run)]
        call = {"grid": (blocks, len(segments), 1), "block": block, "shared_bytes": 0, "arguments": arguments}
        self.driver.ask("go", program=HELPER, calls=[{**call, "constants": []}], cold=False)
        (after,) = self._download([(_TABLE, 0, table.nbytes)])
        return [int(digest) for digest in after.view(np.uint64)[2::3]]

    def _read(self, offsets: Sequence[int], sizes: Sequence[int], slot: int) -> Array:
        with self.device.lock:
            return self._download([(WORKING, offsets[slot], sizes[slot])])[0]

    def _upload(self, pieces: Iterable[tuple[str, int, Array]]) -> None:
        for batch in _windowfuls(pieces):
            for _, _, at, data in batch:
                host_memory.copy_into(self._window.bytes[at:], data)
            self.driver.ask("write", pieces=[(name, offset, at, data.size) for name, offset, at, data in batch])

    def _download(self, pieces: Sequence[tuple[str, int, int]]) -> list[Array]:
        targets = [(name, offset, np.empty(size, np.uint8)) for name, offset, size in pieces]
        for batch in _windowfuls(targets):
            self.driver.ask("read", pieces=[(name, offset, at, data.size) for name, offset, at, data in batch])
            for _, _, at, data in batch:
                host_memory.copy_into(data, self._window.bytes[at : at + data.size])
        return [data for _, _, data in targets]


def _windowfuls(pieces: Iterable[tuple[str, int, Array]]) -> Iterator[list[tuple[str, int, int, Array]]]:
    """Cuts and packs (buffer, offset, bytes) into batches that fit the window, each piece with its place there."""
    batch, used = list[tuple[str, int, int, Array]](), 0
    for name, offset, data in pieces:
        done = 0
        while done < data.size:
            part = data[done : done + WINDOW_BYTES - used]
            batch.append((name, offset + done, used, part))
            done, used = done + part.size, used + part.size
            if used == WINDOW_BYTES:
                yield batch
                batch, used = [], 0
    if batch:
        yield batch


def _everything(layout: Layout, sets: Sequence[Arguments]) -> Iterator[tuple[str, int, Array]]:
    for zone in layout.zones:
        yield WORKING, zone.start, _guard_bytes(zone)
    for offsets, arguments in zip(layout.offsets, sets, strict=True):
        for slot in arguments.array_slots:
            yield from ((WORKING, offsets[slot] + at, piece) for at, piece in arguments.pieces(slot))


def _segments(layout: Layout, sets: Sequence[Arguments]) -> Iterator[_Segment]:
    yield from map(_guard, layout.zones)
    for offsets, arguments in zip(layout.offsets, sets, strict=True):
        for slot, digest in arguments.digests.items():
            if arguments.sizes[slot]:
                yield _Segment(offsets[slot], host_memory.bytes_of(arguments.arrays[slot]), digest)


def _guard_bytes(zone: Zone) -> Array:
    return np.frombuffer(GUARD_BYTE * (zone.end - zone.start), np.uint8)


@functools.lru_cache(maxsize=1024)
def _guard(zone: Zone) -> _Segment:
    data = _guard_bytes(zone)
    return _Segment(zone.start, data, host_memory.digest(data))
