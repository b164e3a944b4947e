"""Integer arithmetic, logic and shifts. Kernels are built so that signed numbers wrap around."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.operation import Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.syntax import PRED, S32, TYPES, U32, Type

_NUMBERS = ("s16", "s32", "s64", "u16", "u32", "u64")
_WORDS = ("s32", "s64", "u32", "u64")
_BITS = ("b16", "b32", "b64")
_PAIRS = ("s16x2", "u16x2")
_INT_RANGE = "-0x80000000ll, 0x7fffffffll"


def _plain(formula: str, sources: int, types: tuple[str, ...]) -> Translator:
    def translate(op: Operation) -> str:
        kind = op.type(types)
        return op.compute(kind, formula, *[kind] * sources)

    return translate


def _wide(kind: Type) -> str:
    return f"{kind.kind}{2 * kind.bits}"


def _by_halves(kind: Type, formula: str) -> str:
    """For the packed types, a formula that applies `formula` to each half."""
    if not kind.is_pair:
        return formula
    low, high = (formula.format(*(f"{kind.kind}16({{{n}}} >> {by})" for n in (0, 1))) for by in (0, 16))
    return f"u16({low}) | u32(u16({high})) << 16"


def _with_carry(op: Operation, kind: Type, first: str, sign: str, sources: int) -> str:
    """`first` plus or minus the last source, and the flag where the opcode ends in c."""
    target, *given = op.operands(1 + sources)
    values, unsigned = [op.read(operand, kind) for operand in given], f"u{kind.bits}"
    carried = f" {sign} t.carry" if op.name.endswith("c") else ""
    total = f"u128({unsigned}({first.format(*values)})) {sign} {unsigned}({values[-1]}){carried}"
    flag = f"t.carry = total >> {kind.bits} & 1;" if op.take("cc") else ""
    return f"{{ u128 total = {total}; {op.write(target, kind, 'total')} {flag} }}"


def _add(op: Operation) -> str:
    kind, sign = op.type((*_NUMBERS, *_PAIRS)), "+" if op.name.startswith("add") else "-"
    if op.name.endswith("c") or "cc" in op.modifiers:
        return _with_carry(op, kind, "{0}", sign, 2)
    if kind == S32 and op.take("sat"):
        return op.compute(kind, f"saturated(s64({{0}}) {sign} {{1}}, {_INT_RANGE})", kind, kind)
    return op.compute(kind, _by_halves(kind, f"{{0}} {sign} {{1}}"), kind, kind)


def _multiply(op: Operation) -> str:
    kind, part = op.type(_NUMBERS), op.need("lo", "hi", "wide")
    result, product = kind, "{0} * {1}"
    if op.name.endswith("24"):
        a, b = (f"s64({kind.cpp}(u32({{{n}}}) << 8) >> 8)" for n in (0, 1))
        product = f"{kind.cpp}({a} * {b} >> {16 if part == 'hi' else 0})"
    elif part == "hi":
        product = f"{kind.cpp}({_wide(kind)}({{0}}) * {{1}} >> {kind.bits})"
    elif part == "wide":
        if kind.bits == 64:
            raise op.malformed("has no type twice as wide.")
        result, product = TYPES[_wide(kind)], f"{_wide(kind)}({{0}}) * {{1}}"
    if op.name.startswith("mul"):
        return op.compute(result, product, kind, kind)
    if op.name == "madc" or "cc" in op.modifiers:
        return _with_carry(op, kind, product, "+", 3)
    if kind == S32 and part == "hi" and op.take("sat"):
        return op.compute(kind, f"saturated(s64({product}) + {{2}}, {_INT_RANGE})", kind, kind, kind)
    return op.compute(result, f"{product} + {{2}}", kind, kind, result)


def _extreme(op: Operation) -> str:
    kind = op.type((*_NUMBERS, *_PAIRS))
    formula = "({0} < {1} ? {0} : {1})" if op.name == "min" else "({0} > {1} ? {0} : {1})"
    if op.take("relu"):
        formula = f"({formula} < 0 ? 0 : {formula})"
    return op.compute(kind, _by_halves(kind, formula), kind, kind)


def _not(op: Operation) -> str:
    kind = op.type(("pred", *_BITS))
    return op.compute(kind, "!{0}" if kind.kind == "p" else "~{0}", kind)


def _lookup(op: Operation) -> str:
    kind, logic = op.type(("b32",)), op.take("and", "or")
    target, *given = op.operands(6 if logic else 5)
    rows, values = op.number(given[3], range(256)), [op.read(source, kind) for source in given[:3]]
    terms = [
        " & ".join(value if row >> 2 - n & 1 else f"~{value}" for n, value in enumerate(values))
        for row in range(8)
        if rows >> row & 1
    ]
    found = " | ".join(f"({term})" for term in terms) or "0"
    if not logic:
        return op.write(target, kind, found)
    bits, flag = op.both(target)
    holds = f"found {'&&' if logic == 'and' else '||'} {op.read(given[4], PRED)}"
    return f"{{ u32 found = {found}; {op.write(bits, kind, 'found')} {op.write(flag, PRED, holds)} }}"


def _shift(op: Operation) -> str:
    """Past the width, every bit is shifted out."""
    kind = op.type((*_BITS, *_NUMBERS))
    sign, past = "<<" if op.name == "shl" else ">>", "0"
    if kind.kind == "s" and op.name == "shr":
        past = f"{{0}} >> {kind.bits - 1}"
    by = op.operands(3)[2]
    if isinstance(by, int) and 0 <= by < kind.bits:
        return op.compute(kind, f"{{0}} {sign} {by}", kind, U32)
    return op.compute(kind, f"{{1}} < {kind.bits} ? {{0}} {sign} {{1}} : {past}", kind, U32)


def _funnel_shift(op: Operation) -> str:
    op.type(("b32",))
    by = "({2} < 32 ? {2} : 32)" if op.need("clamp", "wrap") == "clamp" else "{2} % 32"
    shifted = f"<< {by} >> 32" if op.need("l", "r") == "l" else f">> {by}"
    return op.compute(U32, "(u64({1}) << 32 | {0}) " + shifted, U32, U32, U32)


def _count_bits(op: Operation) -> str:
    kind = op.type(("b32", "b64"))
    leading = f"{{0}} ? __builtin_clzll({{0}}) - {64 - kind.bits} : {kind.bits}"
    return op.compute(U32, leading if op.name == "clz" else "__builtin_popcountll({0})", kind)


def _find_bit(op: Operation) -> str:
    kind = op.type(_WORDS)
    bits = "u64({0} < 0 ? ~{0} : {0})" if kind.kind == "s" else "{0}"
    found = f"__builtin_clzll({bits}) - {64 - kind.bits}" if op.take("shiftamt") else f"63 - __builtin_clzll({bits})"
    return op.compute(U32, f"{bits} ? {found} : -1", kind)


def _reverse(op: Operation) -> str:
    kind = op.type(("b32", "b64"))
    return op.compute(kind, f"reversed_bits({{0}}) >> {64 - kind.bits}", kind)


def _extract(op: Operation) -> str:
    kind = op.type(_WORDS)
    return op.compute(kind, f"bit_field({{0}}, {{1}}, {{2}}, {kind.bits}, {int(kind.kind == 's')})", kind, U32, U32)


def _insert(op: Operation) -> str:
    kind = op.type(("b32", "b64"))
    return op.compute(kind, f"with_bit_field({{0}}, {{1}}, {{2}}, {{3}}, {kind.bits})", kind, kind, U32, U32)


def _mask(op: Operation) -> str:
    kind, clamps = op.type(("b32", "u32", "s32")), int(op.need("clamp", "wrap") == "clamp")
    if op.name == "bmsk":
        return op.compute(kind, f"bit_mask({{0}}, {{1}}, {clamps})", U32, U32)
    return op.compute(kind, f"extended({{0}}, {{1}}, {int(kind.kind == 's')}, {clamps})", U32, U32)


_PERMUTATIONS = {
    "f4e": 0x6543_5432_4321_3210,
    "b4e": 0x0123_7012_6701_5670,
    "rc8": 0x3333_2222_1111_0000,
    "ecl": 0x3333_3222_3211_3210,
    "ecr": 0x3210_2210_1110_0000,
    "rc16": 0x3232_1010_3232_1010,
}
"""Each mode's selectors, for the four values of the last operand."""


