"""The instance of a template that is meant, where the user has not spelled all of it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kernelwright.kernel.dtypes import builtin_dtype
from kernelwright.kernel.entry_points import Entry, EntryNameError, split_name
from kernelwright.kernel.functions import Function
from kernelwright.kernel.macros import words_in
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_HEAD = re.compile(r"\btemplate\s*<((?:[^<>;{}]|<[^<>;{}]*>){0,2000})>")
_BUILT_IN = {
    **{"float32": "float", "float64": "double", "int8": "signed char", "int16": "short", "int32": "int"},
    **{"int64": "long", "uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned"},
    "uint64": "unsigned long",
}


@dataclass(frozen=True)
class Instance:
    """A function, with an argument for each of its template's parameters."""

    name: str
    """As C++ knows it. Its arguments may be macros, which follow a knob."""
    arguments: dict[str, str] = field(default_factory=dict)
    """By parameter, and expanded."""
    types: tuple[str, ...] = ()
    """The parameters that are types."""


def instantiate(function: Function, entry: Entry, meanings: Mapping[str, str], path: str) -> Instance:
    """`meanings` is what `read_probe` gave."""
    given = split_name(entry.name)[1] if entry.name else None
    template = function.definition.parent
    listed = template.child_by_field_name("parameters") if template else None
    if listed is None:
        if given is not None:
            raise EntryNameError(f"{path}: {function.name} is not a template.", f"Name it '{function.name}'.")
        return Instance(function.name)
    parameters = listed.named_children
    if given is None:
        given = _of_namesake(function, parameters, entry.like)
    spelled, count, types = dict[str, str](), len(given), []
    for position, node in enumerate(parameters):
        declaration, _, default = text_of(node).partition("=")
        name = re.findall(r"\w+", declaration)[-1]
        argument = given[position] if position < len(given) else name if name in entry.knobs else None
        if _is_type(node):
            types.append(name)
            argument = argument or _deduced(function, name, entry.like)
        elif entry.name and argument and _is_undefined(substituted(argument, meanings), function):
            option = entry.option.replace("kernel", "param")
            raise EntryNameError(
                f"{path} does not define {argument}, which is an argument of {function.name}.",
                f"Write its value there, or make it a knob: {option} {argument}=VALUE.",
            )
        count = position + 1 if argument else count
        if not (argument or default.strip()) or len(given) > len(parameters):
            example = ", ".join(map(_example, parameters))
            raise EntryNameError(
                f"{path}: {function.name} is a template of {text_of(listed)}, but got {len(given)} arguments.",
                f"Name an instance, as in {entry.option} '{function.name}<{example}>'.",
            )
        spelled[name if name not in spelled else f"{name} {position}"] = argument or substituted(default, spelled)
    name = f"{function.name}<{', '.join([*spelled.values()][:count])}>"
    return Instance(name, {name: substituted(text, meanings) for name, text in spelled.items()}, tuple(types))


def template_parameters(text: str) -> set[str]:
    """The names of those of any template in a source. A macro of such a name must be defined after it."""
    heads = _HEAD.findall(without_comments(text, strings_too=True)) if "template" in text else ()
    return {name for head in heads for name in re.findall(r"[\w.>]\s+([A-Za-z_]\w*)\s*(?:=[^,]*)?(?:,|$)", head)}


def substituted(text: str, words: Mapping[str, str]) -> str:
    return re.sub(r"\w+", lambda word: words.get(word[0], word[0]), text.strip())


def _is_type(parameter: Node) -> bool:
    return "type_parameter" in parameter.type


def _is_undefined(argument: str, function: Function) -> bool:
    is_a_name = argument.isidentifier() and argument not in ("true", "false", "nullptr")
    return is_a_name and argument not in words_in(function.text)


def _example(parameter: Node) -> str:
    return "float" if _is_type(parameter) else "true" if text_of(parameter).startswith("bool") else "4"


def _of_namesake(function: Function, parameters: list[Node], like: Signature | None) -> list[str]:
    """The original's arguments, for a template of its name that can take them."""
    if like is None:
        return []
    plain, arguments, _ = split_name(like.name)
    if plain.rpartition("::")[2] != function.short_name or not arguments or len(arguments) > len(parameters):
        return []
    pairs = zip(parameters, arguments, strict=False)
    is_unfit = any(text[0].isdigit() if _is_type(p) else builtin_dtype(text.split()) is not None for p, text in pairs)
    return [] if is_unfit else arguments


def _deduced(function: Function, name: str, like: Signature | None) -> str | None:
    """The original's type where the function has `name`. A typedef of the original's may be unknown here."""
    for node, theirs in zip(function.parameters, like.parameters if like else (), strict=False):
        spelled = text_of(node.child_by_field_name("type"))
        if spelled == name:
            is_number = theirs.dtype is not None and theirs.lanes == 1
            is_alias = is_number and builtin_dtype(theirs.type_name.split()) is None
            return _BUILT_IN.get(str(theirs.dtype), theirs.type_name) if is_alias else theirs.type_name
        template, arguments, _ = split_name(spelled)
        if arguments and name in arguments:
            if template.endswith("complex") and theirs.dtype is not None and theirs.dtype.kind == "c":
                return _BUILT_IN.get(f"float{4 * theirs.dtype.itemsize}")
            if len(given := split_name(theirs.type_name)[1] or []) == len(arguments):
                return given[arguments.index(name)]
    return None
