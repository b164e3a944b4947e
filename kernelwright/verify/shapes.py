"""The sizes at which a test is run: what `dim` returns, call after call."""

from __future__ import annotations

import functools
import math
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass

_PRIMES = (13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67)
_AXES, _SHORT = 6, 3
MAX_AXES = 4
"""That are made long one at a time."""
_FIRST_POWER = 4
_THIN = (5, 3, 7)


@dataclass(frozen=True)
class Shape:
    """A rule that gives each call of `dim` a size."""

    name: str
    choices: tuple[tuple[str, float], ...] = ()
    """See `choose_size` in sandbox/script_words.py."""

    @property
    def is_above_nominal(self) -> bool:
        return any(kind == "times" and amount > 1 for kind, amount in self.choices)

    @property
    def is_timed(self) -> bool:
        return not self.choices or self.choices[0][0] in ("timed", "between")


NOMINAL = Shape("nominal")


def plan_shapes(seed: int) -> dict[str, Shape]:
    """Cheapest first. Within a shape the axes differ, so that a kernel which mixes them up fails."""
    draw = random.Random(seed)
    odd = [("exactly", float(prime)) for prime in draw.sample(_PRIMES, _AXES)]
    least = ("above_least", 0.0)
    powers = draw.sample([0.62, 0.65, 0.68, 0.71, 0.74, 0.77], _AXES)
    shapes = [
        Shape("odd", tuple(odd)),
        Shape("smallest", (least,)),
        Shape("tiny", tuple(("above_least", float(n)) for n in draw.sample(range(1, 8), _AXES))),
        Shape("swapped", tuple(odd[axis ^ 1] for axis in range(_AXES))),
        # One short of a power of two leaves a remainder at every width of vector and tile.
        Shape("ragged", tuple(("exactly", float(n)) for n in (127, 31, 63, 15))),
        Shape("even", tuple(("exactly", float(n)) for n in (64, 32, 48, 16))),
        *(Shape(f"thin {n + 1}", tuple(least if axis == n else odd[axis] for axis in range(3))) for n in range(3)),
        Shape("medium", tuple(("power", power - 0.1 if axis else power) for axis, power in enumerate(powers))),
        Shape("large", tuple(("fraction", n / 100) for n in draw.sample(range(55, 80, 2), _AXES))),
        NOMINAL,
    ]
    return {shape.name: shape for shape in shapes}


def timed_shapes(count: int) -> dict[str, Shape]:
    """Those of a script whose `dim` lists sizes. One of them has the nominal sizes."""
    shapes = [Shape(f"timed shape {n + 1}", (("timed", n),)) for n in range(count if count > 1 else 0)]
    return {shape.name: shape for shape in shapes}


def between(sizes: tuple[int, ...]) -> Shape:
    """Each `dim` that lists sizes gives its own of these, or the next valid one below. The others stay nominal."""
    return Shape(f"between {sizes}", tuple(("between", size) for size in sizes))


def long_shapes(written: tuple[int, ...], cut: tuple[int, ...]) -> dict[str, Shape]:
    """Where sizes were cut, shapes of no more work that still reach what only large ones do.

    The last axis at its written length meets the paths for long rows. Others, well past their cut, meet many tiles.
    """
    axes, shapes = range(len(cut)), {}
    past = [min(length, 5 * shorter // 2 + 1) for length, shorter in zip(written, cut, strict=False)]
    for chosen in axes[:_AXES]:
        longest = written[chosen] if chosen == axes[-1] else past[chosen]
        planned = {f"long {chosen + 1}": [longest if axis == chosen else _SHORT for axis in axes]}
        if len(cut) > 2:
            planned[f"flat {chosen + 1}"] = [_SHORT if axis == chosen else past[axis] for axis in axes]
        for name, sizes in planned.items():
            if math.prod(sizes) <= math.prod(cut) and any(map(operator.gt, sizes, cut)):
                shapes[name] = Shape(name, tuple(("uncut", float(size)) for size in sizes))
    return shapes


def ladders(nominal: tuple[int, ...], seed: int) -> list[list[list[Shape]]]:
    """Each climbs the powers of two, with a size on either side of each: an axis alone, and then all together."""
    draw, axes = random.Random(seed), len(nominal)

    def rungs(length: int, shape: Callable[[int], Shape]) -> list[list[Shape]]:
        powers = [1 << power for power in range(_FIRST_POWER, (length - 1).bit_length())]
        return [[shape(size) for size in (n - 1, n, draw.randrange(n + 2, 2 * n - 1), n + 1)] for n in powers]

    def alone(axis: int, size: int) -> Shape:
        return _with_one_axis(f"{size} on axis {axis + 1}", ("exactly", size), axis, axes)

    found = [rungs(length, functools.partial(alone, axis)) for axis, length in enumerate(nominal[:MAX_AXES])]
    if axes > 1:
        found.append(rungs(sorted(nominal)[-2], lambda size: Shape(f"all {size}", (("exactly", size),))))
    return found


def above(factor: float, axes: int) -> Shape:
    """The product of its sizes is `factor` times the nominal one."""
    return Shape(f"{factor} times", (("times", factor ** (1 / axes)),))


def long(factor: float, axis: int, axes: int) -> Shape:
    return _with_one_axis(f"{factor} times on axis {axis + 1}", ("times", factor), axis, axes)


def _with_one_axis(name: str, choice: tuple[str, float], axis: int, axes: int) -> Shape:
    return Shape(name, tuple(choice if n == axis else ("exactly", _THIN[n % len(_THIN)]) for n in range(axes)))
