"""Sweeps the knobs of PyTorch code, and puts the best configuration through the whole gate."""

from __future__ import annotations

import hashlib
import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration
from kernelwright.kernel.results import Measurement, Sweep, Verdict
from kernelwright.sweep.exploration import OutOfTimeError, SweepSettings, explore, failed_row, scored
from kernelwright.workbench.modules.timer import TimedData, Timer

log = logging.getLogger(__name__)

_CONTENDER_FACTOR, _CONTENDER_CALLS = 1.3, 2
_FINALISTS, _FINAL_ROUNDS = 3, 4
_MAX_REJECTED_WINNERS = 3


class ModuleSweeper:
    """A first look at each configuration, more calls of the leaders, and acceptance of the best.

    Where nothing can be timed, each configuration meets the whole gate, and none wins.
    """

    def __init__(
        self, kernel: Kernel, data: TimedData, settings: SweepSettings, save: Callable[[Configuration], str]
    ) -> None:
        """`save` stores one configuration's source, and returns its path."""
        self._kernel, self._data, self._gate, self._settings, self._save = kernel, data, data.gate, settings, save
        self._rows: list[Measurement] = []

    def run(self) -> Sweep:
        started = time.perf_counter()
        cut_short_by = explore(self._kernel, self._settings, 1, self._measure)
        if self._gate.device.can_time:
            winner, verdict = self._choose_winner()
        else:
            right = sum(not row.failed for row in self._rows)
            winner, cut_short_by = None, None
            verdict = Verdict(None, f"{right} of {len(self._rows)} configurations are right.") if right else None
        scorer = self._settings.scorer
        rows = tuple(scored(row, scorer) for row in self._rows)
        return Sweep(
            rows, winner and scored(winner, scorer), verdict, time.perf_counter() - started, cut_short_by, scorer
        )

    def _measure(self, configurations: Sequence[Configuration]) -> list[Measurement]:
        return [self._measure_one(values) for values in configurations]

    def _measure_one(self, values: Configuration) -> Measurement:
        if self._rows and self._settings.deadline.remaining_to_search <= 0:
            raise OutOfTimeError
        code, can_time = self._kernel.code_with(values), self._gate.device.can_time
        digest = hashlib.sha256(f"{self._kernel.name}\n{code}".encode(errors="replace")).hexdigest()
        if digest not in self._settings.finished:
            self._settings.finished[digest] = (self._first_look if can_time else self._checked)(values, code)
        self._rows.append(row := replace(self._settings.finished[digest], values=values))
        log.debug("%d configurations", len(self._rows), extra={"transient": True})
        # To the search, every right configuration that has no time is as good as another.
        return row if can_time else replace(row, times_ms=(1.0,))

    def _checked(self, values: Configuration, code: str) -> Measurement:
        verdict = Verdict(None, "")
        if code != self._gate.original.code:
            verdict = self._gate.check(self._kernel, code, self._save(values))
            if not verdict.accepted:
                return failed_row(values, verdict)
        case = self._data.warm_up
        try:
            with closing(self._gate.start(self._kernel, code, case)) as worker:
                counts = self._gate.run(worker, case, observe=True).timing.counts
            return Measurement(values, "ok", detail=verdict.detail, build=dict(counts))
        except CandidateError as error:
            return failed_row(values, self._gate.rejection(error, self._save(values)))

    def _first_look(self, values: Configuration, code: str) -> Measurement:
        if self._kernel.knobs and not (verdict := self._gate.screen(self._kernel, code)).accepted:
            return failed_row(values, verdict)
        best = min((min(row.times_ms) for row in self._rows if not row.failed), default=math.inf)
        row = Measurement(values, "ok")
        with closing(self._timer(row)) as timer:
            for _ in range(_CONTENDER_CALLS):
                row = self._timed_again(row, timer)
                if row.failed or min(row.times_ms) > _CONTENDER_FACTOR * best:
                    break
        return row

    def _choose_winner(self) -> tuple[Measurement | None, Verdict | None]:
        verdict = None
        for _ in range(_MAX_REJECTED_WINNERS):
            if (position := self._final()) is None:
                break
            row = self._rows[position]
            if (code := self._kernel.code_with(row.values)) == self._gate.original.code:
                return row, Verdict(None, "It is the original.")
            log.debug("checking the best configuration on new seeds", extra={"transient": True})
            verdict = self._gate.check(self._kernel, code, self._save(row.values), fresh_seeds=True)
            if verdict.accepted:
                return row, verdict
            self._rows[position] = failed_row(row.values, verdict, row.times_ms)
        return None, verdict

    def _final(self) -> int | None:
        """Times the leaders in turns, so that a drift in the machine's speed favours none."""
        rows = self._rows
        while ranked := sorted(
            (n for n, row in enumerate(rows) if not row.failed), key=lambda n: min(rows[n].times_ms)
        ):
            bar = _CONTENDER_FACTOR * min(rows[ranked[0]].times_ms)
            leaders = [n for n in ranked[:_FINALISTS] if min(rows[n].times_ms) <= bar]
            with ExitStack() as stack:
                timers = {n: stack.enter_context(closing(self._timer(rows[n]))) for n in leaders}
                for _ in range(_FINAL_ROUNDS):
                    if len(leaders) < 2 or self._settings.deadline.remaining_to_search <= 0:
                        break
                    for n in leaders:
                        rows[n] = self._timed_again(rows[n], timers[n])
                    leaders = [n for n in leaders if not rows[n].failed]
            if leaders:
                return min(leaders, key=lambda n: rows[n].time_ms or math.inf)
        return None

    def _timer(self, row: Measurement) -> Timer:
        return Timer(self._data, self._kernel, self._kernel.code_with(row.values))

    def _timed_again(self, row: Measurement, timer: Timer) -> Measurement:
        try:
            with self._gate.device.lock:
                return replace(row, times_ms=(*row.times_ms, 1e3 * timer.time().seconds))
        except CandidateError as error:
            return failed_row(row.values, self._gate.rejection(error, self._save(row.values), timed=True), row.times_ms)
