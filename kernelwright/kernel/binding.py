"""Turns what a script gives for each parameter into one array per slot. See nesting.py for how they lie there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from kernelwright.errors import ScriptError, suggest
from kernelwright.kernel import nesting
from kernelwright.kernel.conversions import as_array, as_numbers, as_scalar
from kernelwright.kernel.dtypes import POINTER, Array, DType, fields, same_layout
from kernelwright.kernel.nesting import holds_pointers
from kernelwright.kernel.slots import Inner, Parameter

Value: TypeAlias = Any
"""An array, None, or a list or dict of values. A number is an array of no dimensions."""


@dataclass(frozen=True)
class Form:
    """How a script spelt a slot, where that is not how the slot holds it."""

    kind: Literal["dict", "list", "stacked rows", "view"]
    dtype: DType | None = None
    ndim: int = 0
    """With `dtype`, those of the array that the slot is a view of."""


class Binder:
    """Binds the arguments of one launch. It raises ScriptError."""

    def __init__(self, inner: Sequence[Inner]) -> None:
        self._inner = inner
        self._targets = {(one.holder, one.path): one for one in inner}
        self._rows: dict[int, list[Array]] = {one.slot: [] for one in inner}
        self.forms: dict[int, Form] = {}
        self.slots_by_id: dict[int, int] = {}
        """Where each of the script's arrays and numbers went."""

    def argument(self, slot: int, parameter: Parameter, value: Value) -> Array:
        name = parameter.name
        if not parameter.is_array or (parameter.is_reference and parameter.dtype == POINTER):
            made = self._scalar(slot, parameter, value, name)
            return made.reshape(1) if parameter.is_array else made
        if parameter.is_reference and value is None:
            raise ScriptError(f"The parameter '{name}' ({parameter}) is a reference, so it cannot be None.")
        return (
            nesting.null(parameter.dtype)
            if _is_null(parameter, value, name)
            else self._array(slot, parameter, value, name)
        )

    def inner_slots(self) -> list[Array]:
        """Once every argument is bound. The last holds the shapes."""
        arrays = []
        for inner in self._inner:
            rows, declared = self._rows[inner.slot], inner.parameter.dtype
            dtype = rows[0].dtype if rows else np.dtype(np.uint8) if declared is None else declared
            if other := next((row.dtype.name for row in rows if row.dtype != dtype), None):
                message = f"The arrays of '{inner.parameter.name}' must be of one type, but got {dtype} and {other}."
                raise ScriptError(message, "Pass each as its bytes, with .view(np.uint8).")
            arrays.append(nesting.pooled(rows, dtype))
        return [*arrays, nesting.shapes_slot(self._rows)] if arrays else []

    def _scalar(self, slot: int, parameter: Parameter, value: Value, name: str) -> Array:
        assert parameter.dtype is not None
        if not holds_pointers(parameter.dtype) and not isinstance(value, dict):
            given = self._plain(slot, value, name)
            return self._noted(slot, given, as_scalar(parameter, given))
        made = np.zeros((), parameter.dtype)
        self._fill(made, slot, (), value, name)
        self.forms[slot] = Form("dict")
        return made

    def _array(self, slot: int, parameter: Parameter, value: Value, name: str) -> Array:
        dtype = parameter.dtype
        if dtype is None or not (parameter.targets or (dtype.names and _has_dicts(value))):
            given = self._plain(slot, value, name)
            try:
                return self._noted(slot, given, as_array(parameter, given))
            except ScriptError:  # naming each of many rows beforehand would cost more than binding it
                return as_array(replace(parameter, name=name), given)
        if isinstance(value, dict) and dtype != POINTER:
            made = np.zeros(1, dtype)
            self._fill(made[0, ...], slot, (), value, name, "." if parameter.is_reference else "->")
            self.forms[slot] = Form("dict")
            return made
        made = np.zeros((len(_items(value, dtype, name)), *_inner_extents(parameter, value)), dtype)
        self._fill(made, slot, (), value, name)
        self.forms[slot] = Form("list" if isinstance(value, list) else "stacked rows")
        return made

    def _fill(self, target: Array, slot: int, path: tuple[str, ...], value: Value, name: str, joint: str = ".") -> None:
        """`target` is the field at `path` of some elements. As in C, what a short list leaves out is zero."""
        dtype = target.dtype
        if not holds_pointers(dtype) and not _has_dicts(value):
            _fill_numbers(target, self._plain(slot, value, name), name)
        elif target.ndim:
            if len(items := _items(value, dtype, name)) > len(target):
                raise ScriptError(f"'{name}' holds {len(target)} entries, but got {len(items)}.")
            if dtype == POINTER and target.ndim == 1:
                inner = self._targets[slot, path]
                if not isinstance(value, list):
                    self.slots_by_id[id(value)] = inner.slot
                pointers = [self._pointer(inner, item, f"{name}[{n}]") for n, item in enumerate(items)]
                target.view(np.uint64)[: len(items)] = np.array(pointers, np.uint64)
                return
            for n, item in enumerate(items):
                self._fill(target[n, ...], slot, path, item, f"{name}[{n}]")
        elif dtype == POINTER:
            target[...] = (self._pointer(self._targets[slot, path], value, name),)
        else:
            _require_fields(dtype, value, name)
            for field in dtype.names or ():
                self._fill(target[field], slot, (*path, field), value[field], f"{name}{joint}{field}")

    def _pointer(self, inner: Inner, value: Value, name: str) -> int:
        if _is_null(inner.parameter, value, name):
            return 0
        rows = self._rows[inner.slot]
        if len(rows) == nesting.MAX_ROWS or inner.slot > nesting.MAX_SLOTS:
            limits = f"{nesting.MAX_SLOTS:,} pointer fields, each to {nesting.MAX_ROWS:,} arrays"
            raise ScriptError(f"'{name}' is one array too many. The limit is {limits}.")
        rows.append(self._array(inner.slot, inner.parameter, value, name))
        return int(nesting.pointer_to(inner.slot, len(rows) - 1))

    def _plain(self, slot: int, value: Value, name: str) -> Array:
        """A list of arrays is one array with one more axis."""
        if value is None:
            raise ScriptError(f"'{name}' is None, but only a pointer can be null.", "Check the order of `input`.")
        if isinstance(value, dict):
            hint = "A dict stands for a struct whose fields the source declares. Check the order of `input`."
            raise ScriptError(f"'{name}' needs an array or a number, but got a dict.", hint)
        if isinstance(value, list):
            items = [self._plain(slot, item, f"{name}[{n}]") for n, item in enumerate(value)]
            try:
                return np.array(items)
            except (ValueError, TypeError):
                hint = "Only an array of pointers, such as `float **`, takes rows that differ."
                raise ScriptError(f"'{name}' is one array, but its rows differ in shape or type.", hint) from None
        if value.dtype.names and _has_reserved_name(value.dtype):
            raise ScriptError(f"'{name}' has a field whose name begins with '<'.", "Rename it.")
        self.slots_by_id[id(value)] = slot
        return np.asarray(value)

    def _noted(self, slot: int, given: Array, bound: Array) -> Array:
        if given.dtype == bound.dtype:
            return bound
        if bound.ndim and not _only_renames(given, bound):
            self.forms[slot] = Form("view", given.dtype, max(given.ndim, 1))
        elif given.dtype.kind == "c" and bound.dtype.names and bound.itemsize in (8, 16):
            self.forms[slot] = Form("view", np.dtype(f"c{bound.itemsize}"))
        return bound


