"""Lays out structs and unions as a C compiler does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelwright.kernel.dtypes import UNION, DType, fields, numbers_in


@dataclass(frozen=True)
class Member:
    """An anonymous struct or union has no name."""

    name: str
    element: DType
    shape: tuple[int, ...]
    own_alignment: int
    """Where it is stricter than numpy's."""

    @property
    def dtype(self) -> DType:
        return np.dtype((self.element, self.shape)) if self.shape else self.element

    @property
    def alignment(self) -> int:
        return max(self.own_alignment, self.element.alignment)


def struct_of(members: list[Member], asked: int, is_packed: bool) -> tuple[DType | None, int]:
    """Its type, and its alignment where that is stricter than numpy's. `asked` is by an attribute, or 0."""
    placed, end, whole = [], 0, max(asked, 1)
    for member in members:
        alignment = 1 if is_packed else member.alignment
        start, whole = end + -end % alignment, max(whole, alignment)
        placed += _fields_of(member, start)
        end = start + member.dtype.itemsize
    return _dtype(placed, end + -end % whole, whole, is_packed)


def union_of(members: list[Member], asked: int, is_packed: bool) -> tuple[DType | None, int]:
    """One member stands for it, where all are integers or the same numbers. Otherwise only its bytes are known."""
    if not members:
        return None, 0
    whole = max(asked, *(1 if is_packed else member.alignment for member in members))
    size = max(member.dtype.itemsize for member in members)
    size += -size % whole
    layouts = {member: numbers_in(member.dtype) for member in members}
    if len(set(layouts.values())) == 1:
        return _dtype(_fields_of(members[0], 0), size, whole, is_packed)
    if all(kind.kind in "iu" for numbers in layouts.values() for _, kind in numbers):
        for member in (one for one in members if sum(kind.itemsize for _, kind in layouts[one]) == size):
            return _dtype(_fields_of(member, 0), size, whole, is_packed)
    return np.dtype([(UNION, np.uint8, (size,))]), whole


def _fields_of(member: Member, start: int) -> list[tuple[str, DType, int]]:
    """Those of an anonymous member count as its parent's."""
    if member.name:
        return [(member.name, member.dtype, start)]
    if member.dtype.names == (UNION,):
        return [(f"union at {start}", member.dtype, start)]
    return [(name, field, start + at) for name, field, at in fields(member.dtype)]


def _dtype(placed: list[tuple[str, DType, int]], size: int, whole: int, is_packed: bool) -> tuple[DType | None, int]:
    if not placed or len({name for name, _, _ in placed}) < len(placed):
        return None, 0
    names, formats, offsets = zip(*placed, strict=True)
    exact = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    natural = np.dtype(list(zip(names, formats, strict=True)), align=not is_packed)
    return (natural, 0) if natural == exact and natural.alignment == whole else (exact, whole)
