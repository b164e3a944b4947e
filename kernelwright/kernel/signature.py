"""A kernel's parameters, and how a script's arguments are held against them."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelwright.errors import ScriptError, suggest
from kernelwright.kernel.binding import Binder, Value
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.slots import Inner, inner_slots
from kernelwright.kernel.slots import Parameter as Parameter

RETURNED = "return value"
PROBLEM_SIZE = Parameter("problem_size", "problem_size", np.dtype([(axis, np.int64) for axis in "xyz"]), False)
SHAPES = Parameter("shapes", "shapes", np.dtype(np.int64), False)
"""Of the arrays within the inner slots."""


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
    """A CUDA or OpenCL entry point. Its constants have slots too, and its last slot is PROBLEM_SIZE."""
    constants: tuple[Parameter, ...] = ()
    """The `__constant__` variables that it reads and a script fills. Each is an array, even of one element."""
    local_arguments: tuple[LocalArgument, ...] = ()
    is_launcher: bool = False
    """A host function that launches kernels. Its pointers are device pointers."""
    overload: str = ""
    """Its type as C++ spells a pointer to it, where other functions share its name."""

    def __str__(self) -> str:
        returned = self.returns.type_name if self.returns else "void"
        returned += "" if returned.endswith(("*", "&")) else " "
        return f"{returned}{self.name}({', '.join(map(str, self.parameters))})" + "".join(
            f", with __constant__ {p.type_name} {p.name}{''.join(f'[{n}]' for n in p.extents)}" for p in self.constants
        )

    @property
    def callee(self) -> str:
        return f"(*static_cast<{self.overload}>({self.name}))" if self.overload else self.name

    @functools.cached_property
    def slots(self) -> tuple[Parameter, ...]:
        inner = (*(one.parameter for one in self.inner), SHAPES) if self.inner else ()
        return (*self._outer, *inner, PROBLEM_SIZE) if self.on_device else (*self._outer, *inner)

    @functools.cached_property
    def inner(self) -> tuple[Inner, ...]:
        return inner_slots(self._outer)

    @functools.cached_property
    def passed(self) -> dict[int, Parameter]:
        """By slot, the parameters and all that they lead to."""
        found = dict(enumerate(self.parameters))
        for inner in self.inner:
            if inner.holder in found:
                found[inner.slot] = inner.parameter
        return found

    @property
    def _outer(self) -> tuple[Parameter, ...]:
        return (*self.parameters, *([self.returns] if self.returns else []), *self.constants)

    def takes_same_as(self, other: Signature) -> bool:
        if [(p.name, p.extents) for p in self.constants] != [(p.name, p.extents) for p in other.constants]:
            return False
        return (len(self.parameters), len(self.slots)) == (len(other.parameters), len(other.slots)) and all(
            ours.takes_same_as(theirs) for ours, theirs in zip(self.slots, other.slots, strict=True)
        )

    def bind(
        self,
        arguments: Sequence[Value],
        problem_size: Sequence[int] = (),
        constants: Mapping[str, Value] | None = None,
        binder: Binder | None = None,
    ) -> list[Array]:
        """One array per slot, of exactly the slot's type. Scalars have no dimensions. A `binder` keeps notes."""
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
        binder = binder or Binder(self.inner)
        bound = [binder.argument(slot, p, arguments[slot]) for slot, p in enumerate(self.parameters)]
        if self.returns:
            bound.append(np.zeros(1, self.returns.dtype))
        if not self.on_device:
            return [*bound, *binder.inner_slots()]
        bound += self._bind_constants(constants or {}, binder, len(bound))
        bound += binder.inner_slots()
        size = (*(problem_size or [self._longest_output(bound)]), 1, 1)[:3]
        return [*bound, np.array(size, PROBLEM_SIZE.dtype)]

    def _longest_output(self, bound: Sequence[Array]) -> int:
        outputs = {slot: p for slot, p in self.passed.items() if p.is_array and not p.is_const}
        return max((bound[slot].size // p.lanes for slot, p in outputs.items()), default=1)

    def _bind_constants(self, given: Mapping[str, Value], binder: Binder, first: int) -> list[Array]:
        names = [p.name for p in self.constants]
        for name in given.keys() - names:
            raise ScriptError(
                f"`constants` has '{name}', but the kernel reads no such __constant__.", suggest(name, names)
            )
        bound = []
        for slot, parameter in enumerate(self.constants, first):
            if given.get(parameter.name) is None:
                raise ScriptError(
                    f"The kernel reads the __constant__ '{parameter.name}', but the script gives it no value.",
                    f'Set `constants = {{"{parameter.name}": array}}`.',
                )
            value = given[parameter.name]
            is_number = isinstance(value, np.ndarray) and not value.ndim
            is_scalar = not parameter.extents and parameter.lanes == 1 and (is_number or bool(parameter.targets))
            as_given = replace(parameter, is_array=not is_scalar, is_reference=is_number and not is_scalar)
            values = binder.argument(slot, as_given, value).reshape(-1)
            room = parameter.lanes * math.prod(extent for extent in parameter.extents if isinstance(extent, int))
            if values.size > room:
                raise ScriptError(f"The __constant__ '{parameter.name}' holds {room} values, but got {values.size}.")
            bound.append(np.zeros(room, parameter.dtype))
            bound[-1][: values.size] = values
        return bound
