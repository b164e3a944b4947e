"""The statement that chooses a variant, and the comment on it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Sequence

from kernelwright.kernel.results import Dispatch
from kernelwright.kernel.workloads import Limit, Rule

_WIDTH = 100


def choice(rules: Sequence[Rule], statements: Sequence[Sequence[str]], nullable: Collection[str] = ()) -> str:
    """`statements` are each variant's. A null pointer among `nullable` goes to the last rule."""
    lines: list[str] = []
    for rule in rules:
        followed = (factor.partition("->")[0] for limit in rule.limits for factor in limit.factors if "->" in factor)
        tests = [*dict.fromkeys(name for name in followed if name in nullable), *map(_test, rule.limits)]
        opening = f"if ({' && '.join(tests)}) {{" if tests else "{"
        lines += [f"}} else {opening}" if lines else opening, *(f"    {line}" for line in statements[rule.variant])]
    return "".join(f"    {line}\n" for line in (*lines, "}"))


def account(dispatch: Dispatch, device: str) -> str:
    """What was measured."""
    used = dict.fromkeys(factor for rule in dispatch.rules for limit in rule.limits for factor in limit.factors)
    sizes = (", ".join(f"{name}={edge.scalars[name]}" for name in used) for edge in dispatch.edges)
    text = f"Chooses by size among {len(dispatch.variants)} variants, as they were timed on {device}."
    if dispatch.edges:
        text += f" It was checked on both sides of each boundary: {'; '.join(dict.fromkeys(sizes))}."
    return text


def as_comment(text: str) -> str:
    text = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)", " ", text)
    return textwrap.fill(f"{text} */", _WIDTH, initial_indent="/* ", subsequent_indent="   ") + "\n"


def _test(limit: Limit) -> str:
    """A product of doubles cannot overflow, and is exact as far as any memory reaches."""
    cast = "(double)" if len(limit.factors) > 1 else ""
    return f"{' * '.join(cast + factor for factor in limit.factors)} < {limit.below}"
