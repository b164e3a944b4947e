"""The sizes at which a module is checked, beside the nominal ones."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator

from kernelwright.verify.modules.sizing import Budget, Budgets, Sizes, Sizing, Tie

_PRIMES = ((37, 41, 43, 47, 53, 59, 61), (17, 19, 23, 29, 31), (9, 11, 13, 15), (3, 5, 7))
"""Odd, at any rate. Each row lies between two powers of two, so a kernel that rounds up to one is compiled once."""
_LONG = (4099, 1031, 259, 67)
_FEW = 8
"""A size below this, such as a number of colours, stays small in the small shapes."""
_HEAVY_STATE = 2**21
_MAX_ALONE = 6


class Shapes:
    """Of one test and seed. Each is valid as far as the meta device can tell."""

    def __init__(self, sizing: Sizing, nominal: Sizes, budgets: Budgets, seed: int) -> None:
        self._sizing, self._nominal, self._budgets, self._draw = sizing, nominal, budgets, random.Random(seed)
        self.least = sizing.shrunk(nominal, budgets.small)
        self.is_heavy = sum(map(math.prod, sizing.estimate(self.least).state)) > _HEAVY_STATE
        """Its weights are many whatever its sizes, so one instance must serve all cases."""
        self.is_costly = not budgets.costly.holds(sizing.estimate(self.least))
        """Whatever its sizes, so that few cases are affordable."""
        self._held = [tie for tie in sizing.ties if self.is_heavy and sizing.shapes_state(tie)]
        self.ties = [tie for tie in sizing.ties if tie not in self._held]
        if self._held:
            self.least = sizing.shrunk(nominal, budgets.small, self._held)
        self._small = budgets.small.around(sizing.estimate(self.least))
        # A costly problem's batch has shrunk to 1, and its one larger case should have a batch of 3.
        self._medium = budgets.medium.around(sizing.estimate(self.least), 4 if self.is_costly else 2)
        self.odd = self._odd()
        """Its sizes differ, so that a kernel which mixes them up fails."""

    def small(self, each_alone: bool) -> Iterator[Sizes]:
        sizing, ties = self._sizing, self.ties
        yield self._odd()
        yield sizing.fitted(self.odd, dict.fromkeys(ties, 1), self._small)
        for tie in ties[:_MAX_ALONE] if each_alone and not self.is_heavy else ():
            yield sizing.fitted(self.odd, {tie: 1}, self._small)

    def ragged(self) -> Sizes:
        """Several blocks and a remainder, along every axis at once."""
        start = self._sizing.shrunk(self._nominal, self._medium, self._held)
        wanted = {tie: (3 * start[tie[0]] // 4 + 2) | 1 for tie in self.ties}
        return self._sizing.fitted(start, wanted, self._medium)

    def few_rows(self) -> Sizes:
        """The nominal sizes, but for the first, which is usually the batch. Others shrink only if they must."""
        sizes = self._sizing.shrunk(self._nominal, self._small, self._held + self.ties[1:])
        return self._sizing.shrunk(sizes, self._medium, self._held)

    def long(self, has_small_blocks: bool) -> Iterator[Sizes]:
        """Each size alone past the written one, or at least past the usual blocks."""
        least = _LONG[2] if has_small_blocks else _LONG[1]
        for tie in self.ties[-_MAX_ALONE:]:
            written = self._sizing.written[tie[0]]
            past = min(max(2 * written + 3, _LONG[0] if written > _LONG[2] else least), self._budgets.longest)
            lengths = sorted({length for length in (past, written + 3, *_LONG) if length <= past}, reverse=True)
            if sizes := next(filter(None, (self.with_length(tie, length) for length in lengths)), None):
                yield sizes

    def with_length(self, tie: Tie, length: int, budget: Budget | None = None) -> Sizes | None:
        """The others are short, if they must be."""
        sizing, budget = self._sizing, budget or self._medium
        for start in (self.odd, self._thin()):
            if budget.holds(sizing.estimate(start | dict.fromkeys(tie, length), forward=False)):
                sizes = sizing.fitted(start, {tie: length}, budget)
                if sizes[tie[0]] > max(length // 2, start[tie[0]]):
                    return sizes
        return None

    def _thin(self) -> Sizes:
        wanted = dict(zip(self.ties, itertools.cycle(_PRIMES[-1]), strict=False))
        return self._sizing.fitted(self.odd, wanted, self._small)

    def _odd(self) -> Sizes:
        sizing = self._sizing
        for primes in _PRIMES:
            drawn = itertools.cycle(self._draw.sample(primes, len(primes)))
            thin = itertools.cycle(self._draw.sample(_PRIMES[-1], len(_PRIMES[-1])))
            wanted = {tie: next(drawn if self._nominal[tie[0]] >= _FEW else thin) for tie in self.ties}
            sizes = self.least | {label: size for tie, size in wanted.items() for label in tie}
            if self._small.holds(sizing.estimate(sizes, False)) and self._small.holds(sizing.estimate(sizes)):
                break
        return sizing.fitted(self.least, wanted, self._small)
