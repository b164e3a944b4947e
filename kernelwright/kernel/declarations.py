"""Resolves a declaration's type through typedefs, structs and enums."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kernelwright.kernel.dtypes import POINTER, DType, builtin_dtype, device_dtype
from kernelwright.kernel.expressions import constant_value
from kernelwright.kernel.records import Member, struct_of, union_of
from kernelwright.kernel.syntax import inner_declarator, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

# The grammars know no `float complex`, so it is joined into one word before parsing.
_REAL, _COMPLEX = r"(long\s+double|double|float)", r"(?:_Complex|__complex__|complex)"
_COMPLEX_TYPE = re.compile(rf"\b(?:{_REAL}\s+{_COMPLEX}|{_COMPLEX}\s+{_REAL})\b")
_JOINED = "_Complex__"
_ALIGNED = re.compile(r"\b(?:aligned|alignas)\s*\(\s*(\d+)\s*\)")
_COMPLEX_TEMPLATE = re.compile(r"(?:::)?(?:(?:cuda|std|thrust|c10)::)*complex ?< ?(.+?) ?>")
_LAST_SCOPE = re.compile(r"(\w+(?: ?<[^<>]*>)?) ?:: ?\w+$")
_EMPTY = "a struct with no fields"
_HANDLES = ("cudaStream_t", "CUstream", "cudaEvent_t", "CUevent")
"""Those for which null means something: the default stream, or no event."""
_INSTANCE = re.compile(r"(?:\w*::)*(\w+) ?< ?(.*?) ?>")


@dataclass(frozen=True)
class Declared:
    """A name and its type. `dtype` is None where the element type is void or unknown."""

    name: str
    type_name: str
    dtype: DType | None
    is_const: bool = False
    pointers: int = 0
    """1 for a pointer to elements. The elements of `float **` are pointers themselves, and have a target."""
    extents: tuple[int | str | None, ...] = ()
    is_reference: bool = False
    is_function: bool = False
    is_vector: bool = False
    alignment: int = 0
    """Where it is stricter than numpy's."""
    targets: tuple[tuple[tuple[str, ...], Declared], ...] = ()
    """Each pointer within an element: the fields that lead to it, and its own declaration."""
    is_const_pointer: bool = False
    is_handle: bool = False
    is_private: bool = False
    """Some of its fields are."""
    obstacle: str = ""
    """Why a struct has no `dtype`."""

    @property
    def is_untyped_memory(self) -> bool:
        return self.type_name == "void" and bool(self.pointers) and not self.is_function

    @property
    def refusal(self) -> str:
        """What cannot be passed of it, if anything."""
        if self.is_function:
            return "a function pointer"
        return "" if self.dtype is not None or self.is_untyped_memory else self.obstacle or self.type_name

    def as_element(self) -> Declared:
        """A pointer, as what an array or a struct holds."""
        if self.refusal:
            return replace(self, pointers=0, extents=())
        spelled = f"{self.type_name}{'const ' if self.is_const else ''}*"
        if self.is_handle:
            spelled = self.type_name
        elif not self.type_name.endswith("*"):
            spelled = f"{'const ' if self.is_const else ''}{self.type_name} *"
        return Declared(self.name, spelled, POINTER, self.is_const_pointer, targets=(((), self),))


def join_complex_types(text: str) -> str:
    return _COMPLEX_TYPE.sub(lambda match: _JOINED + "__".join((match[1] or match[2]).split()), text)


