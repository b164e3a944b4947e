"""Splits preprocessed CUDA into declarations, and finds the ones that a kernel cannot need."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(r"\w+|::|->|\S")
_WORD = re.compile(r"[A-Za-z_]\w*")
_SCOPE = re.compile(r"(?:inline\s+)?namespace\b[\w\s:]*\{|extern\s*\{")
_CLASS = frozenset({"struct", "class", "union"})
_DEVICE_FUNCTION = frozenset({"__global__", "__device__", "constexpr", "consteval"})
_DEVICE_OTHER = _DEVICE_FUNCTION | _CLASS | {"__constant__", "__shared__", "__managed__", "const"}
_DEVICE_OTHER |= {"typedef", "using", "enum", "namespace", "concept", "static_assert"}
_NOT_A_NAME = frozenset({"__attribute__", "alignas", "decltype", "static_assert", "requires", "__typeof__"})
_OURS = "kernelwright_"


@dataclass
class Declaration:
    """One declaration outside any function."""

    start: int
    end: int = 0
    outer_words: set[str] = field(default_factory=set)
    """Those outside any brackets."""
    names: set[str] = field(default_factory=set)
    """What it may declare. Too many only keeps a declaration that could have gone."""
    is_function: bool = False
    body: int | None = None
    """Where its braces open."""

    @property
    def is_for_host(self) -> bool:
        marks = _DEVICE_FUNCTION if self.is_function and self.body else _DEVICE_OTHER
        return not self.outer_words & marks and not self.is_ours

    @property
    def is_ours(self) -> bool:
        return any(word.startswith(_OURS) for word in self.outer_words)

    @property
    def is_used_without_a_name(self) -> bool:
        words = self.outer_words
        return bool(words & {"operator", "static_assert"}) or words >= {"using", "namespace"} or self.is_ours


def declarations(code: str, start: int = 0, end: int | None = None) -> Iterator[Declaration]:
    """`code` must have its strings and directives blanked. Namespaces are looked into, and classes are not."""
    end = len(code) if end is None else end
    while token := _TOKEN.search(code, start, end):
        if skipped := _SCOPE.match(code, token.start()) or (token if token[0] in "};" else None):
            start = skipped.end()
        else:
            declaration = _read(code, token.start(), end)
            start = declaration.end
            yield declaration


def unneeded(code: str) -> Iterator[Declaration]:
    """Host code, and device code that our own call to the kernel does not lead to."""
    everything = list(declarations(code))
    yield from (declaration for declaration in everything if declaration.is_for_host)
    pending = [declaration for declaration in everything if not declaration.is_for_host]
    mentioned: set[str] = set()
    while reached := [d for d in pending if d.is_used_without_a_name or d.names & mentioned]:
        starts = {declaration.start for declaration in reached}
        pending = [declaration for declaration in pending if declaration.start not in starts]
        for declaration in reached:
            at = declaration.start
            for method in _host_methods(code, declaration):
                mentioned.update(_WORD.findall(code, at, method.start))
                at = method.end
                yield method
            mentioned.update(_WORD.findall(code, at, declaration.end))
    yield from pending


def _host_methods(code: str, outer: Declaration) -> Iterator[Declaration]:
    if outer.body is None or outer.is_function or outer.is_ours or not outer.outer_words & _CLASS:
        return
    for member in declarations(code, outer.body + 1, _past_brackets(code, outer.body, outer.end)):
        if member.is_function and member.body and member.is_for_host:
            label = re.compile(r"(?:(?:public|private|protected)\s*:\s*)*").match(code, member.start)
            yield Declaration(label.end() if label else member.start, member.end)
        else:
            yield from _host_methods(code, member)


def _read(code: str, start: int, end: int) -> Declaration:
    found = Declaration(start, end)
    at, angles, previous, last_word = start, 0, "", ""
    in_value = in_member_initialisers = False
    while (match := _TOKEN.search(code, at, end)) and match[0] != "}":
        token, at = match[0], match.end()
        if token == ";":
            break
        is_declarator = not (angles or in_value or found.is_function)
        if token in ("(", "[", "{"):
            at = _past_brackets(code, match.start(), end)
        if _WORD.match(token):
            if not angles:
                found.outer_words.add(token)
                last_word = token
            found.is_function |= is_declarator and token == "operator"
        elif found.is_function:
            in_member_initialisers |= token == ":"
            if token == "{" and (previous in "({" or not in_member_initialisers):
                found.body = match.start()
                break
        elif in_value:
            in_value = token != ","
        elif token in "<>":
            found.names |= {last_word} if is_declarator and found.outer_words & _CLASS else set()
            angles = max(0, angles + (1 if token == "<" else -1))
        elif is_declarator and token == "(" and last_word not in _NOT_A_NAME:
            is_pointer = code[match.end() : at].lstrip().startswith(("*", "&"))
            found.is_function = not is_pointer and not found.outer_words & {"typedef", "using"}
            found.names = {last_word} if found.is_function else found.names | set(_WORD.findall(code, start, at))
        elif is_declarator and token in "=,[{:":
            found.names.add(last_word)
            in_value = token == "="
            found.body = match.start() if token == "{" else found.body
        previous = token
    if not found.is_function:
        found.names.add(last_word)
    if "enum" in found.outer_words and found.body and not found.is_function:
        found.names.update(_WORD.findall(code, found.body, at))
    found.end = at
    return found


def _past_brackets(code: str, opening: int, end: int) -> int:
    depth = 0
    for bracket in re.compile(r"[][(){}]").finditer(code, opening, end):
        depth += 1 if bracket[0] in "([{" else -1
        if not depth:
            return bracket.end()
    return end
