"""A source's top level as it is written: each directive, declaration and function, and what they name."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from kernelwright.kernel.device_syntax import PARENTHESES
from kernelwright.kernel.macros import closure, read_macros, words_in
from kernelwright.kernel.source import without_comments

Kind = Literal["function", "declaration", "macro", "include", "pragma", "line", "frame"]
"""A frame is a part of something around other units: `#if`, `#else`, `#endif`, `namespace x {` or its `}`."""

_MARK = re.compile(r"^[ \t]*#[ \t]*(\w*)(?:\\\n|[^\n])*|[{};]|(?<=\))[ \t]*(?=\n)", re.MULTILINE)
_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|\w+|[^\s\\]')
_COMMENT_OR_GAP = re.compile(r"/\*.*?\*/|//[^\n]*|^([ \t]*\n)", re.DOTALL | re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*(?://.*|/\*(?:(?!\*/).)*\*/[ \t]*)?(?:\n|\Z)")
_RAW_STRING = re.compile(r'(?<=\bR)"(\w{0,16})\(.*?\)\1"', re.DOTALL)
_OF_A_FUNCTION = re.compile(r"\s*#\s*pragma\s+(?:omp\s+declare\s+(?:simd|variant)|acc\s+routine)")
_SCOPE = re.compile(r"(?:inline\s+)?namespace\b[\w\s:]*$|extern\s*$")
_MACRO_CALL = re.compile(rf"(?:(\w+)\s*{PARENTHESES}\s*)+$")
_NOT_A_NAME = re.compile(rf"\b(?:__\w+__|__attribute|alignas|noexcept|throw|decltype|reqd_\w+)\s*{PARENTHESES}")
_TEMPLATE = re.compile(r"\btemplate\s*<(?:[^<>(]|\([^()]*\)|<(?:[^<>]|<[^<>]*>)*>)*>")
_CALLED = re.compile(rf"(operator\b\s*(?:\(\)|[^(]*)|\w+)\s*(?:<[^()]*>\s*)?({PARENTHESES})")
_TAG = (
    r"^[\w\s]*?\b(?:struct|class|union|enum)\s+(?:class\s+|[A-Z_\d]+\s+(?!final)(?=\w+\s*\{))?"
    r"(\w+)\s*(?:final\s*|<[^{]*>\s*)?[{:;]"
)
_NO_VARIABLE = frozenset({"const", "constexpr", "typedef", "using", "template"})
_OPENS, _GOES_ON = ("if", "ifdef", "ifndef"), ("else", "elif", "elifdef", "elifndef")
_DIRECTIVES: dict[str, Kind] = {"define": "macro", "undef": "macro", "include": "include", "line": "line"}


@dataclass(frozen=True)
class Unit:
    """It lies from `start` to `end`. Its own comment and the rest of its last line lie from `first` to `last`."""

    kind: Kind
    first: int
    start: int
    end: int
    last: int
    tokens: tuple[str, ...]
    names: frozenset[str]
    """What it declares."""
    words: frozenset[str]
    frames: tuple[int, ...]
    """The `start` of what opens each frame around it. A frame's parts are inside it."""
    body: int
    """Where a function's begins."""


