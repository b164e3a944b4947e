"""Is a winner really better? Decided on new samples, which played no part in choosing it."""

from __future__ import annotations

import functools
import logging
import math
import operator
import random
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from kernelwright.devices.base import Timing, Worker
from kernelwright.devices.program import LauncherProgram, Program
from kernelwright.errors import CandidateError
from kernelwright.kernel.figures import time_of
from kernelwright.kernel.results import Speedup
from kernelwright.kernel.scorer import Scorer
from kernelwright.sweep.gains import Objective, objective_of
from kernelwright.sweep.statistics import ratio_interval, spread
from kernelwright.sweep.stopwatch import Stopwatch

log = logging.getLogger(__name__)

RUN_RISK = 0.02
"""The chance that any confirmation of one kernel's run calls an equal kernel faster."""
MIN_GAIN = 1.02
"""Where code lands in memory moves its time by a percent or two, and that does not ship."""
MIN_PAIRS, MAX_SECONDS = 6, 30.0
_LOOKS = (MIN_PAIRS, 10, 20, 40, 80, 160)
_NARROW, _WIDEST = 1.25, 1.6
_BRIEF_SECONDS = 2.0
"""Until then, more samples are too cheap to give up on."""
_NOISY = 0.15
_CLOCK_SLACK_SECONDS, _CLOCK_SLACK_SHARE = 3e-4, 0.05
_MAX_LATENESS_SECONDS = 0.025
_ALIKE = 1.5
_PAIRS_IN_DOUBT, _SECONDS_IN_DOUBT = 30, 5.0
_HOPELESS = 0.5
"""A challenger that starts at half the speed is not timed to the end."""
_FRESH_SLOWDOWN = 1.5
"""A challenger that is this much slower in a fresh worker may be remembering something."""


def confirm(
    stopwatch: Stopwatch,
    baseline: Program,
    challenger: Program,
    attempt: int,
    seconds: float,
    scorers: Sequence[Scorer | None] = (),
) -> Speedup:
    """`attempt` counts a run's confirmations from 1. Their risks add up to RUN_RISK, however many.

    The first look is taken unless the challenger is plainly slower; any other, only if it would end within `seconds`.
    `scorers` are the two sides', each with its configuration as its defaults.
    """
    device, programs = stopwatch.gate.device, (baseline, challenger)
    risk, deadline, objective = _risk(attempt), _deadline(seconds), objective_of(scorers, programs)

    def sample(worker: Worker | None, side: int, fresh: bool) -> Timing:
        if worker and not fresh:
            return stopwatch.time_reloaded(worker, programs[side])
        if worker:
            worker.close()
        return stopwatch.time_afresh(programs[side])

    with device.lock:
        if not (device.runs_host_code or any(isinstance(one, LauncherProgram) for one in programs)):
            with closing(stopwatch.gate.worker()) as worker:
                pairs = _Pairs(functools.partial(sample, worker), objective)
                speedup = pairs.decide(risk, deadline)
            if not speedup.confirmed or pairs.agrees_with_fresh_workers():
                return speedup
        return _Pairs(functools.partial(sample, None), objective).decide(risk, deadline)


def compare(baseline: Callable[[], Timing], challenger: Callable[[], Timing], attempt: int, seconds: float) -> Speedup:
    """As `confirm`, for two sides that see to it themselves that no sample can be remembered."""
    return _Pairs(lambda side, _: (baseline, challenger)[side](), None).decide(_risk(attempt), _deadline(seconds))


def _risk(attempt: int) -> float:
    return RUN_RISK / (attempt * (attempt + 1))


def _deadline(seconds: float) -> float:
    return time.monotonic() + min(seconds, MAX_SECONDS)


