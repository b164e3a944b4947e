"""Writes an input script from a signature alone."""

from __future__ import annotations

import itertools
import keyword
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kernelwright.kernel.dtypes import POINTER, DType, as_python, fields, is_float, needs_ml_dtypes, numbers_in
from kernelwright.kernel.nesting import holds_pointers
from kernelwright.kernel.signature import Parameter, Signature

_LENGTH = re.compile(
    r"(n|m|len|length|size|count|num|nelems?|numel|total|elements|samples|points|items)"
    r"|(n|num)_?(elem|item|sample|point|val|entr|byte|pixel)\w*|\w+_(len|length|count|size)",
    re.IGNORECASE,
)
_EXTENT = re.compile(
    r"n?_?(rows?|cols?|columns)|n[a-z]|[hwk]|width|height|depth|ld\w|\w*stride\w*|inc[xy]|dims?", re.IGNORECASE
)
_ROWS = re.compile(r"(n|num)?_?rows?|m|h|height", re.IGNORECASE)
_COLUMNS = re.compile(r"(n|num)?_?col(s|umns)?|n|w|width", re.IGNORECASE)
_INDICES = re.compile(r"\w*(idx|index|indices|ptr|offsets?|perm)\w*", re.IGNORECASE)
_OUTPUT = re.compile(r"(out|dst|dest|res)\w*", re.IGNORECASE)

BLOCK_SIZE = re.compile(
    r"(?P<side>sqrt_)?((thread_?)?(block|blk|cta)_?(size|dim|threads)|(n|num)?_?threads(_?per_?block)?|tpb)"
    r"(?P<axis>_?[xy])?",
    re.IGNORECASE,
)
"""A launcher's scalar of such a name says how to launch, and nothing of the problem."""

MAX_ELEMENTS = 2**20
_GUESSED_SIZE = 48


def derive_script(
    signature: Signature,
    dimensions: int = 1,
    elements: int = MAX_ELEMENTS,
    counting: Collection[str] = (),
    limits: Mapping[str, int] | None = None,
) -> tuple[str, list[str]]:
    """A script, and what is ambiguous about it. With any doubt, the script is only a starter.

    An array with no declared shape has `dimensions` equal axes. The largest array has about `elements`.
    `counting` names the scalars that bound a loop or index an array: each is a size, whatever it is called.
    `limits` gives the declared extent that some of them must stay within.
    """
    roles = _Roles(signature)
    sizes, doubts = roles.sizes, roles.doubts()
    nominal, size_lines = roles.nominal_sizes(dimensions, elements, limits or {})
    length = _variable(sizes[0]) if sizes else str(nominal)
    lines = [f"# Inputs for {signature}", *(f"# To settle: {doubt}." for doubt in doubts)]
    if any(p.dtype is not None and needs_ml_dtypes(p.dtype) for p in signature.slots):
        lines.append("import ml_dtypes")
    lines += size_lines
    guessed = [p for p in roles.integers if p not in sizes and p.name in counting and p in signature.parameters]
    lines += [f"{_variable(p)} = min(dim({_fitting(_GUESSED_SIZE, p)}), {length})  # a guess" for p in guessed]
    lines += [f"{name} = {threads}" for name, threads in roles.block_sizes.items()]
    given = {*roles.block_sizes, *(p.name for p in (*sizes, *guessed))}
    row_length = _variable(sizes[1]) if roles.is_matrix else length
    writer = _Writer(given, length, row_length, dimensions, any(p.is_const for p in roles.arrays))
    lines += [f"{_variable(p)} = {writer.value(p)}" for p in signature.parameters if p.name not in given]
    lines.append(f"input = [{', '.join(map(_variable, signature.parameters))}]")
    if roles.has_grid:
        axes = [_variable(p) for p in sizes[:3]] if len(sizes) > 1 else [length] * dimensions
        lines.append(f"problem_size = {', '.join(axes)}")
    if signature.constants:
        writer = replace(writer, length="1", dimensions=1)
        entries = [f'"{p.name}": {writer.value(p)}' for p in signature.constants]
        lines.append(f"constants = {{{', '.join(entries)}}}")
    return "\n".join(lines) + "\n", doubts


