"""The supervisor's side of runner.c."""

from __future__ import annotations

import itertools
import struct
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kernelwright.devices.arena import Arena, WorkerView
from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import Timing, Worker, impossible_time
from kernelwright.devices.cpu import sanitized
from kernelwright.devices.layout import Layout, Placement, spreads_of
from kernelwright.devices.program import HostProgram, Program, Runtime, Variant
from kernelwright.devices.staging import pointer_runs
from kernelwright.errors import CandidateError
from kernelwright.sandbox.framing import framed
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import MIB
from kernelwright.sandbox.tools import build_tool

_REPLY = struct.Struct("5q")
_SETUP_SECONDS = 10.0
_LIBRARIES_PER_PROCESS = 32
_PRELOAD_BYTES = 4 * MIB
_NULL = -1
_MODE_FIELDS = ("flush-to-zero", "denormals-are-zero", "rounding", "exception masks", "precision or NaN handling")
"""In the order of float_mode.h."""


def build_runner(flags: Sequence[str] = (), compiler: Path | None = None) -> Path:
    source = Path(__file__).with_name("runner.c")
    return build_tool(source, ("-O1", "-ldl", "-rdynamic", *flags), compiler, sorted(source.parent.glob("*.h")))


def _changed_mode(bits: int) -> dict[str, str]:
    """The runner gives a bit per field for the calling thread, and then one per field for the pool."""
    changed: dict[str, str] = {}
    for bit, (where, name) in enumerate(itertools.product(("the calling thread", "OpenMP's threads"), _MODE_FIELDS)):
        if bits >> bit & 1:
            changed.setdefault(name, where)
    return changed


def _guard_zones(layout: Layout, arguments: Arguments) -> list[tuple[int, int]]:
    """The offset and length of each, also between rows."""
    zones = [(zone.start, zone.end - zone.start) for zone in layout.zones]
    for slot, rows in spreads_of(arguments, layout.placement).items():
        zones += [(layout.offsets[0][slot] + at, length) for at, length in rows.gaps.tolist()]
    return zones


class NativeWorker(Worker):
    """Calls host functions. The process is frozen except while it serves a request."""

    memory: Arena

    def __init__(self, memory: Arena, environment: Mapping[str, str]) -> None:
        super().__init__(memory)
        self._environment = environment
        self._job: Job | None = None
        self._runtime: Runtime | None = None
        self._libraries: dict[Path, int] = {}
        self._entry: tuple[Path, str] | None = None
        self._view = WorkerView(memory)

    @property
    def threads(self) -> int:
        return self._job.threads if self._job else 0

    def close(self) -> None:
        if self._job:
            self._job.close()
        self._job = self._runtime = self._entry = None
        self._libraries, self._view = {}, WorkerView(self.memory)

    def _prepare(self, program: Program, binary: Path, layout: Layout, placement: Placement) -> None:
        assert isinstance(program, HostProgram)
        is_full = binary not in self._libraries and len(self._libraries) >= _LIBRARIES_PER_PROCESS
        if is_full or self._runtime != program.runtime:
            self.close()
        job = self._job = self._job or self._start(program.runtime)
        job.forget_output()
        job.shared_bytes = max(job.shared_bytes, layout.end)
        if binary not in self._libraries:
            self._libraries[binary] = len(self._libraries)
            job.add_file(f"{self._libraries[binary]}.so", binary.read_bytes())
        if self._entry != (binary, program.entry):
            self._ask("load", [self._libraries[binary], program.entry], _SETUP_SECONDS)
            self._entry = binary, program.entry
        if self._view.must_change_for(layout):
            numbers = [layout.end, *layout.region, len(layout.accessible), *itertools.chain(*layout.accessible)]
            numbers += [len(layout.read_only), *itertools.chain(*layout.read_only)]
            self._ask("map", numbers, _SETUP_SECONDS + layout.nbytes / (100 * MIB))

    def _run(
        self,
        program: Program,
        sets: Sequence[Arguments],
        layout: Layout,
        placement: Placement,
        timeout: float,
        warm_ups: int,
        cold: bool,
    ) -> Timing:
        assert self._job
        if cold:
            self.memory.evict_from_caches(layout)
        seal = placement is not Placement.TIMING
        preload = 0 if seal or cold or layout.end > _PRELOAD_BYTES else layout.accessible[0][1]
        is_sanitized = program.variant is Variant.SANITIZED
        # Asking resizes the pool, which would disturb a timing, a count of threads or a search for leaks.
        ask_pool = seal and program.variant is Variant.PLAIN
        poisoned = _guard_zones(layout, sets[0]) if is_sanitized else []
        pairs = list(zip(sets, layout.offsets, strict=True))
        runs = [run[1:] for pair in pairs if pair[0].is_nested for run in pointer_runs(*pair, placement)]
        numbers = [warm_ups, preload, int(seal), int(ask_pool), *layout.region, len(sets), len(layout.offsets[0])]
        numbers += [
            _NULL if slot in one.null_slots else at for one, offsets in pairs for slot, at in enumerate(offsets)
        ]
        numbers += [len(poisoned), *itertools.chain(*poisoned), len(runs), *itertools.chain(*runs)]
        started = time.perf_counter()
        try:
            timed, whole, cpu, mode, held = self._ask("go", numbers, timeout)
        except CandidateError as error:
            if is_sanitized:
                raise sanitized.explained(error, self._job.output) from None
            if program.variant is Variant.RACE_DETECTOR and "ThreadSanitizer: data race" in self._job.output:
                raise CandidateError("race", self._job.output) from None
            raise
        elapsed = time.perf_counter() - started
        if seal:
            self._view.forget(layout)
        if not 0 <= timed <= whole <= 1.01e9 * elapsed:
            raise impossible_time()
        self._job.enforce_limits()
        claimed = whole if warm_ups else timed  # or else a kernel could book its time as a warm-up
        return Timing(
            max(timed, 1) / 1e9 / (len(sets) - warm_ups),
            elapsed - claimed / 1e9,
            cpu / max(whole, 1),
            findings=sanitized.findings_in(self._job.output) if is_sanitized else (),
            float_mode=_changed_mode(mode),
            held_bytes=held,
            printed=self._job.output,
        )

    def _start(self, runtime: Runtime) -> Job:
        self._runtime, fd = runtime, self.memory.file.fd
        policy = replace(runtime.policy, environment={**runtime.policy.environment, **self._environment})
        job = Job([runtime.runner, str(fd)], policy, shared_fds=[fd])
        for target in runtime.links:
            (job.scratch / target.name).symlink_to(target)
        return job

    def _ask(self, action: str, words: Sequence[object], timeout: float) -> tuple[int, ...]:
        assert self._job
        reply = bytearray(_REPLY.size)
        self._job.resume()
        self._job.send(framed(" ".join(map(str, (action, *words))).encode()), _SETUP_SECONDS)
        self._job.receive_frame_into(memoryview(reply), timeout)
        self._job.pause()
        return _REPLY.unpack(reply)
