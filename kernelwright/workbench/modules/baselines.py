"""Holds right PyTorch code against the original: as it is, under torch.compile, and at its roofline."""

from __future__ import annotations

import functools
import logging
import statistics
from contextlib import closing
from dataclasses import replace

from kernelwright.devices.base import Timing
from kernelwright.devices.torch.worker import Call
from kernelwright.errors import CandidateError, OriginalError
from kernelwright.kernel.appraisal import COMPILED, EAGER, Appraisal, Gain, Roofline
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.results import Speedup
from kernelwright.sweep.confirm import compare
from kernelwright.verify.modules.gate import ModuleGate
from kernelwright.workbench.modules.roofline import measure_roofline
from kernelwright.workbench.modules.timer import TimedData, Timer

log = logging.getLogger(__name__)

_CALLS_ALONE = 5


class Baselines:
    """Of one problem on one device. A candidate that is caught out raises CandidateError."""

    def __init__(self, gate: ModuleGate) -> None:
        self.gate, self.data = gate, TimedData(gate)
        original = gate.original
        self._timers = {
            EAGER: Timer(self.data, original, original.code),
            COMPILED: Timer(self.data, original, original.code, "compiled"),
        }
        self._own_shares: dict[tuple[str, str], float | None] = {}

    def close(self) -> None:
        for timer in self._timers.values():
            timer.close()

    def compare(
        self, baseline: tuple[Kernel, str], challenger: tuple[Kernel, str], attempt: int, seconds: float
    ) -> Speedup:
        """Each side is a kernel and its code."""
        old, new = Timer(self.data, *baseline), Timer(self.data, *challenger)
        with self.gate.device.lock, closing(old), closing(new):
            return compare(old.time, new.time, attempt, seconds)

    def describe(self, kernel: Kernel, code: str) -> Appraisal:
        """All that needs no comparison."""
        if (key := (kernel.name, code)) not in self._own_shares:
            self._own_shares[key] = self._observed(kernel, code).own_share
        own_share = self._own_shares[key]
        appraisal = Appraisal(own_share=own_share, conditions=self.gate.conditions, shrunk=dict(self.gate.shrunk))
        return appraisal if self.gate.device.can_time else replace(appraisal, own_share_of="bytes")

    def appraise(self, kernel: Kernel, code: str, attempt: int, seconds: float) -> Appraisal:
        """`seconds` is for each baseline."""
        appraisal = self.describe(kernel, code)
        if not self.gate.device.can_time:
            return appraisal
        failure, speedups = self.compile_failure, dict[str, Speedup]()
        with self.gate.device.lock:
            for name in [EAGER] if failure else [EAGER, COMPILED]:
                if name == EAGER and code == self.gate.original.code:
                    continue
                log.debug("timing it against %s", name, extra={"transient": True})
                with closing(Timer(self.data, kernel, code)) as timer:
                    speedups[name] = compare(functools.partial(self._time, name), timer.time, attempt, seconds)
        gains = [_gain(name, speedup) for name, speedup in speedups.items()]
        if EAGER not in speedups:
            ms = gains[0].best_ms if gains else self.milliseconds(EAGER)
            gains.insert(0, Gain(EAGER, 1.0, (1.0, 1.0), False, ms, ms))
        noise = [warning for speedup in speedups.values() for warning in speedup.warnings][-1:]
        appraisal = replace(appraisal, gains=tuple(gains), warnings=(*filter(None, [failure]), *noise))
        if self.roofline and appraisal.gain:
            share = self.roofline.least_ms / appraisal.gain.best_ms
            return replace(appraisal, roofline=replace(self.roofline, share=share))
        return appraisal

    def milliseconds(self, baseline: str) -> float:
        with self.gate.device.lock:
            return 1e3 * statistics.median(self._time(baseline).seconds for _ in range(_CALLS_ALONE))

    @functools.cached_property
    def compile_failure(self) -> str | None:
        """Why torch.compile is no baseline, if it is none."""
        log.debug("compiling the original with torch.compile", extra={"transient": True})
        try:
            self._timers[COMPILED].time()
        except CandidateError as error:
            return f"Eager is the only baseline, because the original fails under torch.compile: {error.message}"
        return None

    @functools.cached_property
    def roofline(self) -> Roofline | None:
        try:
            return measure_roofline(self.gate, self._observed(self.gate.original, self.gate.original.code))
        except CandidateError as error:
            log.debug("no roofline: %s", error)
            return None

    def _observed(self, kernel: Kernel, code: str) -> Call:
        case = self.data.warm_up
        with closing(self.gate.start(kernel, code, case)) as worker:
            return self.gate.run(worker, case, observe=True)

    def _time(self, baseline: str) -> Timing:
        """A baseline's failure is not the candidate's."""
        try:
            return self._timers[baseline].time()
        except CandidateError as error:
            raise OriginalError(f"The original failed while it was timed ({baseline}). {error.message}") from None


def _gain(baseline: str, speedup: Speedup) -> Gain:
    return Gain(
        baseline, speedup.ratio, speedup.interval, speedup.confirmed, speedup.baseline_ms, speedup.challenger_ms
    )
