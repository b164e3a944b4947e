"""What each unit of a source defines and uses, with what macros hide of that."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

from kernelwright.kernel.macros import words_in
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.units import Unit, only_declares, top_level

Tokens = tuple[str, ...]
INNER_MACRO = re.compile(r"(?m)^[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)(?:\\\n|.)*")
CODE_IN_TEXT = re.compile(r'\b_Pragma\s*\(\s*"(?:\\.|[^"\\])*"|/\* (?:from|no #[^,\n]*unroll, as) [^\n]*?\*/')
"""The second is what an unroll pragma remembers of its knob."""
_REDUCTION = re.compile(r"#\s*pragma\s+omp\s+declare\s+reduction\s*\(\s*(\w+)")
_OPENS_REGION = re.compile(r"\bpush(?:_options)?\b|\bomp (?:begin )?declare target$")
_CLOSES_REGION = re.compile(r"\bpop(?:_options)?\b|\bomp end\b")


class Uses:
    """`expanded` is the text as the preprocessor leaves it, or empty."""

    def __init__(self, text: str, expanded: str = "") -> None:
        self.source, self.plain = top_level(text), without_comments(text, strings_too=True)
        source = self.source
        guards = {word for frame in source.guards for word in source.by_frame[frame][0].tokens[2:]} - {"defined"}
        self.units = [unit for unit in source.units if unit.kind not in ("frame", "line") and not unit.names & guards]
        self.words = words_in(self.plain)
        self.hidden = top_level(expanded).by_name.keys() - source.by_name.keys()
        """The names that calls of macros define."""
        self.macros = set(INNER_MACRO.findall(self.plain))
        self.names = {unit: self._names(unit) for unit in self.units}
        self.by_name: dict[str, list[Unit]] = {}
        for unit, names in self.names.items():
            for name in names:
                self.by_name.setdefault(name, []).append(unit)
        self.needs = {unit: self._needs(unit) for unit in self.units}

    @functools.cached_property
    def pasted(self) -> set[str]:
        """The names that `##` may form, or that a macro defines. No search of the text finds all their uses."""
        return self.hidden.union(*(self._formed_from(word) for word in self._fragments))

    def reached(self, roots: Iterable[Unit], but: Iterable[str] = ()) -> set[Unit]:
        found, seen = set(roots), {"main", *but}
        pending = list(found)
        while pending:
            for word in self.needs[pending.pop()] - seen:
                seen.add(word)
                pending += self.by_name.get(word, ())
                found.update(self.by_name.get(word, ()))
        return found

    def identity(self, unit: Unit) -> tuple[Tokens, ...]:
        """Equal for the same text in the same branches and scopes."""
        frames = (frame for frame in unit.frames if frame not in self.source.guards)
        return *(part.tokens for frame in frames for part in self.parts_before(frame, unit)), unit.tokens

    def definitions(self, name: str) -> set[tuple[Tokens, ...]]:
        return {self.identity(unit) for unit in self.by_name.get(name, ()) if not only_declares(unit)}

    def parts_before(self, frame: int, unit: Unit) -> list[Unit]:
        return [part for part in self.source.by_frame[frame] if part.start < unit.start]

    def is_scope(self, frame: int) -> bool:
        return self.source.by_frame[frame][0].tokens[-1] == "{"

    def scopes(self, unit: Unit) -> list[int]:
        """The namespaces and `extern "C"` blocks around it, from the outside in."""
        return list(filter(self.is_scope, unit.frames))

    def tested(self, frame: int) -> set[str]:
        return set() if self.is_scope(frame) else {word for part in self.source.by_frame[frame] for word in part.words}

    @functools.cached_property
    def regions(self) -> list[list[Unit]]:
        """The pragmas from each `push` to its `pop`."""
        found, unclosed = list[list[Unit]](), list[list[Unit]]()
        for unit in (unit for unit in self.units if unit.kind == "pragma"):
            text = " ".join(unit.tokens)
            if _OPENS_REGION.search(text):
                unclosed.append([])
            if unclosed:
                unclosed[-1].append(unit)
                if _CLOSES_REGION.search(text):
                    found.append(unclosed.pop())
        return found

    def _names(self, unit: Unit) -> set[str]:
        text = self.plain[unit.start : unit.end]
        names = {*unit.names, *INNER_MACRO.findall(text), *_REDUCTION.findall(text)}
        is_macro_call = unit.kind == "declaration" and unit.tokens[0] in self.macros and unit.tokens[1:2] == ("(",)
        return names | self.hidden if is_macro_call else names

    def _needs(self, unit: Unit) -> set[str]:
        words = set(unit.words).union(*(self.tested(f) for f in unit.frames if f not in self.source.guards))
        words |= words_in(" ".join(CODE_IN_TEXT.findall(self.source.text, unit.start, unit.end)))
        words -= {name for name in words & self._functions if not self._may_call(unit, name)}
        return words.union(*map(self._formed_from, words & self._fragments))

    def _may_call(self, unit: Unit, name: str) -> bool:
        """A struct's field may have a function's name."""
        text, is_type = self.plain[unit.start : unit.end], unit.kind == "declaration" and "=" not in unit.tokens
        return bool(re.search(rf"(?<!\.)(?<!->)\b{name}\b" + (r"\s*[(<]" if is_type else ""), text))

    @functools.cached_property
    def _functions(self) -> set[str]:
        members = {
            name for unit in self.units if unit.kind == "function" for name in unit.names if f"::{name}" in self.plain
        }
        return {name for name in self.by_name if self.source.functions(name)} - self.macros - members

    @functools.cached_property
    def _fragments(self) -> set[str]:
        """The words that may be a part of a pasted name: those beside a `##`, and the arguments of macros."""
        if "##" not in self.plain:
            return set()
        calls = (
            arguments for name, arguments in re.findall(r"(?=\b(\w+)\(([^()]*))", self.plain) if name in self.macros
        )
        passed = {word for word in words_in(" ".join(calls)) if word not in self.by_name}
        return passed | set(re.findall(r"\b(\w+)\s*##", self.plain)) | set(re.findall(r"##\s*(\w+)", self.plain))

    def _formed_from(self, word: str) -> set[str]:
        is_beside = re.search(rf"\b{word}\s*##|##\s*{word}\b", self.plain)
        is_open = (is_beside and len(word) > 1) or "_" in (word[0], word[-1])
        pattern = re.compile(rf"{word}\w+|\w+{word}" if is_open else rf"{word}_?\d\w*")
        return set(filter(pattern.fullmatch, self.by_name))
