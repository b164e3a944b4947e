"""Fits hints and earlier measurements, whose knobs may only partly match, to this space."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernelwright.sweep.guided.grid import Floats, Grid


def nearest_row(grid: Grid, names: Sequence[str], hint: Mapping[str, Any], rng: np.random.Generator) -> int | None:
    """The allowed configuration most like `hint`. None if it names no knob of ours."""
    if hint.keys().isdisjoint(names):
        return None
    distance = np.zeros(grid.size)
    for knob, name in enumerate(names):
        if name in hint:
            distance += _distances(grid.values[knob], hint[name])[grid.positions[:, knob]]
    return int(rng.choice(np.flatnonzero(distance == distance.min())))


def _distances(choices: Sequence[Any], wanted: Any) -> Floats:
    """0 for the value itself, and up to 1 for the others."""

    def distance(value: Any) -> float:
        if isinstance(value, int | float) and isinstance(wanted, int | float):
            return math.tanh(abs(math.asinh(value) - math.asinh(wanted)) / 4)
        return float(value != wanted)

    return np.array([distance(value) for value in choices])
