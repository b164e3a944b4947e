"""One candidate's metrics at one timed shape, and how its configurations rank by the objective."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from kernelwright.kernel.expressions import meaning
from kernelwright.kernel.knobs import Value
from kernelwright.kernel.metrics import TIME, Metrics

Facts: TypeAlias = Mapping[str, Value]
"""A configuration's knob values, and what its build reports."""
Rank: TypeAlias = tuple[float, float]
"""A cost, and the time that settles a tie. Lower is better."""
UNRANKED: Rank = (math.inf, math.inf)
_STEP, _STEPS = math.sqrt(2), 48


@dataclass(frozen=True)
class Scorer:
    """Plain values, so a journal can hold it. By default there are no metrics, and the objective is the time."""

    metrics: Metrics = field(default_factory=Metrics)
    higher_is_better: bool = False
    follows_time: bool = True
    """Of two configurations the faster is always the better, so times alone decide."""
    constants: dict[str, Value] = field(default_factory=dict)
    """What is the same for every candidate: the scalar arguments, the size macros and the bytes moved."""
    defaults: dict[str, Value] = field(default_factory=dict)
    """The facts that hold where a configuration does not say."""

    @property
    def objective(self) -> str:
        return self.metrics.objective

    def values(self, facts: Facts, ms: float | None) -> dict[str, float]:
        """Without a time, only the metrics that need none."""
        return self.metrics.evaluate(self._inputs(facts, ms))[0] if self.metrics.definitions else {}

    def failures(self, facts: Facts, ms: float) -> dict[str, str]:
        """Why each metric that has no value has none."""
        return self.metrics.evaluate(self._inputs(facts, ms))[1]

    def score(self, facts: Facts, ms: float | None) -> float | None:
        """The objective's value, if it has one."""
        inputs = self._inputs(facts, ms)
        value = {**inputs, **self.metrics.evaluate(inputs)[0]}.get(self.objective)
        return float(value) if isinstance(value, int | float) else None

    def rank(self, facts: Facts, ms: float) -> Rank:
        """A configuration with no score comes after all that have one."""
        if self.follows_time:
            return ms, ms
        score = self.score(facts, ms)
        return math.inf if score is None else -score if self.higher_is_better else score, ms

    def par_ms(self, facts: Facts, best: Rank) -> float:
        """A time beyond which this configuration is both slower and worse than the best."""
        best_ms = best[1]
        if self.follows_time or math.isinf(best_ms):
            return best_ms
        times = (best_ms * _STEP**n for n in range(_STEPS, -1, -1))
        return next((ms * _STEP for ms in times if self.rank(facts, ms) < best), best_ms)

    def is_close(self, facts: Facts, ms: float, best: Rank, factor: float) -> bool:
        """Whether it could be the best, were its time off by `factor`."""
        return any(self.rank(facts, time) <= best for time in (ms / factor, ms, ms * factor))

    def _inputs(self, facts: Facts, ms: float | None) -> dict[str, Value]:
        inputs = {name: meaning(value) for name, value in {**self.defaults, **facts}.items() if name != TIME}
        return inputs | self.constants | ({} if ms is None else {TIME: ms})