@dataclass(frozen=True)
class TopLevel:
    """The units of one text, in order."""

    text: str
    units: tuple[Unit, ...]

    @functools.cached_property
    def by_name(self) -> dict[str, list[Unit]]:
        found: dict[str, list[Unit]] = {}
        for unit in self.units:
            for name in unit.names:
                found.setdefault(name, []).append(unit)
        return found

    @functools.cached_property
    def by_frame(self) -> dict[int, list[Unit]]:
        """The parts of each."""
        found: dict[int, list[Unit]] = {}
        for unit in self.units:
            if unit.kind == "frame" and unit.frames:
                found.setdefault(unit.frames[-1], []).append(unit)
        return found

    @functools.cached_property
    def guards(self) -> set[int]:
        """The frames that only keep a header from being read twice."""
        return {
            opening.start
            for opening, macro in zip(self.units, self.units[1:], strict=False)
            if opening.tokens[1:2] == ("ifndef",) or opening.tokens[1:4] == ("if", "!", "defined")
            if macro.kind == "macro" and macro.tokens[3:] in ((), ("1",)) and macro.names <= opening.words
            if len(parts := self.by_frame.get(opening.start, [])) == 2 and parts[1].first > macro.last + 1
            if sum(bool(macro.names & unit.words) for unit in self.units if opening.start in unit.frames) == 2
        }

    def functions(self, name: str) -> list[Unit]:
        return [unit for unit in self.by_name.get(name, ()) if unit.kind == "function"]

    def body_from(self, function: Unit) -> int:
        """Just after its opening brace; or after the conditional in whose every branch it has one."""
        opened = len(re.findall(r"(?m)^[ \t]*#[ \t]*if", head := self.text[function.start : function.body]))
        closing = re.compile(r"(?m)^[ \t]*#[ \t]*endif.*").search(self.text, function.body, function.end)
        return closing.end() if closing and opened > head.count("endif") else function.body + 1

    def reached(self, roots: Iterable[Unit], names: Iterable[str] = ()) -> set[Unit]:
        """`roots`, and all that they or `names` may lead to, the conditions around each included."""
        found = set(roots)
        own = {name for unit in found for name in unit.names}

        def following(word: str) -> set[str]:
            units = [] if word in own or word == "main" else self.by_name.get(word, [])
            found.update(units)
            return {word for unit in units for word in self._needs(unit)}

        closure({*names, *(word for unit in found for word in self._needs(unit))}, following)
        return found

    def framed(self, units: Collection[Unit], but: Collection[int] = ()) -> list[Unit]:
        """In order, with the parts of the frames around them."""

        def around(frame: int) -> set[int]:
            return {outer for part in self.by_frame[frame] for outer in part.frames if outer not in but}

        frames = {frame for unit in units for frame in unit.frames if frame not in but}
        frames = frames.union(*map(around, frames))
        parts = (part for frame in frames for part in self.by_frame[frame])
        return sorted({*units, *parts}, key=lambda unit: unit.start)

    def _needs(self, unit: Unit) -> set[str]:
        parts = (part for frame in unit.frames if frame not in self.guards for part in self.by_frame[frame])
        return set(unit.words).union(*(part.words for part in parts))


def short_name(entry: str) -> str:
    """Without namespaces and template arguments."""
    return entry.partition("<")[0].rpartition("::")[2].strip()


def tokens_of(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(without_comments(text)))


def _is_prototype(unit: Unit) -> bool:
    follows = zip(unit.tokens, unit.tokens[1:], strict=False)
    is_called = any(name in unit.names and after == "(" for name, after in follows)
    return is_called and "=" not in unit.tokens and "typedef" not in unit.tokens


def only_declares(unit: Unit) -> bool:
    is_extern = unit.tokens[0] == "extern" and "=" not in unit.tokens
    return unit.kind == "declaration" and "{" not in unit.tokens and (is_extern or _is_prototype(unit))


def is_variable(unit: Unit) -> bool:
    is_type = unit.tokens[0] in ("struct", "class", "union", "enum") and unit.tokens[-2:] == ("}", ";")
    return unit.kind == "declaration" and not (unit.words & _NO_VARIABLE or is_type or _is_prototype(unit))


def is_for_headers(unit: Unit) -> bool:
    """An `#include`, or a macro such as _GNU_SOURCE."""
    return unit.kind == "include" or (unit.kind == "macro" and bool(re.fullmatch(r"_\w+_SOURCE", unit.tokens[-1])))


@functools.lru_cache(maxsize=32)
def top_level(text: str) -> TopLevel:
    return TopLevel(text, tuple(_Reader(text).read()))


