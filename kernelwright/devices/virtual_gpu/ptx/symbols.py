"""What names stand for, and C++ for the values that they hold. No name from the PTX is ever a name in the C++."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from kernelwright.devices.virtual_gpu.ptx.syntax import Label, Real, Type


@dataclass(frozen=True, slots=True)
class Register:
    cpp: str
    type: Type


@dataclass(frozen=True)
class Vector:
    """Registers that were declared with .v2 or .v4."""

    lanes: tuple[Register, ...]


@dataclass(frozen=True)
class Variable:
    """Something with an address."""

    space: str
    address: str


@dataclass(frozen=True)
class Parameter:
    """A kernel's, a function's, or one that a call is about to pass."""

    bytes: str
    """C++ for a pointer to them."""
    size: int
    address: str | None = None
    """Only a kernel's has one from the start."""


@dataclass(frozen=True)
class Target:
    label: Label
    cpp: str


Symbol: TypeAlias = Register | Vector | Variable | Parameter | Target


def literal_bits(literal: int | Real, wanted: Type) -> int:
    if isinstance(literal, int):
        if wanted.kind == "p":
            return int(bool(literal))
        if wanted.cpp not in ("f32", "f64"):
            return literal % (1 << wanted.bits)
        value = float(literal)
    elif literal.size == wanted.size:
        return literal.bits
    else:
        (value,) = struct.unpack(">f" if literal.size == 4 else ">d", literal.bits.to_bytes(literal.size))
    if wanted.size not in (2, 4, 8):
        return 0
    with np.errstate(all="ignore"):
        return int(np.array(value, f"f{wanted.size}").view(f"u{wanted.size}"))


def from_bits(bits: str, wanted: Type) -> str:
    """`bits` is any integer expression."""
    return f"AS({wanted.cpp}, u{wanted.bits}({bits}))" if wanted.cpp[0] == "f" else f"{wanted.cpp}({bits})"


def converted(value: str, held: Type, wanted: Type) -> str:
    """The same bits as another type. They are cut, or extended as `held` says."""
    if held.cpp == wanted.cpp:
        return value
    return from_bits(f"AS(u{held.bits}, {value})" if held.cpp[0] == "f" else value, wanted)


def quoted(data: bytes | bytearray) -> str:
    """As a string literal."""
    return '"' + "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}" for byte in data) + '"'