class _Roles:
    """What the parameters, and the fields of those that hold pointers, seem to be for."""

    def __init__(self, signature: Signature) -> None:
        self._constants, self.has_grid = signature.constants, signature.on_device and not signature.is_launcher
        self._passed = [p for p in signature.passed.values() if not p.is_handle]
        members = [member for p in self._passed if p.targets for member in _plain_members(p.dtype)]
        scalars = {p.name: p for p in (*members, *self._passed) if not p.is_array}.values()
        integers = [p for p in scalars if p.dtype is not None and p.dtype.kind in "iu"]
        blocks = filter(None, (BLOCK_SIZE.fullmatch(p.name) for p in integers if signature.is_launcher))
        self.block_sizes = {named[0]: 16 if named["side"] or named["axis"] else 128 for named in blocks}
        self.integers = [p for p in integers if p.name not in self.block_sizes]
        self.arrays = [p for p in self._passed if p.is_array and not p.is_reference and not _is_record(p)]
        self._unshaped = [p for p in self.arrays if not p.extents or None in p.extents]
        self._declared = {word for p in self.arrays for n in p.extents for word in re.findall(r"\w+", str(n))}
        self.sizes = [
            p
            for p in self.integers
            if p.name in self._declared or _LENGTH.fullmatch(p.name) or _EXTENT.fullmatch(p.name)
        ] or self.integers
        self._depth = max((p.name.count("[]") for p in self._unshaped), default=0)
        are_rows = self._depth == 1 and all(p.dtype == POINTER or p.name.endswith("[]") for p in self._unshaped)
        self.is_matrix = are_rows and _are_rows_and_columns(self.sizes)
        """Every array is a list of rows, and the two sizes count those and their columns."""

    def doubts(self) -> list[str]:
        sizes, unshaped = self.sizes, self._unshaped
        doubts = [f"the element type of '{p.name}'" for p in self.arrays if p.dtype is None]
        doubts += [f"the fields of '{p.name}'" for p in self._passed if _has_unknown_fields(p, sizes)]
        doubts += [f"which values the indices in '{p.name}' may take" for p in self.arrays if _holds_indices(p)]
        doubts += [f"the contents of the __constant__ '{p.name}'" for p in self._constants]
        if self.has_grid and len(sizes) > 1:
            doubts.append("the problem size")
        if unshaped and len(sizes) != 1 and not self.is_matrix:
            names, lengths = (", ".join(f"'{p.name}'" for p in group) for group in (unshaped, sizes))
            doubts.append(f"how the sizes of {names} follow from {lengths}" if sizes else f"the length of {names}")
        return doubts

    def nominal_sizes(self, dimensions: int, elements: int, limits: Mapping[str, int]) -> tuple[int, list[str]]:
        """An axis's length where nothing limits it, and a line for each size."""
        rank = max([dimensions + self._depth, min(len(self.sizes), 2), *(len(p.extents) for p in self.arrays)])
        nominal, lines = round(elements ** (1 / rank)), []
        fixed = [[extent for extent in p.extents if isinstance(extent, int)] for p in self.arrays]
        # A size that no declaration names must stay within every axis that is declared as a number.
        room = nominal if self._unshaped else min([nominal, *itertools.chain(*fixed)])
        largest = max(map(math.prod, fixed), default=1)
        share = 1 if elements >= min(largest, MAX_ELEMENTS) else (elements / largest) ** (1 / rank)
        for size in self.sizes:
            if limit := limits.get(size.name):
                arguments = f"{_fitting(math.ceil(share * limit), size):_}, at_most={limit:_}"
            else:
                arguments = f"{_fitting(nominal if size.name in self._declared else room, size):_}"
            lines.append(f"{_variable(size)} = dim({arguments})")
        return nominal, lines


