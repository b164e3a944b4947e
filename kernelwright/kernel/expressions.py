"""Arithmetic that users and models write, cleared against an allow-list before it is evaluated."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from kernelwright.errors import KnobError, suggest

MAX_LENGTH = 1000
_FUNCTIONS = {"min": min, "max": max, "abs": abs}
_ALLOWED = (
    *(ast.Expression, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Call, ast.Tuple, ast.List),
    *(ast.Name, ast.Constant, ast.Load, ast.boolop, ast.unaryop, ast.cmpop, ast.operator),
)


def compile_expression(text: str, names: Collection[str]) -> Callable[[Mapping[str, Any]], Any]:
    """A function of the names' values. C's `&&` and `||` are understood too."""
    python = text.replace("&&", " and ").replace("||", " or ").strip()
    try:
        if len(python) > MAX_LENGTH:
            raise SyntaxError(f"it is over the limit of {MAX_LENGTH} characters")
        tree = ast.parse(python, mode="eval")
        for node in ast.walk(tree):
            _clear(node, text, names)
        code = compile(ast.fix_missing_locations(_Bounded().visit(tree)), "<expression>", "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise KnobError(
            f"Cannot read the expression {text[:80]!r}: {getattr(error, 'msg', error)}.",
            "Write it as in Python, such as 'TILE_I * TILE_J <= 256'.",
        ) from None
    scope = {"__builtins__": {}, **_FUNCTIONS, **{f"<{kind.__name__}>": f for kind, f in _BOUNDED.items()}}
    return lambda values: eval(code, scope, values)


def constant_value(text: str) -> int | None:
    """The value of a C integer constant expression such as `(64u + 2)`, if it is one."""
    python = re.sub(r"(?<=\d)[uUlL]+\b", "", text).replace("/", "//")
    try:
        value = compile_expression(python, ())({})
    except (KnobError, ArithmeticError, TypeError, ValueError):
        return None
    return value if isinstance(value, int) else None


def _clear(node: ast.AST, text: str, names: Collection[str]) -> None:
    if isinstance(node, ast.Name) and node.id not in names and node.id not in _FUNCTIONS:
        raise KnobError(f"Unknown knob '{node.id}' in the expression {text!r}.", suggest(node.id, names))
    foreign_call = isinstance(node, ast.Call) and getattr(node.func, "id", "") not in _FUNCTIONS
    if foreign_call or not isinstance(node, _ALLOWED):
        raise KnobError(
            f"The expression {text!r} uses {ast.unparse(node)!r}, which is not allowed.",
            "Use knobs, numbers, arithmetic, comparisons, and, or, not, min, max and abs.",
        )


def _small(base: float, exponent: float) -> float:
    if abs(base) > 2**64 or abs(exponent) > 64:
        raise OverflowError("the power or shift is too large")
    return exponent


# Unchecked, these could exhaust memory: 9**9**9, 1 << 10**12, 'x' * 10**12, '%999999999d' % 1.
# The unary plus refuses anything but a number.
_BOUNDED: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Pow: lambda a, b: a ** _small(a, b),
    ast.LShift: lambda a, b: a << _small(a, b),
    ast.Mult: lambda a, b: +a * +b,
    ast.Mod: lambda a, b: +a % b,
}


class _Bounded(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) not in _BOUNDED:
            return node
        return ast.Call(ast.Name(f"<{type(node.op).__name__}>", ast.Load()), [node.left, node.right], [])
