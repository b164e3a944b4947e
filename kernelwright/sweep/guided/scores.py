"""Outcomes as the model sees them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from kernelwright.sweep.guided.grid import Floats, Integers
from kernelwright.sweep.guided.outcome import Outcome

MAX_LESSONS = 200
"""The model is given no more outcomes than this, so a choice costs the same however long the search."""
_FAILURE_QUANTILE = 0.55
"""A failure counts as a middling time, because the best configuration often lies next to a hardware limit."""


class Scores:
    """Ranks, spread like a normal distribution: a very slow outlier weighs little, and the leaders stand apart."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        costs = np.array([outcome.cost for outcome in outcomes])
        self.failed = np.isinf(costs)
        self._bounded = np.array([outcome.is_bound for outcome in outcomes])
        ordered = np.sort(costs[~self.failed])
        ranks = (np.searchsorted(ordered, costs) + np.searchsorted(ordered, costs, "right")) / 2
        values = ndtri(np.where(self.failed, _FAILURE_QUANTILE, ranks / max(len(ordered), 1)))
        self.values: Floats = (values - values.mean()) / (values.std() + 1e-6)

    def beyond_bounds(self, whitener: Floats) -> Floats:
        """Moves each bound to where the other outcomes suggest that its true value lies, past the bound."""
        values, bounds = self.values.copy(), self.values[self._bounded]
        diagonal = np.square(whitener[:, self._bounded]).sum(0)
        for _ in range(3 if len(bounds) else 0):
            solved = whitener @ values @ whitener
            spread = np.sqrt((solved @ values + 1e-9) / len(values) / diagonal)
            left_out = values[self._bounded] - solved[self._bounded] / diagonal
            depth = np.clip((bounds - left_out) / spread, -8, 6)
            expected = np.maximum(bounds, left_out + spread * normal_density(depth) / ndtr(-depth))
            values[self._bounded] = (values[self._bounded] + expected) / 2
        return values


def lessons(outcomes: Sequence[Outcome], rng: np.random.Generator) -> Integers:
    """Which outcomes to learn from, best first: the leaders, and a sample of the rest."""
    order = np.argsort([outcome.cost for outcome in outcomes], kind="stable")
    if len(order) <= MAX_LESSONS:
        return order
    half = MAX_LESSONS // 2
    return np.concatenate([order[:half], rng.choice(order[half:], half, replace=False)])


def normal_density(x: Floats) -> Floats:
    return np.asarray(np.exp(-x * x / 2) / math.sqrt(2 * math.pi))
