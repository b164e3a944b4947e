"""Comparing and selecting."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.instructions.floats import as_double
from kernelwright.devices.virtual_gpu.ptx.operation import SINK, Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.symbols import from_bits
from kernelwright.devices.virtual_gpu.ptx.syntax import PRED, Operand, Type

_INTEGERS = tuple(f"{kind}{bits}" for kind in "bus" for bits in (16, 32, 64))
_VALUES = (*_INTEGERS, "f32", "f64")
_COMPARED = (*_VALUES, "f16", "bf16", "f16x2", "bf16x2")
_ORDERED = {"eq": "{0} == {1}", "lt": "{0} < {1}", "le": "{0} <= {1}", "gt": "{0} > {1}", "ge": "{0} >= {1}"}
_FOR_INTEGERS = {**_ORDERED, "ne": "{0} != {1}"}
_FOR_UNSIGNED = {**_FOR_INTEGERS, "lo": "{0} < {1}", "ls": "{0} <= {1}", "hi": "{0} > {1}", "hs": "{0} >= {1}"}
_FOR_FLOATS = {
    **_ORDERED,
    **{"ne": "__builtin_islessgreater({0}, {1})", "equ": "!__builtin_islessgreater({0}, {1})", "neu": "{0} != {1}"},
    **{"ltu": "!({0} >= {1})", "leu": "!({0} > {1})", "gtu": "!({0} <= {1})", "geu": "!({0} < {1})"},
    **{"num": "!__builtin_isunordered({0}, {1})", "nan": "__builtin_isunordered({0}, {1})"},
}
_LOGIC = {"and": "&", "or": "|", "xor": "^"}
_ONE = {"f16": 0x3C00, "bf16": 0x3F80, "f32": 0x3F800000}


def _outcomes(op: Operation, kind: Type) -> tuple[Operand, str, str]:
    """Its destination, and two conditions: for the two halves of a pair, or else for the test and its opposite."""
    tests = {"f": _FOR_FLOATS, "s": _FOR_INTEGERS}.get(kind.kind, _FOR_UNSIGNED)
    test, logic, flushes = tests[op.need(*tests)], op.take(*_LOGIC), bool(op.take("ftz"))
    target, *sources = op.operands(4 if logic else 3)
    values = [op.read(source, kind) for source in sources[:2]]

    def holds(shift: str) -> str:
        return test.format(*(as_double(v + shift, kind, flushes) if kind.kind == "f" else v for v in values))

    first, second = holds(""), holds(" >> 16") if kind.is_pair else f"!({holds('')})"
    if not logic:
        return target, first, second
    combined = f" {_LOGIC[logic]} {op.read(sources[2], PRED)}"
    return target, f"bool({first}){combined}", f"bool({second}){combined}"


def _set_predicate(op: Operation) -> str:
    target, first, second = _outcomes(op, op.type(_COMPARED))
    p, q = op.both(target)
    if q == SINK:
        return op.write(p, PRED, first)
    return f"{{ bool second = {second}; {op.write(p, PRED, first)} {op.write(q, PRED, 'second')} }}"


def _set(op: Operation) -> str:
    result, kind = op.type(_COMPARED), op.type(_COMPARED)
    target, first, second = _outcomes(op, kind)
    true = _ONE.get(result.name.removesuffix("x2"), 0xFFFF if kind.is_pair else 0xFFFFFFFF)
    bits = f"(({first}) ? {true}u : 0)" + (f" | (({second}) ? {true}u << 16 : 0)" if kind.is_pair else "")
    return op.write(target, result, from_bits(bits, result))


def _select(op: Operation) -> str:
    kind = op.type(_VALUES)
    return op.compute(kind, "{2} ? {0} : {1}", kind, kind, PRED)


def _select_by_sign(op: Operation) -> str:
    kind, tested = op.type(_VALUES), op.type(("s32", "f32"))
    sign = as_double("{2}", tested, bool(op.take("ftz"))) if tested.kind == "f" else "{2}"
    return op.compute(kind, sign + " >= 0 ? {0} : {1}", kind, kind, tested)


TRANSLATORS: dict[str, Translator] = {"setp": _set_predicate, "set": _set, "selp": _select, "slct": _select_by_sign}
