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
    from tree_sitter import Language, Parser

    if language in ("c", "opencl"):
        from tree_sitter_c import language as grammar
    else:
        from tree_sitter_cpp import language as grammar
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
