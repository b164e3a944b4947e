"""How arguments that hold pointers lie in a flat list of arrays, one per slot, with no address in any.

All that one pointer field leads to shares a slot: its rows are stacked if they are alike, and else joined end to end.
One more slot keeps every row's shape. A pointer holds a slot, a row and an offset in bytes; or 0, for null.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from kernelwright.kernel.dtypes import POINTER, Array, DType, has_field, numbers_in

WRAP_IT = "Call the kernel from a small function that takes arrays and scalars: see docs/inputs.md#wrappers."

_ROW_BITS, _OFFSET_BITS = 20, 34
MAX_ROWS, MAX_SLOTS = 2**_ROW_BITS, 1000
MAX_TARGETS = 300
"""Pointer fields in one parameter, at any depth."""
ELSEWHERE = 2**64 - 1
"""A pointer into none of the arguments."""
_NULL_SHAPE = (0, 0, 0, 0, 0)
_SHAPES, _NO_AXIS = "<shapes>", -1
_ADDRESS = "<pointer>"


def null(dtype: DType | None) -> Array:
    """What a slot holds for a null pointer. To all but the device it is one more empty array."""
    return np.zeros(_NULL_SHAPE, np.uint8 if dtype is None else dtype)


def is_null(array: Array) -> bool:
    return array.shape == _NULL_SHAPE


def pointer_to(slot: Any, row: Any, offset: Any = 0) -> Any:
    """Of numbers, or of arrays of uint64."""
    return (slot + 1) << _ROW_BITS + _OFFSET_BITS | row << _OFFSET_BITS | offset


def target_of(pointer: Any) -> tuple[Any, Any, Any]:
    """The slot, row and offset of one that is neither null nor ELSEWHERE."""
    return (pointer >> _ROW_BITS + _OFFSET_BITS) - 1, pointer >> _OFFSET_BITS & MAX_ROWS - 1, pointer % 2**_OFFSET_BITS


def holds_pointers(dtype: DType) -> bool:
    return dtype.base.names is not None and has_field(dtype, _ADDRESS)


@functools.lru_cache(maxsize=256)
def pointer_offsets(dtype: DType) -> tuple[int, ...]:
    """Within one element."""
    return tuple(at for at, kind in numbers_in(dtype) if kind == POINTER)


def pointers_in(array: Array, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Array]]:
    """Each pointer field's path, and a writable view of it as uint64."""
    if array.dtype == POINTER:
        yield path, array[_ADDRESS]
    elif holds_pointers(array.dtype):
        for name in array.dtype.names or ():
            yield from pointers_in(array[name], (*path, name))


def pooled(rows: Sequence[Array], dtype: DType) -> Array:
    """One slot of them all."""
    if len(rows) < 2:
        return rows[0] if rows else np.zeros(0, dtype)
    # As bytes, or a struct's padding would be left out.
    raw = f"V{dtype.itemsize}"
    whole = np.concatenate([row.view(raw) for row in rows] if dtype.names else rows, axis=None).view(dtype)
    shape = rows[0].shape
    return whole.reshape(len(rows), *shape) if all(row.shape == shape for row in rows) else whole


def shapes_slot(rows: Mapping[int, Sequence[Array]]) -> Array:
    """From the rows of each inner slot. It is a scalar, so nothing varies it or reads it back."""
    tables = {}
    for slot, own in rows.items():
        axes = max((row.ndim for row in own), default=1)
        shapes = [row.shape + (_NO_AXIS,) * (axes - row.ndim) for row in own]
        tables[str(slot)] = np.array(shapes, np.int64).reshape(len(own), axes)
    made = np.zeros((), [(_SHAPES, [(name, np.int64, table.shape) for name, table in tables.items()])])
    for name, table in tables.items():
        made[_SHAPES][name] = table
    return made


class Rows:
    """The arrays within a launch's slots. A plain slot is one row."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self._arrays = arrays
        self._at = next((slot for slot, array in enumerate(arrays) if array.dtype.names == (_SHAPES,)), None)
        tables = None if self._at is None else arrays[self._at][_SHAPES]
        self._shapes = {} if tables is None else {int(name): tables[name] for name in tables.dtype.names or ()}
        self.pools = [slot for slot, shapes in self._shapes.items() if len(shapes) > 1]
        """The slots of several rows."""

    def count(self, slot: int) -> int:
        return len(self._shapes[slot]) if slot in self._shapes else 1

    def sizes(self, slot: int) -> Array:
        """Each row's elements."""
        if self.count(slot) == 1:
            return np.array([self._arrays[slot].size])
        return np.asarray(np.abs(self._shapes[slot].prod(axis=1)))

    def split(self, slot: int, array: Array) -> list[Array]:
        """Views of the rows of `array`, which is this slot before or after a launch."""
        if self.count(slot) < 2:
            return [array][: self.count(slot)]
        flat, ends = array.reshape(-1), np.cumsum(self.sizes(slot)).tolist()
        bounds = zip([0, *ends], ends, self._shapes[slot].tolist(), strict=False)
        return [flat[start:end].reshape([n for n in shape if n != _NO_AXIS]) for start, end, shape in bounds]

    def any_in_each(self, slot: int, mask: Array) -> Array:
        """By row, whether the mask holds anywhere in it. The mask has the slot's shape, and maybe further axes."""
        size = self._arrays[slot].size
        counts = np.concatenate([[0], np.cumsum(mask.reshape(size, mask.size // max(size, 1)).any(axis=1))])
        ends = np.cumsum(sizes := self.sizes(slot))
        return np.asarray(counts[ends] > counts[ends - sizes])

    def are_lengths(self, values: Array) -> bool:
        """Whether these say how long the rows of some slot are. A null or empty row has 0."""
        given = values[values != 0]
        lengths = (each for slot in self.pools for each in (self.sizes(slot), self._shapes[slot][:, 0]))
        return any(np.array_equal(given, each[each != 0]) for each in lengths)

    def are_ordered(self, slot: int, values: Array) -> bool:
        """Whether these are rows of several lengths, joined, that all rise or all fall."""
        if slot not in self.pools or values.ndim > 1:
            return False
        within = np.diff(np.repeat(np.arange(self.count(slot)), self.sizes(slot))) == 0
        earlier, later = values[:-1][within], values[1:][within]
        return bool(within.any() and ((earlier <= later).all() or (earlier >= later).all()))

    def locate(self, slot: int, element: int) -> tuple[int, tuple[int, ...]]:
        """Of a flat index into the slot, the row and the index there."""
        row, shape = 0, self._arrays[slot].shape
        if self.count(slot) > 1:
            ends = np.cumsum(sizes := self.sizes(slot))
            row = int(np.searchsorted(ends, element, "right"))
            element -= int(ends[row] - sizes[row])
            shape = tuple(int(n) for n in self._shapes[slot][row] if n != _NO_AXIS)
        return row, tuple(map(int, np.unravel_index(element, shape))) if shape else ()

    def lengthened(self, slots: Collection[int], times: int) -> list[Array]:
        """Every slot, with each row of these repeated along its first axis. Pointers are never repeated."""
        arrays, inner = list(self._arrays), {slot: self.split(slot, self._arrays[slot]) for slot in self._shapes}
        for slot in slots:
            dtype = arrays[slot].dtype
            if arrays[slot].size and not holds_pointers(dtype):
                longer = [np.concatenate([row] * times, dtype=dtype) for row in inner.get(slot, [arrays[slot]])]
                arrays[slot] = pooled(longer, dtype)
                if slot in inner:
                    inner[slot] = longer
        if self._at is not None:
            arrays[self._at] = shapes_slot(inner)
        return arrays
