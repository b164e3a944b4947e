"""Floating-point arithmetic. The processor does what it rounds alike; machine/floats.cpp does the rest."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.operation import Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.symbols import converted, from_bits
from kernelwright.devices.virtual_gpu.ptx.syntax import F32, PRED, U64, Type

TYPES = frozenset({"f16", "f16x2", "bf16", "bf16x2", "f32", "f64"})
_FLAGS = {"ftz": "FTZ", "sat": "SAT", "relu": "RELU", "satfinite": "SATFINITE", "NaN": "NAN_WINS", "xorsign": "XORSIGN"}
_NATIVE = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "fma": "__builtin_fma{f}({0}, {1}, {2})",
    "div": "{0} / {1}",
    "rcp": "1 / {0}",
    "sqrt": "__builtin_sqrt{f}({0})",
    "abs": "__builtin_fabs{f}({0})",
    "neg": "-{0}",
}
_SOURCES = {
    "add": 2,
    "sub": 2,
    "mul": 2,
    "fma": 3,
    "div": 2,
    "rcp": 1,
    "sqrt": 1,
    "abs": 1,
    "neg": 1,
    "min": 2,
    "max": 2,
}
_FUNCTIONS = ("rsqrt", "ex2", "lg2", "sin", "cos", "tanh")
_CLASSES = {
    "finite": "__builtin_isfinite({0})",
    "infinite": "__builtin_isinf({0})",
    "number": "!__builtin_isnan({0})",
    "notanumber": "__builtin_isnan({0})",
    "normal": "__builtin_isnormal({0}) || {0} == 0",
    "subnormal": "__builtin_isfinite({0}) && !__builtin_isnormal({0}) && {0} != 0",
}


def format_of(kind: Type) -> str:
    return kind.name.removesuffix("x2").upper()


def take_mode(op: Operation, *flags: str) -> list[str]:
    """Its rounding and flags, as the machine names them. Empty for plain rounding to nearest."""
    rounding = op.take("rn", "rz", "rm", "rp", "rna").upper()
    return [word for word in (rounding, *(_FLAGS[flag] for flag in flags if op.take(flag))) if word not in ("", "RN")]


def joined(mode: list[str]) -> str:
    return " | ".join(mode) or "RN"


def as_double(value: str, kind: Type, flushes: bool) -> str:
    """Exactly, as a C++ float or double. Of a pair, the lower number."""
    if kind.cpp[0] == "f":
        return f"flushed({value})" if flushes and kind == F32 else value
    if format_of(kind) == "BF16":
        return f"AS(f32, u32({value}) << 16)"
    if format_of(kind) == "F16" and not flushes:
        return f"from_half({value})"
    return f"widened({format_of(kind)}, {'FTZ' if flushes else 'RN'}, {value})"


def _in_machine(op: Operation, kind: Type, function: str, what: str, mode: list[str], sources: int) -> str:
    def call(*values: str) -> str:
        bits = ", ".join(converted(value, kind, U64) for value in values)
        flags = joined([*mode, "PAIR"] if kind.is_pair else mode)
        return from_bits(f"{function}({what}, {format_of(kind)}, {flags}, {bits})", kind)

    return op.compute(kind, call, *[kind] * sources)


def _arithmetic(op: Operation) -> str:
    name = "fma" if op.name == "mad" else op.name
    kind, sources = op.type(TYPES), _SOURCES[name]
    mode = take_mode(op, "ftz", "sat", "relu", "NaN", "xorsign")
    if "XORSIGN" in mode:
        op.need("abs")
    if name in ("div", "rcp", "sqrt") and (how := op.take("approx", "full")):
        what = "FULL_DIV" if how == "full" else f"ROUGH_{name.upper()}"
        return _in_machine(op, kind, "approximate", what, mode, sources)
    if kind == F32 and not mode and name in ("min", "max"):
        return op.compute(kind, "least({0}, {1})" if name == "min" else "greatest({0}, {1})", kind, kind)
    if name not in _NATIVE or kind.cpp[0] != "f" or mode not in ([], ["FTZ"]) or (mode and kind != F32):
        return _in_machine(op, kind, "calculate", name.upper(), mode, sources)

    def natively(*values: str) -> str:
        flushed = [as_double(value, kind, bool(mode)) for value in values]
        return as_double(_NATIVE[name].format(*flushed, f="f" if kind == F32 else ""), kind, bool(mode))

    return op.compute(kind, natively, *[kind] * sources)


def _approximation(op: Operation) -> str:
    op.need("approx")
    return _in_machine(op, op.type(TYPES), "approximate", op.name.upper(), take_mode(op, "ftz"), 1)


def _copy_sign(op: Operation) -> str:
    kind = op.type(("f32", "f64"))
    return op.compute(kind, f"__builtin_copysign{'f' if kind == F32 else ''}({{1}}, {{0}})", kind, kind)


def _classify(op: Operation) -> str:
    return op.compute(PRED, _CLASSES[op.need(*_CLASSES)], op.type(("f32", "f64")))


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys((*_SOURCES, "mad"), _arithmetic),
    **dict.fromkeys(_FUNCTIONS, _approximation),
    "copysign": _copy_sign,
    "testp": _classify,
}