def _permute(op: Operation) -> str:
    kind, mode = op.type(("b32",)), op.take(*_PERMUTATIONS)
    selectors = f"{_PERMUTATIONS[mode]:#x}ull >> 16 * ({{2}} % 4)" if mode else "{2}"
    return op.compute(kind, f"permuted({{0}}, {{1}}, {selectors})", kind, kind, kind)


def _dot(op: Operation) -> str:
    by, count = (16 if op.need("lo", "hi") == "hi" else 0, 2) if op.name == "dp2a" else (0, 4)
    a, b = (int(op.type(("s32", "u32")) == S32) for _ in range(2))
    return op.compute(U32, f"dot_product({{0}}, {a}, {{1}} >> {by}, {b}, {count}) + {{2}}", U32, U32, U32)


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys(("add", "addc", "sub", "subc"), _add),
    **dict.fromkeys(("mul", "mul24", "mad", "mad24", "madc"), _multiply),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("clz", "popc"), _count_bits),
    **dict.fromkeys(("bmsk", "szext"), _mask),
    **dict.fromkeys(("dp2a", "dp4a"), _dot),
    "div": _plain("quotient({0}, {1})", 2, _NUMBERS),
    "rem": _plain("remainder_of({0}, {1})", 2, _NUMBERS),
    "abs": _plain("{0} < 0 ? -{0} : {0}", 1, _NUMBERS),
    "neg": _plain("-{0}", 1, _NUMBERS),
    "sad": _plain("{2} + ({0} < {1} ? {1} - {0} : {0} - {1})", 3, _NUMBERS),
    "and": _plain("{0} & {1}", 2, ("pred", *_BITS)),
    "or": _plain("{0} | {1}", 2, ("pred", *_BITS)),
    "xor": _plain("{0} ^ {1}", 2, ("pred", *_BITS)),
    "cnot": _plain("!{0}", 1, _BITS),
    "fns": _plain("nth_set_bit({0}, {1}, {2})", 3, ("b32",)),
    "not": _not,
    "lop3": _lookup,
    "shf": _funnel_shift,
    "bfind": _find_bit,
    "brev": _reverse,
    "bfe": _extract,
    "bfi": _insert,
    "prmt": _permute,
}
