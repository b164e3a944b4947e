"""The sizes at which a test is run: what `dim` returns, call after call."""

from __future__ import annotations

import math
import operator
import random
from dataclasses import dataclass

_PRIMES = (13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67)
_AXES, _SHORT = 6, 3


@dataclass(frozen=True)
class Shape:
    """A rule that gives each call of `dim` a size."""

    name: str
    choices: tuple[tuple[str, float], ...] = ()
    """See `choose_size` in the script worker. No size is ever above the one that the script wrote."""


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
