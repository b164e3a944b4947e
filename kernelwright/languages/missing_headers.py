"""Builds a source without the headers that are not installed, where its entry point does not need them."""

from __future__ import annotations

import bisect
import itertools
import json
import re
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from kernelwright.common.files import read_text
from kernelwright.errors import CandidateError, InputError, SetupError
from kernelwright.kernel.macros import macro_options, words_in
from kernelwright.kernel.source import INCLUDE, Source, find_header, line_directive, read_source, without_comments
from kernelwright.languages.cuda.declarations import Declaration
from kernelwright.languages.cuda.expansion import OF_THE_TOOLKIT
from kernelwright.languages.reach import Reach
from kernelwright.sandbox.compiler import run_compiler
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import find_compiler

T = TypeVar("T")
Place = tuple[str, int]
"""A file's name and a line, as a compiler reports them."""

_MISSING = re.compile(
    r"error: (?:(\S+): No such file|'([^'\n]+)' file not found|(?:cannot|could not) open source file \"([^\"\n]+)\")"
)
_ERROR = re.compile(r"(?m)^(.+?)[:(](\d+)[):](?:\d+:)?:? (?:\w+ )?error")
_LINE = re.compile(r'#line (\d+)(?: (".*"))?$')
_BASIC_TYPES = "#include <stddef.h>\n#include <stdint.h>\n"
"""Nearly any header brings these in."""
_MAX_ROUNDS = 40


@dataclass(frozen=True)
class Attempt:
    """The text to compile."""

    code: str
    lacking: frozenset[str]
    """The headers whose includes were taken out."""


class MissingHeaders:
    """Learns from the compiler which headers are missing, and which declarations cannot do without. Thread-safe."""

    def __init__(self, folders: Sequence[Path], report: Callable[[str], None]) -> None:
        """`folders` are those of -I. `report` is told of each header that a build did without."""
        self._folders, self._report = tuple(folders), report
        self._users_texts: list[str] = []
        self._missing: set[str] = set()
        self._reported: set[str] = set()
        self._refused: set[str] = set()
        self._hollowed: set[str] = set()
        """Like those that were refused, by their text."""
        self._learning = threading.Lock()

    def excuse(self, source: Source) -> None:
        """Only what a user's file includes may be missing. A model's invention would break the user's build."""
        self._users_texts.append(source.text)

    def attempt(self, source: Source, code: str, entry: str | None) -> Attempt:
        """From what earlier builds have shown. With no entry, only includes go."""
        with self._learning:
            text, lacking = self._without_includes(code, source)
            if lacking and entry:
                reach = Reach(text, entry)
                gone = [d for d in reach.all if d.start not in reach.kept or _spelled(reach, d) in self._refused]
                hollow = (d for d in reach.all if _spelled(reach, d) in self._hollowed and d not in gone)
                text = reach.without(gone, hollow)
        return Attempt(text, frozenset(lacking))

    def around(self, source: Source, code: str, entry: str | None, compile_: Callable[[Attempt], T]) -> T:
        """What `compile_` makes of `code`, or else of what `entry` needs of it."""
        attempt, rounds = self.attempt(source, code, entry), itertools.count()
        while True:
            try:
                result = compile_(attempt)
            except CandidateError as error:
                if error.reason != "compile_error":
                    raise
                self._learn(source, code, entry, attempt, error.message)
                failed, attempt = attempt, self.attempt(source, code, entry)
                if attempt == failed or next(rounds) > _MAX_ROUNDS:
                    raise _needs(failed.lacking, error) from None
            else:
                if entry:
                    self._tell(attempt.lacking)
                return result

    def _learn(self, source: Source, code: str, entry: str | None, attempt: Attempt, messages: str) -> None:
        with self._learning:
            if names := {"".join(name) for name in _MISSING.findall(messages)}:
                # An absolute path is no library's: it is a file that the sandbox hides.
                excused = {name for name in self._included("\n".join(self._users_texts)) if not name.startswith("/")}
                self._missing |= names & excused
            elif attempt.lacking and entry:
                text, lacking = self._without_includes(code, source)
                if lacking == attempt.lacking:
                    errors = {(file, int(line)) for file, line in _ERROR.findall(messages)}
                    self._refuse(Reach(text, entry), _Lines(text, source), attempt, errors)

    def _included(self, code: str) -> set[str]:
        """Also by way of the headers that -I finds."""
        found, seen, pending = set[str](), set[Path](), [(code, self._folders)]
        while pending:
            text, folders = pending.pop()
            for name in INCLUDE.findall(without_comments(text)):
                found.add(name)
                if (header := find_header(name, folders)) and header not in seen:
                    seen.add(header)
                    with suppress(InputError):  # the compiler will say so, if it gets there
                        pending.append((read_text(header, "header"), (header.parent, *self._folders)))
        return found

    def _without_includes(self, code: str, source: Source, parents: tuple[Path, ...] = ()) -> tuple[str, set[str]]:
        """And the names of those that went. A header that leads to one is written out, so that its include can go."""
        if not self._missing:
            return code, set()
        pieces, lacking, at, lines = [], set[str](), 0, _Lines(code, source)
        for include in INCLUDE.finditer(without_comments(code)):
            name, header = include[1], find_header(include[1], self._folders)
            if name in self._missing:
                text, inner = "" if source.language == "opencl" else _BASIC_TYPES, {name}
            elif header and header not in parents and self._included(include[0]) & self._missing:
                own = read_source(header, language=source.language, is_included=True)
                text, inner = self._without_includes(own.text, own, (*parents, header))
                text = f"{line_directive(1, own.path)}{text}\n"
            else:
                continue
            file, line = lines.place(include.start())
            pieces += [code[at : include.start()], text, line_directive(line, file)]
            lacking, at = lacking | inner, include.end()
        return "".join([*pieces, code[at:]]), lacking

    def _refuse(self, reach: Reach, lines: _Lines, attempt: Attempt, errors: set[Place]) -> None:
        """Notes the declarations that have errors and can go.

        One that seems needed may only share its name with a local variable, or be an overload that nothing calls.
        If it is needed after all, the build must fail, and its name must not come to mean something else.
        """
        needed = {name for d in reach.all if d.start in reach.needed for name in d.names}
        faulty = [d for d in reach.all if attempt.code[d.start] != " " and errors & lines.places(d.start, d.end)]
        for declaration in faulty:
            text, places = _spelled(reach, declaration), lines.places(declaration.start, declaration.end)
            namesakes = [d for d in reach.all if d.names & declaration.names and _spelled(reach, d) != text]
            if "constructor" in text and words_in(text) & needed:
                continue  # it may fill a table of the entry point's
            if declaration.start not in reach.needed or not (declaration.is_function or namesakes):
                self._refused.add(text)
            elif declaration.is_function and declaration.body and any(other.body for other in namesakes):
                if any(d in faulty and d.start < declaration.start for d in namesakes):
                    continue  # its errors may only follow from that one's
                if attempt.code[declaration.body] == "{":
                    self._hollowed.add(text)
                elif not any(places & lines.places(d.start, d.end) for d in namesakes):
                    self._refused.add(text)  # the error is in its parameters, so no call could have chosen it

    def _tell(self, lacking: frozenset[str]) -> None:
        with self._learning:
            if new := sorted(lacking - self._reported):
                self._reported |= lacking
                self._report(
                    f"Not found: {', '.join(new)}. The entry point was built without, and without the code that it "
                    "does not reach. If a macro from there bears on it, add the folder with --flag=-IFOLDER."
                )


