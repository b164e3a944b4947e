"""The video instructions, which work on chosen bytes and halves of their operands."""

from __future__ import annotations

import re

from kernelwright.devices.virtual_gpu.ptx.operation import Operation, Translator
from kernelwright.devices.virtual_gpu.ptx.syntax import U32, Name, Operand

_FORMULAS = {
    "vadd": "{0} + {1}",
    "vsub": "{0} - {1}",
    "vabsdiff": "({0} < {1} ? {1} - {0} : {0} - {1})",
    "vmin": "({0} < {1} ? {0} : {1})",
    "vmax": "({0} > {1} ? {0} : {1})",
}
_AVERAGE = "({0} + {1} + ({0} + {1} >= 0)) >> 1"
_SHIFTS = {"vshl": "<<", "vshr": ">>"}
_TESTS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_PARTS = {"": (32, 0), "h0": (16, 0), "h1": (16, 16), **{f"b{n}": (8, 8 * n) for n in range(4)}}
"""The width and the place of what each scalar selector names."""


def _split(operand: Operand) -> tuple[Operand, str]:
    """From its selector, as in `r1.b0`."""
    if isinstance(operand, Name) and (found := re.fullmatch(r"(.+)\.([bh]\d+)", operand.text)):
        return Name(found[1]), found[2]
    return operand, ""


def _signs(op: Operation, name: str) -> list[str]:
    """Of the result and the two sources."""
    first = "u" if name == "vset" else op.type(("s32", "u32")).kind
    return [first, *(op.type(("s32", "u32")).kind for _ in range(2))]


def _result(op: Operation, name: str, sign: str, width: int) -> str:
    """Statements that set `z` from `x` and `y`."""
    if name == "vset":
        formula = f"x {_TESTS[op.need(*_TESTS)]} y"
    elif name in _SHIFTS:
        formula = f"x {_SHIFTS[name]} " + ("(y < 32 ? y : 32)" if op.need("clamp", "wrap") == "clamp" else "y % 32")
    else:
        formula = _FORMULAS.get(name, _AVERAGE).format("x", "y")
    if not op.take("sat"):
        return f"z = {formula};"
    least = -(1 << width - 1) if sign == "s" else 0
    most = least + (1 << width) - 1
    return f"z = {formula}; z = z < {least}ll ? {least}ll : z > {most}ll ? {most}ll : z;"


def _scalar(op: Operation) -> str:
    signs, (operands, selectors) = _signs(op, op.name), zip(*map(_split, op.operands(3, 1)), strict=True)
    second = op.take("add", "min", "max")
    if not _PARTS.keys() >= set(selectors) or (len(operands) == 4) != bool(second or selectors[0]):
        raise op.malformed("has selectors or operands that do not fit it.")
    (width, at), *parts = (_PARTS[selector] for selector in selectors[:3])
    a, b, *c = (op.read(source, U32) for source in operands[1:])
    x, y = (f"{sign}{n}({whole} >> {by})" for whole, sign, (n, by) in zip((a, b), signs[1:], parts, strict=True))
    value = "z"
    if second:
        value = _FORMULAS[f"v{second}"].format("z", f"{signs[0]}32({c[0]})")
    elif c:
        value = f"with_bit_field(z, {c[0]}, {at}, {width}, 32)"
    return (
        f"{{ s128 x = {x}, y = {y}, z; {_result(op, op.name, signs[0], width)} {op.write(operands[0], U32, value)} }}"
    )


def _simd(op: Operation) -> str:
    """On two halves or four bytes. A selector lists them from the highest, and those of b follow those of a."""
    name, count = op.name[:-1], int(op.name[-1])
    signs, width = _signs(op, name), 32 // count
    (target, *sources), selectors = zip(*map(_split, op.operands(4)), strict=True)
    kept, of_x, of_y = (
        [int(digit) for digit in reversed(selector[1:])] or range(first, first + count)
        for selector, first in zip(selectors, (0, 0, count), strict=False)
    )
    if len(of_x) != count or len(of_y) != count or max(*of_x, *of_y) >= 2 * count or max(kept) >= count:
        raise op.malformed("has selectors that do not fit it.")
    a, b, c = (op.read(source, U32) for source in sources)
    result, adds, steps = _result(op, name, signs[0], width), op.take("add"), []
    for n in sorted(set(kept)):
        x, y = (f"{sign}{width}(both >> {width * of[n]})" for sign, of in zip(signs[1:], (of_x, of_y), strict=True))
        merged = f"(all & ~{(1 << width) - 1 << width * n}u) | u32(u{width}(z)) << {width * n}"
        steps.append(f"x = {x}, y = {y}; {result} all = {'all + z' if adds else merged};")
    start = f"u64 both = u64({b}) << 32 | {a}; u32 all = {c}; s32 x, y, z;"
    return f"{{ {start} {' '.join(steps)} {op.write(target, U32, 'all')} }}"


TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys((*_FORMULAS, *_SHIFTS, "vset"), _scalar),
    **{f"{name}{count}": _simd for name in (*_FORMULAS, "vavrg", "vset") for count in (2, 4)},
}
