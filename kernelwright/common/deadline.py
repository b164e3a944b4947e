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

    def share(self, fraction: float) -> Deadline:
        """For a search that may take only a part of the time that is left to search."""
        left = self.remaining_to_search
        return Deadline(self.end, self.reserve + (1 - fraction) * left) if 0 < left < math.inf else self
