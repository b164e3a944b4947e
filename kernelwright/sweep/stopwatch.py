"""Timed launches. Each is checked, and each starts from freshly written data."""

from __future__ import annotations

import functools
from contextlib import closing

from kernelwright.backends.arena import Placement
from kernelwright.backends.base import Build, Launch, Worker
from kernelwright.sandbox.policy import MIB
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.compare import same_bytes
from kernelwright.verify.gate import Gate

_BATCH_SECONDS = 1e-3
_BATCH_BYTES = 2 * MIB
_LARGEST_BATCH = 32
_LONG_SECONDS = 0.2
"""A launch this long warms its own caches, so a small case is enough to start its threads."""


class Stopwatch:
    def __init__(self, gate: Gate, cold: bool) -> None:
        self._gate, self._cold = gate, cold
        self._judge = gate.judges[0]
        self._nominal = self._judge.reference.nominal
        self._turn = 0
        self._last_seconds: dict[str, float] = {}

    def time(self, worker: Worker, build: Build, cutoff: float | None = None) -> Launch:
        """For ranking. `cutoff` is per call, and replaces the time limit if it is shorter."""
        self._turn += 1
        cases = self._batch or [self._nominal.cases[self._turn % len(self._nominal.cases)]]
        return self._time(worker, build, cases, cutoff)

    def time_afresh(self, build: Build) -> Launch:
        """For claims. A new process has never seen the timed data, so it can remember nothing.

        It also draws new addresses, so that a lucky layout cannot favour one side throughout.
        """
        timed = self._batch or self._nominal.cases[:1]
        is_long = self._last_seconds.get(build.digest, timed[0].seconds) > _LONG_SECONDS
        with closing(self._gate.backend.worker(self._gate.arena)) as worker:
            if self._warm_ups:
                group, case = self._warm_ups[-1 if is_long else 0]
                self._judge.run(worker, build, group, [case], Placement.TIMING, self._gate.limit(case))
            return self._time(worker, build, timed, None)

    def limit(self) -> float:
        return self._gate.limit(self._nominal.cases[0])

    def _time(self, worker: Worker, build: Build, cases: list[Case], cutoff: float | None) -> Launch:
        seconds = min(self.limit(), cutoff or self.limit()) * len(cases)
        untimed = len(cases) // 4
        launch = self._judge.run(worker, build, self._nominal, cases, Placement.TIMING, seconds, untimed, self._cold)
        self._last_seconds[build.digest] = launch.seconds
        return launch

    @functools.cached_property
    def _batch(self) -> list[Case]:
        """Launches too short for the clock run back to back, each on data of its own."""
        first = self._nominal.cases[0]
        seconds = min(case.seconds for case in self._nominal.cases)
        size = int(min(_LARGEST_BATCH, _BATCH_SECONDS / seconds, _BATCH_BYTES / max(first.nbytes, 1)))
        distinct = list(self._nominal.cases)
        for case in self._judge.reference.extend(self._nominal, size) if size >= 4 else ():
            if not any(_same_data(case, other) for other in distinct):
                distinct.append(case)
        batch = distinct[len(self._nominal.cases) :]
        return batch if len(batch) >= 4 else []

    @functools.cached_property
    def _warm_ups(self) -> list[tuple[Group, Case]]:
        """Cases whose data differs from the timed one's, the most alike first."""
        timed = self._nominal.cases[0]
        groups = [self._nominal, *reversed(list(self._judge.groups(costly=False)))]
        return [(group, case) for group in groups for case in group.cases if not _same_data(case, timed)]


def _same_data(one: Case, other: Case) -> bool:
    """Junk in an output does not make the work new."""
    ignored = {slot for slot in (*one.outputs, *other.outputs) if one.junk or other.junk}
    pairs = enumerate(zip(one.inputs, other.inputs, strict=True))
    return all(slot in ignored or same_bytes(ours, theirs) for slot, (ours, theirs) in pairs)
