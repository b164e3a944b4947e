"""A source's `#define`s, the conditions that they stand under, and which of them a build really meets."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kernelwright.kernel.source import without_comments

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)((?:\\\n|[^\n])*)", re.MULTILINE)
_MACRO = re.compile(r"[ \t]+([A-Za-z_]\w*)(\([^)]*\))?[ \t]*(.*?)[ \t]*$", re.DOTALL)
_NOT_DEFINED = re.compile(r"\s*!\s*defined\s*\(?\s*(\w+)\s*\)?\s*$")
_MET, _KNOWN = "kernelwright_met_", "kernelwright_known_"


@dataclass(frozen=True)
class Definition:
    """One `#define`. Its body lies from `start` to `end`."""

    name: str
    body: str
    start: int
    end: int
    takes_arguments: bool
    is_guarded: bool
    """It stands under `#ifndef` of its own name."""
    tested: frozenset[str]
    """The other names in the conditions around it."""
    is_conditional: bool
    """It stands under more than that guard."""


@dataclass(frozen=True)
class Branch:
    """The text from one conditional directive to the next of its group."""

    start: int
    end: int
    tested: frozenset[str]


@dataclass(frozen=True)
class Macros:
    """What the directives of one source say, before any is carried out."""

    definitions: tuple[Definition, ...]
    branches: tuple[Branch, ...]

    @functools.cached_property
    def by_name(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = {}
        for definition in self.definitions:
            found.setdefault(definition.name, []).append(definition)
        return found

    def reached(self, words: Iterable[str], conditions: bool = False) -> set[str]:
        """`words`, and all that they may expand to. With `conditions`, also what chooses between definitions."""

        def following(word: str) -> Iterator[str]:
            for definition in self.by_name.get(word, ()):
                yield from words_in(definition.body)
                yield from definition.tested if conditions else ()

        return closure(words, following)

    def tested_over(self, start: int, end: int) -> set[str]:
        """The names that decide what of this stretch is compiled."""
        return {name for b in self.branches if b.start < end and start < b.end for name in b.tested}


@dataclass(frozen=True)
class Met:
    """What a real preprocessor made of a source."""

    definitions: frozenset[int]
    """The `start` of each that it carried out."""
    names: frozenset[str]
    """Those that were defined at the end, by whatever means."""


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\b[A-Za-z_]\w*", text))


def closure(words: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(words)
    pending = list(found)
    while pending:
        more = set(following(pending.pop())) - found
        found |= more
        pending += more
    return found


@functools.lru_cache(maxsize=32)
def read_macros(text: str) -> Macros:
    definitions, branches = list[Definition](), list[Branch]()
    groups: list[tuple[str | None, int, frozenset[str]]] = []
    """Each open branch's guard, start and tested names."""
    for directive in _DIRECTIVE.finditer(without_comments(text)):
        keyword, rest = directive[1], directive[2]
        if keyword in ("if", "ifdef", "ifndef"):
            negated = _NOT_DEFINED.match(rest) if keyword == "if" else None
            guard = rest.strip() if keyword == "ifndef" else negated[1] if negated else None
            groups.append((guard, directive.end(), frozenset(words_in(rest))))
        elif keyword in ("else", "elif", "elifdef", "elifndef", "endif") and groups:
            _, start, tested = groups.pop()
            branches.append(Branch(start, directive.start(), tested))
            if keyword != "endif":
                groups.append((None, directive.end(), tested | words_in(rest)))
        elif keyword == "define" and (macro := _MACRO.match(rest)):
            name, offset, guards = macro[1], directive.start(2), [guard for guard, _, _ in groups]
            tested = frozenset(word for _, _, words in groups for word in words) - {name}
            place = offset + macro.start(3), offset + macro.end(3)
            body, is_conditional = macro[3].replace("\\\n", " ").strip(), any(guard != name for guard in guards)
            definitions.append(Definition(name, body, *place, bool(macro[2]), name in guards, tested, is_conditional))
    return Macros(tuple(definitions), tuple(branches))


def macro_probe(text: str, names: Collection[str]) -> str:
    """`text` with marks that only a preprocessor's live branches keep. `read_met` reads what becomes of them."""
    text = re.sub(r"(?m)^[ \t]*#[ \t]*error\b(?:\\\n|.)*", lambda line: " " * len(line[0]), without_comments(text))
    parts, done = [], 0
    for definition in read_macros(text).definitions:
        if definition.name in names:
            parts += [text[done : definition.end], f"\n{_MET}{definition.start}\n"]
            done = definition.end
    return "".join([*parts, text[done:], "\n\n", *(f"#ifdef {name}\n{_KNOWN}{name}\n#endif\n" for name in names)])


def read_met(expanded: str) -> Met:
    starts = re.findall(rf"\b{_MET}(\d{{1,12}})\b", expanded)
    return Met(frozenset(map(int, starts)), frozenset(re.findall(rf"\b{_KNOWN}(\w+)", expanded)))


def macro_options(flags: Sequence[str]) -> list[str]:
    """The -D and -U among a compiler's flags, each as one word."""
    found, words = [], iter(flags)
    for flag in words:
        if option := re.fullmatch(r"(?:-([DU])\s*|--(d|u)(?:efine|ndefine)-macro=?)(.*)", flag, re.DOTALL):
            found.append(f"-{(option[1] or option[2]).upper()}{option[3] or next(words, '')}")
    return found


def defined_by(flags: Sequence[str]) -> Mapping[str, str]:
    """The macros that a compiler's flags define, with their bodies."""
    found: dict[str, str] = {}
    for option in macro_options(flags):
        name, has_body, body = option[2:].partition("=")
        found.pop(name, None)
        if option.startswith("-D"):
            found[name] = body if has_body else "1"
    return found
