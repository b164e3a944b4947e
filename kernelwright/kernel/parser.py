"""Finds a kernel's entry point and reads its signature."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernelwright.errors import SourceError, suggest
from kernelwright.kernel.declarations import Declared, TypeTable, join_complex_types
from kernelwright.kernel.signature import RETURNED, Parameter, Signature
from kernelwright.kernel.source import Source
from kernelwright.kernel.syntax import inner_declarator, parse, text_of, walk, without_directives

if TYPE_CHECKING:
    from tree_sitter import Node

_NO_BEARING_ON_TYPES = re.compile(r"\b(?:__restrict__|__restrict|restrict|__extension__|__inline__|__inline)\b")


@dataclass(frozen=True)
class _Function:
    name: str
    """With its namespaces."""
    definition: Node
    declarator: Node

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def is_private(self) -> bool:
        return any(child.type == "storage_class_specifier" for child in self.definition.children)

    def mentions(self) -> set[str]:
        body = self.definition.child_by_field_name("body")
        return set(re.findall(r"\w+", text_of(body))) - {self.short_name}


def parse_signature(source: Source, name: str | None = None) -> Signature:
    """The signature of `name`, or of the file's one entry point. Macros must be expanded already."""
    text = join_complex_types(_NO_BEARING_ON_TYPES.sub(" ", without_directives(source.text)))
    root = parse(text, source.language)
    function = _choose(_functions(root), name, source.path)
    types = TypeTable(root)
    listed = function.declarator.child_by_field_name("parameters")
    parameters = []
    for position, node in enumerate(listed.named_children if listed else [], 1):
        if text_of(node) == "void":
            continue
        if node.has_error or node.child_by_field_name("type") is None:
            raise SourceError(
                f"{source.path}: cannot read the parameter '{text_of(node)}' of {function.name}.",
                "Wrap the kernel in a function that takes plain arrays and scalars.",
            )
        declared = types.declared(node, node.child_by_field_name("declarator"))
        parameters.append(_parameter(declared, declared.name or f"argument_{position}", source.path))
    return Signature(function.name, tuple(parameters), _returned(function, types, source.path))


def _functions(root: Node) -> list[_Function]:
    found = []
    for node in walk(root, skip=("compound_statement", "field_declaration_list")):
        declarator = node.child_by_field_name("declarator") if node.type == "function_definition" else None
        while declarator is not None and declarator.type != "function_declarator":
            declarator = inner_declarator(declarator)
        if declarator is None:
            continue
        names = [text_of(declarator.child_by_field_name("declarator"))]
        outer = node
        while outer.parent is not None:
            outer = outer.parent
            if outer.type == "namespace_definition" and (namespace := outer.child_by_field_name("name")):
                names.insert(0, text_of(namespace))
        found.append(_Function("::".join(names), node, declarator))
    return found


def _choose(functions: list[_Function], name: str | None, path: str) -> _Function:
    functions = [function for function in functions if function.name != "main"]
    if name is not None:
        choices = [f for f in functions if f.name == name] or [f for f in functions if f.short_name == name]
        if not choices:
            raise SourceError(f"{path} defines no function '{name}'.", suggest(name, [f.name for f in functions]))
    else:
        called = {word for function in functions for word in function.mentions()}
        choices = [function for function in functions if function.short_name not in called] or functions
        choices = [function for function in choices if not function.is_private] or choices
    if not choices:
        raise SourceError(f"{path} defines no kernel function.", "The file needs a function other than main.")
    if len(choices) > 1:
        names = ", ".join(function.name for function in choices)
        hint = "Rename the overloads." if name else "Choose one with --kernel NAME (in a pipeline: `kernel`)."
        raise SourceError(f"{path} has several entry points: {names}.", hint)
    return choices[0]


def _parameter(declared: Declared, name: str, path: str) -> Parameter:
    depth = declared.pointers + bool(declared.extents)
    untyped_memory = declared.type_name == "void" and depth == 1
    if declared.is_function or depth > 1 or (declared.dtype is None and not untyped_memory):
        what = "a function" if declared.is_function else "an array of pointers" if depth > 1 else declared.type_name
        raise SourceError(
            f"{path}: '{name}' has a type that cannot be passed from numpy ({what}).",
            "Use numbers, structs of numbers, and flat arrays of those; wrap the kernel if you need to.",
        )
    is_array = depth == 1 or (declared.is_reference and not declared.is_const)
    is_reference = declared.is_reference and is_array and not depth
    return Parameter(
        name, declared.type_name, declared.dtype, is_array, declared.is_const, declared.extents, is_reference
    )


def _returned(function: _Function, types: TypeTable, path: str) -> Parameter | None:
    declared = types.declared(function.definition, None)
    if declared.pointers or function.definition.child_by_field_name("declarator") != function.declarator:
        raise SourceError(
            f"{path}: {function.name} returns a pointer, which cannot be compared.",
            "Write the result into an array argument instead.",
        )
    if declared.type_name == "void":
        return None
    return Parameter(RETURNED, declared.type_name, _parameter(declared, RETURNED, path).dtype, is_array=True)
