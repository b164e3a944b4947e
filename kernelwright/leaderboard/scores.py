"""Geometric means of rewards."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence

CONFIDENCE = 0.95


def geometric_mean(rewards: Iterable[float]) -> float:
    """Zero if any reward is not positive, as in CompilerGym."""
    rewards = list(rewards)
    return statistics.geometric_mean(rewards) if rewards and min(rewards) > 0 else 0.0


def interval(benchmarks: Sequence[Sequence[float]]) -> tuple[float, float] | None:
    """Where the mean over these same benchmarks lies, given endless runs: Welch's interval on log rewards."""
    from scipy.special import stdtrit

    if any(len(rewards) < 2 or min(rewards) <= 0 for rewards in benchmarks):
        return None
    centre = geometric_mean(map(geometric_mean, benchmarks))
    variances = [statistics.variance(map(math.log, rewards)) / len(rewards) for rewards in benchmarks]
    if not any(variances):
        return centre, centre
    freedom = sum(variances) ** 2 / sum(v**2 / (len(r) - 1) for v, r in zip(variances, benchmarks, strict=True))
    reach = min(20.0, float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * math.sqrt(sum(variances)) / len(benchmarks))
    return centre * math.exp(-reach), centre * math.exp(reach)
