"""Proposes configurations, and learns from how they did."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernelwright.kernel.results import Measurement
from kernelwright.sweep.guided.covariance import Covariance
from kernelwright.sweep.guided.features import Features, odd_sizes
from kernelwright.sweep.guided.forecast import Forecast
from kernelwright.sweep.guided.grid import Floats, Grid, Integers
from kernelwright.sweep.guided.outcome import Outcome
from kernelwright.sweep.guided.scores import Scores, lessons
from kernelwright.sweep.guided.threads import one_thread
from kernelwright.sweep.guided.warm_start import WarmStart, nearest_row

_RANDOM_OPENING = 5
_OPENING_ODD_SIZE_PENALTY, _ODD_SIZE_PENALTY = 5.0, 18.0
"""In logarithms. The second is divided by the number of outcomes, so evidence soon outweighs it."""
_BOLDNESS = 1.9
"""A model fitted to a few times is too sure of itself, so its doubt is widened by this."""
_WARM_START_WEIGHT = 0.1
_SAMPLED, _CARRIED, _LEADERS = 1500, 100, 5
"""A shortlist holds a random sample, the last one's most promising, and the neighbours of leaders."""
_LEARNING_STEPS = 5
_LONGEST_FORECAST = 100


class Guide:
    """Chooses the next configurations from the outcomes so far."""

    @one_thread()
    def __init__(
        self,
        grid: Grid,
        names: Sequence[str],
        hints: Sequence[Mapping[str, Any]],
        earlier: Sequence[Measurement],
        rng: np.random.Generator,
    ) -> None:
        self._grid, self._rng, self._odd_sizes = grid, rng, odd_sizes(grid)
        self._features = features = Features(grid)
        varying = {names[knob] for knob in features.knobs}
        earlier = [row for row in earlier if not varying.isdisjoint(row.values)]
        self._warm_start = WarmStart(grid, names, features, earlier, rng) if earlier else None
        if self._warm_start:
            hints = [*hints, *self._warm_start.leaders]
            self._covariance = Covariance(
                [*features.weights, _WARM_START_WEIGHT], [*features.widths, 1], [*features.families, len(names)]
            )
        else:
            self._covariance = Covariance(features.weights, features.widths, features.families)
        self._hinted = [nearest_row(grid, names, hint, rng) for hint in hints if not varying.isdisjoint(hint)]
        self._rows: list[int] = []
        self._outcomes: list[Outcome] = []
        self._untried = np.ones(grid.size, bool)
        self._best_row, self._best_cost = 0, np.inf
        self._learned_at = 0
        self._forecast: Forecast | None = None
        self._shortlist: Integers = np.zeros(0, int)
        self._promising: Integers = np.zeros(0, int)

    @one_thread()
    def propose(self, count: int, locally: bool) -> list[int]:
        """`locally` keeps to configurations one knob away from the best, while there are any."""
        if len(self._rows) < len(self._hinted) + _RANDOM_OPENING:
            return self._opening(count)
        if self._forecast is None or self._forecast.room < count:
            self._forecast = self._new_forecast(count)
        favour = np.exp(-_ODD_SIZE_PENALTY / len(self._rows) * self._odd_sizes[self._shortlist])
        near = np.isin(self._shortlist, self._grid.neighbours(self._best_row)) if locally else False
        rows = []
        for _ in range(count):
            untried = self._untried[self._shortlist]
            gains = np.where(untried, self._forecast.gains(1 if locally else _BOLDNESS) * favour, -np.inf)
            choice = int(np.argmax(np.where(near, gains, -np.inf) if (near & untried).any() else gains))
            self._forecast.take(choice)
            rows.append(int(self._shortlist[choice]))
            self._untried[rows[-1]] = False
        self._promising = self._shortlist[np.argsort(-gains)[:_CARRIED]]
        return rows

    @one_thread()
    def tell(self, rows: Sequence[int], outcomes: Sequence[Outcome]) -> None:
        self._rows += rows
        self._outcomes += outcomes
        for row, outcome in zip(rows, outcomes, strict=True):
            if outcome.cost < self._best_cost:
                self._best_row, self._best_cost = row, outcome.cost
                # The shortlist lacks the new leader's neighbours.
                self._forecast = None
        if self._forecast and self._forecast.room:
            self._forecast.tell(outcomes)

    def _opening(self, count: int) -> list[int]:
        rows = [row for row in dict.fromkeys(self._hinted) if self._untried[row]][:count]
        self._untried[rows] = False
        appeal = self._rng.gumbel(size=self._grid.size) - _OPENING_ODD_SIZE_PENALTY * self._odd_sizes
        missing = count - len(rows)
        rows += np.argpartition(np.where(self._untried, -appeal, np.inf), missing - 1)[:missing].tolist()
        self._untried[rows] = False
        return rows

    def _new_forecast(self, count: int) -> Forecast:
        told = len(self._rows)
        chosen = lessons(self._outcomes, self._rng)
        rows, outcomes = np.array([self._rows[n] for n in chosen]), [self._outcomes[n] for n in chosen]
        points = self._points(rows)
        # One more outcome changes less and less, so the costly steps come more and more rarely.
        if told - self._learned_at >= max(3, told // 10):
            self._covariance.learn(points, Scores(outcomes).values, _LEARNING_STEPS)
            self._learned_at = told
        untried = np.flatnonzero(self._untried)
        sample = self._rng.choice(untried, min(len(untried), _SAMPLED + count), replace=False)
        neighbours = [self._grid.neighbours(row) for row in (*rows[:_LEADERS], *self._promising[:_LEADERS])]
        shortlist = np.unique(np.concatenate([sample, self._promising, *neighbours]))
        self._shortlist = self._rng.permutation(shortlist[self._untried[shortlist]])
        room = min(len(self._shortlist), max(count, min(4 + told // 40, _LONGEST_FORECAST)))
        return Forecast(self._covariance, points, outcomes, self._points(self._shortlist), room)

    def _points(self, rows: Integers) -> Floats:
        points = self._features.of(self._grid.positions[rows])
        return np.column_stack([points, self._warm_start.guesses(points)]) if self._warm_start else points
