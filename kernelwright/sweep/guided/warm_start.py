"""Fits hints and earlier measurements, whose knobs may only partly match, to this space."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernelwright.kernel.results import Measurement
from kernelwright.sweep.guided.covariance import Covariance
from kernelwright.sweep.guided.features import Features, is_number
from kernelwright.sweep.guided.grid import Floats, Grid
from kernelwright.sweep.guided.outcome import Outcome
from kernelwright.sweep.guided.scores import Scores, lessons

_LEADERS = 3
_LEARNING_STEPS = 15


class WarmStart:
    """A model of earlier measurements. Its guess is only one more feature, so a wrong one loses its weight."""

    def __init__(
        self,
        grid: Grid,
        names: Sequence[str],
        features: Features,
        earlier: Sequence[Measurement],
        rng: np.random.Generator,
    ) -> None:
        kept = [earlier[n] for n in lessons([Outcome.of(row) for row in earlier], rng)]
        self.leaders = [row.values for row in kept if row.status == "ok"][:_LEADERS]
        knobs = list(zip(names, grid.values, strict=True))
        positions = [[_position(values, row.values.get(name)) for name, values in knobs] for row in kept]
        self._points = features.of(np.array(positions))
        scores = Scores([Outcome.of(row) for row in kept])
        self._covariance = Covariance(features.weights, features.widths, features.families)
        self._covariance.learn(self._points, scores.values, _LEARNING_STEPS)
        whitener = np.linalg.inv(np.linalg.cholesky(self._covariance.among(self._points)))
        self._coefficients = (whitener @ scores.beyond_bounds(whitener) @ whitener).astype(np.float32)

    def guesses(self, points: Floats) -> Floats:
        return self._coefficients @ self._covariance.between(self._points, points)


def nearest_row(grid: Grid, names: Sequence[str], hint: Mapping[str, Any], rng: np.random.Generator) -> int:
    """The allowed configuration most like `hint`."""
    distance = np.zeros(grid.size)
    for knob, name in enumerate(names):
        if name in hint:
            distance += _distances(grid.values[knob], hint[name])[grid.positions[:, knob]]
    return int(rng.choice(np.flatnonzero(distance == distance.min())))


def _position(values: Sequence[Any], wanted: Any) -> int:
    """Of the nearest value, or -1 if none is at all like it."""
    if wanted in values:
        return values.index(wanted)
    distances = _distances(values, wanted)
    return int(distances.argmin()) if distances.min() < 1 else -1


def _distances(values: Sequence[Any], wanted: Any) -> Floats:
    """0 for the value itself, and up to 1 for the others."""

    def distance(value: Any) -> float:
        if is_number(value) and is_number(wanted):
            return math.tanh(abs(math.asinh(value) - math.asinh(wanted)) / 4)
        return float(value != wanted)

    return np.array([distance(value) for value in values])
