"""From a table of times to the fewest variants, and a tree that tells their shapes apart."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from kernelwright.kernel.workloads import Workload

NEAR = 1.03
"""A variant serves a shape where it is within this of the best."""
BASELINE = 0
"""The original's place among the contenders."""
_CLEARLY_SLOWER = 1.1
_MAX_PAIRED_SCALARS = 6

Times = Mapping[int, float]
"""By contender, at one shape."""


@dataclass(frozen=True)
class Split:
    """Shapes whose product of `factors` is at most that of `low` go one way, and those from `high` on the other."""

    factors: tuple[str, ...]
    low: Workload
    high: Workload
    below: Tree
    above: Tree


Tree = Split | int


def serving(times: Times, winner: int | None) -> set[int]:
    """The contenders that may run at a shape. None is slower than the original.

    A confirmation has more samples than `times`, so its winner stays unless it is clearly beaten.
    """
    best = min(times.values())
    found = {contender for contender, time in times.items() if time <= min(NEAR * best, times[BASELINE])}
    return found | {one for one, time in times.items() if one == winner and time <= _CLEARLY_SLOWER * best}


def grow_tree(workloads: Sequence[Workload], times: Sequence[Times], allowed: Sequence[Collection[int]]) -> Tree:
    """Its leaves are as few contenders as give each shape one that it allows."""
    return _Grower(workloads, times, allowed).tree()


def leaf_for(tree: Tree, workload: Workload) -> int:
    while isinstance(tree, Split):
        tree = tree.below if product(tree.factors, workload) <= product(tree.factors, tree.low) else tree.above
    return tree


def leaves_of(tree: Tree) -> list[int]:
    return [tree] if isinstance(tree, int) else list(dict.fromkeys([*leaves_of(tree.below), *leaves_of(tree.above)]))


def product(factors: Iterable[str], workload: Workload) -> int:
    return math.prod(workload.scalars[name] for name in factors)


class _Grower:
    def __init__(
        self, workloads: Sequence[Workload], times: Sequence[Times], allowed: Sequence[Collection[int]]
    ) -> None:
        self._workloads, self._times, self._allowed = workloads, times, list(map(set, allowed))
        for workload in workloads:
            self._reconcile([n for n, other in enumerate(workloads) if other.scalars == workload.scalars])
        self._cover = functools.cache(self._fewest)

    def tree(self) -> Tree:
        shapes = frozenset(range(len(self._workloads)))
        chosen = set(self._cover(shapes))
        self._allowed = [allowed & chosen for allowed in self._allowed]
        self._cover.cache_clear()
        return self._grown(shapes)

    def _reconcile(self, alike: list[int]) -> None:
        """No rule can tell these shapes apart, so they get one contender, which slows none of them."""
        common = set.intersection(*(self._allowed[n] for n in alike))
        if not common:
            times = [self._times[n] for n in alike]
            harmless = [one for one in times[0] if all(each.get(one, math.inf) <= each[BASELINE] for each in times)]
            common = {min(harmless, key=lambda one: sum(math.log(each[one]) for each in times))}
        for n in alike:
            self._allowed[n] = common

    def _fewest(self, shapes: frozenset[int]) -> tuple[int, ...]:
        if not shapes:
            return ()
        hardest = min(sorted(shapes), key=lambda n: len(self._allowed[n]))
        covers = [
            (contender, *self._cover(frozenset(n for n in shapes if contender not in self._allowed[n])))
            for contender in sorted(self._allowed[hardest])
        ]
        return min(covers, key=lambda cover: (len(cover), self._cost(shapes, cover)))

    def _cost(self, shapes: Iterable[int], cover: Iterable[int]) -> float:
        return sum(math.log(min(self._times[n][one] for one in self._allowed[n].intersection(cover))) for n in shapes)

    def _grown(self, shapes: frozenset[int]) -> Tree:
        if len(cover := self._cover(shapes)) == 1:
            return cover[0]
        options = []
        for factors in self._features(shapes):
            products = {n: product(factors, self._workloads[n]) for n in shapes}
            for last in sorted(set(products.values()))[:-1]:
                below = frozenset(n for n in shapes if products[n] <= last)
                options.append((factors, below, shapes - below))

        def merit(sides: Iterable[frozenset[int]]) -> tuple[int, float]:
            covers = [(side, self._cover(side)) for side in sides]
            return sum(len(cover) for _, cover in covers), round(sum(self._cost(*pair) for pair in covers), 9)

        factors, below, above = min(options, key=lambda option: merit(option[1:]))
        key = functools.partial(product, factors)
        low, high = (pick((self._workloads[n] for n in side), key=key) for pick, side in ((max, below), (min, above)))
        return Split(factors, low, high, self._grown(below), self._grown(above))

    def _features(self, shapes: frozenset[int]) -> list[tuple[str, ...]]:
        """The whole product comes first and wins a tie: the amount of work says most about a shape never timed."""
        scalars = [self._workloads[n].scalars for n in sorted(shapes)]
        values = {name: tuple(each[name] for each in scalars) for name in scalars[0]}
        varying = [name for name in values if len(set(values[name])) > 1]
        sizes = [name for name in varying if min(values[name]) > 0]
        pairs = itertools.combinations(sizes[:_MAX_PAIRED_SCALARS], 2)
        return list(dict.fromkeys([tuple(sizes[:_MAX_PAIRED_SCALARS]), *((name,) for name in varying), *pairs]))
