"""Leaves out host code, which NVRTC refuses, and the device code that a kernel cannot reach."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from kernelwright.languages.cuda.declarations import Declaration, declarations, members
from kernelwright.languages.cuda.expansion import Line

_WORD = re.compile(r"[A-Za-z_]\w*")
# The directives that stay in sight lie in a loop's pragma, and may name a constant.
_NOT_CODE = re.compile(
    r"""^\#(?!define|\s*pragma\s+unroll).*
    |\b(?:u8|[uUL])?R"(?P<end>[^\s()\\]{0,16})\((?s:.*?)\)(?P=end)"
    |"(?:\\.|[^"\\\n])*"
    |(?P<number>\b\d[\w'.]*)
    |'(?:\\.|[^'\\\n])+'""",
    re.MULTILINE | re.VERBOSE,
)
_ERROR = re.compile(r"(?m)^(.+)\((\d+)\): (?:catastrophic )?error")
_HOST_TYPE = re.compile(r"(?<!cuda::)\b(?:std|thrust)\s*::|\b(?:cu|nv|nccl)[a-z]+[A-Z]\w*_t\b")
_COMMENT_IN_PTX = re.compile(r'\basm volatile\("//[^"\\\n]*"\);')
_REFUSED_WORD = re.compile(r"\b(?:__host__|__extension__|register)\b")
"""None changes device code. NVRTC refuses `__host__` on a constexpr function, which the device may call."""
_PART_OF_STD = re.compile(r"using\s+namespace\s+(?:::)?(?:std|thrust)\s*::(?!\s*numbers)")


class DeviceCode:
    """What some names lead to in an expanded source. Every line keeps its file and its number."""

    def __init__(self, lines: Sequence[Line], roots: Sequence[str]) -> None:
        self._lines, self._roots = lines, " ".join(roots)
        self._text = "\n".join(line.text for line in lines)
        self._starts = [0, *itertools.accumulate(len(line.text) + 1 for line in lines)]
        self._plain = _NOT_CODE.sub(lambda found: found["number"] or _blank(found[0]), self._text)
        self._all = list(declarations(self._plain))
        self._eligible = [d for d in self._all if not d.is_for_host and not _PART_OF_STD.match(self._plain, d.start)]
        self._refused: list[Declaration] = []
        self._reach()

    @property
    def text(self) -> str:
        if not self._lines:
            return ""
        pieces, place = [], ("", 0)
        for line, text in zip(self._lines, self._without_gaps(self._text).split("\n"), strict=True):
            if text.strip():
                if place != (line.file, line.number):
                    pieces.append(f"#line {line.number} {line.file}")
                pieces.append(text.rstrip())
                place = (line.file, line.number + 1)
        return "\n".join([*pieces, ""])

    @property
    def plain(self) -> str:
        """The same and the roots, without strings and line numbers."""
        return " ".join([*self._without_gaps(self._plain).split(), self._roots])

    @property
    def declared(self) -> set[str]:
        """Outside any function or class. A using-declaration declares nothing new."""
        own = (d for d in self._kept if not re.match(r"using\b[^=]*$", self._plain[d.start : d.end]))
        return {name for declaration in own for name in declaration.names}

    def drop_refused(self, messages: str) -> set[str]:
        """Leaves out what has errors in NVRTC's `messages` and may be the host's, and gives its names.

        A kernel's variable `title` also leads to the host's `const std::string title`, and a struct may hold a stream.
        """
        errors = {(f'"{file}"', int(number)) for file, number in _ERROR.findall(messages)}

        def refused(candidates: Iterable[Declaration]) -> list[Declaration]:
            lying_in = ((d, {(line.file, line.number) for line in self._lines_of(d)}) for d in candidates)
            return [d for d, lines in lying_in if lines & errors and _may_go(d) and d not in self._refused]

        # If the kernel does need one, its name must be undefined, and not come to mean something else.
        outer = [d for d in refused(self._kept) if sum(bool(d.names & other.names) for other in self._kept) == 1]
        inner = refused(m for d in self._kept for m in members(self._plain, d) if not m.is_host_method)
        for group in (filter(self._has_host_type, inner), filter(self._has_host_type, outer), outer):
            if dropped := list(group):
                self._refused += dropped
                self._reach()
                return {name for declaration in dropped for name in declaration.names}
        return set()

    def _has_host_type(self, declaration: Declaration) -> bool:
        return bool(_HOST_TYPE.search(self._plain, declaration.start, declaration.body or declaration.end))

    def _reach(self) -> None:
        self._kept, self._gaps = list[Declaration](), list[tuple[int, int]]()
        mentioned = set(_WORD.findall(self._roots))
        eligible = [declaration for declaration in self._eligible if declaration not in self._refused]
        reached = [declaration for declaration in eligible if self._is_used_without_a_name(declaration)]
        starts = set[int]()
        while reached := reached or [d for d in eligible if d.start not in starts and d.names & mentioned]:
            for declaration in reached:
                at = declaration.start
                for start, end in sorted(self._gaps_in(declaration), key=lambda gap: (gap[0], -gap[1])):
                    if start >= at:
                        mentioned.update(_WORD.findall(self._plain, at, start))
                        self._gaps.append((start, end))
                        at = end
                mentioned.update(_WORD.findall(self._plain, at, declaration.end))
                starts.add(declaration.start)
            self._kept += reached
            reached = []
        self._gaps += [(d.start, d.end) for d in self._all if d.start not in starts]

    def _is_used_without_a_name(self, declaration: Declaration) -> bool:
        words = declaration.outer_words
        if words >= {"using", "namespace"}:
            return True
        is_wanted = declaration.is_placed or not self._lines_of(declaration)[0].is_system
        return is_wanted and bool(words & {"operator", "static_assert"})

    def _gaps_in(self, outer: Declaration) -> Iterator[tuple[int, int]]:
        inner = list(members(self._plain, outer))
        yield from ((member.start, member.end) for member in inner if member.is_host_method or member in self._refused)
        yield from (word.span() for word in _REFUSED_WORD.finditer(self._plain, outer.start, outer.end))
        for function in (outer, *inner):
            if function.is_function and function.outer_words & {"constexpr", "consteval"}:  # which allow no asm
                yield from (
                    found.span() for found in _COMMENT_IN_PTX.finditer(self._text, function.start, function.end)
                )

    def _lines_of(self, declaration: Declaration) -> Sequence[Line]:
        first, last = (bisect.bisect_right(self._starts, at) - 1 for at in (declaration.start, declaration.end))
        return self._lines[first : last + 1]

    def _without_gaps(self, text: str) -> str:
        pieces, at = [], 0
        for start, end in sorted(self._gaps):
            pieces += [text[at:start], _blank(text[start:end])]
            at = end
        return "".join([*pieces, text[at:]])


def _may_go(declaration: Declaration) -> bool:
    """Without a function, a call could find another overload."""
    is_definition = declaration.is_function and declaration.body
    return not (declaration.is_placed or is_definition or "static_assert" in declaration.outer_words)


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