class _Pairs:
    """The first and the last are asked for from fresh workers."""

    def __init__(self, sample: Callable[[int, bool], Timing], objective: Objective | None) -> None:
        """`sample` takes the side, and whether the worker must be fresh."""
        self._sample, self._objective = sample, objective
        self._min_gain = 1.0 if objective and objective.is_exact else MIN_GAIN
        self._sides: tuple[list[Timing], list[Timing]] = ([], [])
        self._fresh: list[int] = []
        self._first_side, self._is_a_gain = 0, False
        self._ran_out_of_time = False
        self._pair_seconds = 0.0
        """What a further pair would cost."""

    def decide(self, risk: float, deadline: float) -> Speedup:
        is_decided = functools.partial(self._is_decided, risk, time.monotonic(), deadline)
        while True:
            while not is_decided():
                # The first look is the last for any large gain, so it ends on a fresh pair anyway.
                self._add(fresh=self._count in (0, MIN_PAIRS - 1))
                if loss := self._plain_loss(deadline):
                    return loss
            if self._count - 1 in self._fresh:
                break
            self._add(fresh=True)
            if not self._is_a_gain or is_decided():
                break
        self._require_honest_clock(risk)
        before, after = self._milliseconds()
        ratio, low, high = ratio_interval(before, after, risk / len(_LOOKS))
        warnings: tuple[str, ...] = ()
        if (noise := max(spread(before), spread(after))) > _NOISY:
            warnings = (
                f"The machine is noisy: repeated launches varied by {noise:.0%}, so small gains may go unconfirmed.",
            )
        gain = self._interval(risk)
        confirmed = self._is_a_gain and gain[1] > self._min_gain
        speedup = Speedup(ratio, (low, high), confirmed, before, after, 1 - 2 * risk, warnings, self._ran_out_of_time)
        return self._with_gain(speedup, gain)

    def agrees_with_fresh_workers(self) -> bool:
        times = self._milliseconds()[1]
        return min(times[n] for n in self._fresh) <= _FRESH_SLOWDOWN * float(np.median(times))

    @property
    def _count(self) -> int:
        return len(self._sides[0])

    def _milliseconds(self) -> list[tuple[float, ...]]:
        return [tuple(1e3 * timing.seconds for timing in side) for side in self._sides]

    def _gains(self) -> list[float]:
        """How many times better the challenger is, in each pair."""
        gain = self._objective.gain if self._objective else operator.truediv
        return list(map(gain, *self._milliseconds()))

    def _with_gain(self, speedup: Speedup, gain: tuple[float, float, float]) -> Speedup:
        return replace(speedup, objective=self._objective.name, objective_gain=gain) if self._objective else speedup

    def _add(self, fresh: bool) -> None:
        """Two pairs in a row are in opposite orders, so that a steady drift cancels."""
        log.debug("confirming: %d pairs", self._count, extra={"transient": True})
        self._first_side = 1 - self._first_side if self._count % 2 else random.getrandbits(1)
        started = time.monotonic()
        if fresh:
            self._fresh.append(self._count)
        for side in (self._first_side, 1 - self._first_side):
            self._sides[side].append(self._sample(side, fresh))
        if not fresh:
            self._pair_seconds = time.monotonic() - started

    def _require_honest_clock(self, risk: float) -> None:
        """A busy machine can wake us late many times in a row, so a doubt gets more pairs before it is a verdict."""
        last, end = self._count + _PAIRS_IN_DOUBT, time.monotonic() + _SECONDS_IN_DOUBT
        while self._interval(risk)[0] > self._min_gain and (doubt := _doubt_of_clock(*self._sides)):
            if self._count >= last or time.monotonic() > end:
                raise CandidateError("clock_mismatch", doubt)
            self._add(fresh=True)

    def _plain_loss(self, deadline: float) -> Speedup | None:
        """After two pairs, or one if time is up. Its interval is only their range."""
        if self._count != 2 and not (self._count == 1 and time.monotonic() > deadline):
            return None
        if max(self._gains()) > _HOPELESS:
            return None
        before, after = self._milliseconds()
        ratio, low, high = _middle_and_range(list(map(operator.truediv, before, after)))
        speedup = Speedup(ratio, (low, high), False, before, after, 0.0)
        return self._with_gain(speedup, _middle_and_range(self._gains()))

    def _is_decided(self, risk: float, started: float, deadline: float) -> bool:
        """A gain is looked for at a few counts, which share the risk. Later pairs only narrow its interval."""
        if self._count not in _LOOKS and not self._is_a_gain:
            return False
        ratio, low, high = self._interval(risk)
        now, self._is_a_gain = time.monotonic(), low > self._min_gain
        is_brief = now - started < _BRIEF_SECONDS
        next_look = self._count + 1 if self._is_a_gain else next((n for n in _LOOKS if n > self._count), math.inf)
        if high < self._min_gain or next_look > _LOOKS[-1]:
            return True
        if next_look > self._count + (deadline - now) / self._pair_seconds:
            self._ran_out_of_time = True
            return True
        if self._is_a_gain:
            return high / low < (_NARROW if is_brief else _WIDEST)
        # Stopping early can only lose a gain, never invent one.
        return not is_brief and self._count > MIN_PAIRS and ratio < self._min_gain

    def _interval(self, risk: float) -> tuple[float, float, float]:
        return ratio_interval(self._gains(), [1.0] * self._count, risk / len(_LOOKS))


def _middle_and_range(ratios: list[float]) -> tuple[float, float, float]:
    return float(np.median(ratios)), min(ratios), max(ratios)


def _doubt_of_clock(baseline: list[Timing], challenger: list[Timing]) -> str | None:
    """A worker's clock shares a process with the kernel, so ours has to bear out one of its quickest launches.

    Only those count, or one that lies now and then would hide among its honest launches.
    """
    claimed = float(np.percentile([timing.seconds for timing in challenger], 20, method="lower"))
    hidden = min(timing.unexplained_seconds for timing in challenger if timing.seconds <= _ALIKE * claimed)
    usual = float(np.percentile([timing.unexplained_seconds for timing in baseline], 80))
    gain = float(np.median([timing.seconds for timing in baseline])) - claimed
    # On a busy machine we wake late, by more after some kernels than others. That explains no large gain.
    if hidden - usual <= max(_CLOCK_SLACK_SECONDS + _CLOCK_SLACK_SHARE * claimed, min(gain / 2, _MAX_LATENESS_SECONDS)):
        return None
    reported, more = (time_of(1e3 * seconds) or "no time" for seconds in (claimed, hidden))
    return f"Its process reported {reported} a launch, but took {more} more by our clock."
