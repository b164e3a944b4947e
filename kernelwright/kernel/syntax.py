"""Syntax trees of C and C++, from tree-sitter."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kernelwright.kernel.device_syntax import as_plain_c
from kernelwright.kernel.source import without_comments

if TYPE_CHECKING:
    from tree_sitter import Node

_ATTRIBUTE = re.compile(rb"__attribute(?:__)?\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
_SHAPES_TYPE = re.compile(rb"packed|vector")
_TYPE_DEFINITION = re.compile(rb"\s*(?:__extension__\s+)?(?:typedef\b|using\s+\w+\s*=|(?:struct|enum)[\s\w:]*\{)")
_LINE_MARKER = re.compile(rb'(?m)^# \d+ "(.*)"(?: ([12]))?[ \d]*$')
_NEXT = b"\nvoid next(void) {}"


def parse(text: str, language: str) -> Node:
    import tree_sitter_c
    import tree_sitter_cpp
    from tree_sitter import Language, Parser

    grammar = tree_sitter_c.language if language in ("c", "opencl") else tree_sitter_cpp.language
    parser, data = Parser(Language(grammar())), as_plain_c(text, language).encode()
    root = parser.parse(data).root_node
    if not root.has_error:
        return root
    # One extension that the grammar lacks can derail all that follows it. Blanks keep the offsets.
    data = _ATTRIBUTE.sub(lambda found: found[0] if _SHAPES_TYPE.search(found[0]) else _blank(found[0]), data)
    pieces = [
        piece if _is_contained(parser.parse(piece + _NEXT).root_node) else _hollow(piece) for piece in _pieces(data)
    ]
    return parser.parse(b"".join(pieces)).root_node


def _pieces(data: bytes) -> Iterator[bytes]:
    """The file's top-level declarations and definitions."""
    depth = start = 0
    for mark in re.finditer(rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|[{;]|\}(?P<goes_on>(?=[\s\w,]*;))?""", data):
        depth = max(0, depth + (mark[0] == b"{") - (mark[0] == b"}"))
        if not depth and mark[0] in b";}" and mark["goes_on"] is None:
            yield data[start : mark.end()]
            start = mark.end()
    yield data[start:]


def _is_contained(root: Node) -> bool:
    """Whether the function that follows a piece is still read as one."""
    last = root.children[-1]
    return last.type == "function_definition" and last.text == _NEXT.strip()


def _hollow(piece: bytes) -> bytes:
    """A function keeps its signature. Anything else goes."""
    head = re.match(rb"[^{=]*\)\s*\{", piece)
    return head[0] + _blank(piece[head.end() : -1]) + b"}" if head and piece.endswith(b"}") else _blank(piece)


def _blank(data: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", data)


def own_and_included(preprocessed: bytes) -> tuple[bytes, bytes]:
    """A preprocessor's output in two parts: what the file says itself, and what its headers and the compiler do."""
    own, included, depth = list[bytes](), list[bytes](), 0
    parts = _LINE_MARKER.split(preprocessed)
    for name, move, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        depth += {b"1": 1, b"2": -1}.get(move, 0)
        (included if depth or name in (b"<built-in>", b"<command-line>") else own).append(text)
    return b"".join(own), b"".join(included)


def with_only_types_from_headers(preprocessed: bytes) -> str:
    """A preprocessor's output, less the functions and variables of what it included."""
    own, included = own_and_included(preprocessed)
    headers = re.sub(rb'(?m)^#.*|extern "C(?:\+\+)?"\s*\{', b"", included)
    types = [piece for piece in _pieces(headers) if _TYPE_DEFINITION.match(piece)]
    return b"\n".join([*types, own]).decode(errors="replace")


def without_directives(text: str) -> str:
    """`text` with comments and preprocessor lines turned into spaces."""
    directive = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
    return directive.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), without_comments(text))


def statement_start(text: str, at: int, marks: str = ";{}") -> int:
    """Just after the last of `marks` before `at`, and so before any qualifier that the grammar never saw."""
    return max(text.rfind(mark, 0, at) for mark in marks) + 1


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
