"""Splits preprocessed CUDA into declarations, and tells the host's from the device's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(r"\w+|::|->|\S")
_WORD = re.compile(r"[A-Za-z_]\w*")
_SCOPE = re.compile(r"(?:inline\s+)?namespace\b[\w\s:]*\{|extern\s*\{")
_CLASS = frozenset({"struct", "class", "union"})
_TYPE = _CLASS | {"enum"}
_PLACED = frozenset({"__global__", "__device__", "__constant__", "__shared__", "__managed__"})
_PLACED |= {"_CCCL_DEVICE", "_CCCL_HOST_DEVICE"}
_DEVICE_FUNCTION = _PLACED | {"constexpr", "consteval"}
_DEVICE_OTHER = _DEVICE_FUNCTION | _CLASS | {"const", "typedef", "using", "enum", "namespace", "concept"}
_DEVICE_OTHER |= {"static_assert"}
_NOT_A_NAME = frozenset({"__attribute__", "alignas", "decltype", "static_assert", "requires", "__typeof__", "typeof"})
_NOT_A_NAME |= {"__align__", "__builtin_align__", "__launch_bounds__", "__maxnreg__", "__cluster_dims__"}
_NOT_A_NAME |= {"__block_size__", "explicit"}
_NEVER_DECLARED = _TYPE | _NOT_A_NAME | {"", "const", "void", "char", "short", "int", "long", "float", "double"}
_LABEL = re.compile(r"(?:public|private|protected)\s*:")
_POINTER = re.compile(r"\s*(?:[\w\s:]*::\s*)?[*&]")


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
    def is_placed(self) -> bool:
        """Whether it says that it is on the device. Types and constants serve both sides."""
        return bool(self.outer_words & _PLACED)

    @property
    def is_for_host(self) -> bool:
        return not self.outer_words & (_DEVICE_FUNCTION if self.is_function and self.body else _DEVICE_OTHER)

    @property
    def is_host_method(self) -> bool:
        return self.is_function and not self.outer_words & (_DEVICE_FUNCTION | {"default", "delete"})


def declarations(code: str, start: int = 0, end: int | None = None) -> Iterator[Declaration]:
    """`code` must have its strings and directives blanked. Namespaces are looked into, and classes are not."""
    end = len(code) if end is None else end
    while token := _TOKEN.search(code, start, end):
        at = token.start()
        if skipped := _SCOPE.match(code, at) or _LABEL.match(code, at) or (token if token[0] in "};" else None):
            start = skipped.end()
        else:
            declaration = _read(code, at, end)
            start = declaration.end
            yield declaration


def members(code: str, outer: Declaration) -> Iterator[Declaration]:
    """Those of a class, and of the classes in it."""
    if outer.body is not None and not outer.is_function and outer.outer_words & _CLASS:
        for member in declarations(code, outer.body + 1, _past_brackets(code, outer.body, outer.end)):
            yield member
            yield from members(code, member)


def _read(code: str, start: int, end: int) -> Declaration:
    found = Declaration(start, end)
    at, angles, previous, last_word = start, 0, "", ""
    in_value = in_member_initialisers = in_bases = is_pointer = False
    while (match := _TOKEN.search(code, at, end)) and match[0] != "}":
        token, at = match[0], match.end()
        if token == ";":
            break
        is_declarator = not (angles or in_value or in_bases or found.is_function)
        if token in ("(", "[", "{"):
            at = _past_brackets(code, match.start(), end)
        if _WORD.match(token):
            if not angles and token != "final":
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
            is_pointer |= bool(_POINTER.match(code, match.end()))
            found.is_function = not is_pointer and not found.outer_words & {"typedef", "using"}
            found.names = {last_word} if found.is_function else found.names | _pointer_name(code, match.end(), at)
        elif token == "{" and not angles:
            found.names |= set() if in_bases else {last_word}
            found.body, in_bases, last_word = match.start(), False, ""
        elif is_declarator and token in "=,[:":
            found.names.add(last_word)
            in_bases = token == ":" and bool(found.outer_words & _TYPE)
            in_value = token in "=:" and not in_bases  # or a bit-field's width
        previous = token
    if not found.is_function:
        found.names.add(last_word)
    if "enum" in found.outer_words and found.body and not found.is_function:
        found.names.update(_WORD.findall(code, found.body, at))
    found.names -= _NEVER_DECLARED
    found.end = at
    return found


def _pointer_name(code: str, start: int, end: int) -> set[str]:
    return set(_WORD.findall(code, start, end)) if _POINTER.match(code, start) else set()


def _past_brackets(code: str, opening: int, end: int) -> int:
    depth = 0
    for bracket in re.compile(r"[][(){}]").finditer(code, opening, end):
        depth += 1 if bracket[0] in "([{" else -1
        if not depth:
            return bracket.end()
    return end