class TypeTable:
    """The types that a file defines outside its functions."""

    def __init__(self, root: Node, language: str = "c") -> None:
        self._language = language
        self._named: dict[str, Declared] = {}
        self._scoped: dict[str, dict[str, Declared]] = {}
        """By name, its meaning in each namespace or class that defines it."""
        self._templates: dict[str, Node] = {}
        self._numbers: dict[str, str] = {}
        """The values of a template's parameters, while it is read."""
        nodes = [node for node in walk(root, skip=("compound_statement",)) if _defines_type(node)]
        # A type may be named before it is defined. What never resolves is unknown, or refers to itself.
        while len(left := [node for node in nodes if not self._define(node)]) < len(nodes):
            nodes = left
        for node in nodes:  # an alias takes on the reason
            self._define(node)

    def alias(self, name: str, spelled: str) -> None:
        """Gives a template's type parameter its argument."""
        self._named[name] = replace(self._lookup(spelled), name=name)

    def declared(self, declaration: Node, declarator: Node | None) -> Declared:
        found = self._base(declaration.child_by_field_name("type"))
        if _is_const(declaration):
            found = replace(found, is_const_pointer=True) if found.pointers else replace(found, is_const=True)
        while declarator is not None:
            kind = declarator.type.removeprefix("abstract_")
            if kind in ("pointer_declarator", "array_declarator") and found.pointers:
                found = found.as_element()
            if kind == "pointer_declarator":
                # A pointer to an array is one more, unsized, dimension.
                extents = (None, *found.extents) if found.extents else ()
                found = replace(found, pointers=1, extents=extents, is_const_pointer=_is_const(declarator))
            elif kind == "array_declarator":
                spelled = text_of(declarator.child_by_field_name("size"))
                size = re.sub(r"\w+", lambda word: self._numbers.get(word[0], word[0]), spelled)
                found = replace(found, extents=(constant_value(size) or size or None, *found.extents))
            elif kind == "reference_declarator":
                found = replace(found, is_reference=True)
            elif kind == "function_declarator":
                found = replace(found, is_function=True, pointers=0)
            elif not kind.endswith("_declarator"):
                break
            declarator = inner_declarator(declarator)
        if found.targets and self._language == "opencl":
            found = replace(found, dtype=None, obstacle="a pointer within an argument, which OpenCL has no way to pass")
        return replace(found, name=text_of(declarator))

    def _define(self, node: Node) -> bool:
        """Whether that is settled."""
        name = text_of(node.child_by_field_name("name"))
        if node.type == "type_definition":
            found = {
                one.name: one for one in (self.declared(node, d) for d in node.children_by_field_name("declarator"))
            }
        elif node.type == "alias_declaration" and (aliased := node.child_by_field_name("type")):
            found = {name: self.declared(aliased, aliased.child_by_field_name("declarator"))}
        elif node.parent and node.parent.type == "template_declaration":
            self._templates[name] = node
            return True
        else:
            found = {name: self._base(node)}
        self._named |= found
        for own, one in found.items():
            self._scoped.setdefault(own, {})[_scope_of(node)] = one
        return all(one.dtype is not None for one in found.values())

    def _base(self, node: Node | None) -> Declared:
        if node is None:
            return Declared("", "int", np.dtype(np.int32))
        spelled = " ".join(text_of(node).split("{")[0].split())
        if body := node.child_by_field_name("body"):
            if node.type == "enum_specifier":
                return Declared("", spelled, self._base(node.child_by_field_name("base")).dtype)
            return self._record(node, body, spelled)
        if spelled.startswith(_JOINED):
            words = [*spelled.removeprefix(_JOINED).split("__"), "_Complex"]
            return Declared("", " ".join(words), builtin_dtype(words))
        return self._lookup(spelled)

    def _lookup(self, spelled: str) -> Declared:
        if template := _COMPLEX_TEMPLATE.fullmatch(spelled):
            part = self._lookup(template[1]).dtype
            if part is None or part.char not in "fdg":
                return Declared("", spelled, None)
            alignment = 0 if spelled.startswith(("std", "complex")) else 2 * part.itemsize
            return Declared("", spelled, np.dtype(part.char.upper()), alignment=alignment)
        if instance := _INSTANCE.fullmatch(spelled):
            return self._instance(instance[1], instance[2], spelled)
        if self._language == "cuda" and spelled in _HANDLES:
            return Declared("", spelled, np.dtype(np.uint8), is_const=True, pointers=1, is_handle=True)
        words = [word for word in spelled.rpartition("::")[2].split() if word not in ("const", "volatile")]
        if words and (known := self._in_scope(spelled, words[-1]) or self._named.get(words[-1])):
            # An alias of a pointer keeps the name of what it points to.
            return known if known.pointers and not known.refusal else replace(known, type_name=spelled)
        if len(words) == 1 and (added := device_dtype(words[0], self._language)) is not None:
            lanes = len(added.names or ())
            alignment = min(added.itemsize, 16 if self._language == "cuda" else 128) if lanes not in (0, 3) else 0
            return Declared("", spelled, added, is_vector=lanes > 0, alignment=alignment)
        return Declared("", spelled, builtin_dtype(words))

    def _in_scope(self, spelled: str, name: str) -> Declared | None:
        """For `a::real` or `Traits<half>::sum`, where that name has several meanings."""
        meanings, scope = self._scoped.get(name, {}), _LAST_SCOPE.search(spelled)
        if not scope or len({str(one.dtype) for one in meanings.values()}) < 2:
            return None
        by_type = {self._identity(own): one for own, one in meanings.items()}
        wanted = self._identity(scope[1])
        is_primary = not any("?" in identity for identity in (wanted, *by_type))
        found = by_type.get(wanted if "?" not in wanted else "?") or (is_primary and by_type.get(wanted.split("<")[0]))
        return found or Declared("", spelled, None, obstacle=f"{spelled}, which has several meanings")

    def _identity(self, scope: str) -> str:
        """Equal for two spellings of a template's instance. An argument that is not known is `?`."""
        if not (instance := _INSTANCE.fullmatch(scope)):
            return scope
        arguments = [argument.strip() for argument in instance[2].split(",")]
        types = [None if "::" in argument else self._lookup(argument).dtype for argument in arguments]
        known = (a if a.isdigit() else "?" if t is None else str(t) for a, t in zip(arguments, types, strict=True))
        return f"{instance[1]}<{','.join(known)}>"

    def _instance(self, name: str, arguments: str, spelled: str) -> Declared:
        """Of a struct template that the file defines."""
        if (node := self._templates.pop(name, None)) is None:  # while it is read, it cannot hold itself
            return Declared("", spelled, None)
        assert node.parent
        listed, given = node.parent.child_by_field_name("parameters"), re.findall(r"(?:[^,<]|<[^>]*>)+", arguments)
        types, numbers = {}, {}
        for position, parameter in enumerate(listed.named_children if listed else ()):
            declaration, _, default = text_of(parameter).partition("=")
            argument = (given[position] if position < len(given) else default).strip()
            if "type_parameter" in parameter.type:
                types[declaration.split()[-1]] = replace(self._lookup(argument), is_const="const" in argument.split())
            else:
                numbers[declaration.split()[-1]] = f"({self._numbers.get(argument, argument)})"
        outer = self._named, self._numbers
        self._named, self._numbers = self._named | types, numbers
        found = self._base(node)
        (self._named, self._numbers), self._templates[name] = outer, node
        return replace(found, type_name=spelled)

    def _members(self, node: Node, body: Node) -> Iterator[Declared]:
        """Its base classes come first, as anonymous members. One that cannot be passed has an obstacle."""
        for clause in (child for child in node.children if child.type == "base_class_clause"):
            for base in (child for child in clause.named_children if child.type != "access_specifier"):
                found = self._base(base)
                if found.obstacle != _EMPTY:
                    obstacle = found.refusal and (found.obstacle or f"the base class {found.type_name}")
                    is_private = node.type == "class_specifier" or "private" in text_of(clause)
                    yield replace(found, name="", obstacle=obstacle, is_private=found.is_private or is_private)
        is_private, tag = node.type == "class_specifier", text_of(node.child_by_field_name("name"))
        for declaration in body.named_children:
            if declaration.type == "access_specifier":
                is_private = text_of(declaration) != "public"
            if declaration.type != "field_declaration" or text_of(declaration).startswith("static "):
                continue
            for declarator in _member_declarators(declaration):
                member = self.declared(declaration, declarator)
                if member.pointers or not member.is_function:
                    obstacle = _obstacle(member, declaration, tag)
                    member = member.as_element() if member.pointers and not obstacle else member
                    yield replace(member, obstacle=obstacle, is_private=member.is_private or is_private)

    def _record(self, node: Node, body: Node, spelled: str) -> Declared:
        found = list(self._members(node, body))
        obstacle = next((member.obstacle for member in found if member.obstacle), "" if found else _EMPTY)
        if self._language in ("cpp", "cuda") and re.search(r"\bvirtual\b", text_of(node)):
            obstacle = "a class with virtual members"
        if obstacle:
            return Declared("", spelled, None, obstacle=obstacle)
        members, targets = [], list[tuple[tuple[str, ...], Declared]]()
        for member in found:
            assert member.dtype is not None
            shape = tuple(extent for extent in member.extents if isinstance(extent, int))
            members.append(Member(member.name, member.dtype, shape, member.alignment))
            targets += [((member.name, *path) if member.name else path, target) for path, target in member.targets]
        outside = text_of(node).replace(text_of(body), "")
        asked = int(aligned[1]) if (aligned := _ALIGNED.search(outside)) else 0
        if node.type == "union_specifier" and targets:
            return Declared("", spelled, None, obstacle="a union that holds a pointer")
        lay_out = union_of if node.type == "union_specifier" else struct_of
        dtype, alignment = lay_out(members, asked, bool(re.search(r"\b_*packed_*\b", outside)))
        return Declared(
            "",
            spelled,
            dtype,
            alignment=alignment,
            targets=tuple(targets),
            is_private=any(member.is_private for member in found),
        )


