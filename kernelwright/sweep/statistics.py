"""A confidence interval for a speedup, from pairs of times."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

_TRIM = 0.2


def ratio_interval(baseline: Sequence[float], challenger: Sequence[float], risk: float) -> tuple[float, float, float]:
    """(estimate, low, high) of baseline / challenger. Each end is wrong with probability `risk`.

    This is Tukey and McLaughlin's interval for the 20% trimmed mean of the pairs' log ratios.
    Pairing cancels drift, and trimming keeps an interrupted launch from deciding anything.
    """
    from scipy.special import stdtrit

    logs = np.sort(np.log(np.divide(baseline, challenger)))
    count = len(logs)
    cut = int(_TRIM * count)
    kept = logs[cut : count - cut]
    winsorised = np.clip(logs, kept[0], kept[-1])
    error = math.sqrt(float(winsorised.var()) * count / (len(kept) * (len(kept) - 1)))
    reach, centre = min(20.0, float(stdtrit(len(kept) - 1, 1 - risk)) * error), float(kept.mean())
    return math.exp(centre), math.exp(centre - reach), math.exp(centre + reach)


def spread(times: Sequence[float]) -> float:
    """The interquartile range over the median."""
    low, middle, high = np.percentile(times, [25, 50, 75])
    return float((high - low) / middle)
