"""For OpenCL, the table that tells a host program which source to run and how. docs/patches.md gives its format."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from kernelwright.dispatch.variants import Variant, refusal
from kernelwright.kernel.geometry import Geometry
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.workloads import Limit, Rule, variant_for

FORMAT, VERSION = "kernelwright-dispatch", 1
Formula: TypeAlias = "int | str | list[Formula]"
"""A number, a name, or an operator and its two operands. A host evaluates it with no parser."""

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%", ast.LShift: "<<", ast.RShift: ">>"}
_NAME = re.compile(r"\b(?!(?:min|max)\s*\()[A-Za-z_]\w*(?:\.\w+)*")


def table_text(
    original: Signature,
    rules: Sequence[Rule],
    entries: Sequence[Mapping[str, Any]],
    options: Sequence[str],
    measured: str,
) -> str:
    """`entries` are what `variant_entry` gave. Each rule, and each field of a variant, has a line."""

    def fields(entry: Mapping[str, Any], indent: str) -> list[str]:
        return [f"{indent}{json.dumps(key)}: {json.dumps(value)}" for key, value in entry.items()]

    head = {"format": FORMAT, "version": VERSION, "measured": measured, "kernel": original.name}
    listed = (
        {"when": [{"product": limit.factors, "below": limit.below} for limit in rule.limits], "variant": rule.variant}
        for rule in rules
    )
    lists = {
        "rules": [f"    {json.dumps(rule)}" for rule in listed],
        "variants": ["    {\n" + ",\n".join(fields(entry, " " * 6)) + "\n    }" for entry in entries],
    }
    lines = fields({**head, "build_options": list(options)}, "  ")
    lines += [f'  "{key}": [\n' + ",\n".join(items) + "\n  ]" for key, items in lists.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def variant_entry(
    variant: Variant, file: str, geometry: Geometry, original: Signature, extents: Mapping[str, str]
) -> dict[str, Any]:
    """In the original's names. A problem size that no argument gives stays a name, for the host to supply."""
    pairs = list(zip(geometry.signature.parameters, original.parameters, strict=True))
    meanings = {name: _formula(text, {}) for name, text in extents.items()}
    meanings |= {own.name: theirs.name for own, theirs in pairs}
    local = list(geometry.block)
    items = [_folded("*", _formula(groups, meanings), size) for groups, size in zip(geometry.grid, local, strict=True)]
    rank = max((axis + 1 for axis in (1, 2) if items[axis] != 1), default=1)
    arguments: list[Any] = [theirs.name for _, theirs in pairs]
    for argument, size in zip(geometry.signature.local_arguments, geometry.local_bytes, strict=True):
        arguments.insert(argument.position, {"local_bytes": _formula(size, meanings)})
    found = {"description": variant.description, "source": file, "arguments": arguments}
    return {**found, "local_size": local[:rank], "global_size": items[:rank]}


def chosen_in(table: Mapping[str, Any], scalars: Mapping[str, int]) -> int:
    """The number of the variant that a table, as it was read, names for these."""
    rules = [
        Rule(tuple(Limit(tuple(limit["product"]), limit["below"]) for limit in rule["when"]), rule["variant"])
        for rule in table["rules"]
    ]
    return variant_for(rules, scalars)


def geometry_in(entry: Mapping[str, Any], original: Signature, own: Signature, extents: Mapping[str, str]) -> Geometry:
    """What one of a table's variants says, for a kernel with the signature `own`."""
    names = {theirs.name: ours.name for ours, theirs in zip(own.parameters, original.parameters, strict=True)}
    # A geometry cannot name a struct's field, but it can name the problem size that the field was found to be.
    sizes = [(_formula(text, {}), name) for name, text in extents.items() if "." in text]

    def spelled(formula: Formula) -> str:
        if size := next((name for known, name in sizes if known == formula), None):
            return size
        if not isinstance(formula, list):
            return names.get(str(formula), str(formula))
        operator, left, right = formula[0], *map(spelled, formula[1:])
        return f"{operator}({left}, {right})" if operator in ("min", "max") else f"({left} {operator} {right})"

    (x, y, z), items = [*entry["local_size"], 1, 1][:3], [*entry["global_size"], 1, 1][:3]
    grid = tuple(f"{spelled(count)} / {size}" for count, size in zip(items, (x, y, z), strict=True))
    local = (spelled(argument["local_bytes"]) for argument in entry["arguments"] if isinstance(argument, dict))
    return Geometry(own, (x, y, z), grid, "0", tuple(local))


def _formula(text: str, meanings: Mapping[str, Formula]) -> Formula:
    def read(node: ast.expr) -> Formula:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Constant(value=str(name)):
                return meanings.get(name, name)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return _folded("-", 0, read(operand))
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                return _folded(_OPERATORS[type(operator)], read(left), read(right))
            case ast.Call(func=ast.Name(id=function), args=[left, right]):
                return [function, read(left), read(right)]
        raise SyntaxError

    try:  # names are quoted, because one such as `lambda` may be a keyword in Python
        return read(ast.parse(_NAME.sub(r'"\g<0>"', text), mode="eval").body)
    except SyntaxError:
        raise refusal(f"the table cannot say the launch size '{text}'. Use arithmetic, min and max.") from None


def _folded(operator: str, left: Formula, right: Formula) -> Formula:
    if isinstance(left, int) and isinstance(right, int) and operator in "+-*/" and min(left, right) > 0:
        return {"+": left + right, "-": left - right, "*": left * right, "/": left // right}[operator]
    return left if right == 1 and operator in "*/" else [operator, left, right]
