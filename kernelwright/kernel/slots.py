"""What a launch is given: parameters, and the arrays that pointers within them lead to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kernelwright.kernel.dtypes import DType, same_layout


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
    targets: tuple[tuple[tuple[str, ...], Parameter], ...] = ()
    """Each pointer within an element: the fields that lead to it, and what it points to."""
    is_handle: bool = False
    """Such as a stream. It is always null."""
    has_private_fields: bool = False

    def __str__(self) -> str:
        if self.is_handle:
            return f"{self.type_name} {self.name}"
        marker, const = "&" if self.is_reference else "*" if self.is_array else "", "const " if self.is_const else ""
        if self.type_name.endswith("*"):
            return f"{self.type_name}{const}{marker}{self.name}"
        return f"{const}{self.type_name} {marker}{self.name}"

    def takes_same_as(self, other: Parameter) -> bool:
        if self.dtype is None or other.dtype is None:
            return self.dtype is other.dtype
        is_alike = (self.is_array, self.is_handle) == (other.is_array, other.is_handle)
        return is_alike and same_layout(self.dtype, other.dtype)


@dataclass(frozen=True)
class Inner:
    """A slot that only pointers lead to, such as `p->v`, or all the rows of `m`."""

    slot: int
    parameter: Parameter
    holder: int
    """The slot of those pointers."""
    path: tuple[str, ...]
    """Their field."""


def inner_slots(outer: Sequence[Parameter]) -> tuple[Inner, ...]:
    """They are numbered on from `outer`, each before those that it leads to."""

    def below(holder: int, parameter: Parameter) -> Iterator[Inner]:
        for path, target in parameter.targets:
            yield Inner(slot := len(outer) + len(found), target, holder, path)
            yield from below(slot, target)

    found: list[Inner] = []
    for slot, parameter in enumerate(outer):
        for inner in below(slot, parameter):
            found.append(inner)
    return tuple(found)
