"""Launches programs, each time on the arguments as the caller gave them, and learns what is usual."""

from __future__ import annotations

import math
import os
import statistics
import weakref
from collections import deque
from dataclasses import dataclass

from kernelwright.common.limits import limit
from kernelwright.devices.arguments import Outputs
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError, WorkerLostError
from kernelwright.sandbox.policy import MIB
from kernelwright.tuner.bench.backend import Backend

_MIN_TIMEOUT, _TIMEOUT_FACTOR = 10.0, 100
_SETTLED_SECONDS = 0.01
"""A launch this long is not much changed by threads that have yet to wake."""
_MAX_BATCH, _BATCH_BYTES = 8, 4 * MIB
_NEGLIGIBLE = 0.1
_CUTOFF_FACTOR = 1.3
_MIN_SHARE, _MAX_SHARE, _CLOCK_SLACK_MS = 0.8, 1.02, 0.2
_REMEMBERED = 64


@dataclass(frozen=True)
class Sample:
    """One request's calls."""

    times: list[float]
    """In milliseconds. A C function's is whatever it returns."""
    seconds: float
    """Of a call, by the worker's clock."""
    outputs: Outputs
    printed: str


class Timer:
    """One worker, which restarts after a failure."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._limit = backend, limit("LAUNCH_SECONDS")
        self._memory = backend.device.memory()
        self._memory.lay_out([backend.arguments], Placement.TIMING)
        self._worker = backend.device.worker(self._memory)
        self._batch = min(_MAX_BATCH, _BATCH_BYTES // max(1, sum(backend.arguments.sizes)))
        self._seconds = weakref.WeakKeyDictionary[Program, float]()
        """Of each program's latest call."""
        self._inputs = weakref.WeakKeyDictionary[Program, list[int]]()
        """The large arrays that its first launch left alone. Digesting them again would cost as much as a launch."""
        self._has_trusted = False
        self._slowest: float | None = None
        self._shares, self._follows_clock = deque[float](maxlen=_REMEMBERED), True
        """Of long launches, the time over the worker's clock; and whether every launch's was near that."""
        self._first_costs = deque[float](maxlen=_REMEMBERED)
        """How many milliseconds longer each first launch took than the next."""

    @property
    def timeout(self) -> float:
        """Unless the user has set the limit, it follows from the launches so far."""
        if self._slowest is None or os.environ.get(self._limit.variable):
            return self._limit.value
        return max(_MIN_TIMEOUT, _TIMEOUT_FACTOR * self._slowest)

    @property
    def first_cost(self) -> float:
        """What a first launch usually adds, such as for a table that it fills, in milliseconds."""
        return max(0.0, statistics.median_low(self._first_costs or [0.0]))

    @property
    def can_stop(self) -> bool:
        """Only while times follow the clock: a C function may time only part of its work, or return a score."""
        return bool(self._shares) and self._follows_clock

    def is_settled(self, first: Sample) -> bool:
        """Whether a first launch tells what later ones would take."""
        is_long = first.seconds >= _SETTLED_SECONDS
        return is_long and bool(self._first_costs) and self.first_cost <= _NEGLIGIBLE * first.times[0]

    def launch_against(self, program: Program, best: float | None) -> Sample | float:
        """A first launch. One that plainly loses to `best` is stopped, and gives the time that it has exceeded."""
        if best is None or not self.can_stop:
            return self.launch(program)
        bound = _CUTOFF_FACTOR * best + 1e3 * self._backend.restart_seconds
        cutoff = (bound + self.first_cost) / min(1.0, *self._shares) / 1e3
        try:
            return self.launch(program, min(cutoff, self.timeout))
        except CandidateError as error:
            if error.reason == "timeout" and cutoff < self.timeout:
                return bound
            raise

    def launch(self, program: Program, cutoff: float | None = None, calls: int = 1) -> Sample:
        """With several calls, each has its own copy of the arguments, and the first only warms up."""
        arguments, warm_ups = self._backend.arguments, min(1, calls - 1)
        timeout = cutoff or self.timeout + self._backend.device.emulation_seconds(program, arguments)
        if self._has_trusted and program not in self._inputs:  # a result that is checked rests on no trust
            self._memory.forget()
            self._has_trusted = False
        sets, inputs = [arguments] * calls, self._inputs.get(program, [])
        self._has_trusted |= bool(inputs)
        try:
            launch = self._worker.launch(
                program, sets, Placement.TIMING, timeout, warm_ups=warm_ups, resident=True, unchanged=inputs
            )
        except WorkerLostError as error:
            raise CandidateError("crash", str(error)) from None
        if program not in self._inputs:
            found = {} if self._batch else launch.outputs[0].digests or {}
            self._inputs[program] = [slot for slot, digest in found.items() if digest == arguments.digests[slot]]
        self._seconds[program] = launch.timing.seconds
        self._slowest = max(self._slowest or 0.0, launch.timing.seconds)
        times = self._backend.milliseconds(launch, warm_ups)
        return Sample(times, launch.timing.seconds, self._own(launch.outputs[0]), launch.timing.printed)

    def times(self, program: Program, count: int, seconds: float = math.inf) -> list[float]:
        """Of that many more launches, or of as many as fill `seconds`."""
        times: list[float] = []
        while len(times) < count and seconds > 0:
            is_short = self._seconds[program] * _MAX_BATCH < _SETTLED_SECONDS
            calls = min(self._batch, count - len(times) + 1) if is_short else 1
            sample = self.launch(program, calls=max(1, calls))
            times += sample.times
            seconds -= sample.seconds * len(sample.times)
        return times

    def warm_up(self, program: Program) -> None:
        """Before it is timed again: its worker may be a new one."""
        seconds = self._seconds.get(program, 0.0)
        if seconds < _SETTLED_SECONDS or self.first_cost > _NEGLIGIBLE * 1e3 * seconds:
            self.launch(program)

    def learn(self, first: Sample, later: list[float]) -> None:
        """From a first launch and those right after it."""
        if later:
            self._first_costs.append(first.times[0] - statistics.median(later))
        clock = 1e3 * first.seconds
        self._follows_clock &= _MIN_SHARE * clock - _CLOCK_SLACK_MS <= first.times[0] <= _MAX_SHARE * clock
        if first.seconds >= _SETTLED_SECONDS / 2:
            self._shares.append(first.times[0] / clock)

    def close(self) -> None:
        self._worker.close()

    def _own(self, outputs: Outputs) -> Outputs:
        """By the caller's numbering."""
        slots, found = self._backend.slots, outputs.digests
        digests = found and {n: found[slot] for n, slot in enumerate(slots) if slot in found}
        return Outputs(outputs.arguments, lambda n: outputs.read_bytes(slots[n]), digests)
