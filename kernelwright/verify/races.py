"""Looks for data races on purpose, so that finding one does not depend on luck."""

from __future__ import annotations

import functools
import re
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing

from kernelwright.devices.base import Memory, Timing, Worker
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.judge import CaseError, Judge

_OVERLAP = 1.2
"""Busy cores, on average over a launch, that show threads working at the same time."""
_OVERLAP_TRIES = 30
_OVERLAP_SECONDS = 3.0
_TOO_SHORT_SECONDS = 2e-4
_DETECTOR_BYTES = 16 * 2**20
_DETECTOR_SECONDS = 0.02
"""Of the original's time. The detector is some tens of times slower, so larger cases wait for a need."""


class RaceSearch:
    """Each step says what it did, or raises CaseError."""

    def __init__(self, judge: Judge, memory: Memory, timeout: Callable[[Case], float], detector: str | None) -> None:
        self._judge, self._memory, self._device = judge, memory, memory.device
        self._timeout, self._detector = timeout, detector

    def run(self, program: Program, instrumented: Future[Program | None]) -> str:
        if self._device.thread_counts:
            return f"{self._vary_threads(program)} {self._detect_in_threads(instrumented)}"
        # The device chooses its own threads. On the processor we can at least see that its blocks overlap.
        if self._device.is_processor and self._device.cores > 1:
            with closing(self._device.worker(self._memory)) as worker:
                _until_overlap(functools.partial(self._launch, worker, program, self._judge.reference.nominal))
        return self._detect_in_grid(instrumented)

    def _launch(self, worker: Worker, program: Program, group: Group, turn: int = 0, slowdown: int = 1) -> Timing:
        case = group.at_hand(turn)
        return self._judge.run(worker, program, group, [case], Placement.END_GUARDED, slowdown * self._timeout(case))

    def _plain_groups(self) -> list[Group]:
        return list(self._judge.reference.groups())

    def _vary_threads(self, program: Program) -> str:
        """Runs at several thread counts, each thread pinned."""
        counts, cores, overlapped = self._device.thread_counts, self._device.cores, False
        for threads in counts:
            with closing(self._device.worker(self._memory, threads)) as worker:
                run = functools.partial(self._launch, worker, program)
                try:
                    for group in self._plain_groups():
                        # One costly launch at an uneven count is enough to see a badly split range.
                        if threads in (3, cores) or group.shape.name not in ("large", "nominal"):
                            run(group)
                    if threads == cores > 1:
                        overlapped = _until_overlap(functools.partial(run, self._judge.reference.nominal))
                except CaseError as error:
                    error.shape += f", on {threads} {'threads' if threads > 1 else 'thread'}"
                    raise
        seen = "were" if overlapped else "were not"
        return f"Ran on {', '.join(map(str, counts))} threads, which {seen} seen working at the same time."

    def _detect_in_threads(self, pending: Future[Program | None]) -> str:
        try:
            program = pending.result()
        except CandidateError:
            return f"{self._detector} was not run: Clang cannot compile this source."
        if program is None:
            return "No race detector was run: install clang, libomp-dev and libclang-rt-dev to get one."
        with closing(self._device.race_worker(self._memory)) as worker:
            for group in self._plain_groups():
                case = group.at_hand()
                affordable = case.nbytes <= _DETECTOR_BYTES and case.seconds <= _DETECTOR_SECONDS
                # A kernel may start threads only above some size.
                if not affordable and worker.threads > 2:
                    continue
                try:
                    worker.launch(program, [case.arguments], Placement.END_GUARDED, 10 * self._timeout(case))
                except CandidateError as error:
                    if error.reason != "race":
                        return f"{self._detector} could not finish ({error.reason})."
                    message = f"{self._detector} found a data race:\n{_summary(error.message)}"
                    raise CaseError("race", message, self._judge.reference, group.describe(case)) from None
        return f"{self._detector} found no race."

    def _detect_in_grid(self, pending: Future[Program | None]) -> str:
        try:
            program = pending.result()
        except CandidateError:
            return f"{self._detector} was not run."
        if program is None:
            return "No race detector was run: install compute-sanitizer."
        with closing(self._device.race_worker(self._memory)) as worker:
            for group in dict.fromkeys(filter(None, map(self._judge.reference.group, ("odd", "medium")))):
                try:
                    self._launch(worker, program, group, slowdown=10)
                except CaseError as error:
                    if error.reason == "wrong_output":
                        error.reason = "race"
                        error.message = (
                            f"{self._detector} gives another answer, so a barrier is missing. {error.message}"
                        )
                    if error.reason in ("race", "out_of_bounds"):
                        raise
                    return f"{self._detector} could not finish ({error.reason})."
        return f"{self._detector} found no race."


def _until_overlap(run: Callable[[int], Timing]) -> bool:
    deadline = time.monotonic() + _OVERLAP_SECONDS
    for turn in range(1, _OVERLAP_TRIES):
        timing = run(turn)
        if timing.busy_cores >= _OVERLAP:
            return True
        if time.monotonic() > deadline or (timing.seconds < _TOO_SHORT_SECONDS and turn >= 5):
            break
    return False


def _summary(report: str) -> str:
    """The two accesses, each with its innermost line."""
    accesses = re.findall(
        r"^\s*((?:Previous )?(?:atomic )?(?:write|read) of size \d+).*\n\s*#0 (.*)", report, re.I | re.M
    )
    places = [(what, re.search(r"[^/\s]+:\d+(?=[: ])", frame)) for what, frame in accesses[:2]]
    return "\n".join(f"  {what}{f' at {place[0]}' if place else ''}" for what, place in places)
