"""The course of a guided search: when it turns local, and when it stops."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernelwright.kernel.results import Measurement
from kernelwright.sweep.guided.grid import Grid
from kernelwright.sweep.guided.guide import Guide
from kernelwright.sweep.guided.outcome import Evaluate

_LARGEST_BATCH = 256
_LOCAL_SHARE = 0.06
_MIN_GAIN = 0.01
_MIN_PATIENCE = 60
"""Stopping early takes this many evaluations with no gain, and as many as the last gain took."""


def search(
    grid: Grid,
    names: Sequence[str],
    budget: int,
    evaluate: Evaluate,
    *,
    batch: int = 1,
    hints: Sequence[Mapping[str, Any]] = (),
    earlier: Sequence[Measurement] = (),
    stop_early: bool = False,
    seed: int | None = None,
) -> None:
    """Tries up to `budget` distinct rows, which is at most the whole grid. GuidedSearch explains the options."""
    if grid.size <= 1:
        evaluate(range(grid.size))
        return
    guide = Guide(grid, names, hints, earlier, np.random.default_rng(seed))
    tried, end, to_beat = 0, budget, math.inf
    while tried < end:
        rows = guide.propose(min(max(batch, 1), _LARGEST_BATCH, end - tried), locally=end - tried <= _LOCAL_SHARE * end)
        outcomes = evaluate(rows)
        if len(outcomes) < len(rows):
            return
        guide.tell(rows, outcomes)
        tried += len(rows)
        best = min((outcome.cost for outcome in outcomes if not outcome.is_bound), default=math.inf)
        if stop_early and best < to_beat:
            to_beat = best - _MIN_GAIN * abs(best)
            end = min(budget, tried + max(_MIN_PATIENCE, tried))
