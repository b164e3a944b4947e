"""A kernel's problem size in terms of its arguments, as far as the tests' cases show it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.geometry import AXES
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.workloads import scalars_of

_MIN_SIZES = 3
"""A formula with a constant in it fits any one size, and many a pair."""


def extents_of(signature: Signature, cases: Sequence[Sequence[Array]]) -> dict[str, str]:
    """By `problem_size_x` and its like, a formula for each that has one."""
    scalars = [{n: v for n, v in scalars_of(signature, case).items() if isinstance(v, int)} for case in cases]
    found = {}
    for axis, letter in enumerate(AXES):
        if formula := next(_formulas([int(case[-1].item()[axis]) for case in cases], scalars), None):
            found[f"problem_size_{letter}"] = formula
    return found


def _formulas(extents: list[int], scalars: Sequence[Mapping[str, int]]) -> Iterator[str]:
    """Those that fit, the plainest first."""
    if set(extents) == {1}:
        yield "1"
    combinations = (itertools.combinations_with_replacement(scalars[0], count) for count in (1, 2, 3))
    products = {
        " * ".join(names): [math.prod(case[name] for name in names) for case in scalars]
        for names in itertools.chain(*combinations)
    }
    yield from (product for product, values in products.items() if values == extents)
    if len(set(extents)) == 1:
        yield str(extents[0])
    for product, values in products.items() if len(set(extents)) >= _MIN_SIZES else ():
        extent, value = max(zip(extents, values, strict=True))
        if min(extent, value) < 1:
            continue
        more, times, part = extent - value, extent // value, max(1, round(value / extent))
        fits = {
            f"{product} {'-' if more < 0 else '+'} {abs(more)}": [v + more for v in values],
            f"{product} * {times}": [v * times for v in values],
            # Where both roundings fit, the one that leaves no element out goes first.
            f"({product} + {part - 1}) / {part}": [-(-v // part) for v in values],
            f"{product} / {part}": [v // part for v in values],
        }
        yield from (formula for formula, results in fits.items() if results == extents)