def _defines_type(node: Node) -> bool:
    is_tagged = node.type.endswith("_specifier") and node.child_by_field_name("name")
    return node.type in ("type_definition", "alias_declaration") or bool(is_tagged and node.child_by_field_name("body"))


def _scope_of(node: Node) -> str:
    while node.parent is not None:
        node = node.parent
        if node.type in ("namespace_definition", "struct_specifier", "class_specifier"):
            return " ".join(text_of(node.child_by_field_name("name")).rpartition("::")[2].split())
    return ""


def _is_const(node: Node) -> bool:
    return any(child.type == "type_qualifier" and text_of(child) == "const" for child in node.children)


def _member_declarators(declaration: Node) -> list[Node | None]:
    """An anonymous struct or union is a member with no declarator."""
    kind = declaration.child_by_field_name("type")
    is_anonymous = (
        kind and kind.type in ("struct_specifier", "union_specifier") and not kind.child_by_field_name("name")
    )
    return [*declaration.children_by_field_name("declarator")] or ([None] if is_anonymous else [])


def _obstacle(member: Declared, declaration: Node, tag: str) -> str:
    """Why a struct with this member cannot be passed, if it cannot."""
    if any(child.type == "bitfield_clause" for child in declaration.children):
        return f"the bit-field '{member.name}'"
    if member.pointers and tag and member.type_name.split()[-1] == tag:
        return f"a linked structure, through '{member.name}'"
    if member.obstacle:
        return member.obstacle
    if member.refusal:
        return f"{member.refusal}, in the field '{member.name}'"
    if member.is_reference:
        return f"a reference, in the field '{member.name}'"
    if not member.pointers and not all(isinstance(extent, int) for extent in member.extents):
        return f"an array of no fixed size, in the field '{member.name}'"
    return ""
