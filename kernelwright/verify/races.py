"""Looks for data races on purpose, so that finding one does not depend on luck."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing

from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import CPU, Backend, Build, Worker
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


def vary_threads(judge: Judge, backend: Backend, arena: Arena, build: Build, limit: Callable[[Case], float]) -> str:
    """Runs at several thread counts, each thread pinned. Returns what was done."""
    groups = [group for group in judge.groups() if not group.hard_kind]
    nominal = judge.reference.nominal
    counts = sorted({1, 2, 3, backend.cores, 2 * backend.cores + 1})
    overlapped = False
    for threads in counts:
        with closing(backend.worker(arena, threads)) as worker:

            def run(group: Group, turn: int = 0) -> tuple[float, float]:
                case = group.cases[turn % len(group.cases)]
                launch = judge.run(worker, build, group, [case], Placement.END_GUARDED, limit(case))
                return launch.busy_cores, launch.seconds

            try:
                for group in groups:
                    # One costly launch at an uneven count is enough to see a badly split range.
                    if threads in (3, backend.cores) or group.shape.name not in ("large", "nominal"):
                        run(group)
                if threads == backend.cores > 1:
                    overlapped = _until_overlap(lambda turn: run(nominal, turn))
            except CaseError as error:
                error.shape += f", on {threads} thread{'s' * (threads > 1)}"
                raise
    seen = "were" if overlapped else "were not"
    return f"Ran on {', '.join(map(str, counts))} threads, which {seen} seen working at the same time."


def detect_races(
    judge: Judge, backend: Backend, arena: Arena, pending: Future[Build | None], limit: Callable[[Case], float]
) -> str:
    """Runs a build that is instrumented to find races, if there is one. Returns what was done."""
    try:
        build = pending.result()
    except CandidateError:
        return f"{backend.race_detector()} was not run: Clang cannot compile this source."
    if build is None:
        return "No race detector was run: install clang, libomp-dev and libclang-rt-dev to get one."
    groups = [group for group in judge.groups() if not group.hard_kind]
    with closing(backend.worker(arena, max(3, min(backend.cores, 8)))) as worker:
        for group in groups:
            case = group.cases[0]
            affordable = case.nbytes <= _DETECTOR_BYTES and case.seconds <= _DETECTOR_SECONDS
            # A kernel may start threads only above some size.
            if not affordable and worker.threads > 2:
                continue
            try:
                worker.launch(build, [case.inputs], Placement.END_GUARDED, 10 * limit(case))
            except CandidateError as error:
                if error.reason != "race":
                    return f"{backend.race_detector()} could not finish ({error.reason})."
                message = f"{backend.race_detector()} found a data race:\n{_summary(error.message)}"
                raise CaseError("race", message, judge.reference, group.describe(case)) from None
    return f"{backend.race_detector()} found no race."


def on_device(
    judge: Judge,
    backend: Backend,
    arena: Arena,
    build: Build,
    pending: Future[Build | None],
    limit: Callable[[Case], float],
) -> str:
    """A device chooses its own threads. Runs until its blocks overlap, and then the build that looks for races."""

    def run(worker: Worker, launched: Build, group: Group, turn: int = 0, slowdown: int = 1) -> tuple[float, float]:
        case = group.cases[turn % len(group.cases)]
        launch = judge.run(worker, launched, group, [case], Placement.END_GUARDED, slowdown * limit(case))
        return launch.busy_cores, launch.seconds

    detector = backend.race_detector()
    try:
        instrumented = pending.result()
    except CandidateError:
        instrumented = None
    with closing(backend.worker(arena)) as worker:
        if backend.device_key == CPU and backend.cores > 1:
            _until_overlap(lambda turn: run(worker, build, judge.reference.nominal, turn))
    if instrumented is None:
        return f"{detector} was not run." if detector else "No race detector was run: install compute-sanitizer."
    with closing(backend.worker(arena, threads=backend.cores)) as worker:
        for group in dict.fromkeys(filter(None, map(judge.reference.group, ("odd", "medium")))):
            try:
                run(worker, instrumented, group, slowdown=10)
            except CaseError as error:
                if error.reason == "wrong_output":
                    error.reason = "race"
                    error.message = f"{detector} gives another answer, so a barrier is missing. {error.message}"
                if error.reason in ("race", "out_of_bounds"):
                    raise
                return f"{detector} could not finish ({error.reason})."
    return f"{detector} found no race."


def _until_overlap(run: Callable[[int], tuple[float, float]]) -> bool:
    deadline = time.monotonic() + _OVERLAP_SECONDS
    for turn in range(1, _OVERLAP_TRIES):
        busy_cores, seconds = run(turn)
        if busy_cores >= _OVERLAP:
            return True
        if time.monotonic() > deadline or (seconds < _TOO_SHORT_SECONDS and turn >= 5):
            break
    return False


def _summary(report: str) -> str:
    """The two accesses, each with its innermost line."""
    accesses = re.findall(
        r"^\s*((?:Previous )?(?:atomic )?(?:write|read) of size \d+).*\n\s*#0 (.*)", report, re.I | re.M
    )
    places = [(what, re.search(r"[^/\s]+:\d+(?=[: ])", frame)) for what, frame in accesses[:2]]
    return "\n".join(f"  {what}{f' at {place[0]}' if place else ''}" for what, place in places)
