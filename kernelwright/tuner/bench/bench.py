"""The seam between searching and measuring."""

from __future__ import annotations

import math
import random
import tempfile
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelwright.devices.arguments import Outputs
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError
from kernelwright.tuner.bench.arguments import Argument
from kernelwright.tuner.bench.backend import Backend
from kernelwright.tuner.bench.building import Built, build_alone, build_each
from kernelwright.tuner.bench.checking import Checker
from kernelwright.tuner.bench.failures import failed, not_built
from kernelwright.tuner.bench.final import Entrant, hold_final
from kernelwright.tuner.bench.timer import Sample, Timer
from kernelwright.tuner.bench.values import CannotRunError, Final, Instance, Outcome, Setup

_ITERATIONS = 7
_LOOK_SECONDS = 0.02
"""Of launches, for a first look."""
_LONG_SWEEP_SECONDS = 3.0
"""A sweep whose first launches take less has all its true times, and tells a hang from a slow launch."""
_SCOUTS, _MIN_SCOUTED = 6, 36
_KEPT = 512
"""Programs, for the final. Each holds its source."""


class Bench:
    """One device with one set of arguments. Close it after use."""

    def __init__(self, setup: Setup, sample: Instance | None = None) -> None:
        """Raises CannotRunError, also for what it sees in `sample`, which is any one instance."""
        make_backend = _backend_for(setup.lang)
        self._setup, self._iterations = setup, setup.iterations or _ITERATIONS
        self._arguments = [Argument.of(given, f"Argument {n}") for n, given in enumerate(setup.arguments)]
        self._checker = Checker(setup, self._arguments)
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kernelwright-bench-")))
            self._backend = cleanup.enter_context(closing(make_backend(setup, self._arguments, sample, folder)))
            try:
                self._timer = cleanup.enter_context(closing(Timer(self._backend)))
            except CandidateError:
                raise CannotRunError("arguments of this size") from None
            self._cleanup = cleanup.pop_all()
        self.name = self._backend.name
        """What Kernel Tuner calls the device, in `Using:` and in cache files."""
        self.max_threads, self.units = self._backend.max_threads, self._backend.units
        options = None if setup.compiler_options is None else list(setup.compiler_options)
        self.environment = {**self._backend.environment, "iterations": self._iterations, "compiler_options": options}
        self.can_time = self._backend.device.can_time
        """False on the virtual GPU."""
        self._entrants: dict[object, Entrant] = {}
        self._best = math.inf
        self._asked_for, self._looks, self._look_seconds, self._is_long = 0, 0, 0.0, False
        self._has_scouted = False

    def measure(self, instances: Sequence[Instance]) -> Generator[Outcome, None, None]:
        """One outcome each, in order. It builds ahead in parallel, and may be left at any point."""
        self._asked_for += len(instances)
        with closing(build_each(self._backend, instances)) as builds:
            for done, (instance, built) in enumerate(zip(instances, builds, strict=True)):
                if not self._has_scouted and len(instances) - done >= _MIN_SCOUTED and self._may_stop():
                    self._scout(instances[done:])
                outcome = self._outcome(instance, built)
                # No configuration is blamed for what joining did to it.
                if outcome.failure and _is_draft(built):
                    outcome = self._outcome(instance, build_alone(self._backend, instance))
                yield outcome

    def final(self) -> Final | None:
        """Times the leaders again in turns, and confirms the winner. None if nothing has a time above zero."""
        if not self.can_time:
            return None
        return hold_final(self._timer, list(self._entrants.values()), self._iterations, self._check)

    def run(self, instance: Instance) -> list[Any]:
        """The arguments after one launch, as `run_kernel` returns them. Raises CandidateError."""
        program = self._backend.build(instance)
        try:
            first = self._timer.launch(program)
        except CandidateError as error:
            raise CandidateError(error.reason, failed(error, Outcome()).message) from None
        _show(first)
        return [argument.returned(first.outputs[slot]) for slot, argument in enumerate(self._arguments)]

    def close(self) -> None:
        self._cleanup.close()

    def _scout(self, instances: Sequence[Instance]) -> None:
        """Finds a time to beat. A space in its own order often begins with a long run of slow configurations.

        Each is measured again in its turn, which is when any failure is told, even one of the user's `verify`.
        """
        self._has_scouted, scouts = True, random.Random(0).sample(instances, _SCOUTS)
        for instance, built in zip(scouts, list(build_each(self._backend, scouts)), strict=True):
            if not (isinstance(built.program, Program) and self._may_stop()):
                continue
            with suppress(Exception):
                if isinstance(first := self._timer.launch_against(built.program, self._best), Sample):
                    self._timer.learn(first, [])
                    if not self._checker.check(instance, first.outputs):
                        self._best = min(self._best, first.times[0])

    def _outcome(self, instance: Instance, built: Built) -> Outcome:
        program, outcome = built.program, Outcome(compile_ms=built.milliseconds)
        if isinstance(program, CandidateError):
            return not_built(program, outcome)
        # Equal binaries share one measurement, unless a number of launches was asked for.
        key = instance if self._setup.iterations else program.digest
        if twin := self._entrants.get(key):
            twin.instances.append(instance)
            return replace(twin.outcome, compile_ms=built.milliseconds, verification_ms=0.0, benchmark_ms=0.0)
        started = time.perf_counter()
        try:
            outcome = self._first_look(instance, program, outcome)
        except CandidateError as error:
            outcome = failed(error, outcome)
        outcome = replace(outcome, benchmark_ms=1e3 * (time.perf_counter() - started) - outcome.verification_ms)
        if not outcome.failure:
            self._enter(key, Entrant(program, outcome, [instance]))
        return outcome

    def _enter(self, key: object, entrant: Entrant) -> None:
        self._entrants[key] = entrant
        if not entrant.outcome.is_lower_bound:
            self._best = min(self._best, entrant.time)
        if len(self._entrants) > 2 * _KEPT:
            self._entrants = dict(sorted(self._entrants.items(), key=lambda item: item[1].time)[:_KEPT])

    def _first_look(self, instance: Instance, program: Program, outcome: Outcome) -> Outcome:
        first = self._timer.launch_against(program, self._best if self._may_stop() else None)
        if not isinstance(first, Sample):
            return replace(outcome, times=(first,), is_lower_bound=True)
        _show(first)
        self._looks, self._look_seconds = self._looks + 1, self._look_seconds + first.seconds
        outcome = self._check(instance, first.outputs, outcome)
        if not self.can_time:
            return outcome
        if self._setup.iterations or not self._setup.least_time_wins:
            later = self._timer.times(program, self._iterations)
        elif self._timer.is_settled(first):
            later = []
        else:
            later = self._timer.times(program, self._iterations, _LOOK_SECONDS)
        self._timer.learn(first, later)
        return replace(outcome, times=tuple(later or first.times))

    def _check(self, instance: Instance, outputs: Outputs, outcome: Outcome) -> Outcome:
        started = time.perf_counter()
        disagreement = self._checker.check(instance, outputs)
        peer, spent = self._checker.peer if disagreement else None, 1e3 * (time.perf_counter() - started)
        return replace(outcome, disagreement=disagreement, disagrees_with=peer, verification_ms=spent)

    def _may_stop(self) -> bool:
        if not self._setup.may_stop_early or self._setup.iterations or math.isinf(self._best):
            return False
        self._is_long |= self._look_seconds / self._looks * self._asked_for > _LONG_SWEEP_SECONDS
        return self._is_long and self._timer.can_stop


def _backend_for(lang: str) -> Callable[[Setup, Sequence[Argument], Instance | None, Path], Backend]:
    """Imported late: C needs none of the others' parsers and drivers."""
    if lang.upper() == "C":
        from kernelwright.tuner.bench.c import CBackend

        return CBackend
    if lang.upper() not in ("OPENCL", "CUDA", "CUPY", "NVCUDA", "PYCUDA"):
        raise CannotRunError(f"the language {lang}")
    from kernelwright.tuner.bench.gpu import CudaBackend, OpenCLBackend

    return OpenCLBackend if lang.upper() == "OPENCL" else CudaBackend


def _show(first: Sample) -> None:
    """What a kernel prints is shown once."""
    if first.printed:
        print(first.printed)


def _is_draft(built: Built) -> bool:
    return isinstance(built.program, Program) and built.program.is_draft
