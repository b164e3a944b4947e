"""Writes an input script from a signature alone."""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection

from kernelwright.kernel.dtypes import as_python, is_float, needs_ml_dtypes
from kernelwright.kernel.signature import Parameter, Signature

_LENGTH = re.compile(
    r"(n|m|len|length|size|count|num|nelems?|numel|total|elements|samples|points|items)"
    r"|(n|num)_?(elem|item|sample|point|val|entr|byte|pixel)\w*|\w+_(len|length|count|size)",
    re.IGNORECASE,
)
_EXTENT = re.compile(
    r"n?_?(rows?|cols?|columns)|n[a-z]|[hwk]|width|height|depth|ld\w|\w*stride\w*|inc[xy]|dims?", re.IGNORECASE
)
_INDICES = re.compile(r"\w*(idx|index|indices|ptr|offsets?|perm)\w*", re.IGNORECASE)
_OUTPUT = re.compile(r"(out|dst|dest|res)\w*", re.IGNORECASE)

MAX_ELEMENTS = 2**20
_GUESSED_SIZE = 48


def derive_script(
    signature: Signature, dimensions: int = 1, elements: int = MAX_ELEMENTS, counting: Collection[str] = ()
) -> tuple[str, list[str]]:
    """A script, and what is ambiguous about it. With any doubt, the script is only a starter.

    An array with no declared shape has `dimensions` equal axes. The largest array has about `elements`.
    `counting` names the scalars that bound a loop or index an array: each is a size, whatever it is called.
    """
    arrays = [p for p in signature.parameters if p.is_array and not p.is_reference]
    integers = [p for p in signature.parameters if not p.is_array and p.dtype is not None and p.dtype.kind in "iu"]
    declared = {word for p in arrays for extent in p.extents for word in re.findall(r"\w+", str(extent))}
    sizes = [p for p in integers if p.name in declared or _LENGTH.fullmatch(p.name) or _EXTENT.fullmatch(p.name)]
    sizes = sizes or integers
    unshaped = [p for p in arrays if not p.extents or None in p.extents]

    doubts = [f"the element type of '{p.name}'" for p in arrays if p.dtype is None]
    doubts += [f"the fields of '{p.name}'" for p in signature.parameters if p.dtype is not None and p.dtype.names]
    doubts += [f"which values the indices in '{p.name}' may take" for p in arrays if _holds_indices(p)]
    doubts += [f"the contents of the __constant__ '{p.name}'" for p in signature.constants]
    if signature.on_device and len(sizes) > 1:
        doubts.append("the problem size")
    if unshaped and len(sizes) != 1:
        names, lengths = (", ".join(f"'{p.name}'" for p in group) for group in (unshaped, sizes))
        doubts.append(f"how the sizes of {names} follow from {lengths}" if sizes else f"the length of {names}")

    rank = max([dimensions, min(len(sizes), 2), *(len(p.extents) for p in arrays)])
    nominal = round(elements ** (1 / rank))
    # A size that no declaration names must stay within every axis that is declared as a number.
    fixed = [extent for p in arrays for extent in p.extents if isinstance(extent, int)]
    room = min(fixed, default=nominal) if not unshaped else nominal
    length = _variable(sizes[0]) if sizes else str(nominal)
    lines = [f"# Inputs for {signature}", *(f"# To settle: {doubt}." for doubt in doubts)]
    if any(p.dtype is not None and needs_ml_dtypes(p.dtype) for p in signature.slots):
        lines.append("import ml_dtypes")
    lines += [
        f"{_variable(p)} = dim({_fitting(nominal if p.name in declared else min(nominal, room), p):_})" for p in sizes
    ]
    guessed = [p for p in integers if p not in sizes and p.name in counting]
    lines += [f"{_variable(p)} = min(dim({_fitting(_GUESSED_SIZE, p)}), {length})  # a guess" for p in guessed]
    has_const = any(p.is_const for p in arrays)
    for parameter in signature.parameters:
        if parameter not in (*sizes, *guessed):
            shape = _shape(parameter, length, dimensions)
            is_output = has_const and not parameter.is_const and bool(_OUTPUT.fullmatch(parameter.name))
            lines.append(f"{_variable(parameter)} = {_contents(parameter, shape, is_output)}")
    lines.append(f"input = [{', '.join(map(_variable, signature.parameters))}]")
    if signature.on_device:
        axes = [_variable(p) for p in sizes[:3]] if len(sizes) > 1 else [length] * dimensions
        lines.append(f"problem_size = {', '.join(axes)}")
    if signature.constants:
        entries = [f'"{p.name}": {_contents(p, _shape(p, "1", 1), False)}' for p in signature.constants]
        lines.append(f"constants = {{{', '.join(entries)}}}")
    return "\n".join(lines) + "\n", doubts


def _variable(parameter: Parameter) -> str:
    taken = keyword.iskeyword(parameter.name) or parameter.name in (
        *("np", "rng", "dim", "input", "input_data", "expected", "problem_size", "hard_values", "constants"),
        *("ml_dtypes", "fixed", "observe", "min"),
    )
    return f"{parameter.name}_" if taken else parameter.name


def _holds_indices(parameter: Parameter) -> bool:
    return parameter.dtype is not None and parameter.dtype.kind in "iu" and bool(_INDICES.fullmatch(parameter.name))


def _fitting(nominal: int, parameter: Parameter) -> int:
    assert parameter.dtype is not None
    return min(nominal, (1 << 8 * parameter.dtype.itemsize - 1) - 1)


def _shape(parameter: Parameter, length: str, dimensions: int) -> str:
    if parameter.is_reference:
        return "1"
    extents = [str(extent or length) for extent in parameter.extents or (None,) * dimensions]
    if parameter.lanes > 1:
        extents.append(str(parameter.lanes))
    return extents[0] if len(extents) == 1 else f"({', '.join(extents)})"


def _contents(parameter: Parameter, shape: str, is_output: bool) -> str:
    dtype = parameter.dtype
    if dtype is None:
        return f"np.zeros({shape}, np.uint8)"
    if dtype.names:
        return f"np.zeros({shape if parameter.is_array else '()'}, {as_python(dtype)})"
    if not parameter.is_array:
        if is_float(dtype):
            return "rng.uniform(0.5, 2)"
        return {"b": "True", "c": "complex(*rng.uniform(0.5, 2, 2))"}.get(dtype.kind, "3")
    kind = as_python(dtype)
    if is_output:
        return f"np.zeros({shape}, {kind})"
    if dtype.kind == "b":
        return f"rng.random({shape}) < 0.5"
    if dtype.kind in "iu":
        return f"rng.integers(0, {256 if dtype.char == 'B' else 100}, {shape}).astype({kind})"
    if dtype.kind == "c":
        return f"(rng.uniform(-1, 1, {shape}) + 1j * rng.uniform(-1, 1, {shape})).astype({kind})"
    return f"rng.uniform(0.1, 1, {shape}).astype({kind})"
