"""Cuts PTX into tokens, and reads its numbers."""

from __future__ import annotations

import operator
import re
import struct
from collections.abc import Callable

from kernelwright.devices.virtual_gpu.ptx.syntax import RETURN_MARK, PtxError, Real

BEGIN_ASSEMBLY, END_ASSEMBLY = "// begin inline asm", "// end inline asm"
_KEPT_COMMENTS = (RETURN_MARK, BEGIN_ASSEMBLY, END_ASSEMBLY)
_TOKEN = re.compile(
    r"""\n | //[^\n]* | /\*.*?(?:\*/|\Z) | \.(?:loc|file)[ \t][^\n]* | \.section\s[^{}]*\{[^{}]*\}
    | [%$_A-Za-z][\w$]*(?:(?:\.|::)\w+)* | \.[A-Za-z_]\w*(?:::\w+)*
    | (?:\d+\.\d*|\.\d+|\d+(?=[eE][-+]?\d))(?:[eE][-+]?\d+)? | \d\w* | "[^"\n]*" | << | >> | \S""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NAME = re.compile(r"[%$_A-Za-z]")
_INTEGER = re.compile(r"(?:(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|[1-9]\d{0,19})|(0[0-7]{0,22}))U?", re.ASCII)
_BITS = re.compile(r"0[fF]([0-9a-fA-F]{8})|0[dD]([0-9a-fA-F]{16})")
_DECIMAL = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_OPERATORS: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "|": (1, operator.or_),
    "^": (2, operator.xor),
    "&": (3, operator.and_),
    "<<": (4, lambda value, by: value << by % 64),
    ">>": (4, lambda value, by: value >> by % 64),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)),
}
"""With their precedence."""


def is_name(token: str) -> bool:
    return bool(_NAME.match(token)) and token != "WARP_SZ"


class Tokens:
    """`next` is the empty string at the end."""

    def __init__(self, text: str) -> None:
        self._tokens, self._lines, line = list[str](), list[int](), 1
        for token in _TOKEN.findall(text):
            if token == "\n":
                line += 1
            elif not token.startswith(("//", "/*", ".section")) or token.rstrip() in _KEPT_COMMENTS:
                self._tokens.append(token.rstrip())
                self._lines.append(line)
            else:
                line += token.count("\n")
        self._tokens += ["", ""]
        self._lines += [line, line]
        self._at, self.next = 0, self._tokens[0]

    @property
    def line(self) -> int:
        return self._lines[self._at]

    @property
    def after_next(self) -> str:
        return self._tokens[self._at + 1]

    def take(self) -> str:
        if not (token := self.next):
            raise PtxError(self.line, "it ends too early.")
        self._at += 1
        self.next = self._tokens[self._at]
        return token

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"'{token}'")

    def unexpected(self, wanted: str) -> PtxError:
        found = ascii(self.next[:40]) if self.next else "the end"
        return PtxError(self.line, f"expected {wanted}, but found {found}.")

    def name(self) -> str:
        if not is_name(self.next):
            raise self.unexpected("a name")
        return self.take()

    def count(self, limit: int = 2**32) -> int:
        if not 0 <= (value := self.integer()) < limit:
            raise PtxError(self.line, f"{value} is out of range.")
        return value

    def number(self) -> int | Real:
        """A literal, or an expression of integers."""
        is_negative = self.next == "-"
        text = self.after_next if is_negative else self.next
        if found := _BITS.fullmatch(text):
            real = Real(int(found[1] or found[2], 16), 4 if found[1] else 8)
        elif not text.isdigit() and _DECIMAL.fullmatch(text):
            real = Real(int.from_bytes(struct.pack(">d", float(text))), 8)
        else:
            return self.integer()
        self.accept("-")
        self.take()
        return Real(real.bits ^ 1 << 8 * real.size - 1, real.size) if is_negative else real

    def integer(self, above: int = 0) -> int:
        value = self._factor()
        while self.next in _OPERATORS and _OPERATORS[self.next][0] > above:
            precedence, apply = _OPERATORS[self.take()]
            try:
                value = (apply(value, self.integer(precedence)) + 2**63) % 2**64 - 2**63
            except ZeroDivisionError:
                raise PtxError(self.line, "it divides by zero.") from None
        return value

    def _factor(self) -> int:
        if found := _INTEGER.fullmatch(self.next):
            self.take()
            return int(found[1], 0) if found[1] else int(found[2], 8)
        if self.accept("WARP_SZ"):
            return 32
        if self.accept("("):
            value = self.integer()
            self.expect(")")
            return value
        if self.next not in ("+", "-", "~", "!"):
            raise self.unexpected("a number")
        sign, value = self.take(), self._factor()
        return {"+": value, "-": -value, "~": ~value, "!": int(not value)}[sign]
