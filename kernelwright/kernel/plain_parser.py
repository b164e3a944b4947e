"""Reads a signature without tree-sitter, for a node that has only the engine's dependencies.

It knows built-in scalar and vector types, and refuses the rest.
"""

from __future__ import annotations

import re
from dataclasses import replace

from kernelwright.errors import SetupError
from kernelwright.kernel.device_syntax import ENTRY_MARK, as_plain_c
from kernelwright.kernel.dtypes import builtin_dtype, device_dtype
from kernelwright.kernel.expressions import constant_value
from kernelwright.kernel.signature import LocalArgument, Parameter, Signature
from kernelwright.kernel.source import Source
from kernelwright.kernel.syntax import without_directives

_FUNCTION = re.compile(r"\bvoid\s+(\w+)\s*\(([^()]*)\)\s*\{")
_CONSTANT = re.compile(r"\b__constant__\s+([^;=\[]+)((?:\[[^\]]+\])*)\s*;")
_QUALIFIERS = {"const", "volatile", "restrict", "__restrict"}


def parse_plain_signature(source: Source, name: str | None) -> Signature:
    text = without_directives(source.text)
    plain, mark = as_plain_c(text, source.language), ENTRY_MARK.get(source.language)
    found = [
        function
        for function in _FUNCTION.finditer(plain)
        if name in (None, function[1]) and (not mark or mark.search(re.split(r"[;}]", text[: function.end()])[-1]))
    ]
    if len(found) != 1 or re.search(r"\b(?:template|namespace|typedef|using)\b", plain):
        raise _needs_parser(source)
    parameters, local_arguments = [], []
    for position, spelled in enumerate(text[found[0].start(2) : found[0].end(2)].split(",")):
        parameter = _parameter(spelled, source)
        if source.language == "opencl" and re.search(r"\b(?:__)?local\b", spelled):
            assert parameter.dtype is not None
            local_arguments.append(LocalArgument(parameter.name, position, parameter.lanes * parameter.dtype.itemsize))
        else:
            parameters.append(parameter)
    constants = []
    for spelled, sizes in _CONSTANT.findall(text):
        extents = tuple(map(constant_value, re.findall(r"\[(.+?)\]", sizes)))
        if None in extents:
            raise _needs_parser(source)
        constant = replace(_parameter(f"const {spelled} *", source), extents=extents)
        constants += [constant] * (len(re.findall(rf"\b{constant.name}\b", text)) > 1)
    constants.sort(key=lambda parameter: parameter.name)
    return Signature(found[0][1], tuple(parameters), None, bool(mark), tuple(constants), tuple(local_arguments))


def _parameter(spelled: str, source: Source) -> Parameter:
    words = [word for word in re.findall(r"\w+", as_plain_c(spelled, source.language)) if word not in _QUALIFIERS]
    type_name = " ".join(words[:-1])
    dtype = device_dtype(type_name, source.language) or builtin_dtype(words[:-1])
    if dtype is None or spelled.count("*") > 1 or re.search(r"[^\w\s*]", spelled):
        raise _needs_parser(source)
    is_array, lanes = "*" in spelled, len(dtype.names or ()) or 1
    is_const = bool(re.search(r"\b(?:const|(?:__)?constant)\b", spelled.partition("*")[0]))
    return Parameter(
        words[-1], type_name, dtype[0] if is_array and dtype.names else dtype, is_array, is_const, lanes=lanes
    )


def _needs_parser(source: Source) -> SetupError:
    return SetupError(
        f"{source.path} cannot be read without tree-sitter: only one void function of built-in types can.",
        "Run: pip install tree-sitter tree-sitter-c tree-sitter-cpp",
    )