class _Lines:
    """Where a compiler takes each offset of a text to be."""

    def __init__(self, text: str, source: Source) -> None:
        self._starts, self._places = list[int](), list[Place]()
        at, file, number = 0, Path(source.path).name, 1
        for line in text.split("\n"):
            self._starts.append(at)
            self._places.append((file, number))
            at, number = at + len(line) + 1, number + 1
            if directive := _LINE.match(line):
                file, number = _unquoted(directive[2]) if directive[2] else file, int(directive[1])

    def place(self, offset: int) -> Place:
        return self._places[bisect.bisect_right(self._starts, offset) - 1]

    def places(self, start: int, end: int) -> set[Place]:
        return set(self._places[bisect.bisect_right(self._starts, start) - 1 : bisect.bisect_right(self._starts, end)])


def _unquoted(name: str) -> str:
    try:
        return str(json.loads(name))
    except ValueError:
        return name[1:-1]


def _spelled(reach: Reach, declaration: Declaration) -> str:
    return reach.plain[declaration.start : declaration.end]


def _needs(lacking: frozenset[str], error: CandidateError) -> CandidateError:
    cause = f"{not_found(lacking)}\n" if lacking else ""
    return CandidateError(error.reason, cause + error.message)


def not_found(headers: Collection[str]) -> str:
    names = ", ".join(sorted(headers))
    return f"It includes {names}, which cannot be found. If that is needed, install it or use --flag=-IFOLDER."


def absent_headers(source: Source, settings: BuildSettings) -> list[str]:
    """As the host's preprocessor finds them. CUDA's own are left out, because it knows none of those."""
    if source.language == "opencl":
        return []
    language = "c" if source.language == "c" else "cpp"
    flags = ["-M", "-MG", "-w", "-o", "out", *macro_options(settings.flags)]
    flags += [f"-I{folder}" for folder in settings.folders("-I")]
    try:
        rule = run_compiler(find_compiler(language), replace(source, language=language), source.text, flags, settings)
    except (CandidateError, SetupError):
        return []
    names = rule.output.decode(errors="replace").replace("\\\n", " ").replace("\\ ", "_").split()[2:]
    absent = [name for name in names if not name.startswith("/")]
    return [name for name in absent if source.language != "cuda" or not OF_THE_TOOLKIT.match(name)]
