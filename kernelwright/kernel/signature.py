"""A kernel's parameters, and how a script's arguments are held against them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelwright.errors import ScriptError
from kernelwright.kernel.dtypes import Array, DType, fields, same_layout

RETURNED = "return value"


@dataclass(frozen=True)
class Parameter:
    name: str
    type_name: str
    """The element's type, as the source spells it."""
    dtype: DType | None
    """None for `void *`, which takes any array."""
    is_array: bool
    is_const: bool = False
    extents: tuple[int | str | None, ...] = ()
    """Declared sizes, as in `a[n][64]`: a number, an expression's text, or None if not given."""
    is_reference: bool = False

    def __str__(self) -> str:
        marker = "&" if self.is_reference else "*" if self.is_array else ""
        return f"{'const ' if self.is_const else ''}{self.type_name} {marker}{self.name}"

    def takes_same_as(self, other: Parameter) -> bool:
        if self.dtype is None or other.dtype is None:
            return self.dtype is other.dtype
        return self.is_array == other.is_array and same_layout(self.dtype, other.dtype)


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    returns: Parameter | None = None
    """A returned value is treated as one more output: an array of one element, in last place."""

    def __str__(self) -> str:
        returned = self.returns.type_name if self.returns else "void"
        return f"{returned} {self.name}({', '.join(map(str, self.parameters))})"

    @property
    def slots(self) -> tuple[Parameter, ...]:
        return (*self.parameters, self.returns) if self.returns else self.parameters

    def takes_same_as(self, other: Signature) -> bool:
        return (len(self.parameters), len(self.slots)) == (len(other.parameters), len(other.slots)) and all(
            ours.takes_same_as(theirs) for ours, theirs in zip(self.slots, other.slots, strict=True)
        )

    def bind(self, arguments: Sequence[Array]) -> list[Array]:
        """One array per slot, of exactly the slot's type. Scalars have no dimensions."""
        if len(arguments) != len(self.parameters):
            missing = ", ".join(f"'{p.name}'" for p in self.parameters[len(arguments) :])
            raise ScriptError(
                f"`input` has {len(arguments)} arguments, but the kernel takes {len(self.parameters)}"
                + (f": there is none for {missing}." if missing else "."),
                f"Match the signature: {self}",
            )
        bound = [
            _bind_array(parameter, argument) if parameter.is_array else _bind_scalar(parameter, argument)
            for parameter, argument in zip(self.parameters, arguments, strict=True)
        ]
        return [*bound, np.zeros(1, self.returns.dtype)] if self.returns else bound


def _bind_array(parameter: Parameter, argument: Array) -> Array:
    wanted = parameter.dtype
    if argument.ndim == 0 and not parameter.is_reference:
        raise ScriptError(
            f"The parameter '{parameter.name}' ({parameter}) needs an array, but got the scalar {argument}.",
            "Check the order of `input`. For one value, pass an array of one element.",
        )
    argument = np.atleast_1d(argument)
    if wanted is None or (parameter.type_name == "char" and argument.dtype.char in "bB"):
        return argument
    if not same_layout(wanted, argument.dtype):
        raise _wrong_type(parameter, wanted, argument)
    numbers = [extent for extent in parameter.extents if isinstance(extent, int)]
    is_fixed = argument.ndim == len(numbers) == len(parameter.extents)
    if is_fixed and argument.shape[1:] != tuple(numbers[1:]):
        raise ScriptError(
            f"The parameter '{parameter.name}' is declared {numbers}, but got the shape {argument.shape}.",
            "Give the array the declared shape.",
        )
    return argument.view(wanted)


def _bind_scalar(parameter: Parameter, argument: Array) -> Array:
    wanted = parameter.dtype
    assert wanted is not None
    if wanted.names:
        if argument.size != 1 or not same_layout(wanted, argument.dtype):
            raise _wrong_type(parameter, wanted, argument)
        return argument.view(wanted).reshape(())
    if argument.ndim > 0:
        raise ScriptError(
            f"The parameter '{parameter.name}' ({parameter}) needs a scalar, "
            f"but got an array of shape {argument.shape}.",
            "Check the order of `input`.",
        )
    if argument.dtype.kind not in {"f": "biuf", "c": "biufc"}.get(wanted.kind, "biu"):
        raise _wrong_type(parameter, wanted, argument)
    with np.errstate(over="ignore"):
        converted = argument.astype(wanted)
    exact = wanted.kind in "biu"
    if int(converted) != int(argument) if exact else np.isfinite(argument) and not np.isfinite(converted):
        raise ScriptError(
            f"The value {argument} does not fit the parameter '{parameter.name}' ({parameter}).",
            "Use a smaller value, or a wider type in the kernel.",
        )
    return converted


def _wrong_type(parameter: Parameter, wanted: DType, argument: Array) -> ScriptError:
    hint = f"Convert it with np.{wanted}(...) or .astype(np.{wanted})."
    if wanted.names:
        hint = f"Create it with np.dtype({_field_list(wanted)}, align={wanted.isalignedstruct})."
    return ScriptError(
        f"The parameter '{parameter.name}' ({parameter}) needs {_describe(wanted)}, "
        f"but got {_describe(argument.dtype)}.",
        hint,
    )


def _field_list(dtype: DType) -> str:
    def entry(name: str, field: DType) -> str:
        base = _field_list(field.base) if field.base.names else f"np.{field.base}"
        return f"({name!r}, {base}{f', {field.shape}' if field.shape else ''})"

    return f"[{', '.join(entry(name, field) for name, field, _ in fields(dtype))}]"


def _describe(dtype: DType) -> str:
    if not dtype.names:
        return str(dtype)
    layout = ", ".join(f"{name}: {_describe(field)} at {at}" for name, field, at in fields(dtype))
    return f"a struct of {dtype.itemsize} bytes ({layout})"
