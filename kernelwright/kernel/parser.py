"""Finds a kernel's entry point and reads its signature."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kernelwright.errors import SourceError, suggest
from kernelwright.kernel.declarations import TypeTable, join_complex_types
from kernelwright.kernel.device_syntax import ENTRY_MARK
from kernelwright.kernel.launchers import is_launcher, set_by_host
from kernelwright.kernel.parameters import parameter_of, returned_by
from kernelwright.kernel.signature import LocalArgument, Parameter, Signature
from kernelwright.kernel.source import Source
from kernelwright.kernel.syntax import inner_declarator, parse, statement_start, text_of, walk, without_directives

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
    on_device = source.language in ENTRY_MARK
    if on_device:
        # With nothing but ASCII, a node's offsets are the text's, where its CUDA or OpenCL qualifiers still stand.
        text = re.sub(r"\b__align__\b", "alignas", text.encode("ascii", "replace").decode())
    root = parse(text, source.language)
    functions = _functions(root)
    plain_name, template_arguments = _split_template(name) if name else (name, None)
    offered = _entry_points(functions, text, source, plain_name) if on_device else functions
    function = _choose(offered, plain_name, source.path)
    types = TypeTable(root, source.language)
    full_name, spelling = _instantiate(function, template_arguments, types, source.path)
    listed = function.declarator.child_by_field_name("parameters")
    parameters, local_arguments = [], []
    for position, node in enumerate(listed.named_children if listed else [], 1):
        if text_of(node) == "void":
            continue
        if node.has_error or node.child_by_field_name("type") is None:
            raise SourceError(
                f"{source.path}: cannot read the parameter '{text_of(node)}' of {function.name}.",
                "Wrap the kernel in a function that takes plain arrays and scalars.",
            )
        declared = types.declared(node, node.child_by_field_name("declarator"))
        declared = replace(declared, type_name=spelling.get(declared.type_name, declared.type_name))
        parameter = parameter_of(declared, declared.name or f"argument_{position}", source.path)
        words = set(re.findall(r"[a-z]\w*", _with_qualifiers(node, text))) if source.language == "opencl" else set()
        if "local" in words:
            size = declared.dtype.itemsize if declared.dtype is not None else 1
            local_arguments.append(LocalArgument(parameter.name, position - 1, size))
        else:
            parameters.append(replace(parameter, is_const=True) if "constant" in words else parameter)
    launches = source.language == "cuda" and is_launcher(_head(function, text))
    returned = None
    if launches or not on_device:
        returned = returned_by(function.name, function.definition, function.declarator, types, source.path)
        returned = returned and replace(returned, type_name=spelling.get(returned.type_name, returned.type_name))
    if not on_device:
        return Signature(full_name, tuple(parameters), returned)
    used = _reachable_words(function, functions)
    bodies = [text_of(f.definition) for f in functions if f is function or f.short_name in used]
    constants = _constants(root, text, types, used - set_by_host(bodies), source.path)
    return Signature(full_name, tuple(parameters), returned, True, constants, tuple(local_arguments), launches)


def _functions(root: Node) -> list[_Function]:
    found = []
    for node in walk(root, skip=("compound_statement", "field_declaration_list")):
        declarator = node.child_by_field_name("declarator") if node.type == "function_definition" else None
        while declarator is not None and declarator.type != "function_declarator":
            declarator = inner_declarator(declarator)
        if declarator is None:
            continue
        found.append(
            _Function(_qualified(text_of(declarator.child_by_field_name("declarator")), node), node, declarator)
        )
    return found


def _qualified(name: str, node: Node) -> str:
    while node.parent is not None:
        node = node.parent
        if node.type == "namespace_definition" and (namespace := node.child_by_field_name("name")):
            name = f"{text_of(namespace)}::{name}"
    return name


def _with_qualifiers(node: Node, text: str, end: Node | None = None) -> str:
    """A declaration's text, with the CUDA or OpenCL words before it that the grammar never saw."""
    start = statement_start(text, node.start_byte, ";{}(," if "parameter" in node.type else ";{}")
    return text[start : (end or node).end_byte]


def _head(function: _Function, text: str) -> str:
    return _with_qualifiers(function.definition, text, function.declarator)


def _entry_points(functions: list[_Function], text: str, source: Source, name: str | None) -> list[_Function]:
    found = [f for f in functions if ENTRY_MARK[source.language].search(_head(f, text))]
    if source.language == "cuda" and name:
        found += [f for f in functions if name in (f.name, f.short_name) and is_launcher(_head(f, text))]
    if not found:
        keyword = "__global__" if source.language == "cuda" else "__kernel"
        raise SourceError(f"{source.path} defines no {keyword} function.", "Check its syntax, and mark the kernel.")
    return found


def _split_template(name: str) -> tuple[str, list[str] | None]:
    plain, bracket, rest = name.partition("<")
    arguments = re.findall(r"(?:[^,<(]|<[^>]*>|\([^)]*\))+", rest.strip().removesuffix(">"))
    return plain.strip(), [argument.strip() for argument in arguments] if bracket else None


def _instantiate(
    function: _Function, given: list[str] | None, types: TypeTable, path: str
) -> tuple[str, dict[str, str]]:
    """Binds a template's type parameters. Gives the name by which C++ knows the kernel, and what they stand for."""
    template = function.definition.parent
    listed = template.child_by_field_name("parameters") if template else None
    if listed is None:
        if given is not None:
            raise SourceError(f"{path}: {function.name} is not a template.", f"Name it '{function.name}'.")
        return function.name, {}
    given, spelling = given or [], {}
    for position, node in enumerate(listed.named_children):
        declaration, _, default = text_of(node).partition("=")
        argument = given[position] if position < len(given) else default.strip()
        if not argument or len(given) > listed.named_child_count:
            raise SourceError(
                f"{path}: {function.name} is a template of {text_of(listed)}, but got {len(given)} arguments.",
                f"Name an instance, as in --kernel '{function.name}<float, 4>'.",
            )
        if "type_parameter" in node.type:
            types.alias(declaration.split()[-1], argument)
            spelling[declaration.split()[-1]] = argument
    return f"{function.name}<{', '.join(given)}>", spelling


def _reachable_words(entry: _Function, functions: list[_Function]) -> set[str]:
    words = entry.mentions()
    while more := {word for f in functions if f.short_name in words for word in f.mentions()} - words:
        words |= more
    return words


def _constants(root: Node, text: str, types: TypeTable, used: set[str], path: str) -> tuple[Parameter, ...]:
    """The `__constant__` variables that the kernel reads, and that have no initialiser."""
    found = []
    for node in walk(root, skip=("compound_statement", "field_declaration_list")):
        if node.type != "declaration" or "__constant__" not in _with_qualifiers(node, text):
            continue
        for declarator in node.children_by_field_name("declarator"):
            declared = types.declared(node, declarator)
            if declarator.type == "init_declarator" or declared.name not in used:
                continue
            if declared.pointers or not all(isinstance(extent, int) for extent in declared.extents):
                raise SourceError(
                    f"{path}: cannot tell the size of the __constant__ '{declared.name}'.",
                    "Declare it as numbers, with a size made of literals and macros.",
                )
            name = _qualified(declared.name, node)
            as_array = parameter_of(replace(declared, pointers=1, extents=()), name, path)
            found.append(replace(as_array, is_const=True, extents=declared.extents))
    return tuple(sorted(found, key=lambda parameter: parameter.name))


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
