"""Chooses the configurations to try next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernelwright.kernel.results import Measurement
from kernelwright.sweep.guided.grid import Grid
from kernelwright.sweep.guided.outcome import Evaluate
from kernelwright.sweep.guided.warm_start import nearest_row

_OPENING = 10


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
    rng = np.random.default_rng(seed)
    timed = sorted((row for row in earlier if row.status == "ok"), key=lambda row: row.time_ms or 0)
    nearest = [nearest_row(grid, names, hint, rng) for hint in [*hints, *(row.values for row in timed[:3])]]
    shuffled = rng.permutation(grid.size)[:budget].tolist()
    opening = [row for row in nearest if row is not None] + shuffled[:_OPENING]
    costs: dict[int, float] = {}
    while len(costs) < budget:
        leaders = sorted(costs, key=costs.__getitem__)[: 2 if stop_early else 5]
        wanted = opening + [row for leader in leaders for row in rng.permutation(grid.neighbours(leader)).tolist()]
        rows = [row for row in dict.fromkeys(wanted + ([] if stop_early else shuffled)) if row not in costs]
        rows = rows[: min(batch, budget - len(costs))]
        outcomes = evaluate(rows) if rows else []
        if not rows or len(outcomes) < len(rows):
            return
        costs.update(zip(rows, (outcome.cost for outcome in outcomes), strict=True))
