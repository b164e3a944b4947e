"""When a run must have ended, and so when it must stop searching."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass


@dataclass
class Deadline:
    """An end by `time.monotonic`, and the time that checking and confirming a winner will need before it."""

    end: float = math.inf
    reserve: float = 0.0

    @property
    def remaining(self) -> float:
        return self.end - time.monotonic()

    @property
    def remaining_to_search(self) -> float:
        return self.remaining - self.reserve
