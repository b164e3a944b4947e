"""One instruction while it is translated: its modifiers, and C++ for its operands."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

from kernelwright.devices.virtual_gpu.ptx.frame import Frame
from kernelwright.devices.virtual_gpu.ptx.symbols import (
    Parameter,
    Register,
    Symbol,
    Variable,
    Vector,
    converted,
    from_bits,
    literal_bits,
)
from kernelwright.devices.virtual_gpu.ptx.syntax import (
    PRED,
    TYPES,
    U32,
    U64,
    Address,
    Group,
    Instruction,
    Name,
    Operand,
    PtxError,
    Real,
    Type,
    UnsupportedPtxError,
)

SINK = Name("_")
SCOPES = ("cta", "cluster", "gpu", "sys")
# A block that is in no cluster is a cluster of one.
_SPACES = {"shared::cta": "shared", "shared::cluster": "shared", "param::entry": "param", "param::func": "param"}
_SPACES |= {space: space for space in ("global", "shared", "local", "const", "param")}
_LANE = "(1u << t.rank % 32)"
_SPECIAL_REGISTERS = {
    **{f"%tid.{axis}": f"t.index.{axis}" for axis in "xyz"},
    **{f"%ntid.{axis}": f"t.block->size.{axis}" for axis in "xyz"},
    **{f"%ctaid.{axis}": f"t.block->index.{axis}" for axis in "xyz"},
    **{f"%nctaid.{axis}": f"t.block->grid.{axis}" for axis in "xyz"},
    **{"%laneid": "t.rank % 32", "%warpid": "t.rank / 32", "%nwarpid": "64", "%smid": "0", "%nsmid": "1"},
    **{"%lanemask_eq": _LANE, "%lanemask_lt": f"{_LANE} - 1", "%lanemask_le": f"2 * {_LANE} - 1"},
    **{"%lanemask_ge": f"-{_LANE}", "%lanemask_gt": f"-(2 * {_LANE})"},
    **dict.fromkeys(("%clock", "%clock64", "%globaltimer", "%globaltimer_lo"), "clock_ticks(t)"),
    **dict.fromkeys(("%clock_hi", "%globaltimer_hi"), "clock_ticks(t) >> 32"),
    **{f"%pm{n}{size}": "0" for n in range(8) for size in ("", "_64")},
    **{"%gridid": "1", "%dynamic_smem_size": "t.block->dynamic_shared_bytes"},
}
_GRID_REGISTERS = {"%envreg1": "t.block->grid_workspace >> 32", "%envreg2": "t.block->grid_workspace"}
_FEATURES = {
    r"wgmma|setmaxnreg": "wgmma",
    r"tcgen05": "tcgen05",
    r"tensormap|cp\..*\.tensor": "tensor maps",
    r"cp\..*\.bulk": "bulk copies",
    r"tex\b|tld4|txq|istypep|su(?:ld|st|red|q)\b": "textures and surfaces",
    r"barrier\.cluster|mapa|getctarank|(?:st|red)\.async|%\w*cluster|\.\w*cluster": "thread block clusters",
    r"%envreg": "grid synchronisation without a host launcher",
    r"(?:__)?cuda(?:CDP|Launch|GetParameterBuffer|Device)": "dynamic parallelism",
    r"mma\.sp": "sparse matrices",
}


def unsupported(word: str, place: str) -> UnsupportedPtxError:
    """`word` is an opcode, a special register, a directive or a function."""
    feature = next((name for pattern, name in _FEATURES.items() if re.match(pattern, word)), None)
    return UnsupportedPtxError(f"{feature} ({word[:200]} at {place})" if feature else f"{word[:200]} (at {place})")


class Operation:
    """A translator takes each modifier that it understands. One that is left over makes the instruction unsupported."""

    def __init__(self, frame: Frame, instruction: Instruction) -> None:
        self.frame, self.instruction = frame, instruction
        self.name, *self.modifiers = instruction.opcode.split(".")

    @functools.cached_property
    def site(self) -> int:
        return self.frame.image.site(self.frame.image.place_of(self.instruction))

    def malformed(self, message: str) -> PtxError:
        return PtxError(self.instruction.line, f"{self.instruction.opcode[:80]} {message}")

    def unsupported(self, word: str = "") -> UnsupportedPtxError:
        return unsupported(word or self.instruction.opcode, self.frame.image.place_of(self.instruction))

    def take(self, *words: str) -> str:
        """The first of its modifiers that is among `words`, or the empty string."""
        for at, word in enumerate(self.modifiers):
            if word in words:
                return self.modifiers.pop(at)
        return ""

    def need(self, *words: str) -> str:
        if word := self.take(*words):
            return word
        raise self.unsupported()

    def drop(self, *words: str) -> None:
        """Those that change nothing here, such as hints to a cache."""
        self.modifiers = [word for word in self.modifiers if word not in words and word[:4] not in ("L1::", "L2::")]

    def type(self, names: Collection[str] = TYPES) -> Type:
        return TYPES[self.need(*names)]

    def space(self) -> str:
        return _SPACES.get(self.take(*_SPACES), "generic")

    def operands(self, count: int, optional: int = 0) -> list[Operand]:
        given = self.instruction.operands
        if not count <= len(given) <= count + optional:
            raise self.malformed(f"takes {count} operands, but has {len(given)}.")
        return given

    def symbol(self, name: str) -> Symbol:
        if symbol := self.frame.find(name):
            return symbol
        if re.match(r"%(?:\w*cluster|envreg|total_smem|aggr_smem|reserved_smem|current_graph)", name):
            raise self.unsupported(name)
        raise self.malformed(f"names {name[:80]}, which is not declared.")

    def read(self, operand: Operand, wanted: Type, may_be_wider: bool = False) -> str:
        """An expression of exactly that type."""
        if isinstance(operand, int | Real):
            return from_bits(f"{literal_bits(operand, wanted) % 2**64:#x}ull", wanted)
        if not isinstance(operand, Name):
            raise self.malformed("needs a register or a number.")
        if operand.text in _SPECIAL_REGISTERS:
            return from_bits(_SPECIAL_REGISTERS[operand.text], wanted)
        if operand.text in _GRID_REGISTERS and self.frame.image.may_cooperate:
            return from_bits(_GRID_REGISTERS[operand.text], wanted)
        symbol = self.symbol(operand.text)
        if not isinstance(symbol, Register):
            return from_bits(self._address_of(symbol) + _plus(operand.offset), wanted)
        self._require_fit(operand, symbol, wanted, may_be_wider)
        value = converted(symbol.cpp, symbol.type, wanted)
        if operand.offset:
            return f"{wanted.cpp}({value}{_plus(operand.offset)})"
        return f"!{value}" if operand.is_negated else value

    def write(self, operand: Operand, held: Type, value: str, may_be_wider: bool = False) -> str:
        """A statement. `value` is converted to `held` as C++ would."""
        if operand == SINK:
            return f"(void)({value});"
        if not isinstance(operand, Name) or not isinstance(register := self.symbol(operand.text), Register):
            raise self.malformed("must write to a register.")
        self._require_fit(operand, register, held, may_be_wider)
        return f"{register.cpp} = {converted(f'{held.cpp}({value})', held, register.type)};"

    def compute(self, result: Type, formula: str | Callable[..., str], *sources: Type) -> str:
        """For the usual form, `d, a, b, ...`. A formula names the sources {0}, {1} and so on."""
        target, *given = self.operands(1 + len(sources))
        values = map(self.read, given, sources)
        return self.write(target, result, formula.format(*values) if isinstance(formula, str) else formula(*values))

    def lanes(self, operand: Operand, count: int | None = None) -> Sequence[Operand]:
        """A vector's elements. A scalar is a vector of one."""
        found: Sequence[Operand] = [operand]
        if isinstance(operand, Group) and operand.opener == "{":
            found = operand.items
        elif isinstance(operand, Name) and isinstance(vector := self.frame.find(operand.text), Vector):
            found = [Name(f"{operand.text}.{lane}") for lane in "xyzw"[: len(vector.lanes)]]
        if not found or count not in (None, len(found)):
            raise self.malformed(f"needs a vector of {count or 'some'} elements, but has {len(found)}.")
        return found

    def both(self, operand: Operand) -> tuple[Operand, Operand]:
        """Of `d|p`."""
        return (
            (operand.items[0], operand.items[1])
            if isinstance(operand, Group) and operand.opener == "|"
            else (operand, SINK)
        )

    def number(self, operand: Operand, allowed: Collection[int]) -> int:
        if not isinstance(operand, int) or operand not in allowed:
            raise self.malformed("needs another number, or a number in place of a register.")
        return operand

    def address(self, operand: Operand, space: str) -> str:
        if not isinstance(operand, Address):
            raise self.malformed("needs an address in square brackets.")
        if operand.base is None:
            return f"{operand.offset % 2**64}ull"
        symbol = self.symbol(operand.base)
        if isinstance(symbol, Register):
            held = U64 if symbol.type.bits == 64 else U32
            return f"{held.cpp}({self.read(Name(operand.base), held)}{_plus(operand.offset)})"
        address = self._address_of(symbol) + _plus(operand.offset)
        return generic(symbol.space, address) if space == "generic" and isinstance(symbol, Variable) else address

    def _address_of(self, symbol: Symbol) -> str:
        if isinstance(symbol, Variable):
            return symbol.address
        if isinstance(symbol, Parameter) and (address := self.frame.address_of(symbol)):
            return address
        raise self.malformed("names something that has neither a value nor an address.")

    def _require_fit(self, operand: Name, register: Register, wanted: Type, may_be_wider: bool) -> None:
        is_wider = may_be_wider and register.type.bits > wanted.bits and wanted != PRED
        if register.type.bits != wanted.bits and not is_wider:
            raise self.malformed(f"needs .{wanted.name}, but {operand.text} is .{register.type.name}.")


Translator: TypeAlias = Callable[[Operation], str]
"""Gives C++ statements."""


def generic(space: str, address: str) -> str:
    return f"(GENERIC_{space.upper()} + u32({address}))" if space in ("shared", "local") else address


def _plus(offset: int) -> str:
    return f" + {offset % 2**64:#x}ull" if offset else ""
