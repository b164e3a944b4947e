"""Small deliberate mistakes in a kernel's source, of the kinds that rewrites make."""

from __future__ import annotations

import functools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from kernelwright.kernel.device_syntax import LAUNCH
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.launchers import is_launcher
from kernelwright.kernel.syntax import parse, statement_start, text_of, walk, without_directives
from kernelwright.kernel.units import short_name

if TYPE_CHECKING:
    from tree_sitter import Node

_OPERATORS = {
    **{"+": "-", "-": "+", "*": "+", "/": "*", "%": "/", "<<": ">>", ">>": "<<", "&": "|", "|": "&", "^": "&"},
    **{"==": "!=", "!=": "==", "&&": "||", "||": "&&", "<": ">", ">": "<", "<=": ">", ">=": "<"},
    **{"+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=", "=": "+="},
}
_THREAD_INDICES = {
    "threadIdx": ("blockIdx",),
    "blockIdx": ("threadIdx",),
    "blockDim": ("gridDim",),
    "gridDim": ("blockDim",),
    "get_global_id": ("get_local_id", "get_group_id"),
    "get_local_id": ("get_group_id",),
    "get_group_id": ("get_local_id",),
    "get_global_size": ("get_local_size",),
    "get_local_size": ("get_num_groups",),
}
_ATOMICS = {
    **{"atomic_inc": "atomic_dec", "atomic_add": "atomic_xchg", "atomic_min": "atomic_max", "atomic_max": "atomic_min"},
    **{"atomicInc": "atomicDec", "atomicAdd": "atomicExch", "atomicMin": "atomicMax", "atomicMax": "atomicMin"},
}
_LOOPS = ("for_statement", "while_statement", "do_statement")


@dataclass(frozen=True)
class Mutant:
    """A source with one mistake, and what that is."""

    code: str
    description: str


def mutants(kernel: Kernel, kinds: Sequence[Callable[[Node], Iterator[tuple[str, Node, str]]]]) -> list[Mutant]:
    """In a fixed order that takes turns among the kinds, so that any prefix is a fair sample."""
    by_kind: dict[str, list[Mutant]] = {}
    seen = {kernel.code}
    for body in reachable_bodies(kernel):
        # Most of a launcher's host code sets no answer: it frees, waits, checks and picks block sizes.
        own = [functools.partial(_dropped_launch, kernel.code)] if _is_host_code(kernel, body) else kinds
        for node in walk(body):
            for kind, target, replacement in (edit for edits_of in own for edit in edits_of(node)):
                start, end = target.start_byte, target.end_byte
                code = kernel.code[:start] + replacement + kernel.code[end:]
                if code not in seen:
                    seen.add(code)
                    line = kernel.code.count("\n", 0, start) + 1
                    changed = code.splitlines()[line - 1].strip()
                    by_kind.setdefault(kind, []).append(Mutant(code, f"line {line}, {kind}: {changed}"))
    for group in by_kind.values():
        random.Random(0).shuffle(group)
    return [mutant for turn in zip_longest(*by_kind.values()) for mutant in turn if mutant]


def reachable_bodies(kernel: Kernel) -> list[Node]:
    """The entry point's comes first. There is none where a macro spells it."""
    # Blanking keeps offsets in characters; the parser counts bytes, so it gets one byte for each.
    plain = without_directives(kernel.code).encode("ascii", "replace").decode()
    root, entry = parse(plain, kernel.source.language), short_name(kernel.name)
    bodies: dict[str, Node] = {}
    for node in walk(root, skip=("compound_statement",)):
        declarator, body = node.child_by_field_name("declarator"), node.child_by_field_name("body")
        if node.type == "function_definition" and declarator and body:
            bodies[next((text_of(n) for n in walk(declarator) if n.type == "identifier"), "")] = body
    names = [entry] if entry in bodies else []
    for name in names:
        used = dict.fromkeys(text_of(node) for node in walk(bodies[name]) if node.type == "identifier")
        names.extend(other for other in used if other in bodies and other not in names)
    return [bodies[name] for name in names]