def _only_renames(given: Array, bound: Array) -> bool:
    """Then `observe` sees the source's names, or a vector's lanes along a last axis."""
    if not given.dtype.names:
        return False
    lanes = np.dtype([("", bound.dtype)] * (given.itemsize // bound.itemsize))
    return same_layout(given.dtype, bound.dtype) or same_layout(given.dtype, lanes)


def _has_reserved_name(dtype: DType) -> bool:
    return any(name.startswith("<") or _has_reserved_name(field) for name, field, _ in fields(dtype.base))


def _is_null(parameter: Parameter, value: Value, name: str) -> bool:
    if parameter.is_handle and value is not None and not np.array_equal(value, 0):
        raise ScriptError(f"'{name}' is a {parameter.type_name}, which a script cannot make.", "Pass None.")
    return value is None or parameter.is_handle


def _has_dicts(value: Value) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and bool(value) and _has_dicts(value[0]))


def _items(value: Value, dtype: DType, name: str) -> list[Value]:
    """The rows of an array serve as a list of arrays."""
    if isinstance(value, list):
        return value
    if isinstance(value, np.ndarray) and (value.shape == (0,) or (dtype == POINTER and value.ndim > 1)):
        return list(value)
    if dtype == POINTER:
        hint = "Give a list with an array, or None, for each pointer."
        raise ScriptError(f"'{name}' is an array of pointers, but got {_spelled(value)}.", hint)
    raise ScriptError(f"'{name}' needs a dict, or a list of them, but got {_spelled(value)}.", _example(dtype))


def _inner_extents(parameter: Parameter, value: Value) -> list[int]:
    """Of `float *grid[2][n]`, all but the first."""
    extents = []
    for extent in parameter.extents[1:]:
        value = value[0] if isinstance(value, list | np.ndarray) and np.iterable(value) and len(value) else []
        given = len(value) if isinstance(value, list | np.ndarray) and np.iterable(value) else 0
        extents.append(extent if isinstance(extent, int) else given)
    return extents


def _require_fields(dtype: DType, value: Value, name: str) -> None:
    names = dtype.names or ()
    if not names:
        raise ScriptError(f"'{name}' needs a number, but got {_spelled(value)}.")
    if not isinstance(value, dict):
        raise ScriptError(f"'{name}' is a struct, and needs a dict, but got {_spelled(value)}.", _example(dtype))
    for key in (key for key in value if key not in names):
        raise ScriptError(f"'{name}' has no field '{key}'.", suggest(key, names))
    if missing := ", ".join(f"'{field}'" for field in names if field not in value):
        raise ScriptError(f"The dict for '{name}' lacks {missing}.", "Give every field, with None for a null pointer.")


def _fill_numbers(target: Array, given: Array, name: str) -> None:
    dtype = target.dtype
    field = Parameter(name, "struct" if dtype.names else str(dtype), dtype, is_array=False)
    if not target.ndim:
        target[...] = as_scalar(field, given)
        return
    field = replace(field, is_array=True)
    values = as_array(field, given) if dtype.names or not given.ndim else as_numbers(field, dtype, given)
    if values.size > target.size or (values.ndim > 1 and values.shape[1:] != target.shape[1:]):
        raise ScriptError(f"'{name}' is declared {list(target.shape)}, but got the shape {values.shape}.")
    target.reshape(-1)[: values.size] = values.reshape(-1).view(dtype)


def _example(dtype: DType) -> str:
    return "Write it as {" + ", ".join(f'"{name}": ...' for name, _, _ in fields(dtype)) + "}."


def _spelled(value: Value) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}" if value.ndim else f"the scalar {value}"
    return "None" if value is None else f"a {type(value).__name__}"
