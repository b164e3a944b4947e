"""Names a place within the arguments as the source would: `p->v[3]`, or `m[7][0]`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from kernelwright.kernel import nesting
from kernelwright.kernel.dtypes import POINTER, Array
from kernelwright.kernel.nesting import Rows
from kernelwright.kernel.signature import RETURNED, Signature

_SUBSCRIPT = re.compile(r"\[\d+\]")


class Places:
    """In the arguments of one launch, as they were before it."""

    def __init__(self, signature: Signature, inputs: Sequence[Array]) -> None:
        self._signature, self._inputs, self._rows = signature, inputs, Rows(inputs)
        self._inner = {inner.slot: inner for inner in signature.inner}
        self._leading: dict[int, tuple[tuple[str, ...], Array, Array]] = {}
        """By inner slot, the path and values of the pointers to it, and the flat index among them of each row's."""

    def array(self, slot: int, row: int = 0) -> str:
        if slot not in self._inner or row >= self._rows.count(slot):
            return self._signature.slots[slot].name
        holder = self._inner[slot].holder
        if slot not in self._leading:
            # Not by the signature's path: a candidate may have other names for the fields.
            for path, pointers in nesting.pointers_in(self._inputs[holder]):
                if nesting.target_of(int(pointers.max(initial=0)))[0] == slot:
                    self._leading[slot] = path, pointers, np.flatnonzero(pointers)
        path, pointers, indices = self._leading[slot]
        index = np.unravel_index(indices[row], pointers.shape) if pointers.ndim else ()
        return self.pointer_name(holder, path, map(int, index))

    def value(self, slot: int, path: Sequence[str], index: Sequence[int]) -> tuple[str, tuple[int, ...]]:
        """`index` is into the field at `path` of the whole slot. Gives a name, and the subscripts that end it."""
        array, parameter = self._inputs[slot], self._signature.slots[slot]
        element = int(np.ravel_multi_index(index[: array.ndim], array.shape)) if array.ndim else 0
        row, within = self._rows.locate(slot, element)
        name, dtype, rest = self.array(slot, row), array.dtype, [int(n) for n in index[array.ndim :]]
        is_value = parameter.is_reference or parameter.name == RETURNED or not array.ndim
        is_alone = bool(path) and not parameter.extents and self._rows.sizes(slot)[row] == 1
        joint, pending = "->" if is_alone and not is_value else ".", () if is_value or is_alone else within
        for field in path:
            name, joint, axes = f"{name}{_subscripts(pending)}{joint}{field}", ".", len(dtype[field].shape)
            dtype, pending, rest = dtype[field].base, tuple(rest[:axes]), rest[axes:]
        return name, (*pending, *rest)

    def pointer_name(self, slot: int, path: Sequence[str], index: Iterable[int]) -> str:
        name, subscripts = self.value(slot, path, list(index))
        return name + _subscripts(subscripts)

    def pointer(self, value: int) -> str:
        if value in (0, nesting.ELSEWHERE):
            return "a pointer into none of the arguments" if value else "null"
        slot, row, offset = nesting.target_of(value)
        name, size = self.array(slot, row), self._inputs[slot].itemsize * self._signature.slots[slot].lanes
        if offset % size:
            return f"(char *){name} + {offset}"
        return f"{name} + {offset // size}" if offset else name

    def label(self) -> str:
        """The arguments' shapes and values."""
        signature = self._signature
        return ", ".join(filter(None, (self._label(slot) for slot in signature.passed)))

    def _label(self, slot: int) -> str:
        array, name, count = self._inputs[slot], self.array(slot), self._rows.count(slot)
        if nesting.is_null(array) or not count:
            return f"{self._signature.slots[slot].name}=null"
        if count > 1:
            sizes = self._rows.sizes(slot)
            length = f"{sizes.min()} to {sizes.max()}" if sizes.min() < sizes.max() else sizes[0]
            return _SUBSCRIPT.sub("[]", name) + f"[{length}]"
        if array.size == 1 and array.dtype != POINTER and nesting.holds_pointers(array.dtype):
            numbers = [(field, array[field]) for field in array.dtype.names or () if not array.dtype[field].names]
            joint = "->" if array.ndim else "."
            return ", ".join(f"{name}{joint}{f}={v.reshape(())[()]!s}" for f, v in numbers if v.size == 1)
        return f"{name}[{' x '.join(map(str, array.shape))}]" if array.ndim else f"{name}={array[()]!s}"


def _subscripts(index: Sequence[int]) -> str:
    return "".join(f"[{n}]" for n in index)
