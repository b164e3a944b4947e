"""The supervisor's side of native_runner.c."""

from __future__ import annotations

import struct
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from kernelwright.backends.arena import Arena, Layout, Placement
from kernelwright.backends.base import Build, Flavour, Launch, OutOfBoundsError
from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import Array
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import MIB, Policy

RUNNER_SOURCE = Path(__file__).with_name("native_runner.c")
_REPLY = struct.Struct("3q")
_SETUP_SECONDS = 10.0
_LOADS_PER_PROCESS = 32
_PRELOAD_BYTES = 4 * MIB


class NativeWorker:
    """The process is frozen except while it serves a request."""

    def __init__(self, arena: Arena, recipe: Callable[[Flavour], tuple[Path, Policy]]) -> None:
        self._arena, self._recipe = arena, recipe
        self._job: Job | None = None
        self._build: Build | None = None
        self._layout: Layout | None = None
        self._loads = 0

    def launch(
        self,
        build: Build,
        argument_sets: Sequence[Sequence[Array]],
        placement: Placement,
        seconds: float,
        untimed: int = 0,
        cold: bool = False,
    ) -> Launch:
        try:
            layout = self._arena.lay_out(argument_sets, placement)
            job = self._prepare(build, layout)
            # The data arrives only now, so that nothing can work on it before our clock starts.
            outputs = self._arena.fill(layout, argument_sets)
            if cold:
                self._arena.evict_from_caches(layout)
            checking = placement is not Placement.TIMING
            preload = not checking and not cold and layout.size <= _PRELOAD_BYTES
            started = time.perf_counter()
            timed, whole, cpu = self._ask(job, f"go {untimed} {preload:d} {checking:d}", seconds)
            elapsed = time.perf_counter() - started
            if checking:
                self._layout = None
            if not 0 <= timed <= whole <= 1.01e9 * elapsed:
                raise CandidateError("clock_mismatch", "Its process reported a time that cannot be true.")
            job.enforce_limits()
            if zone := self._arena.damaged_zone(layout):
                raise OutOfBoundsError(zone.slot, zone.side)
        except BaseException as error:
            report = self._job.output if self._job and build.flavour is Flavour.RACE_DETECTOR else ""
            self.close()
            if isinstance(error, CandidateError) and "ThreadSanitizer: data race" in report:
                raise CandidateError("race", report) from None
            raise
        calls = len(argument_sets) - untimed
        return Launch(outputs, max(timed, 1) / 1e9 / calls, elapsed - whole / 1e9, cpu / max(whole, 1))

    @property
    def threads(self) -> int:
        return self._job.threads if self._job else 0

    def close(self) -> None:
        if self._job:
            self._job.close()
        self._job = self._build = self._layout = None
        self._loads = 0

    def _prepare(self, build: Build, layout: Layout) -> Job:
        loaded = self._build or build
        if loaded != build and (self._loads >= _LOADS_PER_PROCESS or loaded.flavour != build.flavour):
            self.close()
        if self._job is None:
            runner, policy = self._recipe(build.flavour)
            self._job = Job([runner, str(self._arena.fd)], policy, shared_fds=[self._arena.fd])
        job = self._job
        job.forget_output()
        job.shared_bytes = max(job.shared_bytes, layout.size)
        if self._build != build:
            self._loads += 1
            job.add_file(f"{self._loads}.so", build.path.read_bytes())
            self._ask(job, f"load {self._loads} {build.entry}", _SETUP_SECONDS)
            self._build = build
        if self._layout != layout:
            numbers = [layout.size, len(layout.accessible), *(n for pair in layout.accessible for n in pair)]
            numbers += [len(layout.offsets), len(layout.offsets[0]), *(n for row in layout.offsets for n in row)]
            self._ask(job, f"map {' '.join(map(str, numbers))}", _SETUP_SECONDS + layout.size / (100 * MIB))
            self._layout = layout
        return job

    @staticmethod
    def _ask(job: Job, request: str, seconds: float) -> tuple[int, ...]:
        job.resume()
        job.send(request.encode() + b"\n", _SETUP_SECONDS)
        reply = job.receive(_REPLY.size, seconds)
        job.pause()
        return _REPLY.unpack(reply)
