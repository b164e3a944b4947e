"""A source's top-level declarations as they are written, before any macro is expanded."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass

from kernelwright.kernel.macros import closure, read_macros, words_in
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.syntax import without_directives

_SCOPE = re.compile(r"\bnamespace\b[\w\s:]{0,200}\{|\bextern\s*\{")
_FUNCTION_HEAD = re.compile(r"\)[\w\s:<>*&-]*$")
_TYPE_HEAD = re.compile(r"\s*(?:typedef\b|(?:struct|class|union|enum)\b(?:\s*(?:__\w+|alignas)\s*\(.*\))?[\w\s:]*$)")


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
    plain = _SCOPE.sub(lambda scope: " " * len(scope[0]), without_directives(without_comments(text, strings_too=True)))
    pieces, depth, start = [], 0, 0
    body: int | None = None

    def close(end: int) -> None:
        written = plain[start : body or end]
        head = written.lstrip()
        pieces.append(Piece(start + len(written) - len(head), head, plain[body or end : end]))

    for mark in re.finditer(r"[{};]", plain):
        if mark[0] == "{" and not depth:
            head = plain[start : mark.start()]
            body = mark.start() if _FUNCTION_HEAD.search(head[-200:]) and not _TYPE_HEAD.match(head) else None
        ends_scope = mark[0] == "}" and not depth
        depth = max(0, depth + (mark[0] == "{") - (mark[0] == "}"))
        if not depth and (mark[0] == ";" or body or ends_scope):
            close(mark.end())
            start, body = mark.end(), None
    close(len(plain))
    return tuple(pieces)


def entry_pieces(text: str, entry: str) -> list[Piece]:
    """Each definition of the entry point. None is found where a macro makes its name."""
    name = entry.partition("<")[0].rpartition("::")[2].strip()
    return [piece for piece in outline(text) if piece.defines(name)]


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
