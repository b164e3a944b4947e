"""Which of a source's declarations an entry point leads to, before any macro is expanded."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from kernelwright.kernel.macros import closure, read_macros, words_in
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.syntax import without_directives
from kernelwright.languages.cuda.declarations import Declaration, declarations

_ACTS_UNNAMED = re.compile(r"\b(?:constructor|operator)\b|\busing\s+namespace\b")


class Reach:
    """It goes by names alone, so it may keep too much. What it wrongly leaves out fails to compile."""

    def __init__(self, code: str, roots: str) -> None:
        """`roots` is any text: an entry point's name, or the code that calls into `code`."""
        self._code, self._macros = code, read_macros(code)
        self.plain = without_directives(without_comments(code, strings_too=True))
        self.all = list(declarations(self.plain))
        self._by_name: dict[str, list[Declaration]] = {}
        for declaration in self.all:
            for name in self._names(declaration):
                self._by_name.setdefault(name, []).append(declaration)
        self.needed = self._reached(words_in(roots))
        """By their starts."""
        unnamed = [declaration for declaration in self.all if self._acts_unnamed(declaration)]
        self.kept = self.needed | {d.start for d in unnamed} | self._reached(self._words(unnamed))
        """With what may act although nothing names it, such as a constructor that fills a table."""

    def without(self, dropped: Iterable[Declaration], hollowed: Iterable[Declaration] = ()) -> str:
        """A hollowed function is only declared. Every offset and every directive stays."""
        gaps = [(d.start, d.end, " ") for d in dropped] + [(d.body, d.end, ";") for d in hollowed if d.body]
        pieces, at = [], 0
        for start, end, first in sorted(gaps):
            pieces += [self._code[at:start], first, _only_directives(self._code[start:end])[1:]]
            at = end
        return "".join([*pieces, self._code[at:]])

    def _names(self, declaration: Declaration) -> set[str]:
        if not declaration.is_function:
            return declaration.names
        # A macro with arguments may stand before the name.
        called = re.findall(r"\b(?!__\w+__\b)(\w+)\s*\(", self._head(declaration))
        return declaration.names | (declaration.outer_words & set(called))

    def _head(self, declaration: Declaration) -> str:
        return self.plain[declaration.start : declaration.body or declaration.end]

    def _words(self, found: Iterable[Declaration]) -> set[str]:
        # A pragma may name a function or a constant too.
        return words_in(" ".join(without_comments(self._code[d.start : d.end], strings_too=True) for d in found))

    def _reached(self, words: Iterable[str]) -> set[int]:
        def following(word: str) -> Iterator[str]:
            yield from self._words(self._by_name.get(word, ()))
            for definition in self._macros.by_name.get(word, ()):
                yield from words_in(definition.body)

        return {d.start for word in closure(words, following) for d in self._by_name.get(word, ())}

    def _acts_unnamed(self, declaration: Declaration) -> bool:
        head = self._head(declaration)
        if _ACTS_UNNAMED.search(" ".join([head, *self._macros.reached(words_in(head))])):
            return True
        # A variable's initialiser may run code, and a macro may define anything.
        return not declaration.is_function or head.partition("(")[0].strip() in self._macros.by_name


def only_reached(code: str, entry: str) -> str:
    """`code` with blanks for the functions that `entry` does not lead to."""
    reach = Reach(code, entry)
    return reach.without(declaration for declaration in reach.all if declaration.start not in reach.kept)


def _only_directives(text: str) -> str:
    lines = re.split(r"(?m)(^[ \t]*#(?:\\\n|.)*)", without_comments(text))
    return "".join(part if n % 2 else re.sub(r".", " ", part) for n, part in enumerate(lines))
