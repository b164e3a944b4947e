"""The ways in which two values of a knob can be alike. The model learns which of them matter."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from kernelwright.sweep.guided.grid import Floats, Grid, Integers

# How much each likeness counts before anything is measured.
_SWITCH, _CATEGORY = 0.13, 0.2
_TREND, _STEPS, _IDENTITY, _POWER_OF_TWO, _DIVISIBILITY = 0.3, 0.2, 0.04, 0.12, 0.03
_PRODUCTS = 0.3
"""Shared among the pairs that one knob is in."""
_MAX_FACTORS = 8
_MAX_COLUMNS = 32
"""Per likeness, however many values a knob has."""
_SIZE_LIKE = 32
"""A knob that reaches this is probably a size, which hardware likes to be a power of two."""


class Features:
    """Maps configurations to points. A likeness is a group of columns that share one weight."""

    def __init__(self, grid: Grid) -> None:
        self.weights: list[float] = []
        self.widths: list[int] = []
        self.families: list[int] = []
        """A likeness's knob, or -1 for a product of two. The weights of a family tend to rise and fall together."""
        self._tables: dict[int, Floats] = {}
        logarithms: dict[int, Floats] = {}
        for knob, values in enumerate(grid.values):
            shares = np.bincount(grid.positions[:, knob], minlength=len(values)) / grid.size
            if shares.max() == 1:
                continue
            weights, tables = zip(*_likenesses(values), strict=True)
            self._add(knob, weights, [table.shape[1] for table in tables])
            self._tables[knob] = _centred(np.hstack(tables), shares)
            if len(values) > 2 and _are_counts(values) and min(values) > 0:
                logarithms[knob] = _centred(np.log(np.array(values, float))[:, None], shares)
        self.knobs = list(self._tables)
        """Those that vary."""
        # Threads per block, registers and shared memory are all products of knobs.
        factors = sorted(logarithms, key=lambda knob: -len(logarithms[knob]))[:_MAX_FACTORS]
        self._factors = {knob: logarithms[knob] for knob in factors}
        pairs = [np.isin(factors, pair) for pair in itertools.combinations(factors, 2)]
        spans = np.array([np.ptp(table) for table in self._factors.values()])
        self._pairs = np.array([pair / (pair @ spans) for pair in pairs], np.float32).T
        self._add(-1, [_PRODUCTS / len(factors) for _ in pairs], [1] * len(pairs))

    def of(self, positions: Integers) -> Floats:
        points = _look_up(self._tables, positions)
        return np.hstack([points, _look_up(self._factors, positions) @ self._pairs]) if self._pairs.size else points

    def _add(self, family: int, weights: Sequence[float], widths: Sequence[int]) -> None:
        self.weights += weights
        self.widths += widths
        self.families += [family] * len(weights)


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


def _centred(table: Floats, shares: Floats) -> Floats:
    """The extra row serves position -1, an unknown value: it sits at the centre."""
    return np.vstack([table - shares @ table, np.zeros(table.shape[1])]).astype(np.float32)


def _look_up(tables: dict[int, Floats], positions: Integers) -> Floats:
    return np.hstack([table[positions[:, knob]] for knob, table in tables.items()])


def _are_counts(values: Sequence[Any]) -> bool:
    return all(isinstance(value, Integral) and int(value) >= 0 for value in values)


def _scaled(numbers: Sequence[float] | Floats | Integers) -> Floats:
    column = np.array(numbers, float)[:, None]
    return np.asarray((column - column.min()) / (np.ptp(column) or 1))


def _steps(place: Floats) -> Floats:
    """Points whose squared distance is their distance in `place`, which lets a time jump at a threshold."""
    edges = np.unique(np.quantile(place, np.linspace(0, 1, min(len(place), _MAX_COLUMNS))))
    return np.asarray(np.clip((place - edges[:-1]) / np.diff(edges), 0, 1) * np.sqrt(np.diff(edges)))


def _identity(count: int) -> Floats:
    """Points that are all a distance of 1 apart; roughly so, where there are many."""
    if count <= _MAX_COLUMNS:
        return np.eye(count) / math.sqrt(2)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (count, _MAX_COLUMNS))
    return np.asarray(signs / math.sqrt(2 * _MAX_COLUMNS))