class _Reader:
    """Counts braces. Each branch of a conditional starts from the depth at which the first did."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._plain = without_comments(_RAW_STRING.sub(lambda raw: re.sub(r".", " ", raw[0]), text), strings_too=True)
        self._units: list[Unit] = []
        self._conditions: list[tuple[int, int]] = []
        """Each open one's start, and the depth of braces there."""
        self._scopes: list[int] = []
        self._done = self._depth = self._body = 0

    def read(self) -> list[Unit]:
        for mark in _MARK.finditer(self._plain):
            if mark[1] is not None:
                self._directive(mark)
            elif mark[0] == "{":
                self._open(mark)
            elif mark[0] == "}" and not self._depth:
                self._add("frame", mark.end(), self._scopes.pop() if self._scopes else None)
            elif mark[0] in ("}", ";"):
                self._depth -= mark[0] == "}"
                if not self._depth and (self._body or mark[0] == ";") and not self._is_in_own_condition():
                    self._add("function" if self._body else "declaration", mark.end())
            elif not self._depth and self._is_whole_macro_call(mark.start()):
                self._add("declaration", mark.start())
        if self._pending(len(self._text)):
            self._add("declaration", len(self._text.rstrip()))
        return self._units

    def _open(self, mark: re.Match[str]) -> None:
        head = "" if self._depth else self._pending(mark.start())
        if _SCOPE.match(head):
            self._scopes.append(self._start(mark.start()))
            self._add("frame", mark.end(), self._scopes[-1])
            return
        # A body has no head after the declarations of an old-style function's parameters.
        is_body = not self._depth and (not head or (head.count("(") == head.count(")") and _function_name(head)))
        if is_body and not self._body:
            self._body = mark.start()
        self._depth += 1

    def _directive(self, mark: re.Match[str]) -> None:
        keyword, pending = mark[1], "{" if self._depth else self._pending(mark.start())
        if keyword in _OPENS:
            self._conditions.append((self._start(mark.end()) if not pending else mark.start(), self._depth))
        if keyword not in (*_OPENS, *_GOES_ON, "endif") or not self._conditions:
            if not pending and not _OF_A_FUNCTION.match(mark[0]):
                self._add(_DIRECTIVES.get(keyword, "pragma"), mark.end())
            return
        opening, depth = self._conditions[-1]
        if not pending:
            self._add("frame", mark.end(), opening)
        elif opening < self._done:  # a declaration that begins in one branch takes in the whole conditional
            self._units = [unit for unit in self._units if unit.start < opening]
            self._done = self._units[-1].end if self._units else 0
        self._depth = depth if keyword in _GOES_ON else self._depth
        if keyword == "endif":
            self._conditions.pop()
            if not self._depth and pending.endswith(("}", ";")) and not self._is_in_own_condition():
                self._add("function" if self._body else "declaration", mark.end())

    def _is_whole_macro_call(self, end: int) -> bool:
        """Such a call needs no semicolon. Another is the start of a declaration."""
        if not (call := _MACRO_CALL.match(self._pending(end)[:2000])):
            return False
        definitions = read_macros(self._text).by_name.get(call[1], ())
        if any(re.search(r"[;}]$|^_Pragma", definition.body) for definition in definitions):
            return True
        return call[1].isupper() and bool(re.compile(r"\s*#|[ \t]*\n[ \t]*\n").match(self._plain, end))

    def _is_in_own_condition(self) -> bool:
        return bool(self._conditions) and self._conditions[-1][0] >= self._done

    def _pending(self, end: int) -> str:
        return self._plain[self._done : end].strip()

    def _start(self, end: int) -> int:
        return end - len(self._plain[self._done : end].lstrip())

    def _add(self, kind: Kind, end: int, frame: int | None = None) -> None:
        start, previous = self._start(end), self._units[-1].last if self._units else 0
        before, plain = self._text[previous:start], self._plain[start:end]
        gaps = [found.end() for found in _COMMENT_OR_GAP.finditer(before) if found[1] is not None]
        rest = _REST_OF_LINE.match(self._text, end)
        if kind == "line" and rest and not plain.startswith("#line 1 "):  # the rest of a folded `#include`'s line
            rest = _REST_OF_LINE.match(self._text, rest.end()) or rest
        around = sorted({*self._scopes, *(opening for opening, _ in self._conditions)} - {frame})
        frames = tuple(around) if frame is None else (*around, frame)
        names = _names(kind, plain[: self._body - start] if kind == "function" else plain)
        first, last = previous + max(gaps, default=0), rest.end() if rest else end
        tokens, words = tokens_of(self._text[start:end]), frozenset(words_in(plain))
        self._units.append(Unit(kind, first, start, end, last, tokens, frozenset(names), words, frames, self._body))
        self._done, self._body = end, 0


