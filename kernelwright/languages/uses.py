"""What an entry point's own body does with its parameters, as far as its syntax tells."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import RETURNED
from kernelwright.kernel.syntax import text_of, walk
from kernelwright.languages.mutants import reachable_bodies

if TYPE_CHECKING:
    from tree_sitter import Node

COMPUTED = "computed"
_LITERAL = re.compile(r"[-+]?\s*(?:\d[\w.]*|\.\d\w*|true|false|[A-Z][A-Z_0-9]*)")
_LOOPS = ("for_statement", "while_statement", "do_statement")


def written_values(kernel: Kernel, name: str) -> set[str]:
    """What it stores in an array, or returns: each literal or scalar parameter as it is spelt, and else COMPUTED."""
    scalars = {parameter.name for parameter in kernel.signature.parameters if not parameter.is_array}
    values = set()
    for node in _nodes(kernel):
        if (value := _stored_by(node, name)) is not None:
            values.add(value if value in scalars or _LITERAL.fullmatch(value) else COMPUTED)
    return values


def counted_with(kernel: Kernel) -> set[str]:
    """The names that bound its loops or take part in its subscripts."""
    names = set()
    for node in _nodes(kernel):
        if node.type == "subscript_expression":
            names.update(_identifiers(node.named_children[-1]))
        elif node.type in _LOOPS and (condition := node.child_by_field_name("condition")):
            names.update(_identifiers(condition))
    return names


def _nodes(kernel: Kernel) -> list[Node]:
    return [node for body in reachable_bodies(kernel)[:1] for node in walk(body, skip=("lambda_expression",))]


def _identifiers(node: Node) -> list[str]:
    return [text_of(part) for part in walk(node) if part.type == "identifier"]


def _stored_by(node: Node, name: str) -> str | None:
    def is_element(target: Node | None) -> bool:
        return target is not None and target.type != "identifier" and _identifiers(target)[:1] == [name]

    part = node.child_by_field_name
    if node.type == "return_statement" and name == RETURNED and node.named_children:
        return text_of(node.named_children[0])
    if node.type == "assignment_expression" and is_element(part("left")):
        return text_of(part("right")) if text_of(part("operator")) == "=" else COMPUTED
    if node.type == "update_expression" and is_element(part("argument")):
        return COMPUTED
    if node.type == "call_expression" and (listed := part("arguments")) and listed.named_children:
        function, (first, *rest) = text_of(part("function")), listed.named_children
        if _identifiers(first)[:1] == [name] and function.startswith(("atomic", "memset")):
            return text_of(rest[0]) if function == "memset" and rest else COMPUTED
    return None
