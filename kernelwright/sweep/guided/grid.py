"""A search space as a table of small integers, so that a million configurations stay cheap."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]


class Grid:
    """A configuration is known by its row, which holds the position of each knob's value."""

    def __init__(self, values: Sequence[Sequence[Any]], positions: Integers) -> None:
        self.values, self.positions = values, positions
        self.size = len(positions)
        # Random multipliers, unlike strides, cannot run out of bits however many combinations there are.
        self._multipliers = np.random.default_rng(0).integers(2**62, size=len(values))

    @classmethod
    def listing(cls, values: Sequence[Sequence[Any]], configurations: Sequence[Sequence[Any]]) -> Grid:
        positions = _blank(values, len(configurations))
        for knob, choices in enumerate(values):
            place = {value: n for n, value in enumerate(choices)}
            positions[:, knob] = [place[configuration[knob]] for configuration in configurations]
        return cls(values, positions)

    @classmethod
    def numbered(cls, values: Sequence[Sequence[Any]], numbers: Integers) -> Grid:
        """`numbers` count through all the combinations, with the last knob changing fastest."""
        positions = _blank(values, len(numbers))
        for knob in reversed(range(len(values))):
            numbers, positions[:, knob] = np.divmod(numbers, len(values[knob]))
        return cls(values, positions)

    def configurations(self, rows: Iterable[int]) -> list[tuple[Any, ...]]:
        table = self.positions[list(rows)].tolist()
        return [tuple(choices[n] for choices, n in zip(self.values, row, strict=True)) for row in table]

    def neighbours(self, row: int) -> Integers:
        """The rows that differ from `row` in one knob."""
        knobs, places = self._moves
        steps = places - self.positions[row, knobs]
        wanted = (self._keys[row] + steps * self._multipliers[knobs])[steps != 0]
        found = self._order[np.searchsorted(self._keys, wanted, sorter=self._order) % self.size]
        return np.asarray(found[self._keys[found] == wanted])

    @functools.cached_property
    def _moves(self) -> tuple[Integers, Integers]:
        counts = [len(choices) for choices in self.values]
        return np.repeat(np.arange(len(counts)), counts), np.concatenate([np.arange(count) for count in counts])

    @functools.cached_property
    def _keys(self) -> Integers:
        keys = np.zeros(self.size, np.int64)
        for column, multiplier in zip(self.positions.T, self._multipliers, strict=True):
            keys += column * multiplier
        return keys

    @functools.cached_property
    def _order(self) -> Integers:
        return np.argsort(self._keys)


def _blank(values: Sequence[Sequence[Any]], size: int) -> Integers:
    return np.zeros((size, len(values)), np.min_scalar_type(max(map(len, values), default=0)), order="F")