@dataclass(frozen=True)
class _Writer:
    """Writes the expression for an argument."""

    variables: Collection[str]
    """The names that have a variable, also as fields."""
    length: str
    row_length: str
    dimensions: int
    has_const: bool

    def value(self, parameter: Parameter) -> str:
        if parameter.is_handle:
            return "None"
        if not parameter.targets:
            shape = _shape(
                parameter, self.row_length if parameter.name.endswith("[]") else self.length, self.dimensions
            )
            is_output = self.has_const and not parameter.is_const and bool(_OUTPUT.fullmatch(_last_name(parameter)))
            return _contents(parameter, shape, is_output)
        assert parameter.dtype is not None
        is_one = _is_record(parameter) or parameter.is_reference or not parameter.is_array
        extents = () if is_one else [extent or self.length for extent in parameter.extents or [None]]
        return _repeated(self._element(parameter.dtype, (), dict(parameter.targets)), extents)

    def _element(self, dtype: DType, path: tuple[str, ...], targets: Mapping[tuple[str, ...], Parameter]) -> str:
        if dtype.base == POINTER:
            return _repeated(self.value(targets[path]), dtype.shape)
        if holds_pointers(dtype):
            entries = (f'"{n}": {self._element(field, (*path, n), targets)}' for n, field, _ in fields(dtype.base))
            return _repeated(f"{{{', '.join(entries)}}}", dtype.shape)
        member = Parameter(path[-1], "", dtype.base, bool(dtype.shape))
        return _variable(member) if member.name in self.variables else _contents(member, str(dtype.shape), False)


def _repeated(value: str, extents: Sequence[int | str]) -> str:
    for extent in reversed(extents):
        value = f"[{value} for _ in range({extent})]"
    return value


def _is_record(parameter: Parameter) -> bool:
    """A struct with pointers is taken to come alone, unless it is declared as an array."""
    return bool(parameter.targets) and parameter.dtype != POINTER and not parameter.extents


def _plain_members(dtype: DType | None) -> Iterator[Parameter]:
    """Of a struct that holds pointers."""
    for name, field, _ in fields(dtype.base) if dtype is not None and dtype.base != POINTER else ():
        if holds_pointers(field):
            yield from _plain_members(field)
        else:
            yield Parameter(name, "", field.base, bool(field.shape))


def _has_unknown_fields(parameter: Parameter, sizes: Collection[Parameter]) -> bool:
    """Any floats will do, and a size has its variable. Other integers may mean anything."""
    if parameter.dtype is None or not parameter.dtype.names:
        return False
    names = {size.name for size in sizes}
    members = [p for p in _plain_members(parameter.dtype) if not (parameter.targets and p.name in names)]
    return any(p.dtype is not None and not _only_floats(p.dtype) for p in members)


def _only_floats(dtype: DType) -> bool:
    """Of one type, with no padding."""
    kinds = [kind for _, kind in numbers_in(dtype)]
    return len(set(kinds)) == 1 and is_float(kinds[0]) and len(kinds) * kinds[0].itemsize == dtype.itemsize


def _are_rows_and_columns(sizes: Sequence[Parameter]) -> bool:
    return len(sizes) == 2 and bool(_ROWS.fullmatch(sizes[0].name) and _COLUMNS.fullmatch(sizes[1].name))


def _last_name(parameter: Parameter) -> str:
    """Of `p->rows[]`, `rows`."""
    return str(re.findall(r"\w+", parameter.name)[-1])


def _variable(parameter: Parameter) -> str:
    taken = keyword.iskeyword(parameter.name) or parameter.name in (
        *("np", "rng", "dim", "input", "input_data", "expected", "problem_size", "hard_values", "constants"),
        *("ml_dtypes", "fixed", "observe", "min", "range", "_"),
    )
    return f"{parameter.name}_" if taken else parameter.name


def _holds_indices(parameter: Parameter) -> bool:
    return (
        parameter.dtype is not None and parameter.dtype.kind in "iu" and bool(_INDICES.fullmatch(_last_name(parameter)))
    )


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


def _with_axis(shape: str, extent: int) -> str:
    axes = shape[1:-1].rstrip(",") if shape.startswith("(") and "," in shape else shape
    return f"({axes}, {extent})"


def _contents(parameter: Parameter, shape: str, is_output: bool) -> str:
    dtype = parameter.dtype
    if dtype is None:
        return f"np.zeros({shape}, np.uint8)"
    if dtype.names and _only_floats(dtype) and not is_output:
        number, count = as_python(numbers_in(dtype)[0][1]), len(numbers_in(dtype))
        return f"rng.uniform(0.1, 1, {_with_axis(shape, count) if parameter.is_array else count}).astype({number})"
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
