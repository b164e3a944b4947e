"""The ways in which two values of a knob can be alike. The model learns which of them matter."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from kernelwright.sweep.guided.grid import Floats, Grid, Integers

# How much each likeness counts before anything is measured.
_SWITCH, _CATEGORY = 0.2, 0.3
_TREND, _STEPS, _IDENTITY, _POWER_OF_TWO, _DIVISIBILITY = 0.3, 0.2, 0.04, 0.12, 0.03
_MOST_COLUMNS = 32
"""Per likeness, however many values a knob has."""
_SIZE_LIKE = 32
"""A knob that reaches this is probably a size, which hardware likes to be a power of two."""


class Features:
    """Maps configurations to points. A likeness is a group of columns that share one weight."""

    def __init__(self, grid: Grid) -> None:
        self._tables: dict[int, Floats] = {}
        self.weights: list[float] = []
        self.widths: list[int] = []
        self.knobs: list[int] = []
        for knob, values in enumerate(grid.values):
            shares = np.bincount(grid.positions[:, knob], minlength=len(values)) / grid.size
            if shares.max() == 1:
                continue
            weights, tables = zip(*_likenesses(values), strict=True)
            self.weights += weights
            self.widths += [table.shape[1] for table in tables]
            self.knobs += [knob] * len(tables)
            table = np.hstack(tables)
            # The extra row serves position -1, an unknown value: it sits at the centre.
            self._tables[knob] = np.vstack([table - shares @ table, np.zeros(table.shape[1])]).astype(np.float32)

    def of(self, positions: Integers) -> Floats:
        return np.hstack([table[positions[:, knob]] for knob, table in self._tables.items()])


def odd_sizes(grid: Grid) -> Floats:
    """For each configuration, how many of its sizes could be a power of two and are not."""
    counts = np.zeros(grid.size, np.float32)
    for knob, values in enumerate(grid.values):
        if _are_counts(values) and max(values) >= _SIZE_LIKE:
            counts += np.array([int(value).bit_count() > 1 for value in values])[grid.positions[:, knob]]
    return counts - float(counts.min())


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and abs(float(value)) < math.inf


def _likenesses(values: Sequence[Any]) -> Iterator[tuple[float, Floats]]:
    if len(values) == 2:
        yield _SWITCH, _scaled([0, 1])
    elif not all(map(is_number, values)):
        yield _CATEGORY, _identity(len(values))
    else:
        numbers = np.array(values, float)
        magnitudes = np.log(numbers) if numbers.min() > 0 else np.arcsinh(numbers)
        place = (_scaled(magnitudes) + _scaled(numbers.argsort().argsort())) / 2
        yield _TREND, place
        yield _STEPS, _steps(place)
        # Small integers often number alternatives, and then their order means nothing.
        yield _IDENTITY, _identity(len(values))
        if _are_counts(values) and any(int(value).bit_count() > 1 for value in values):
            yield _POWER_OF_TWO, _scaled([int(value).bit_count() == 1 for value in values])
            yield _DIVISIBILITY, _scaled([int(value & -value).bit_length() for value in values])


def _are_counts(values: Sequence[Any]) -> bool:
    return all(isinstance(value, Integral) and int(value) >= 0 for value in values)


def _scaled(numbers: Sequence[float] | Floats | Integers) -> Floats:
    column = np.array(numbers, float)[:, None]
    return np.asarray((column - column.min()) / (np.ptp(column) or 1))


def _steps(place: Floats) -> Floats:
    """Points whose squared distance is their distance in `place`, which lets a time jump at a threshold."""
    edges = np.unique(np.quantile(place, np.linspace(0, 1, min(len(place), _MOST_COLUMNS))))
    return np.asarray(np.clip((place - edges[:-1]) / np.diff(edges), 0, 1) * np.sqrt(np.diff(edges)))


def _identity(count: int) -> Floats:
    """Points that are all a distance of 1 apart; roughly so, where there are many."""
    if count <= _MOST_COLUMNS:
        return np.eye(count) / math.sqrt(2)
    return np.random.default_rng(0).choice([-1.0, 1.0], (count, _MOST_COLUMNS)) / math.sqrt(2 * _MOST_COLUMNS)
