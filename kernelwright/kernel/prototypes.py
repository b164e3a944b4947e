"""A C++ function's head in the plainest form, which is C's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from kernelwright.kernel.functions import Function, functions_in
from kernelwright.kernel.syntax import parse, text_of, walk
from kernelwright.kernel.templates import substituted

if TYPE_CHECKING:
    from tree_sitter import Node

_CONDITIONAL = re.compile(r"(?:typename\s+)?(?:\w*::)*enable_if(?:_t)?\s*<")


def prototype(function: Function, numbers: Mapping[str, str]) -> Function:
    """It returns its type outright, and has `numbers` for those of its template's parameters."""
    returned = _indirectly_returned(function)
    if returned is None and not numbers:
        return function
    parameters = ", ".join(map(text_of, function.parameters))
    text = substituted(f"{returned or function.returned} plain({parameters}) {{}}", numbers)
    return next(iter(functions_in(parse(text, "cpp"), text)), function)


def _indirectly_returned(function: Function) -> str | None:
    trailing = next((node for node in function.declarator.children if node.type == "trailing_return_type"), None)
    node = trailing.named_children[-1] if trailing else function.definition.child_by_field_name("type")
    if node and _CONDITIONAL.match(text_of(node)):
        return _enabled_type(node)
    if text_of(node) == "auto" and not re.search(r"\breturn\b\s*[^;\s]", function.body):
        return "void"
    return text_of(node) if trailing else None


def _enabled_type(node: Node) -> str | None:
    listed = next((inner for inner in walk(node) if inner.type == "template_argument_list"), None)
    if listed is None:
        return None
    return text_of(listed.named_children[1]) if listed.named_child_count > 1 else "void"
