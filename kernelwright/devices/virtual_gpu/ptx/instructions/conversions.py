"""mov and cvt."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.instructions.floats import as_double, format_of, joined, take_mode
from kernelwright.devices.virtual_gpu.ptx.operation import Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.symbols import from_bits
from kernelwright.devices.virtual_gpu.ptx.syntax import F32, S32, TYPES, U32, Type

_CONVERTED = [name for name, kind in TYPES.items() if kind.kind == "f" or (kind.kind in "us" and not kind.is_pair)]
_PACKED = [f"{kind}{bits}" for kind in "us" for bits in (2, 4, 8, 16)]


def _move(op: Operation) -> str:
    kind, count, (target, source) = op.type(), int(op.take("v2", "v4")[1:] or 0), op.operands(2)
    targets, sources = op.lanes(target, count or None), op.lanes(source, count or None)
    if len(targets) == len(sources) == 1:
        return op.write(targets[0], kind, op.read(sources[0], kind))
    if count:
        values = ", ".join(op.read(one, kind) for one in sources)
        writes = " ".join(op.write(one, kind, f"values[{n}]") for n, one in enumerate(targets))
        return f"{{ {kind.cpp} values[] = {{{values}}}; {writes} }}"
    parts = max(len(targets), len(sources))
    part = TYPES.get(f"b{kind.bits // parts}")
    if part is None or kind.kind != "b" or min(len(targets), len(sources)) > 1:
        raise op.malformed(f"cannot be cut into {parts} parts.")
    if len(sources) > 1:
        shifted = (f"{kind.cpp}({op.read(one, part)}) << {n * part.bits}" for n, one in enumerate(sources))
        return op.write(targets[0], kind, " | ".join(shifted))
    return " ".join(
        op.write(one, part, f"{op.read(sources[0], kind)} >> {n * part.bits}") for n, one in enumerate(targets)
    )


def _convert(op: Operation) -> str:
    if op.take("pack"):
        return _pack(op)
    result, kind = op.type(_CONVERTED), op.type(_CONVERTED)
    if result.is_pair or kind.is_pair:
        return _convert_pair(op, result, kind)
    target, source = op.operands(2)
    value = op.read(source, kind, may_be_wider=True)
    if kind.kind == "f":
        value = _from_float(op, result, kind, value)
    elif result.kind == "f":
        mode = take_mode(op, "sat")
        op.drop("ftz")
        if mode or result.cpp[0] != "f":
            value = from_bits(f"from_integer({format_of(result)}, {joined(mode)}, {value})", result)
    elif op.take("sat"):
        least = -(1 << result.bits - 1) if result.kind == "s" else 0
        low, high = f"-s128({-least}ull)", f"s128({least + (1 << result.bits) - 1}ull)"
        value = f"s128({value}) < {low} ? {low} : s128({value}) > {high} ? {high} : s128({value})"
    return op.write(target, result, value, may_be_wider=True)


def _from_float(op: Operation, result: Type, kind: Type, value: str) -> str:
    flushes = bool(op.take("ftz"))  # only single precision is ever flushed
    value = as_double(value, kind, flushes and kind == F32)
    if rounding := op.take("rni", "rzi", "rmi", "rpi"):
        value = f"whole({rounding[:2].upper()}, {value})"
    if result.kind != "f":
        if not rounding:
            raise op.malformed("needs a rounding to integer.")
        op.drop("sat")
        return f"to_integer({value}, {result.bits}, {int(result.kind == 's')}, {int(kind.bits == 64)})"
    mode = take_mode(op, "sat", "relu", "satfinite") + (["FTZ"] if flushes and result == F32 else [])
    if not mode and result.cpp[0] == "f":
        return value
    return from_bits(f"narrowed({format_of(result)}, {joined(mode)}, {value})", result)


def _convert_pair(op: Operation, result: Type, kind: Type) -> str:
    if not result.is_pair or not (kind.is_pair or kind == F32):
        raise op.unsupported()
    mode = joined(take_mode(op, "relu", "satfinite"))
    target, *sources = op.operands(2 if kind.is_pair else 3)
    values = [op.read(source, kind, may_be_wider=True) for source in sources]
    if kind.is_pair:
        values = [as_double(f"u{kind.bits // 2}({values[0]} >> {by})", kind, False) for by in (kind.bits // 2, 0)]
    upper, lower = (f"narrowed({format_of(result)}, {mode}, {value})" for value in values)
    return op.write(target, result, f"{upper} << {result.bits // 2} | {lower}", may_be_wider=True)


def _pack(op: Operation) -> str:
    op.need("sat")
    narrow = op.need(*_PACKED)
    op.need("s32")
    bits = int(narrow[1:])
    least = -(1 << bits - 1) if narrow[0] == "s" else 0
    upper, lower = (f"(saturated({{{n}}}, {least}, {least + (1 << bits) - 1}) & {(1 << bits) - 1}u)" for n in (0, 1))
    if bits == 16:
        return op.compute(U32, f"{upper} << 16 | {lower}", S32, S32)
    op.need("b32")
    return op.compute(U32, f"{{2}} << {2 * bits} | {upper} << {bits} | {lower}", S32, S32, U32)


TRANSLATORS: dict[str, Translator] = {"mov": _move, "cvt": _convert}
