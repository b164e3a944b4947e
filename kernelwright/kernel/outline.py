"""A source's top-level declarations as they are written, before any macro is expanded."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass

from kernelwright.kernel.macros import closure, read_macros, words_in
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.syntax import without_directives
from kernelwright.kernel.units import short_name, top_level


@dataclass(frozen=True)
class Piece:
    """A declaration or a definition, without comments, strings and directives."""

    start: int
    head: str
    """All but a function's body."""
    body: str

    def defines(self, function: str) -> bool:
        return bool(self.body and re.search(rf"\b{re.escape(function)}\s*\(", self.head))


@functools.lru_cache(maxsize=32)
def outline(text: str) -> tuple[Piece, ...]:
    plain = without_directives(without_comments(text, strings_too=True))
    units = (unit for unit in top_level(text).units if unit.kind in ("function", "declaration"))
    return tuple(Piece(u.start, plain[u.start : u.body or u.end], plain[u.body or u.end : u.end]) for u in units)


def entry_pieces(text: str, entry: str) -> list[Piece]:
    """Each definition of the entry point. None is found where a macro makes its name."""
    return [piece for piece in outline(text) if piece.defines(short_name(entry))]


def reachable_code(text: str, entry: str) -> str:
    """The entry point, with the functions and the macros that it may use."""
    macros, own = read_macros(text), entry_pieces(text, entry)
    parts: dict[str, list[str]] = {name: [d.body for d in found] for name, found in macros.by_name.items()}
    for piece in outline(text):
        for name in re.findall(r"\b(?!__|reqd_)(\w+)\s*\(", piece.head) if piece.body else ():
            parts.setdefault(name, []).append(piece.body)
    code = [piece.head + piece.body for piece in own]
    words = closure(words_in(" ".join(code)), lambda word: words_in(" ".join(parts.get(word, ()))))
    return ";\n".join([*code, *(part for word in sorted(words) for part in parts.get(word, ()))])
