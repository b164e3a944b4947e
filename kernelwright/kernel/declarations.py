"""Resolves a declaration's type through typedefs, structs and enums."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kernelwright.kernel.dtypes import DType, builtin_dtype, device_dtype, fields
from kernelwright.kernel.expressions import constant_value
from kernelwright.kernel.syntax import inner_declarator, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

# The grammars know no `float complex`, so it is joined into one word before parsing.
_REAL, _COMPLEX = r"(long\s+double|double|float)", r"(?:_Complex|__complex__|complex)"
_COMPLEX_TYPE = re.compile(rf"\b(?:{_REAL}\s+{_COMPLEX}|{_COMPLEX}\s+{_REAL})\b")
_JOINED = "_Complex__"
_ALIGNED = re.compile(r"\b(?:aligned|alignas)\s*\(\s*(\d+)\s*\)")


@dataclass(frozen=True)
class Declared:
    """A name and its type. `dtype` is None where the element type is void or unknown."""

    name: str
    type_name: str
    dtype: DType | None
    is_const: bool = False
    pointers: int = 0
    extents: tuple[int | str | None, ...] = ()
    is_reference: bool = False
    is_function: bool = False
    is_vector: bool = False
    alignment: int = 0
    """Where it is stricter than numpy's."""


def join_complex_types(text: str) -> str:
    return _COMPLEX_TYPE.sub(lambda match: _JOINED + "__".join((match[1] or match[2]).split()), text)


class TypeTable:
    """The types that a file defines outside its functions."""

    def __init__(self, root: Node, language: str = "c") -> None:
        self._language = language
        self._named: dict[str, Declared] = {}
        for node in walk(root, skip=("compound_statement",)):
            name = text_of(node.child_by_field_name("name"))
            if node.type == "type_definition":
                for declarator in node.children_by_field_name("declarator"):
                    alias = self.declared(node, declarator)
                    self._named[alias.name] = alias
            elif node.type == "alias_declaration" and (aliased := node.child_by_field_name("type")):
                self._named[name] = self.declared(aliased, aliased.child_by_field_name("declarator"))
            elif node.type.endswith("_specifier") and name and node.child_by_field_name("body"):
                self._named[name] = self._base(node)

    def alias(self, name: str, spelled: str) -> None:
        """Gives a template's type parameter its argument."""
        self._named[name] = replace(self._lookup(spelled), name=name)

    def declared(self, declaration: Node, declarator: Node | None) -> Declared:
        found = self._base(declaration.child_by_field_name("type"))
        if any(child.type == "type_qualifier" and text_of(child) == "const" for child in declaration.children):
            found = replace(found, is_const=found.is_const or not found.pointers)
        while declarator is not None:
            kind = declarator.type.removeprefix("abstract_")
            if kind == "pointer_declarator":
                # A pointer to an array is one more, unsized, dimension.
                found = (
                    replace(found, extents=(None, *found.extents))
                    if found.extents and found.extents[0] is not None
                    else replace(found, pointers=found.pointers + 1)
                )
            elif kind == "array_declarator":
                size = text_of(declarator.child_by_field_name("size"))
                found = replace(found, extents=(constant_value(size) or size or None, *found.extents))
            elif kind == "reference_declarator":
                found = replace(found, is_reference=True)
            elif kind == "function_declarator":
                found = replace(found, is_function=True)
            elif not kind.endswith("_declarator"):
                return replace(found, name=text_of(declarator))
            declarator = inner_declarator(declarator)
        return replace(found, name="")

    def _base(self, node: Node | None) -> Declared:
        if node is None:
            return Declared("", "int", np.dtype(np.int32))
        spelled = " ".join(text_of(node).split("{")[0].split())
        if body := node.child_by_field_name("body"):
            if node.type == "enum_specifier":
                return Declared("", spelled, self._base(node.child_by_field_name("base")).dtype)
            dtype, alignment = (None, 0) if node.type == "union_specifier" else self._struct(node, body)
            return Declared("", spelled, dtype, alignment=alignment)
        if spelled.startswith(_JOINED):
            words = [*spelled.removeprefix(_JOINED).split("__"), "_Complex"]
            return Declared("", " ".join(words), builtin_dtype(words))
        if template := re.fullmatch(r"(?:std::)?complex ?< ?(.+?) ?>", spelled):
            part = self._lookup(template[1]).dtype
            known = part is not None and part.char in "fdg"
            return Declared("", spelled, np.dtype(part.char.upper()) if known and part else None)
        return self._lookup(spelled)

    def _lookup(self, spelled: str) -> Declared:
        words = [word for word in spelled.rpartition("::")[2].split() if word not in ("const", "volatile")]
        if words and (known := self._named.get(words[-1])):
            return replace(known, type_name=spelled)
        if len(words) == 1 and (added := device_dtype(words[0], self._language)) is not None:
            lanes = len(added.names or ())
            alignment = min(added.itemsize, 16 if self._language == "cuda" else 128) if lanes not in (0, 3) else 0
            return Declared("", spelled, added, is_vector=lanes > 0, alignment=alignment)
        return Declared("", spelled, builtin_dtype(words))

    def _struct(self, node: Node, body: Node) -> tuple[DType | None, int]:
        """Its type, and its alignment where that is stricter than numpy's."""
        members, alignments = [], []
        for declaration in body.named_children:
            if declaration.type != "field_declaration" or text_of(declaration).startswith("static "):
                continue
            if any(child.type == "bitfield_clause" for child in declaration.children):
                return None, 0
            for declarator in declaration.children_by_field_name("declarator"):
                member = self.declared(declaration, declarator)
                if member.is_function and not member.pointers:
                    continue
                shape = tuple(extent for extent in member.extents if isinstance(extent, int))
                if member.dtype is None or member.pointers or len(shape) < len(member.extents):
                    return None, 0
                members.append((member.name, member.dtype, shape))
                alignments.append(member.alignment)
        attributes = " ".join(text_of(child) for child in node.children if child.type == "attribute_specifier")
        try:
            natural = np.dtype(members, align="packed" not in attributes) if members else None
        except ValueError:
            return None, 0
        asked = _ALIGNED.search(text_of(node).replace(text_of(body), "")) if self._language != "c" else None
        alignment = max([*alignments, int(asked[1]) if asked else 0])
        if natural is None or "packed" in attributes or alignment <= natural.alignment:
            return natural, 0
        return _over_aligned(natural, alignments, alignment), alignment


def _over_aligned(natural: DType, alignments: list[int], whole: int) -> DType:
    names, formats, _ = zip(*fields(natural), strict=True)
    offsets, end = [], 0
    for field, alignment in zip(formats, alignments, strict=True):
        offsets.append(end + -end % max(alignment, field.alignment))
        end = offsets[-1] + field.itemsize
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": end + -end % whole})
