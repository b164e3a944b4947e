"""Nested arguments as a device holds them: rows lie apart, and a pointer is an offset into the device's memory.

A worker makes addresses of those offsets for the length of a call, so the bytes are the same for every worker.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Sequence

import numpy as np

from kernelwright.devices import host_memory
from kernelwright.devices.arguments import Arguments, Outputs
from kernelwright.devices.base import OutOfBoundsError
from kernelwright.devices.layout import Layout, Placement, Zone, spreads_of
from kernelwright.kernel import nesting
from kernelwright.kernel.dtypes import Array


class RowOverrunError(OutOfBoundsError):
    """A launch changed the guard bytes between two rows."""

    def __init__(self, slot: int, row: int, side: str) -> None:
        super().__init__(Zone(0, 0, slot, side))
        self.row = row


class Addresses:
    """Turns the pointers of one set of arguments into offsets, and back."""

    def __init__(self, arguments: Arguments, offsets: Sequence[int], placement: Placement) -> None:
        self.spreads = spreads_of(arguments, placement)
        slots = [slot for slot in arguments.array_slots if slot not in arguments.null_slots]
        null: Array = np.zeros(1, np.int64)
        starts, sizes, pointers = [null], [null], [null.astype(np.uint64)]
        for slot in slots:
            rows = self.spreads.get(slot)
            starts.append(offsets[slot] + rows.starts if rows else np.array([offsets[slot]]))
            sizes.append(rows.sizes if rows else np.array([arguments.sizes[slot]]))
            pointers.append(nesting.pointer_to(slot, np.arange(len(starts[-1]), dtype=np.uint64)))
        self._starts, self._sizes = (np.concatenate(each).astype(np.uint64) for each in (starts, sizes))
        self._pointers = np.concatenate(pointers)

    def with_offsets(self, array: Array) -> Array:
        placed = host_memory.copy_of(array)
        for _, values in nesting.pointers_in(placed):
            row = np.searchsorted(self._pointers, values, "right") - 1
            values[...] = self._starts[row] + (values - self._pointers[row])
        return placed

    def restore_pointers(self, array: Array) -> None:
        """One may lead just past the end of an array, as C allows."""
        for _, values in nesting.pointers_in(array):
            row = np.searchsorted(self._starts, values, "right") - 1
            within = values - self._starts[row]
            values[...] = np.where(within <= self._sizes[row], self._pointers[row] + within, nesting.ELSEWHERE)


class Staged:
    """One set of nested arguments, in one layout."""

    def __init__(self, arguments: Arguments, offsets: Sequence[int], placement: Placement) -> None:
        self.where = tuple(offsets), placement
        self._addresses = Addresses(arguments, offsets, placement)
        self._slots = [slot for slot in arguments.array_slots if slot in (*arguments.rows, *arguments.pointer_slots)]
        self._digests: dict[tuple[int, int], int] = {}
        """From a slot and the digest of its bytes on the device, that of its array."""
        arrays, dtypes = list(arguments.arrays), list(arguments.dtypes)
        for slot in {*arguments.rows, *arguments.pointer_slots}:
            array = arrays[slot].astype(dtypes[slot], copy=False)
            array = self._addresses.with_offsets(array) if slot in arguments.pointer_slots else array
            if rows := self._addresses.spreads.get(slot):
                array = rows.scattered(host_memory.bytes_of(array))
            arrays[slot], dtypes[slot] = array, array.dtype
        self.flat = Arguments(arrays, dtypes, is_staged=True)

    def outputs(self, arguments: Arguments, flat: Outputs) -> Outputs:
        """Raises RowOverrunError. Bytes whose digest has been seen before are not read."""
        digests, read = None if flat.digests is None else dict(flat.digests), {}
        for slot in self._slots:
            if digests is None:
                read[slot] = self._read(arguments, flat, slot)
                continue
            if digests[slot] == self.flat.digests[slot]:
                self._digests[slot, digests[slot]] = arguments.digests[slot]
            elif (slot, digests[slot]) not in self._digests:
                read[slot] = self._read(arguments, flat, slot)
                self._digests[slot, digests[slot]] = host_memory.digest(read[slot])
            digests[slot] = self._digests[slot, digests[slot]]
        return Outputs(arguments, functools.partial(self._bytes, arguments, flat, read), digests)

    def _bytes(self, arguments: Arguments, flat: Outputs, read: dict[int, Array], slot: int) -> Array:
        if slot not in self._slots:
            return flat.read_bytes(slot)
        return read[slot] if slot in read else self._read(arguments, flat, slot)

    def _read(self, arguments: Arguments, flat: Outputs, slot: int) -> Array:
        stored = flat.read_bytes(slot)
        if rows := self._addresses.spreads.get(slot):
            data = rows.gathered(stored)
            if overrun := rows.overrun(stored):
                raise RowOverrunError(slot, *overrun)
        else:
            data = stored.copy()
        if slot in arguments.pointer_slots:
            self._addresses.restore_pointers(data.view(arguments.dtypes[slot]))
        return data


class Stage:
    """Stands between a memory and its arguments. Plain ones pass through untouched."""

    def __init__(self) -> None:
        self._resident = weakref.WeakKeyDictionary[Arguments, Staged]()
        self._current: list[Staged | None] = []

    def put(self, layout: Layout, sets: Sequence[Arguments], resident: bool) -> list[Arguments]:
        """What to write for the next launch."""
        self._current = [
            self._staged(arguments, offsets, layout.placement, resident) if arguments.is_nested else None
            for arguments, offsets in zip(sets, layout.offsets, strict=True)
        ]
        return self.flat(sets)

    def flat(self, sets: Sequence[Arguments]) -> list[Arguments]:
        """Those of the latest `put`."""
        return [staged.flat if staged else arguments for staged, arguments in zip(self._current, sets, strict=True)]

    def outputs(self, sets: Sequence[Arguments], flat: Sequence[Outputs]) -> list[Outputs]:
        launched, self._current = zip(self._current, sets, flat, strict=True), []
        return [staged.outputs(arguments, outputs) if staged else outputs for staged, arguments, outputs in launched]

    def _staged(self, arguments: Arguments, offsets: Sequence[int], placement: Placement, resident: bool) -> Staged:
        known = self._resident.get(arguments)
        staged = known if known and known.where == (offsets, placement) else Staged(arguments, offsets, placement)
        if resident:
            self._resident[arguments] = staged
        return staged


def pointer_runs(arguments: Arguments, offsets: Sequence[int], placement: Placement) -> list[tuple[int, int, int, int]]:
    """Where pointers lie, as evenly spaced runs: each one's slot, first offset, count and stride."""
    runs, spreads = [], spreads_of(arguments, placement)
    for slot in arguments.pointer_slots:
        rows, size = spreads.get(slot), arguments.dtypes[slot].itemsize
        pieces = zip(rows.starts.tolist(), rows.sizes.tolist(), strict=True) if rows else [(0, arguments.sizes[slot])]
        within = nesting.pointer_offsets(arguments.dtypes[slot])
        runs += [(slot, offsets[slot] + start + at, n // size, size) for start, n in pieces if n for at in within]
    return runs
