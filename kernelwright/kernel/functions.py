"""The functions that a source defines, and which of them lead to which."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernelwright.kernel.macros import closure
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.syntax import inner_declarator, statement_start, text_of, walk
from kernelwright.kernel.units import short_name

if TYPE_CHECKING:
    from tree_sitter import Node

_CLASSES = ("class_specifier", "struct_specifier", "union_specifier")


@dataclass(frozen=True, eq=False)
class Function:
    """One definition."""

    name: str
    """With its namespaces and classes."""
    definition: Node
    declarator: Node
    text: str
    """The whole source, with the CUDA or OpenCL words that the grammar never saw."""
    is_member: bool = False

    @property
    def short_name(self) -> str:
        return short_name(re.sub(r"<.*>\s*::", "::", self.name))

    @property
    def reached_by(self) -> str:
        """The word that leads to it. For a functor, that is its class."""
        is_operator = self.is_member and re.match(r"operator\b", self.short_name)
        return short_name(self.name.partition("::operator")[0]) if is_operator else self.short_name

    @property
    def is_private(self) -> bool:
        return any(child.type == "storage_class_specifier" for child in self.definition.children)

    @property
    def head(self) -> str:
        return with_qualifiers(self.definition, self.text, self.declarator)

    @property
    def returned(self) -> str:
        """The type that stands before its name."""
        before_name = text_of(self.definition).partition(text_of(self.declarator))[0]
        qualifier = "const " if re.search(r"\bconst\b", before_name) else ""
        marks = text_of(self.definition.child_by_field_name("declarator")).partition(text_of(self.declarator))[0]
        return qualifier + text_of(self.definition.child_by_field_name("type")) + re.sub(r"[^*&]", "", marks)

    @property
    def body(self) -> str:
        return self.text[self.declarator.end_byte : self.definition.end_byte]

    @property
    def parameters(self) -> list[Node]:
        listed = self.declarator.child_by_field_name("parameters")
        return [node for node in (listed.named_children if listed else ()) if text_of(node) != "void"]

    @functools.cached_property
    def mentions(self) -> set[str]:
        code = without_comments(text_of(self.definition.child_by_field_name("body")), strings_too=True)
        return set(re.findall(r"\w+", code)) - {self.short_name}


def functions_in(root: Node, text: str) -> list[Function]:
    found, classes = [], set[str]()
    for node in walk(root, skip=("compound_statement",)):
        if node.type in _CLASSES:
            classes.add(short_name(text_of(node.child_by_field_name("name"))))
        declarator = node.child_by_field_name("declarator") if node.type == "function_definition" else None
        while declarator is not None and declarator.type != "function_declarator":
            declarator = inner_declarator(declarator)
        if declarator is not None and node.child_by_field_name("body"):
            name = qualified(text_of(declarator.child_by_field_name("declarator")), node)
            is_member = "::" in name and short_name(name.rpartition("::")[0]) in classes
            is_member |= any(scope.type in _CLASSES for scope in _scopes(node))
            found.append(Function(name, node, declarator, text, is_member))
    return found


def reachable_words(entry: Function, functions: Sequence[Function], also: Iterable[str] = ()) -> set[str]:
    mentions: dict[str, set[str]] = {}
    for function in functions:
        mentions.setdefault(function.reached_by, set()).update(function.mentions)
    return closure({*entry.mentions, *also}, lambda word: mentions.get(word, ()))


def qualified(name: str, node: Node) -> str:
    for scope in _scopes(node):
        if own := scope.child_by_field_name("name"):
            name = f"{text_of(own)}::{name}"
    return name


def _scopes(node: Node) -> Iterator[Node]:
    while node.parent is not None:
        node = node.parent
        if node.type in ("namespace_definition", *_CLASSES):
            yield node


def with_qualifiers(node: Node, text: str, end: Node | None = None) -> str:
    """A declaration's text, with the CUDA or OpenCL words before it that the grammar never saw."""
    start = statement_start(text, node.start_byte, ";{}(," if "parameter" in node.type else ";{}")
    return text[start : (end or node).end_byte]
