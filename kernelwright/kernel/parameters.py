"""What a declared type takes from an input script."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernelwright.errors import SourceError
from kernelwright.kernel.declarations import Declared, TypeTable
from kernelwright.kernel.signature import RETURNED, Parameter

if TYPE_CHECKING:
    from tree_sitter import Node


def parameter_of(declared: Declared, name: str, path: str) -> Parameter:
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
    dtype, lanes = declared.dtype, 1
    if declared.is_vector and dtype is not None:
        dtype, lanes = dtype[0] if is_array else dtype, len(dtype.names or ())
    return Parameter(
        name, declared.type_name, dtype, is_array, declared.is_const, declared.extents, is_reference, lanes
    )


def returned_by(name: str, definition: Node, declarator: Node, types: TypeTable, path: str) -> Parameter | None:
    declared = types.declared(definition, None)
    if declared.pointers or definition.child_by_field_name("declarator") != declarator:
        raise SourceError(
            f"{path}: {name} returns a pointer, which cannot be compared.",
            "Write the result into an array argument instead.",
        )
    if declared.type_name == "void":
        return None
    return Parameter(RETURNED, declared.type_name, parameter_of(declared, RETURNED, path).dtype, is_array=True)
