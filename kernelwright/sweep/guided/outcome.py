"""What a search learns from trying one configuration."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kernelwright.kernel.results import Measurement


@dataclass(frozen=True)
class Outcome:
    """What the search needs to know of one measurement."""

    cost: float
    """Lower is better. Infinite for a failure."""
    is_bound: bool = False
    """The true cost is at least `cost`."""

    @classmethod
    def of(cls, measurement: Measurement) -> Outcome:
        if measurement.failed or measurement.time_ms is None:
            return cls(math.inf)
        return cls(measurement.time_ms, measurement.status == "cut_off")


Evaluate: TypeAlias = Callable[[Sequence[int]], list[Outcome]]
"""Tries rows of a grid, in order. Fewer outcomes than rows end the search."""
