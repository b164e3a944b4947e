"""Gives slots back the form in which a script wrote them: for `observe`, and to hold `expected` against them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from kernelwright.errors import ScriptError, suggest
from kernelwright.kernel import nesting
from kernelwright.kernel.binding import Form, Value
from kernelwright.kernel.conversions import with_same_bytes
from kernelwright.kernel.dtypes import POINTER, Array, DType, is_float, numbers_in
from kernelwright.kernel.nesting import Rows, holds_pointers
from kernelwright.kernel.signature import Signature


class Unbinder:
    """Its arrays are views of the slots. Pointers are followed to where they lead now."""

    def __init__(self, signature: Signature, slots: Sequence[Array], forms: Mapping[int, Form] | None = None) -> None:
        """Without `forms`, each array has its slot's type, and each array of structs with pointers is a list."""
        self._signature, self._slots, self._forms = signature, slots, forms or {}
        self._rows, self._split = Rows(slots), dict[int, list[Array]]()
        self._depth = 0

    def arguments(self) -> list[Value]:
        return [self.argument(slot) for slot in range(len(self._signature.parameters))]

    def argument(self, slot: int) -> Value:
        return None if nesting.is_null(self._slots[slot]) else self._value(slot, self._slots[slot])

    def returned(self) -> Value:
        """A pointer is the index of the element that it points to, in whichever array that is."""
        return self._indices(self._slots[len(self._signature.parameters)][0, ...])

    def _indices(self, value: Array) -> Value:
        if not holds_pointers(value.dtype):
            return value
        if value.ndim:
            return [self._indices(value[n, ...]) for n in range(len(value))]
        if value.dtype != POINTER:
            return {field: self._indices(value[field]) for field in value.dtype.names or ()}
        if not (pointer := _address(value)):
            return None
        slot, _, offset = nesting.target_of(pointer)
        return np.array(offset // (self._slots[slot].itemsize * self._signature.slots[slot].lanes))

    def _value(self, slot: int, array: Array) -> Value:
        form = self._forms.get(slot)
        if form is None:
            return self._nested(array) if holds_pointers(array.dtype) else array
        if form.kind == "view":
            return self._as_given(slot, array, form)
        value = self._nested(array[0, ...] if form.kind == "dict" and array.shape == (1,) else array)
        is_regular = form.kind == "stacked rows" and len({getattr(row, "shape", None) for row in value}) == 1
        return np.array(value) if is_regular and isinstance(value[0], np.ndarray) else value

    def _nested(self, array: Array) -> Value:
        if array.dtype == POINTER and array.ndim == 1:
            return [self._target(_checked(pointer)) for pointer in array.view(np.uint64).tolist()]
        if array.ndim:
            return [self._nested(array[n, ...]) for n in range(len(array))]
        if array.dtype == POINTER:
            return self._target(_address(array))
        members = {field: array[field] for field in array.dtype.names or ()}
        return {field: self._nested(one) if holds_pointers(one.dtype) else one for field, one in members.items()}

    def _target(self, pointer: int) -> Value:
        if not pointer:
            return None
        slot, row, offset = nesting.target_of(pointer)
        if slot not in self._split:
            self._split[slot] = self._rows.split(slot, self._slots[slot])
        array = self._split[slot][row]
        if self._depth > len(self._signature.inner):
            raise ScriptError("The pointers in the arguments form a circle.")
        self._depth += 1
        value = self._value(slot, array.reshape(-1)[offset // array.itemsize :] if offset else array)
        self._depth -= 1
        return value

    def _as_given(self, slot: int, array: Array, form: Form) -> Array:
        dtype, declared = form.dtype, self._signature.slots[slot].dtype
        assert dtype is not None
        if declared is not None and array.itemsize > declared.itemsize:
            dtype = _widened(dtype, array.dtype)
        if array.nbytes % dtype.itemsize:
            return array
        flat, leading = array.reshape(-1).view(dtype), array.shape[: form.ndim - 1]
        return flat.reshape((*leading, flat.size // max(math.prod(leading), 1)) if form.ndim else ())


def _address(pointer: Array) -> int:
    return _checked(int(pointer.view(np.uint64)))


def _checked(pointer: int) -> int:
    if pointer == nesting.ELSEWHERE:
        raise ScriptError("A pointer leads into none of the arguments.")
    return pointer


def _widened(given: DType, wide: DType) -> DType:
    """What the script's type would be in the wider build."""
    number = numbers_in(wide)[0][1]
    if given.kind != "c" and not is_float(given):
        raise ScriptError(f"{given} has no wider form.")
    return np.dtype(number.char.upper()) if given.kind == "c" else number


def _copy(array: Array) -> Array:
    """numpy's own leaves out a struct's padding."""
    return array.view(f"V{array.itemsize}").copy().view(array.dtype)


def copied_arguments(
    signature: Signature, before: Sequence[Array], after: Sequence[Array]
) -> tuple[list[Value], list[Value]]:
    """As `input` and `expected`. A slot that the launch left alone is the same object in both."""
    owners = list(range(len(before)))
    for inner in signature.inner:
        owners[inner.slot] = owners[inner.holder]
    changed = {owner for owner, old, new in zip(owners, before, after, strict=True) if new is not old}
    inputs, outputs = (Unbinder(signature, list(map(_copy, slots))).arguments() for slots in (before, after))
    inputs = [value[()] if isinstance(value, np.ndarray) else value for value in inputs]
    return inputs, [value if slot in changed else None for slot, value in enumerate(outputs)]


def with_claims(signature: Signature, slots: Sequence[Array], expected: Sequence[Value]) -> list[Array]:
    """The slots after a launch, with a script's `expected` in place of all that it speaks of."""
    claimed, count = list(slots), len(signature.parameters)
    named = {slot for slot, value in enumerate(expected) if value is not None}
    for slot in named | {inner.slot for inner in signature.inner}:
        claimed[slot] = _copy(slots[slot])
    unbinder = Unbinder(signature, claimed)
    for slot in sorted(named):
        parameter = signature.slots[slot]
        if slot == count and signature.returns and parameter.dtype == POINTER:
            _claim_index(claimed[slot], unbinder.returned(), expected[slot], signature, slots)
        elif parameter.is_array or parameter.targets:
            _claim(unbinder.argument(slot), expected[slot], parameter.name)
    return claimed


def _claim_index(pointer: Array, index: Value, claim: Value, signature: Signature, slots: Sequence[Array]) -> None:
    if index is None or not isinstance(claim, np.ndarray) or claim.size != 1 or claim.dtype.kind not in "iu":
        raise ScriptError("`expected` for a returned pointer is its index, and the original must not return null.")
    slot, row, _ = nesting.target_of(_address(pointer[0, ...]))
    offset = int(claim.item()) * slots[slot].itemsize * signature.slots[slot].lanes
    pointer[0] = (nesting.pointer_to(slot, row, offset) if 0 <= offset <= slots[slot].nbytes else nesting.ELSEWHERE,)


def _claim(actual: Value, claim: Value, name: str) -> None:
    """Writes `claim` over `actual`. None, and a field that is left out, say nothing."""
    if claim is None:
        return
    is_sequence = isinstance(actual, list) or (isinstance(actual, np.ndarray) and actual.ndim > 0)
    if isinstance(claim, dict) and is_sequence and len(actual) == 1:
        actual = actual[0] if isinstance(actual, list) else actual[0, ...]
    names = list(actual) if isinstance(actual, dict) else getattr(getattr(actual, "dtype", None), "names", None)
    if isinstance(claim, dict) and names:
        for field, value in claim.items():
            if field not in names:
                raise ScriptError(f"`expected` for '{name}' has no field '{field}'.", suggest(field, names))
            _claim(actual[field], value, f"{name}.{field}")
    elif isinstance(actual, np.ndarray) and isinstance(claim, np.ndarray):
        _claim_numbers(actual, claim, name)
    elif is_sequence and isinstance(claim, list | np.ndarray) and _length(claim) == len(actual):
        for n, value in enumerate(claim):
            _claim(actual[n] if isinstance(actual, list) else actual[n, ...], value, f"{name}[{n}]")
    elif isinstance(actual, np.ndarray) and isinstance(claim, list) and _are_alike(claim):
        _claim_numbers(actual, np.array(claim), name)
    else:
        raise _unlike(name)


def _length(claim: Value) -> int | None:
    return len(claim) if isinstance(claim, list) or claim.ndim else None


def _are_alike(items: list[Value]) -> bool:
    return all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items)


def _claim_numbers(actual: Array, claim: Array, name: str) -> None:
    """Numbers may come in any precision, and complex ones for pairs."""
    dtype, claim = actual.dtype, np.atleast_1d(claim)
    if claim.dtype.kind == "c" and dtype.kind != "c":
        claim = claim[..., np.newaxis].view(claim.real.dtype)
    kinds = {kind for _, kind in numbers_in(dtype)}
    with np.errstate(all="ignore"):
        is_compound = bool(dtype.names) or (dtype.kind == "c" and claim.size == 2 * actual.size)
        if is_compound and len(kinds) == 1 and claim.dtype.type is not np.void and claim.dtype != np.uint8:
            claim = claim.astype(kinds.pop())
        values = with_same_bytes(claim, dtype)
        is_like = len(claim.dtype.names or ()) == len(dtype.names or ()) and claim.size == actual.size
        if is_like and (values is None or values.size != actual.size):
            try:
                values = claim.astype(dtype)
            except (TypeError, ValueError):
                raise _unlike(name) from None
    if values is None or values.size != actual.size:
        raise _unlike(name)
    actual[...] = values.reshape(actual.shape)


def _unlike(name: str) -> ScriptError:
    return ScriptError(f"`expected` for '{name}' has another shape or type than the argument.")