def _function_name(head: str) -> str | None:
    """None unless a brace after `head` opens a function's body."""
    plain = _NOT_A_NAME.sub(" ", _TEMPLATE.sub(" ", re.sub(r"(?m)^[ \t]*#.*", "", head[-8000:])))
    calls = list(_CALLED.finditer(plain))
    if not calls or re.match(r"\s*typedef\b", plain) or "=" in _CALLED.sub("", plain):
        return None
    if re.match(r"\s*(?:struct|class|union|enum)\s+\w+\s*\(", plain):  # a macro that aligns it
        return None
    if inside := re.search(r"\(\s*\**\s*(\w+)\s*(?:\(.*\)\s*)?\)\s*\(", plain):  # as in `float (*pick(int))(float)`
        return (
            inside[1]
            if not calls[0][1].isupper() and calls[0].end() > inside.start() > calls[0].start()
            else calls[-1][1]
        )
    member = re.search(r"(\w+)::\s*(?:\1\b|~|operator\b)", plain)  # these are reached through their class
    return member[1] if member else calls[-1][1].strip()


def _names(kind: Kind, plain: str) -> set[str]:
    if kind == "macro":
        return set(re.findall(r"^#\s*\w+\s+(\w+)", plain))
    if kind == "function":
        name = _function_name(plain) or "{}"
        # An operator is reached through the types that it takes.
        return {f"operator {' '.join(sorted(words_in(plain)))}"} if name.startswith("operator") else {name}
    if kind != "declaration" or re.match(r"(?:using\s+namespace|static_assert|_Static_assert)\b", plain):
        return set()
    plain = _NOT_A_NAME.sub(" ", _TEMPLATE.sub(" ", re.sub(r"(?m)^[ \t]*#.*", "", plain)))
    found = set(re.findall(_TAG, plain))
    if members := re.match(r"[\w\s]*\benum\b[^{]*\{([^{}]*)\}", plain):
        found |= set(re.findall(r"(?:^|,)\s*(\w+)", members[1]))
    while (flat := re.sub(r"\{[^{}]*\}", "@", plain)) != plain:
        plain = flat
    plain = re.sub(r"^([^(=]*)\(\s*\*\s*(?:const\s+)?(\w+)\s*(?:\[[^\]]*\]\s*)*\)", r"\1 \2", plain)  # a pointer
    found |= set(re.findall(r"^[^(=\]]*\s[A-Z][A-Z_\d]+\s*\(\s*([A-Za-z_]\w*)\s*[,)]", plain))  # a macro declares it
    plain = re.sub(r"(?<=\w)<[^<>=]*>", " ", re.sub(PARENTHESES, "", plain))
    plain = re.sub(r"=[^,;]*", "", re.sub(r"\[[^\]]*\][^,;=]*", "", plain))
    return found | set(re.findall(r"(?<=[\s*&,@])([A-Za-z_]\w*)\s*@?\s*[,;]", plain)) - {
        "struct",
        "union",
        "enum",
        "final",
    }
