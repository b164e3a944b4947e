"""mma, wmma, and the moves of whole matrices. machine/tensor_cores.cpp knows where each element lies."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kernelwright.devices.virtual_gpu.ptx.instructions.floats import joined, take_mode
from kernelwright.devices.virtual_gpu.ptx.operation import Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.syntax import U32, U64, Operand, Type

_BITS = {"f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64, "e4m3": 8, "e5m2": 8}
_BITS |= {"s8": 8, "u8": 8, "s4": 4, "u4": 4, "b1": 1, "s32": 32}
_SUMS = ("f16", "f32", "f64", "s32")
_WMMA_SHAPES = ("m16n16k16", "m32n8k16", "m8n32k16")
_SHAPES = {
    "mma": {
        **{1: ("m8n8k128", "m16n8k128", "m16n8k256"), 4: ("m8n8k32", "m16n8k32", "m16n8k64")},
        **{8: ("m8n8k16", "m16n8k16", "m16n8k32"), 16: ("m8n8k4", "m16n8k8", "m16n8k16")},
        32: ("m16n8k4", "m16n8k8"),
        64: ("m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16"),
    },
    "wmma": {1: ("m8n8k128",), 4: ("m8n8k32",), 8: _WMMA_SHAPES, 16: _WMMA_SHAPES, 32: ("m16n16k8",), 64: ("m8n8k4",)},
}
"""By the bits of an element of A."""
_REPEATED_BYTES = 32
"""wmma gives each lane eight registers of halves, however few the matrix needs."""


@dataclass(frozen=True)
class _Fragment:
    role: str
    element: str
    rows: int
    columns: int
    size: int
    """In each lane's bytes."""

    @property
    def register(self) -> Type:
        return U64 if self.element == "f64" else U32

    def registers(self, op: Operation, operand: Operand) -> Sequence[Operand]:
        return op.lanes(operand, self.size // self.register.size)

    def __str__(self) -> str:
        is_float = self.element[0] not in "su" and self.element != "b1"
        return (
            f"{{Fragment::{self.role}, {_BITS[self.element]}, {int(is_float)}, {int(self.element[0] == 's')}, "
            f"{self.element.upper() if is_float else 'F32'}, {self.rows}, {self.columns}, {self.size}}}"
        )


def _fragment(op: Operation, role: str, element: str, shape: str, products: int = 1) -> _Fragment:
    bits = _BITS[element]
    if element not in _SUMS if role == "ACCUMULATOR" else shape not in _SHAPES[op.name][bits]:
        raise op.unsupported()
    m, n, k = map(int, re.findall(r"\d+", shape))
    rows, columns = {"A": (m, k), "B": (n, k), "ACCUMULATOR": (m, n)}[role]
    is_repeated = op.name == "wmma" and element == "f16" and role != "ACCUMULATOR"
    size = _REPEATED_BYTES if is_repeated else products * rows * columns * bits // 256
    return _Fragment(role, element, rows, columns, size)


def _shape(op: Operation) -> str:
    op.need("sync")
    op.drop("aligned")
    return op.need(*(shape for shapes in _SHAPES[op.name].values() for shape in shapes))


def _with_registers(op: Operation, kind: Type, given: Sequence[Operand], call: str, taken: Sequence[Operand]) -> str:
    """`call` finds `given` in `registers`, and leaves `taken` there."""
    values = ", ".join(op.read(one, kind) for one in given)
    writes = " ".join(op.write(one, kind, f"registers[{n}]") for n, one in enumerate(taken))
    return f"{{ {kind.cpp} registers[{max(len(given), len(taken))}] = {{{values}}}; {call} {writes} }}"


def _multiply(op: Operation) -> str:
    shape, layouts = _shape(op), (op.need("row", "col"), op.need("row", "col"))
    elements = list(iter(lambda: op.take(*_BITS), ""))
    if op.name == "wmma" and len(elements) == 2:
        elements[1:1] = ["f16", "f16"]
    if len(elements) != 4 or _BITS[elements[1]] != _BITS[elements[2]]:
        raise op.unsupported()
    is_fourfold = shape == "m8n8k4" and _BITS[elements[1]] == 16
    if is_fourfold and not (elements[1:3] == ["f16", "f16"] and {elements[0], elements[3]} <= {"f16", "f32"}):
        raise op.unsupported()
    if op.name == "mma" and layouts != ("row", "col") and not is_fourfold:
        raise op.unsupported()
    if len({element == "f64" for element in elements}) > 1:
        raise op.malformed("mixes double precision with another.")
    roles = ("ACCUMULATOR", "A", "B", "ACCUMULATOR")
    d, a, b, c = fragments = [
        _fragment(op, role, element, shape, 4 if is_fourfold else 1)
        for role, element in zip(roles, elements, strict=True)
    ]
    differs = a.element == "b1" and op.need("popc") and op.need("xor", "and") == "xor"
    mode = joined(take_mode(op, "satfinite"))
    taken, *given = (one.registers(op, operand) for one, operand in zip(fragments, op.operands(4), strict=True))
    flags = ", ".join(str(int(bool(flag))) for flag in (differs, layouts[0] == "col", layouts[1] == "row"))
    call = f"static const Product product = {{{a}, {b}, {c}, {d}, {mode}, {flags}}}; "
    call += f"multiply(t, product, registers, {op.site});"
    return _with_registers(op, d.register, [one for part in given for one in part], call, taken)


def _wmma(op: Operation) -> str:
    if (step := op.need("load", "store", "mma")) == "mma":
        return _multiply(op)
    stores = step == "store"
    role = {"a": "A", "b": "B"}.get(op.need("d") if stores else op.need("a", "b", "c"), "ACCUMULATOR")
    fragment = _fragment(op, role, op.need(*_BITS), _shape(op))
    is_transposed = (op.need("row", "col") == "col") != (role == "B")
    first, second, *given_stride = op.operands(2, 1)
    stride = op.read(given_stride[0], U32) if given_stride else fragment.rows if is_transposed else fragment.columns
    registers = fragment.registers(op, second if stores else first)
    call = (
        f"static const Fragment fragment = {fragment}; move_fragment(t, fragment, {int(stores)}, "
        f"{_place(op, first if stores else second)}, {stride}, {int(is_transposed)}, registers, {op.site});"
    )
    return _with_registers(op, fragment.register, registers if stores else (), call, () if stores else registers)


def _place(op: Operation, operand: Operand) -> str:
    if (space := op.space()) not in ("generic", "global", "shared"):
        raise op.unsupported()
    return f"{space.upper()}, {op.address(operand, space)}"


def _move_matrices(op: Operation) -> str:
    for word in ("sync", "aligned", "m8n8", "b16"):
        op.need(word)
    is_transposed = bool(op.take("trans"))
    if op.name == "movmatrix" and is_transposed:
        return op.compute(U32, f"transpose_matrix(t, {{0}}, {op.site})", U32)
    count, stores, (first, second) = int(op.need("x1", "x2", "x4")[1]), op.name == "stmatrix", op.operands(2)
    registers, place = op.lanes(second if stores else first, count), _place(op, first if stores else second)
    call = f"move_matrices(t, {count}, {int(stores)}, {place}, {int(is_transposed)}, registers, {op.site});"
    return _with_registers(op, U32, registers if stores else (), call, () if stores else registers)


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys(("ldmatrix", "stmatrix", "movmatrix"), _move_matrices),
    "mma": _multiply,
    "wmma": _wmma,
}
