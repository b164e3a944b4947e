"""Whether two times that were measured in different runs really differ."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from kernelwright.kernel.results import Trial
from kernelwright.sweep.statistics import spread

_DRIFT = 0.025
"""A machine's speed moves by about this much between runs, which no run can see in its own samples."""
_FEW, _ASSUMED_SPREAD = 5, 0.1
_Z_95 = 1.96


@dataclass(frozen=True)
class Timing:
    """What one run measured of one candidate."""

    ms: float
    """The median."""
    spread: float
    """The interquartile range over the median."""
    samples: int

    @property
    def uncertainty(self) -> float:
        """The median's relative standard error. For normal noise that is about IQR / sqrt(n)."""
        known = self.spread if self.samples >= _FEW else max(self.spread, _ASSUMED_SPREAD)
        return math.hypot(known / math.sqrt(self.samples), _DRIFT)


@dataclass(frozen=True)
class Difference:
    """How two timings compare."""

    ratio: float
    """The second time over the first."""
    interval: tuple[float, float]

    @property
    def beyond_noise(self) -> bool:
        return not self.interval[0] <= 1 <= self.interval[1]


def difference(first: Timing, second: Timing) -> Difference:
    ratio, reach = second.ms / first.ms, math.exp(_Z_95 * math.hypot(first.uncertainty, second.uncertainty))
    return Difference(ratio, (ratio / reach, ratio * reach))


def timing_of(name: str, trials: Sequence[Trial]) -> Timing | None:
    """Of a candidate as it stood last: from a confirmation if it had one, whose samples are many and unbiased."""
    own = next((trial for trial in trials if trial.candidate.name == name), None)
    if own is None or own.time_ms is None or not own.sweep or not own.sweep.winner:
        return None
    pairs = own.confirmation and own.confirmation.speedup
    times = own.sweep.winner.times_ms
    if pairs:
        # An original that did not beat its own defaults stays at them.
        times = pairs.baseline_times_ms if own.against == name and not own.won else pairs.challenger_times_ms
    else:
        defences = (trial.confirmation.speedup for trial in trials if trial.against == name and trial.confirmation)
        times = next((speedup.baseline_times_ms for speedup in defences if speedup), times)
    return Timing(statistics.median(times), spread(times), len(times))
