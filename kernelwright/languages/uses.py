"""What an entry point's own body does with its parameters, as far as its syntax tells."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.macros import read_macros
from kernelwright.kernel.signature import RETURNED
from kernelwright.kernel.syntax import text_of, walk
from kernelwright.languages.mutants import reachable_bodies

if TYPE_CHECKING:
    from tree_sitter import Node

COMPUTED = "computed"
_LITERAL = re.compile(r"[-+]?\s*(?:\d[\w.]*|\.\d\w*|true|false|[A-Z][A-Z_0-9]*)")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_LOOPS = ("for_statement", "while_statement", "do_statement")


def as_path(expression: str) -> str:
    """`p->rows[i].v` as `p.rows.v`."""
    while (shorter := re.sub(r"\[[^\[\]]*\]", "", expression)) != expression:
        expression = shorter
    return re.sub(r"[\s()*]", "", expression).replace("->", ".")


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
            names.update(_variables(node.named_children[-1]))
        elif node.type in _LOOPS and (condition := node.child_by_field_name("condition")):
            names.update(_variables(condition))
    return names


def size_limits(kernel: Kernel) -> dict[str, int]:
    """For each scalar that bounds a loop over an axis of a fixed extent, the least such extent."""
    parameters, macros = {p.name: p for p in kernel.signature.parameters}, read_macros(kernel.code)
    scalars = {name for name, parameter in parameters.items() if not parameter.is_array}
    limits: dict[str, int] = {}
    for node in _nodes(kernel):
        axis, array = -1, node
        while array.type == "subscript_expression":
            axis, array = axis + 1, array.named_children[0]
        extents = parameters[text_of(array)].extents if axis >= 0 and text_of(array) in parameters else ()
        if axis in range(len(extents)) and isinstance(extent := extents[axis], int):
            index = node.named_children[-1]
            sizes = macros.reached(_loop_bounds(index)) & scalars
            for size in sizes if len(sizes) == 1 and not re.search(r"[*/%&<>]", text_of(index)) else ():
                limits[size] = min(extent, limits.get(size, extent))
    return limits


def _loop_bounds(index: Node) -> set[str]:
    """The names in an index, and in the bounds of the loops that run those."""
    names, node = set(_identifiers(index)), index.parent
    while node is not None:
        start, condition = map(node.child_by_field_name, ("initializer", "condition"))
        if node.type == "for_statement" and start and condition and names.intersection(_identifiers(start)[:1]):
            names.update(_identifiers(start if ">" in text_of(condition) else condition))
        node = node.parent
    return names


def compared_values(kernel: Kernel, name: str) -> list[int | float]:
    """The numbers that it singles out for a scalar. A bound gives its neighbours too."""
    values: list[int | float] = []
    for node in _nodes(kernel):
        part = node.child_by_field_name
        if node.type == "switch_statement" and as_path(text_of(part("condition"))) == as_path(name):
            labels = (
                _number(case.child_by_field_name("value")) for case in walk(node) if case.type == "case_statement"
            )
            values += [label for label in labels if label is not None]
        elif node.type == "binary_expression" and (operator := text_of(part("operator"))) in _COMPARISONS:
            sides = part("left"), part("right")
            for one, other in (sides, sides[::-1]):
                if as_path(text_of(one)) == as_path(name) and (number := _number(other)) is not None:
                    is_bound = operator not in ("==", "!=") and isinstance(number, int)
                    values += [number - 1, number, number + 1] if is_bound else [number]
    return list(dict.fromkeys(values))


def _number(node: Node | None) -> int | float | None:
    text = text_of(node).replace(" ", "")
    if re.fullmatch(r"'[ -~]'", text):
        return ord(text[1])
    if re.fullmatch(r"-?(0[xX][0-9a-fA-F]+|0|[1-9][0-9]{0,20})[uUlL]*", text):
        return int(text.rstrip("uUlL"), 0)
    return float(text.rstrip("fF")) if re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?[fF]?", text) else None


def _nodes(kernel: Kernel) -> list[Node]:
    return [node for body in reachable_bodies(kernel)[:1] for node in walk(body, skip=("lambda_expression",))]


def _identifiers(node: Node) -> list[str]:
    return [text_of(part) for part in walk(node) if part.type == "identifier"]


def _variables(node: Node) -> list[str]:
    """With the fields of structs, each as its path."""
    return [as_path(text_of(part)) for part in walk(node) if part.type in ("identifier", "field_expression")]


def _stored_by(node: Node, name: str) -> str | None:
    def is_element(target: Node | None) -> bool:
        if target is None or target.type == "identifier":
            return False
        if name.isidentifier():
            return _identifiers(target)[:1] == [name]
        # An array that a pointer leads to. A store to that pointer is none to the array.
        is_within = target.type == "pointer_expression" or text_of(target).count("[") > name.count("[")
        return is_within and target.type != "field_expression" and as_path(text_of(target)) == as_path(name)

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
