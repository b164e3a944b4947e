"""The functions that a source defines, and which of them lead to which."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernelwright.kernel.macros import closure
from kernelwright.kernel.syntax import inner_declarator, statement_start, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True, eq=False)
class Function:
    """One definition outside any class."""

    name: str
    """With its namespaces."""
    definition: Node
    declarator: Node
    text: str
    """The whole source, with the CUDA or OpenCL words that the grammar never saw."""

    @property
    def short_name(self) -> str:
        return self.name.partition("<")[0].rpartition("::")[2].strip()

    @property
    def is_private(self) -> bool:
        return any(child.type == "storage_class_specifier" for child in self.definition.children)

    @property
    def head(self) -> str:
        return with_qualifiers(self.definition, self.text, self.declarator)

    @property
    def body(self) -> str:
        return self.text[self.declarator.end_byte : self.definition.end_byte]

    @property
    def parameters(self) -> list[Node]:
        listed = self.declarator.child_by_field_name("parameters")
        return [node for node in (listed.named_children if listed else ()) if text_of(node) != "void"]

    @functools.cached_property
    def mentions(self) -> set[str]:
        return set(re.findall(r"\w+", text_of(self.definition.child_by_field_name("body")))) - {self.short_name}


def functions_in(root: Node, text: str) -> list[Function]:
    found = []
    for node in walk(root, skip=("compound_statement", "field_declaration_list")):
        declarator = node.child_by_field_name("declarator") if node.type == "function_definition" else None
        while declarator is not None and declarator.type != "function_declarator":
            declarator = inner_declarator(declarator)
        if declarator is not None:
            name = qualified(text_of(declarator.child_by_field_name("declarator")), node)
            found.append(Function(name, node, declarator, text))
    return found


def reachable_words(entry: Function, functions: Sequence[Function]) -> set[str]:
    mentions: dict[str, set[str]] = {}
    for function in functions:
        mentions.setdefault(function.short_name, set()).update(function.mentions)
    return closure(entry.mentions, lambda word: mentions.get(word, ()))


def qualified(name: str, node: Node) -> str:
    while node.parent is not None:
        node = node.parent
        if node.type == "namespace_definition" and (namespace := node.child_by_field_name("name")):
            name = f"{text_of(namespace)}::{name}"
    return name


def with_qualifiers(node: Node, text: str, end: Node | None = None) -> str:
    """A declaration's text, with the CUDA or OpenCL words before it that the grammar never saw."""
    start = statement_start(text, node.start_byte, ";{}(," if "parameter" in node.type else ";{}")
    return text[start : (end or node).end_byte]
