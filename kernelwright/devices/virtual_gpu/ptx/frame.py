"""The names of one function while it is translated, and the C++ variables behind them."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field

from kernelwright.devices.virtual_gpu.ptx.image import RESERVED_SHARED, Image, Uses
from kernelwright.devices.virtual_gpu.ptx.symbols import Parameter, Register, Symbol, Target, Variable, Vector
from kernelwright.devices.virtual_gpu.ptx.syntax import Declaration, Function, Label, PtxError, Scope, Type

_NUMBERED = re.compile(r"(.*?)(0|[1-9]\d{0,9})")
_LANES = {"x": 0, "y": 1, "z": 2, "w": 3, "r": 0, "g": 1, "b": 2, "a": 3}
_MAX_PARAMETER_BYTES = 2**15


@dataclass
class _Names:
    symbols: dict[str, Symbol] = field(default_factory=dict)
    runs: dict[str, Declaration] = field(default_factory=dict)
    """Their registers are made when first named: most never are."""


class Frame:
    """Every C++ variable is declared at the top, so that no jump passes a declaration."""

    def __init__(self, image: Image, function: Function) -> None:
        self.image, self.function, self.uses = image, function, Uses()
        self.prologue: list[str] = []
        self._scopes, self._numbers = [_Names()], itertools.count()
        self._local_copies: dict[Parameter, str] = {}
        self._entry = image.site(f"the start of {function.name}")

    def enter(self, scope: Scope) -> None:
        names = _Names()
        for label in (statement for statement in scope.statements if isinstance(statement, Label)):
            if label.name in names.symbols:
                raise PtxError(self.function.line, f"the label {label.name} stands twice in {self.function.name}.")
            names.symbols[label.name] = Target(label, self._name("label"))
        self._scopes.append(names)

    def leave(self) -> None:
        self._scopes.pop()

    def define(self, name: str, symbol: Symbol, line: int) -> None:
        if name in self._scopes[-1].symbols:
            raise PtxError(line, f"{name} is declared twice.")
        self._scopes[-1].symbols[name] = symbol

    def declare(self, declaration: Declaration) -> None:
        if declaration.run is None:
            self.define(declaration.name, self._made(declaration), declaration.line)
        else:
            self._scopes[-1].runs[declaration.name] = declaration

    def find(self, name: str) -> Symbol | None:
        for names in reversed(self._scopes):
            if symbol := names.symbols.get(name):
                return symbol
            if names.runs and (found := _NUMBERED.fullmatch(name)):
                run = names.runs.get(found[1])
                if run and int(found[2]) < (run.run or 0):
                    symbol = names.symbols[name] = self._made(run)
                    return symbol
        if declaration := self.image.module.variables.get(name):
            return self.image.variable(declaration, self.uses)
        if name in self.image.module.functions:
            return Variable("global", self.image.function_address(name))
        if re.fullmatch(r"%reserved_smem_offset_(?:begin|0|1)", name):
            return self.image.variable(RESERVED_SHARED, self.uses)
        whole, _, lane = name.partition(".")
        vector = self.find(whole) if lane in _LANES else None
        return vector.lanes[_LANES[lane]] if isinstance(vector, Vector) and _LANES[lane] < len(vector.lanes) else None

    def address_of(self, parameter: Parameter) -> str | None:
        """A function's own parameter moves to local memory when its address is taken."""
        if parameter.address or not parameter.bytes.startswith("arguments["):
            return parameter.address
        if parameter not in self._local_copies:
            local = self._local_copies[parameter] = self._local(parameter.size, 16)
            self.prologue.append(
                f"for (u32 at = 0; at < {parameter.size}; at++) "
                f"*to_store<LOCAL>(t, {local} + at, 1, {self._entry}) = {parameter.bytes}[at];"
            )
        return self._local_copies[parameter]

    def guard_stack(self) -> None:
        self._local(0, 1)

    def _made(self, declaration: Declaration) -> Symbol:
        if declaration.space == "reg":
            lanes = tuple(self._register(declaration.type) for _ in range(declaration.lanes))
            return Vector(lanes) if len(lanes) > 1 else lanes[0]
        if declaration.space == "local":
            return Variable("local", self._local(declaration.size, declaration.aligned_to))
        if declaration.space != "param":
            return self.image.variable(declaration, self.uses)
        if declaration.size >= _MAX_PARAMETER_BYTES:
            raise PtxError(declaration.line, f"the parameter {declaration.name} is too large.")
        name = self._name("parameter")
        self.prologue.append(f"alignas(16) char {name}[{declaration.size + 1}];")
        return Parameter(name, declaration.size)

    def _register(self, declared: Type) -> Register:
        name = self._name("r")
        self.prologue.append(f"{declared.cpp} {name} = 0;")
        return Register(name, declared)

    def _local(self, size: int, alignment: int) -> str:
        name = self._name("local")
        self.uses.local_bytes += size
        self.prologue.append(f"const u32 {name} = push_local(t, {size}, {alignment}, {self._entry});")
        return name

    def _name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"
