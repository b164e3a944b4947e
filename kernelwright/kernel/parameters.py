"""What a declared type takes from an input script."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from kernelwright.errors import SourceError
from kernelwright.kernel.declarations import Declared, TypeTable
from kernelwright.kernel.dtypes import POINTER
from kernelwright.kernel.nesting import MAX_TARGETS, WRAP_IT
from kernelwright.kernel.signature import RETURNED, Parameter
from kernelwright.kernel.syntax import inner_declarator

if TYPE_CHECKING:
    from tree_sitter import Node


def parameter_of(declared: Declared, name: str, path: str) -> Parameter:
    refusal = declared.refusal
    if not refusal and _count_of_targets(declared) > MAX_TARGETS:
        refusal = f"more than {MAX_TARGETS} pointer fields"
    if refusal:
        raise SourceError(f"{path}: '{name}' has a type that cannot be passed from numpy ({refusal}).", WRAP_IT)
    if declared.is_reference and declared.pointers:
        declared = replace(replace(declared, is_reference=False).as_element(), is_reference=True)
    is_indirect = bool(declared.pointers or declared.extents)
    is_reference = declared.is_reference and not declared.is_const and not is_indirect
    is_array, dtype, lanes = is_indirect or is_reference, declared.dtype, 1
    if declared.is_vector and dtype is not None:
        dtype, lanes = dtype[0] if is_array else dtype, len(dtype.names or ())
    joint = "->" if is_array and not is_reference else "."
    targets = tuple(
        (fields, parameter_of(target, f"{name}{joint}{_spelled(declared, fields)}" if fields else f"{name}[]", path))
        for fields, target in declared.targets
    )
    return Parameter(
        name,
        declared.type_name,
        dtype,
        is_array,
        declared.is_const,
        declared.extents,
        is_reference,
        lanes,
        targets=targets,
        is_handle=declared.is_handle,
        has_private_fields=declared.is_private,
    )


def returned_by(name: str, definition: Node, declarator: Node, types: TypeTable, path: str) -> Parameter | None:
    """A pointer or a reference is compared by where it leads, whatever lies there."""
    declared, outer, marks = types.declared(definition, None), definition.child_by_field_name("declarator"), ""
    while outer is not None and outer != declarator:
        marks += {"pointer_declarator": "*", "reference_declarator": "&"}.get(outer.type, "")
        outer = inner_declarator(outer)
    if marks or declared.pointers:
        spelled = f"{'const ' if declared.is_const else ''}{declared.type_name} {'*' * declared.pointers}{marks}"
        return Parameter(RETURNED, spelled, POINTER, is_array=True)
    if declared.type_name == "void":
        return None
    value = parameter_of(declared, f"{RETURNED} of {name}", path)
    return Parameter(RETURNED, value.type_name, value.dtype, is_array=True, has_private_fields=value.has_private_fields)


def _spelled(declared: Declared, fields: tuple[str, ...]) -> str:
    """A field that is an array stands for all its entries, as `planes[*]`."""
    dtype, parts = declared.dtype, []
    for field in fields:
        assert dtype is not None
        parts.append(field + "[*]" * len(dtype[field].shape))
        dtype = dtype[field].base
    return ".".join(parts)


def _count_of_targets(declared: Declared) -> int:
    count, pending = 0, [declared]
    while pending and count <= MAX_TARGETS:
        targets = [target for _, target in pending.pop().targets]
        count, pending = count + len(targets), pending + targets
    return count
