"""One launch's arguments, as they go to a device and as they come back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from kernelwright.devices import host_memory
from kernelwright.kernel.dtypes import Array, DType
from kernelwright.kernel.nesting import Rows, holds_pointers, is_null

_CONVERTED_AT_ONCE = 2**18


class Arguments:
    """One array per slot of a signature; a scalar has no dimensions. They must never change."""

    def __init__(
        self,
        arrays: Sequence[Array],
        dtypes: Sequence[DType | None] = (),
        unaligned: bool = False,
        read_only: tuple[int, ...] = (),
        is_staged: bool = False,
    ) -> None:
        """With `dtypes`, they are converted on their way to the device, so that no second copy is held.

        If `unaligned`, each array is to lie at an address that only its elements' type would put up with.
        The slots in `read_only` are to fault when they are written, where the device can arrange that.
        If `is_staged`, rows and pointers are already as the device holds them.
        """
        self.arrays = list(arrays)
        wanted = dtypes or [None for _ in arrays]
        self.dtypes = [array.dtype if dtype is None else dtype for array, dtype in zip(arrays, wanted, strict=True)]
        self.sizes = tuple(array.size * dtype.itemsize for array, dtype in zip(arrays, self.dtypes, strict=True))
        self.array_slots = tuple(slot for slot, array in enumerate(arrays) if array.ndim)
        self.skews = tuple(_skew(slot, dtype) if unaligned else 0 for slot, dtype in enumerate(self.dtypes))
        """By slot, how many bytes past a cache line's start."""
        self.null_slots = tuple(slot for slot, array in enumerate(arrays) if is_null(array))
        structs = [slot for slot, dtype in enumerate(self.dtypes) if dtype.names and not is_staged]
        self.pointer_slots = tuple(s for s in structs if holds_pointers(self.dtypes[s]) and s not in self.null_slots)
        self.rows: dict[int, bytes] = {}
        """For each slot of several rows, their sizes in bytes, as an array of int64."""
        if self.pointer_slots:
            rows = Rows(arrays)
            self.rows = {slot: (rows.sizes(slot) * self.dtypes[slot].itemsize).tobytes() for slot in rows.pools}
        # A worker writes addresses into those that hold pointers.
        self.read_only = tuple(slot for slot in read_only if slot not in self.pointer_slots)

    @property
    def is_nested(self) -> bool:
        return bool(self.pointer_slots)

    @functools.cached_property
    def digests(self) -> dict[int, int]:
        """By the slot of each array."""
        assert self.dtypes == [array.dtype for array in self.arrays]
        return {slot: host_memory.digest(self.arrays[slot]) for slot in self.array_slots}

    def scalar(self, slot: int) -> Array:
        return self.arrays[slot].astype(self.dtypes[slot], copy=False)

    def pieces(self, slot: int) -> Iterator[tuple[int, Array]]:
        """A slot's bytes, each piece with its offset."""
        flat, dtype = self.arrays[slot].reshape(-1), self.dtypes[slot]
        if flat.dtype == dtype:
            yield 0, host_memory.bytes_of(flat)
            return
        for first in range(0, flat.size, _CONVERTED_AT_ONCE):
            yield first * dtype.itemsize, host_memory.bytes_of(flat[first : first + _CONVERTED_AT_ONCE].astype(dtype))


@dataclass(frozen=True)
class Outputs:
    """The arguments after a launch. They stay on the device until they are read, and last until its next launch."""

    arguments: Arguments
    read_bytes: Callable[[int], Array]
    digests: dict[int, int] | None = None
    """By the slot of each array, after a launch on resident data."""

    def __getitem__(self, slot: int) -> Array:
        """It may be a view of the device's memory."""
        before = self.arguments.arrays[slot]
        if not before.ndim:
            return self.arguments.scalar(slot)
        return self.read_bytes(slot).view(self.arguments.dtypes[slot]).reshape(before.shape)


def kept(output: Array) -> Array:
    """What was read from `Outputs`, in memory that no later launch changes."""
    owner = output if output.base is None else output.base
    return output if owner.flags.owndata else host_memory.copy_of(output)


def _skew(slot: int, dtype: DType) -> int:
    """Neighbours differ, so that aligning one array by peeling a loop aligns no other."""
    is_packed = dtype.names is not None and not dtype.isalignedstruct  # C may still want more of it
    alignment = dtype.itemsize & -dtype.itemsize if is_packed else dtype.alignment
    return (2 * slot + 1) * alignment % 64
