"""Syntax trees of C and C++, from tree-sitter."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kernelwright.kernel.device_syntax import as_plain_c
from kernelwright.kernel.source import without_comments

if TYPE_CHECKING:
    from tree_sitter import Node


def parse(text: str, language: str) -> Node:
    import tree_sitter_c
    import tree_sitter_cpp
    from tree_sitter import Language, Parser

    grammar = tree_sitter_c.language if language in ("c", "opencl") else tree_sitter_cpp.language
    return Parser(Language(grammar())).parse(as_plain_c(text, language).encode()).root_node


def without_directives(text: str) -> str:
    """`text` with comments and preprocessor lines turned into spaces."""
    directive = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
    return directive.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), without_comments(text))


def walk(root: Node, skip: tuple[str, ...] = ()) -> Iterator[Node]:
    """Every named node in source order, but nothing inside the kinds in `skip`."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if node.type not in skip:
            pending.extend(reversed(node.named_children))


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def inner_declarator(node: Node) -> Node | None:
    if node.type.endswith(("parenthesized_declarator", "reference_declarator")):
        return node.named_children[-1] if node.named_children else None
    return node.child_by_field_name("declarator")
