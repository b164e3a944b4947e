"""Finds a kernel's entry point and reads its signature."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from kernelwright.errors import SourceError
from kernelwright.kernel.declarations import TypeTable, join_complex_types
from kernelwright.kernel.device_syntax import ENTRY_MARK
from kernelwright.kernel.entry_points import Entry, EntryPoints, Wanted, read_probe
from kernelwright.kernel.functions import Function, functions_in, qualified, reachable_words, with_qualifiers
from kernelwright.kernel.launchers import is_launcher, set_by_host
from kernelwright.kernel.macros import words_in
from kernelwright.kernel.parameters import parameter_of, returned_by
from kernelwright.kernel.prototypes import prototype
from kernelwright.kernel.signature import LocalArgument, Parameter, Signature
from kernelwright.kernel.source import Source
from kernelwright.kernel.syntax import parse, text_of, walk, without_directives
from kernelwright.kernel.templates import Instance, instantiate, substituted

if TYPE_CHECKING:
    from tree_sitter import Node

_NO_BEARING_ON_TYPES = re.compile(r"\b(?:__restrict__|__restrict|restrict|__extension__|__inline__|__inline)\b")


def parse_signature(source: Source, wanted: Wanted = None) -> Signature:
    """The signature of the wanted entry point, or of the file's only one. Macros must be expanded already."""
    entry, (text, meanings) = Entry.of(wanted), read_probe(source.text)
    text = join_complex_types(_NO_BEARING_ON_TYPES.sub(" ", without_directives(text)))
    if source.language in ENTRY_MARK:
        # With nothing but ASCII, a node's offsets are the text's, where its CUDA or OpenCL qualifiers still stand.
        text = re.sub(r"\b__align__\b", "alignas", text.encode("ascii", "replace").decode())
    reader = _Reader(replace(source, text=text), entry, meanings)
    entry_points = EntryPoints(reader.functions, source, reader.signature)
    function = entry_points.choose(entry)
    signature = reader.signature(function)
    if entry_points.is_overloaded(function):
        return replace(signature, overload=_pointer_type(reader.prototype(function), reader.instance(function)))
    return signature


class _Reader:
    """Reads any function of one source."""

    def __init__(self, source: Source, entry: Entry, meanings: Mapping[str, str]) -> None:
        self._source, self._entry, self._meanings = source, entry, meanings
        self._root = parse(source.text, source.language)
        self.functions = functions_in(self._root, source.text)

    def instance(self, function: Function) -> Instance:
        return instantiate(function, self._entry, self._meanings, self._source.path)

    def prototype(self, function: Function) -> Function:
        instance = self.instance(function)
        numbers = {name: text for name, text in instance.arguments.items() if name not in instance.types}
        return prototype(function, numbers) if self._source.language in ("cpp", "cuda") else function

    def signature(self, function: Function) -> Signature:
        text, language, path = self._source.text, self._source.language, self._source.path
        instance = self.instance(function)
        spelling = {name: instance.arguments[name] for name in instance.types}
        types = TypeTable(self._root, language) if spelling else self._types
        for name, argument in spelling.items():
            types.alias(name, argument)
        plain = self.prototype(function)
        parameters, local_arguments = [], []
        for position, node in enumerate(plain.parameters, 1):
            if node.has_error or node.child_by_field_name("type") is None:
                raise SourceError(
                    f"{path}: cannot read the parameter '{text_of(node)}' of {function.name}.",
                    "Wrap the kernel in a function that takes plain arrays and scalars.",
                )
            declared = types.declared(node, node.child_by_field_name("declarator"))
            declared = replace(declared, type_name=substituted(declared.type_name, spelling))
            parameter = parameter_of(declared, declared.name or f"argument_{position}", path)
            words = set(re.findall(r"[a-z]\w*", with_qualifiers(node, text))) if language == "opencl" else set()
            if "local" in words:
                size = declared.dtype.itemsize if declared.dtype is not None else 1
                local_arguments.append(LocalArgument(parameter.name, position - 1, size))
            else:
                parameters.append(replace(parameter, is_const=True) if "constant" in words else parameter)
        on_device, launches = language in ENTRY_MARK, language == "cuda" and is_launcher(function.head)
        returned = None
        if launches or not on_device:
            returned = returned_by(function.name, plain.definition, plain.declarator, types, path)
            returned = returned and replace(returned, type_name=substituted(returned.type_name, spelling))
        if not on_device:
            return Signature(instance.name, tuple(parameters), returned)
        used = reachable_words(function, self.functions, words_in(" ".join(instance.arguments.values())))
        bodies = [text_of(f.definition) for f in self.functions if f is function or f.reached_by in used]
        constants = _constants(self._root, text, types, used - set_by_host(bodies), path)
        return Signature(instance.name, tuple(parameters), returned, True, constants, tuple(local_arguments), launches)

    @functools.cached_property
    def _types(self) -> TypeTable:
        return TypeTable(self._root, self._source.language)


def _pointer_type(function: Function, instance: Instance) -> str:
    parameters = ", ".join(text_of(node).partition("=")[0] for node in function.parameters)
    return " ".join(substituted(f"{function.returned} (*)({parameters})", instance.arguments).split())


def _constants(root: Node, text: str, types: TypeTable, used: set[str], path: str) -> tuple[Parameter, ...]:
    """The `__constant__` variables that the kernel reads, and that have no initialiser."""
    found = []
    for node in walk(root, skip=("compound_statement", "field_declaration_list")):
        if node.type != "declaration" or "__constant__" not in with_qualifiers(node, text):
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
            name = qualified(declared.name, node)
            as_array = parameter_of(replace(declared, pointers=1, extents=()), name, path)
            found.append(replace(as_array, is_const=True, extents=declared.extents))
    return tuple(sorted(found, key=lambda parameter: parameter.name))
