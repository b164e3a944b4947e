"""A kernel's parameters, and how a script's arguments are held against them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kernelwright.errors import ScriptError, suggest
from kernelwright.kernel.dtypes import Array, DType, as_python, fields, is_float, needs_ml_dtypes, same_layout

RETURNED = "return value"


@dataclass(frozen=True)
class Parameter:
    """One parameter, as it is passed from numpy."""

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
    lanes: int = 1
    """An array of vectors, such as `float4 *`, is passed as an array of their lanes."""

    def __str__(self) -> str:
        marker = "&" if self.is_reference else "*" if self.is_array else ""
        return f"{'const ' if self.is_const else ''}{self.type_name} {marker}{self.name}"

    def takes_same_as(self, other: Parameter) -> bool:
        if self.dtype is None or other.dtype is None:
            return self.dtype is other.dtype
        return self.is_array == other.is_array and same_layout(self.dtype, other.dtype)


PROBLEM_SIZE = Parameter("problem_size", "problem_size", np.dtype([(axis, np.int64) for axis in "xyz"]), False)


@dataclass(frozen=True)
class LocalArgument:
    """An OpenCL `__local` pointer. It carries no data, so it has no slot."""

    name: str
    position: int
    element_bytes: int


@dataclass(frozen=True)
class Signature:
    """An entry point, and what a launch gives it."""

    name: str
    parameters: tuple[Parameter, ...]
    returns: Parameter | None = None
    """A returned value is treated as one more output: an array of one element, after the parameters."""
    on_device: bool = False
    """A CUDA or OpenCL entry point. Its last slots are its constants, and PROBLEM_SIZE."""
    constants: tuple[Parameter, ...] = ()
    """The `__constant__` variables that it reads and a script fills. Each is an array, even of one element."""
    local_arguments: tuple[LocalArgument, ...] = ()
    is_launcher: bool = False
    """A host function that launches kernels. Its pointers are device pointers."""

    def __str__(self) -> str:
        returned = self.returns.type_name if self.returns else "void"
        return f"{returned} {self.name}({', '.join(map(str, self.parameters))})" + "".join(
            f", with __constant__ {p.type_name} {p.name}{''.join(f'[{n}]' for n in p.extents)}" for p in self.constants
        )

    @property
    def slots(self) -> tuple[Parameter, ...]:
        own = (*self.parameters, self.returns) if self.returns else self.parameters
        return (*own, *self.constants, PROBLEM_SIZE) if self.on_device else own

    def takes_same_as(self, other: Signature) -> bool:
        if [(p.name, p.extents) for p in self.constants] != [(p.name, p.extents) for p in other.constants]:
            return False
        return (len(self.parameters), len(self.slots)) == (len(other.parameters), len(other.slots)) and all(
            ours.takes_same_as(theirs) for ours, theirs in zip(self.slots, other.slots, strict=True)
        )

    def bind(
        self, arguments: Sequence[Array], problem_size: Sequence[int] = (), constants: Mapping[str, Array] | None = None
    ) -> list[Array]:
        """One array per slot, of exactly the slot's type. Scalars have no dimensions."""
        if len(arguments) != len(self.parameters):
            missing = ", ".join(f"'{p.name}'" for p in self.parameters[len(arguments) :])
            raise ScriptError(
                f"`input` has {len(arguments)} arguments, but the kernel takes {len(self.parameters)}"
                + (f": there is none for {missing}." if missing else "."),
                f"Match the signature: {self}"
                + "".join(
                    f"\nLeave out the __local '{local.name}': the macro local_bytes_{local.name} gives its size."
                    for local in self.local_arguments
                ),
            )
        bound = [
            _bind_array(parameter, argument) if parameter.is_array else _bind_scalar(parameter, argument)
            for parameter, argument in zip(self.parameters, arguments, strict=True)
        ]
        own = [*bound, np.zeros(1, self.returns.dtype)] if self.returns else bound
        if not self.on_device:
            return own
        size = (*(problem_size or [self._longest_output(bound)]), 1, 1)[:3]
        return [*own, *self._bind_constants(constants or {}), np.array(size, PROBLEM_SIZE.dtype)]

    def _longest_output(self, bound: Sequence[Array]) -> int:
        pairs = zip(self.parameters, bound, strict=True)
        return max((array.size // p.lanes for p, array in pairs if p.is_array and not p.is_const), default=1)

    def _bind_constants(self, given: Mapping[str, Array]) -> list[Array]:
        names = [p.name for p in self.constants]
        for name in given.keys() - names:
            raise ScriptError(
                f"`constants` has '{name}', but the kernel reads no such __constant__.", suggest(name, names)
            )
        bound = []
        for parameter in self.constants:
            if parameter.name not in given:
                raise ScriptError(
                    f"The kernel reads the __constant__ '{parameter.name}', but the script gives it no value.",
                    f'Set `constants = {{"{parameter.name}": array}}`.',
                )
            value = given[parameter.name]
            if not value.ndim and not parameter.extents:
                value = _bind_scalar(parameter, value)
            values = _bind_array(parameter, np.atleast_1d(value)).reshape(-1)
            room = parameter.lanes * math.prod(extent for extent in parameter.extents if isinstance(extent, int))
            if values.size > room:
                raise ScriptError(f"The __constant__ '{parameter.name}' holds {room} values, but got {values.size}.")
            bound.append(np.zeros(room, parameter.dtype))
            bound[-1][: values.size] = values
        return bound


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
    if parameter.lanes > 1 and same_layout(np.dtype([("", wanted)] * parameter.lanes), argument.dtype):
        argument = argument[..., np.newaxis].view(wanted)
    if not same_layout(wanted, argument.dtype):
        raise _wrong_type(parameter, wanted, argument)
    if parameter.lanes > 1:
        if argument.size % parameter.lanes:
            raise ScriptError(
                f"The parameter '{parameter.name}' ({parameter}) got {argument.size} numbers, which is not a whole "
                f"number of vectors of {parameter.lanes}.",
                f"Give the array a last axis of {parameter.lanes}.",
            )
        return argument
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
        if parameter.lanes > 1 and argument.shape == (parameter.lanes,) and argument.dtype == wanted[0]:
            return argument.view(wanted).reshape(())
        if argument.size != 1 or not same_layout(wanted, argument.dtype):
            raise _wrong_type(parameter, wanted, argument)
        return argument.view(wanted).reshape(())
    if argument.ndim > 0:
        raise ScriptError(
            f"The parameter '{parameter.name}' ({parameter}) needs a scalar, "
            f"but got an array of shape {argument.shape}.",
            "Check the order of `input`.",
        )
    if _kind(argument.dtype) not in {"f": "biuf", "c": "biufc"}.get(_kind(wanted), "biu"):
        raise _wrong_type(parameter, wanted, argument)
    with np.errstate(over="ignore"):
        converted = argument.astype(wanted)
    exact = wanted.kind in "biu"
    if int(converted) != int(argument) if exact else _overflowed(argument, converted):
        raise ScriptError(
            f"The value {argument} does not fit the parameter '{parameter.name}' ({parameter}).",
            "Use a smaller value, or a wider type in the kernel.",
        )
    return converted


def _kind(dtype: DType) -> str:
    return "f" if is_float(dtype) else dtype.kind


def _overflowed(before: Array, after: Array) -> bool:
    """A type with no infinity makes NaN of one."""
    return bool(not np.isfinite(after) if np.isfinite(before) else np.isnan(after) and not np.isnan(before))


def _wrong_type(parameter: Parameter, wanted: DType, argument: Array) -> ScriptError:
    hint = f"Convert it with {as_python(wanted)}(...) or .astype({as_python(wanted)})."
    if wanted.names:
        hint = f"Create it with np.dtype({_field_list(wanted)}, align={wanted.isalignedstruct})."
        if not wanted.isalignedstruct and wanted.itemsize > sum(field.itemsize for _, field, _ in fields(wanted)):
            hint = f"Create it with {as_python(wanted)}."
    elif needs_ml_dtypes(wanted) and argument.dtype.kind in "uV" and argument.itemsize == wanted.itemsize:
        hint += f" If it holds the bits already, use .view({as_python(wanted)})."
    if needs_ml_dtypes(wanted):
        hint += " The script needs `import ml_dtypes`."
    return ScriptError(
        f"The parameter '{parameter.name}' ({parameter}) needs {_describe(wanted)}, "
        f"but got {_describe(argument.dtype)}.",
        hint,
    )


def _field_list(dtype: DType) -> str:
    def entry(name: str, field: DType) -> str:
        base = _field_list(field.base) if field.base.names else as_python(field.base)
        return f"({name!r}, {base}{f', {field.shape}' if field.shape else ''})"

    return f"[{', '.join(entry(name, field) for name, field, _ in fields(dtype))}]"


def _describe(dtype: DType) -> str:
    if not dtype.names:
        return str(dtype)
    layout = ", ".join(f"{name}: {_describe(field)} at {at}" for name, field, at in fields(dtype))
    return f"a struct of {dtype.itemsize} bytes ({layout})"
