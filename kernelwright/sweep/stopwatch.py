"""Timed launches. Each is checked, and each starts from the data as its script made it."""

from __future__ import annotations

import functools
from contextlib import closing

from kernelwright.devices.base import Timing, Worker
from kernelwright.devices.host_memory import same_bytes
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program
from kernelwright.sandbox.policy import MIB
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.gate import Gate

_BATCH_SECONDS = 1e-3
_BATCH_BYTES = 2 * MIB
_MAX_BATCH = 32
_LONG_SECONDS = 0.2
"""A launch this long warms its own caches, so a small case is enough to start its threads."""


class Stopwatch:
    """Times programs at one shape of the first test: by default, its nominal one."""

    def __init__(self, gate: Gate, cold: bool, group: Group | None = None) -> None:
        self.gate, self._cold = gate, cold
        self._judge = gate.judges[0]
        self.group = group or self._judge.reference.nominal
        self._turn = 0
        self._last_seconds: dict[str, float] = {}

    @property
    def timeout(self) -> float:
        return self.gate.timeout(self.group.cases[0])

    def time(self, worker: Worker, program: Program, cutoff: float | None = None) -> Timing:
        """For ranking, on resident data. `cutoff` is per call, and replaces the time limit if it is shorter."""
        self._turn += 1
        cases = self._batch or [self._ranked[self._turn % len(self._ranked)]]
        return self._time(worker, program, cases, resident=True, cutoff=cutoff)

    def time_afresh(self, program: Program) -> Timing:
        """For claims. A new worker has never seen the timed data, so it can remember nothing; and all is read back.

        It also draws new addresses, so that a lucky layout cannot favour one side throughout.
        """
        memory = self.gate.memory
        memory.wipe(memory.lay_out([case.arguments for case in self._timed], Placement.TIMING))
        with closing(self.gate.worker()) as worker:
            return self._after_warm_up(worker, program, resident=False)

    def time_reloaded(self, worker: Worker, program: Program) -> Timing:
        """For claims too, on a device whose programs forget everything when they are unloaded."""
        worker.unload()
        return self._after_warm_up(worker, program, resident=True)

    def _after_warm_up(self, worker: Worker, program: Program, resident: bool) -> Timing:
        first = self._timed[0]
        # No cache holds a large case, so there is none to warm.
        needs_little = first.is_large or self._last_seconds.get(program.digest, first.seconds) > _LONG_SECONDS
        if self._warm_ups:
            group, case = self._warm_ups[-1 if needs_little else 0]
            placement = Placement.TIMING if group is self.group else Placement.START_GUARDED
            self._judge.run(worker, program, group, [case], placement, self.gate.timeout(case), resident=resident)
        return self._time(worker, program, self._timed, resident)

    def _time(
        self, worker: Worker, program: Program, cases: list[Case], resident: bool, cutoff: float | None = None
    ) -> Timing:
        timeout, warm_ups = min(self.timeout, cutoff or self.timeout) * len(cases), len(cases) // 4
        timing = self._judge.run(
            worker, program, self.group, cases, Placement.TIMING, timeout,
            warm_ups=warm_ups, cold=self._cold, resident=resident,
        )  # fmt: skip
        self._last_seconds[program.digest] = timing.seconds
        return timing

    @property
    def _timed(self) -> list[Case]:
        return self._batch or self.group.cases[:1]

    @functools.cached_property
    def _ranked(self) -> list[Case]:
        """They take turns. Large ones share their inputs, so that only the outputs are ever restored."""
        first = self.group.cases[0]
        if not first.is_large:
            return self.group.cases
        return list(filter(None, (first, self._judge.reference.with_junk_outputs(first))))

    @functools.cached_property
    def _batch(self) -> list[Case]:
        """Launches too short for the clock run back to back, each on data of its own."""
        first = self.group.cases[0]
        seconds = min(case.seconds for case in self.group.cases)
        size = int(min(_MAX_BATCH, _BATCH_SECONDS / seconds, _BATCH_BYTES / max(first.nbytes, 1)))
        distinct = list(self.group.cases)
        for case in self._judge.reference.extend(self.group, size) if size >= 4 else ():
            if not any(_same_data(case, other) for other in distinct):
                distinct.append(case)
        batch = distinct[len(self.group.cases) :]
        return batch if len(batch) >= 4 else []

    @functools.cached_property
    def _warm_ups(self) -> list[tuple[Group, Case]]:
        """Cases whose data differs from the timed one's, the most alike first."""
        timed = self.group.cases[0]
        groups = [self.group, *reversed(list(self._judge.reference.groups(costly=False)))]
        found = [(group, case) for group in groups for case in group.cases if not case.is_large]
        # A script with one size has no small case.
        found = found or [(self.group, case) for case in self.group.each_case()]
        return [(group, case) for group, case in found if not _same_data(case, timed)]


def _same_data(one: Case, other: Case) -> bool:
    """Junk in an output does not make the work new."""
    if one.nbytes != other.nbytes:
        return False
    ignored = {*one.outputs, *other.outputs} if one.junk or other.junk else set()
    pairs = enumerate(zip(one.inputs, other.inputs, strict=True))
    return all(slot in ignored or same_bytes(ours, theirs) for slot, (ours, theirs) in pairs)
