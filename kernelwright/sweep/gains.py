"""How much better one side of a confirmation is than the other, in an objective that is not just time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kernelwright.devices.program import Program
from kernelwright.kernel.metrics import TIME
from kernelwright.kernel.scorer import Facts, Scorer

_NO_RATIO = 1000.0
"""The gain where one cost is zero or missing, or their signs differ."""


@dataclass(frozen=True)
class Objective:
    """The baseline's and the challenger's scorer, each with what its build reports."""

    sides: tuple[tuple[Scorer, Facts], ...]

    @property
    def name(self) -> str:
        return self.sides[0][0].objective

    @property
    def is_exact(self) -> bool:
        """No time enters it, so the smallest gain is real."""
        return TIME not in self.sides[0][0].metrics.inputs_of(self.name)

    def costs(self, *times_ms: float) -> list[float]:
        return [scorer.rank(facts, ms)[0] for (scorer, facts), ms in zip(self.sides, times_ms, strict=True)]

    def gain(self, baseline_ms: float, challenger_ms: float) -> float:
        old, new = self.costs(baseline_ms, challenger_ms)
        if old == new:
            return 1.0
        if 0 < old * new < math.inf:
            return old / new if old > 0 else new / old
        return _NO_RATIO if new < old else 1 / _NO_RATIO


def objective_of(scorers: Sequence[Scorer | None], programs: Sequence[Program]) -> Objective | None:
    """None where times decide: the objective follows them, or it is a tie whatever they are."""
    ranking = [scorer for scorer in scorers if scorer and not scorer.follows_time]
    if not ranking:
        return None
    sides = zip(ranking, programs, strict=True)
    objective = Objective(tuple((scorer, dict(program.details)) for scorer, program in sides))
    old, new = objective.costs(1.0, 1.0)
    return None if old == new and (objective.is_exact or math.isinf(old)) else objective
