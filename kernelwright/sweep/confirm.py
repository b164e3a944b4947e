"""Is a winner really faster? Decided on new samples, which played no part in choosing it."""

from __future__ import annotations

import random
import time

import numpy as np

from kernelwright.backends.base import Build, Launch
from kernelwright.errors import CandidateError
from kernelwright.kernel.results import Speedup
from kernelwright.sweep.statistics import ratio_interval, spread
from kernelwright.sweep.stopwatch import Stopwatch

RUN_RISK = 0.02
"""The chance that any confirmation of one kernel's run calls an equal kernel faster."""
LEAST_GAIN = 1.02
"""Where code lands in memory moves its time by a percent or two, and that does not ship."""
_LOOKS = (6, 10, 20, 40, 80, 160)
_NARROW, _WIDEST = 1.25, 1.6
_NARROWING_SECONDS = 2.0
_MOST_SECONDS = 30.0
_NOISY = 0.15
_CLOCK_SLACK_SECONDS, _CLOCK_SLACK_SHARE = 3e-4, 0.05


def confirm(stopwatch: Stopwatch, baseline: Build, challenger: Build, attempt: int) -> Speedup:
    """`attempt` counts a run's confirmations from 1. Their risks add up to RUN_RISK, however many."""
    risk = RUN_RISK / (attempt * (attempt + 1))
    sides: tuple[list[Launch], list[Launch]] = ([], [])
    started = time.monotonic()
    for pairs in _LOOKS:
        while len(sides[0]) < pairs:
            first = random.getrandbits(1)
            for side in (first, 1 - first, 1 - first, first):
                sides[side].append(stopwatch.time_afresh((baseline, challenger)[side]))
        before, after = (tuple(1e3 * launch.seconds for launch in side) for side in sides)
        ratio, low, high = ratio_interval(before, after, risk / len(_LOOKS))
        confirmed = low > LEAST_GAIN
        spent = time.monotonic() - started
        settled = confirmed and high / low < (_WIDEST if spent > _NARROWING_SECONDS else _NARROW)
        if settled or high < LEAST_GAIN or 2 * spent > _MOST_SECONDS:
            break
    _require_honest_clock(*sides)
    noise = max(spread(before), spread(after))
    warnings = [f"The machine is noisy: repeated launches varied by {noise:.0%}, so small gains may go unconfirmed."]
    return Speedup(ratio, (low, high), confirmed, before, after, 1 - 2 * risk, tuple(warnings * (noise > _NOISY)))


def _require_honest_clock(baseline: list[Launch], challenger: list[Launch]) -> None:
    """A worker's clock shares a process with the kernel, so ours has to agree with it."""
    hidden = float(np.percentile([launch.unexplained_seconds for launch in challenger], 20))
    usual = float(np.percentile([launch.unexplained_seconds for launch in baseline], 80))
    claimed = float(np.median([launch.seconds for launch in challenger]))
    gain = float(np.median([launch.seconds for launch in baseline])) - claimed
    # On a busy machine we wake late, by more after some kernels than others. That explains no large gain.
    if hidden - usual > max(_CLOCK_SLACK_SECONDS + _CLOCK_SLACK_SHARE * claimed, gain / 2):
        raise CandidateError(
            "clock_mismatch",
            f"Its process reported {1e3 * claimed:.3g} ms a launch, but took {1e3 * hidden:.3g} ms more by our clock.",
        )