def edits(node: Node) -> Iterator[tuple[str, Node, str]]:
    operator, right = node.child_by_field_name("operator"), node.child_by_field_name("right")
    symbol = text_of(operator)
    if operator and right and symbol in _OPERATORS and not _is_loop_part(node, "initializer"):
        yield "swapped operator", operator, _OPERATORS[symbol]
        if symbol in ("<", "<=", ">", ">=") and _is_loop_part(node, "condition"):
            yield "bound off by one", right, f"({text_of(right)}) + 1"
            yield "bound off by one", right, f"({text_of(right)}) - 1"
        elif symbol in ("+=", "-=") and not _is_loop_part(node, "update"):
            yield "swapped operator", operator, "="
    if node.type == "update_expression" and _is_loop_part(node, "update"):
        yield "doubled step", node, f"{text_of(node.child_by_field_name('argument'))} {symbol[0]}= 2"
    if node.type == "number_literal":
        yield "changed constant", node, f"({text_of(node)} + 1)"
    if node.type in ("expression_statement", "break_statement", "continue_statement"):
        yield "dropped statement", node, ";"
    if node.type == "subscript_expression":
        yield from _index_edits(node)


def grid_edits(node: Node) -> Iterator[tuple[str, Node, str]]:
    """On a device, a thread's index and a guard do the work of a loop's head."""
    text = text_of(node)
    for other in _THREAD_INDICES.get(text, ()) if node.type == "identifier" else ():
        yield "wrong thread index", node, other
    if node.type == "identifier" and text in _ATOMICS:
        yield "swapped atomic", node, _ATOMICS[text]
    value = node.child_by_field_name("value") if node.type == "init_declarator" else None
    if value and any(text_of(part) in _THREAD_INDICES for part in walk(value)):
        for change in ("+ 1", "- 1", "* 2", "/ 2"):
            yield "shifted thread index", value, f"({text_of(value)}) {change}"
    if node.type == "if_statement" and (guard := node.child_by_field_name("condition")):
        yield "dropped guard", guard, "(0)" if text.endswith("return;") else "(1)"
        for part in walk(guard):
            bound = part.child_by_field_name("right")
            if bound and text_of(part.child_by_field_name("operator")) in ("<", "<=", ">", ">="):
                yield "bound off by one", bound, f"({text_of(bound)}) + 1"
                yield "bound off by one", bound, f"({text_of(bound)}) - 1"
    if node.type == "expression_statement" and text.startswith("atomic"):
        yield "repeated statement", node, f"{{ {text} {text} }}"
    if node.type == "subscript_expression" and (array := node.child_by_field_name("argument")):
        yield "dropped index", node, f"{text_of(array)}[0]"
        yield "wrong stride", node, f"{text_of(array)}[({text_of(_index_of(node))}) / 2]"


def _is_host_code(kernel: Kernel, body: Node) -> bool:
    if not kernel.signature.is_launcher:
        return False
    return is_launcher(kernel.code[statement_start(kernel.code, body.start_byte, ";{}") : body.start_byte])


def _dropped_launch(code: str, node: Node) -> Iterator[tuple[str, Node, str]]:
    if node.type == "expression_statement" and LAUNCH.search(code, node.start_byte, node.end_byte):
        yield "dropped launch", node, ";"


def _index_of(subscript: Node) -> Node | None:
    indices = subscript.child_by_field_name("indices")
    return indices.named_children[0] if indices and indices.named_children else subscript.child_by_field_name("index")


def _index_edits(subscript: Node) -> Iterator[tuple[str, Node, str]]:
    index = _index_of(subscript)
    if index is None:
        return
    yield "index off by one", index, f"{text_of(index)} + 1"
    yield "index off by one", index, f"{text_of(index)} - 1"
    names = [node for node in walk(index) if node.type == "identifier"]
    for name in names:
        for other in dict.fromkeys(map(text_of, names)):
            yield "swapped indices", name, other


def _is_loop_part(node: Node, part: str) -> bool:
    while node.parent and node.parent.type in ("parenthesized_expression", "condition_clause"):
        node = node.parent
    return node.parent is not None and node.parent.type in _LOOPS and node.parent.child_by_field_name(part) == node
