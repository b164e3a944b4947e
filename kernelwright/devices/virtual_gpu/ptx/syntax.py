"""PTX as it is parsed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

RETURN_MARK = "// returning"
"""As a comment in inline assembly, it says that the source left by `return;`. PTX itself does not tell."""


class PtxError(Exception):
    """Text that is not PTX."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"Line {line} of the PTX: {message}")


class UnsupportedPtxError(Exception):
    """PTX that may be valid, and that we cannot run. Its text names the feature."""


class Type(NamedTuple):
    """Such as `s32` or `f16x2`."""

    name: str
    kind: str
    """One of b, u, s and f, or p for a predicate."""
    bits: int
    cpp: str
    """What holds one. Floats that C++ lacks are held as their bits."""

    @property
    def is_pair(self) -> bool:
        return self.name.endswith("x2")

    @property
    def size(self) -> int:
        return self.bits // 8


_FLOAT_BITS = {"f16": 16, "bf16": 16, "f16x2": 32, "bf16x2": 32, "tf32": 32, "e4m3x2": 16, "e5m2x2": 16}
TYPES = {
    "pred": Type("pred", "p", 1, "bool"),
    **{f"b{bits}": Type(f"b{bits}", "b", bits, f"u{bits}") for bits in (8, 16, 32, 64, 128)},
    **{f"{k}{bits}": Type(f"{k}{bits}", k, bits, f"{k}{bits}") for k in "us" for bits in (8, 16, 32, 64)},
    **{f"{kind}16x2": Type(f"{kind}16x2", kind, 32, "u32") for kind in "us"},
    **{f"f{bits}": Type(f"f{bits}", "f", bits, f"f{bits}") for bits in (32, 64)},
    **{name: Type(name, "f", bits, f"u{bits}") for name, bits in _FLOAT_BITS.items()},
}
PRED, U16, U32, S32, U64, F32 = (TYPES[name] for name in ("pred", "u16", "u32", "s32", "u64", "f32"))


@dataclass(frozen=True, slots=True)
class Name:
    """A register, a variable, a label or a function."""

    text: str
    offset: int = 0
    is_negated: bool = False


@dataclass(frozen=True, slots=True)
class Real:
    """A floating-point literal."""

    bits: int
    size: int


@dataclass(frozen=True, slots=True)
class Address:
    """In square brackets."""

    base: str | None
    offset: int


@dataclass(frozen=True, slots=True)
class Group:
    """A vector in braces, a list in parentheses, or two destinations around a bar."""

    opener: str
    items: tuple[Operand, ...]


Operand: TypeAlias = Name | int | Real | Address | Group


class Location(NamedTuple):
    """In the source, by the number of its file."""

    file: int
    line: int


@dataclass(slots=True)
class Instruction:
    opcode: str
    """With its modifiers."""
    operands: list[Operand]
    guard: Name | None
    line: int
    location: Location | None
    is_inline_assembly: bool


@dataclass
class Declaration:
    """Of a variable, a parameter, or a run of registers."""

    name: str
    space: str
    type: Type
    line: int
    alignment: int = 0
    lanes: int = 1
    count: int = 1
    """Of elements. 0 for an array of unknown size."""
    run: int | None = None
    """For `%r<9>`."""
    values: list[Operand] = field(default_factory=list)
    """Its initialiser, flattened."""
    is_extern: bool = False

    @property
    def size(self) -> int:
        return self.type.size * self.lanes * self.count

    @property
    def aligned_to(self) -> int:
        return max(self.alignment, self.type.size * self.lanes, 1)


@dataclass(frozen=True)
class Label:
    name: str
    targets: tuple[str, ...] | None = None
    """If it names a list for `brx.idx`."""


@dataclass
class Scope:
    statements: list[Statement]


Statement: TypeAlias = Instruction | Declaration | Label | Scope


@dataclass
class Function:
    name: str
    is_kernel: bool
    results: list[Declaration]
    parameters: list[Declaration]
    directives: dict[str, list[int]]
    body: Scope | None
    line: int


@dataclass
class Module:
    architecture: int = 0
    variables: dict[str, Declaration] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    files: dict[int, str] = field(default_factory=dict)
