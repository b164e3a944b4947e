"""Arithmetic that users and models write, cleared against an allow-list before it is evaluated."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Mapping
from keyword import iskeyword
from typing import Any

from kernelwright.errors import KnobError, suggest

MAX_LENGTH = 1000
FUNCTIONS: Mapping[str, Callable[..., Any]] = {"min": min, "max": max, "abs": abs}
_ALLOWED = (
    *(ast.Expression, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Call, ast.Tuple, ast.List),
    *(ast.Name, ast.Constant, ast.Load, ast.boolop, ast.unaryop, ast.cmpop, ast.operator),
)
_TRUTHS = {"true": True, "false": False, "TRUE": True, "FALSE": False}
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|&&|\|\||!(?!=)|[^\W\d]\w*|\.?\d(?:[eEpP][+-]|[\w.])*""")
# Python's `not` binds less tightly than C's `!`, so that is parsed as two signs, which bind alike.
_OPERATORS = {"&&": " and ", "||": " or ", "!": "~+"}


def compile_expression(
    text: str,
    names: Collection[str],
    functions: Mapping[str, Callable[..., Any]] = FUNCTIONS,
    example: str = "TILE_I * TILE_J <= 256",
) -> Callable[[Mapping[str, Any]], Any]:
    """A function of the names' values. C's `&&`, `||`, `!`, `true`, `false` and numbers are understood too."""
    try:
        if len(text.strip()) > MAX_LENGTH:
            raise SyntaxError(f"it is over the limit of {MAX_LENGTH} characters")
        python = _TOKEN.sub(lambda token: token[0] if token[0] in names else _in_python(token[0]), text).strip()
        tree = ast.parse(python, mode="eval")
        for node in ast.walk(tree):
            _clear(node, text, names, functions)
        code = compile(ast.fix_missing_locations(_Rewriter().visit(tree)), "<expression>", "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise KnobError(
            f"Cannot read the expression {text[:80]!r}: {getattr(error, 'msg', error)}.",
            f"Write it as in Python, such as '{example}'.",
        ) from None
    scope = {"__builtins__": {}, **functions, **{f"<{kind.__name__}>": f for kind, f in _BOUNDED.items()}}
    return lambda values: eval(code, scope, values)


def names_in(text: str) -> set[str]:
    """Those whose values an expression needs: no function that it calls, and no word of the syntax."""
    words = (token for token in _TOKEN.finditer(text) if not text[token.end() :].lstrip().startswith("("))
    return {word[0] for word in words if word[0].isidentifier() and not iskeyword(word[0])} - _TRUTHS.keys()


def constant_value(text: str) -> int | None:
    """The value of a C integer constant expression such as `(64u + 2)`, if it is one."""
    value = _constant(text.replace("/", "//"))
    return int(value) if isinstance(value, int) else None


def meaning(value: Any) -> Any:
    """What a knob's value is to C: `false`, `0x0` and `(1 - 1)` are all zero. A name stays as it is."""
    if not isinstance(value, str) or "'" in value or '"' in value:
        return value
    number = _constant(value)
    if isinstance(number, float) and not re.search(r"\.|\d[eE]", value):
        number = constant_value(value)  # integers divide as integers
    return number if isinstance(number, int | float) else value


def _constant(text: str) -> Any:
    try:
        return compile_expression(text, ())({})
    except (KnobError, ArithmeticError, TypeError, ValueError):
        return None


def _in_python(token: str) -> str:
    if token[0] in "'\"":
        # It is compared with a knob's value, so it has to be read as that is.
        return token if isinstance(meant := meaning(token[1:-1]), str) else f"({meant})"
    if octal := re.fullmatch(r"0([0-7]+)[uUlL]*", token):
        return f"0o{octal[1]}"
    if number := re.fullmatch(r"(0[xX][\da-fA-F]+|0[bB][01]+|\d+)[uUlL]*|([\d.]+(?:[eE][+-]?\d+)?)[fFlLhH]", token):
        return number[1] or number[2]
    return _OPERATORS.get(token) or str(_TRUTHS.get(token, token))


def _clear(node: ast.AST, text: str, names: Collection[str], functions: Collection[str]) -> None:
    if isinstance(node, ast.Name) and node.id not in names and node.id not in functions:
        raise KnobError(f"Unknown knob '{node.id}' in the expression {text!r}.", suggest(node.id, names))
    foreign_call = isinstance(node, ast.Call) and getattr(node.func, "id", "") not in functions
    if foreign_call or not isinstance(node, _ALLOWED):
        raise KnobError(
            f"The expression {text!r} uses {ast.unparse(node)!r}, which is not allowed.",
            f"Use knobs, numbers, arithmetic, comparisons, and, or, not, and the functions {', '.join(functions)}.",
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


class _Rewriter(ast.NodeTransformer):
    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        inner = node.operand
        if isinstance(node.op, ast.Invert) and isinstance(inner, ast.UnaryOp) and isinstance(inner.op, ast.UAdd):
            return ast.UnaryOp(ast.Not(), inner.operand)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) not in _BOUNDED:
            return node
        return ast.Call(ast.Name(f"<{type(node.op).__name__}>", ast.Load()), [node.left, node.right], [])
