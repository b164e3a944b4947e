"""The one gate behind `check`, sweeps and acceptance."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import Backend, Build, Flavour, Worker
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.results import Verdict
from kernelwright.kernel.test import Test
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.verify import races
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.judge import CaseError, Judge
from kernelwright.verify.original import Original
from kernelwright.verify.reference import Reference
from kernelwright.verify.tolerance import Tolerance


def new_seed() -> int:
    return secrets.randbelow(10**9)


@dataclass(frozen=True)
class GateSettings:
    timeout: float | None = None
    """Per launch. By default, five seconds plus thirty times what the original takes."""
    tolerance: Tolerance | None = None


class Gate:
    def __init__(
        self, original: Original, backend: Backend, settings: GateSettings, reproduce: Callable[[str, Test, int], str]
    ) -> None:
        """`reproduce` gives the command that checks a candidate's file with a test and a seed."""
        self.original, self.backend, self._settings, self._reproduce = original, backend, settings, reproduce
        self.arena = Arena()
        self._caveats = () if backend.can_time else ("CUDA was emulated on the processor, not run on a GPU.",)
        self.judges: list[Judge] = []
        """One per test. The first sets the timed size."""
        self._runners: dict[Test, ScriptRunner] = {}

    def add(self, test: Test, runner: ScriptRunner, seed: int, validate: bool = True) -> Judge:
        """The gate owns `runner` from here on. Without `validate`, cases are made as they are needed."""
        self._runners[test] = runner
        judge = self._judge(test, seed)
        try:
            if validate:
                with ThreadPoolExecutor(1) as pool:
                    if self.original.build.threaded:  # the detector is set up while small cases leave a core idle
                        pool.submit(self.backend.race_detector)
                    list(judge.groups(costly=False))
                list(judge.groups())
        except BaseException:
            self._runners.pop(test).close()
            raise
        self.judges.append(judge)
        return judge

    def limit(self, case: Case) -> float:
        return self._settings.timeout or 5 + 30 * case.seconds

    def check(self, kernel: Kernel, code: str, path: str, fresh_seeds: bool = False, threads: bool = True) -> Verdict:
        """Every case of every test. With `threads`, the search for races too."""
        judges = [self._judge(j.reference.test, new_seed()) for j in self.judges] if fresh_seeds else self.judges
        try:
            with ThreadPoolExecutor(1) as pool:
                build = self.backend.build(kernel, code)
                look_for_races = threads and build.threaded
                instrumented = pool.submit(self._instrumented, kernel, code) if look_for_races else None
                # Threads that sleep as they wait: on a busy machine, spinning ones make each barrier take milliseconds.
                sleeping = None if kernel.signature.on_device else self.backend.cores
                with closing(self.backend.worker(self.arena, sleeping)) as worker:
                    done = [self.run_all(worker, build, judges, self.limit)]
                if instrumented and kernel.signature.on_device and self.backend.can_time:
                    done.append(races.on_device(judges[0], self.backend, self.arena, build, instrumented, self.limit))
                elif instrumented:
                    done.append(races.vary_threads(judges[0], self.backend, self.arena, build, self.limit))
                    done.append(races.detect_races(judges[0], self.backend, self.arena, instrumented, self.limit))
        except CandidateError as error:
            return self.rejection(error, path)
        warnings = tuple(dict.fromkeys(warning for judge in judges for warning in judge.reference.warnings))
        return Verdict(None, " ".join(done), judges[0].reference.seed, warnings=(*warnings, *self._caveats))

    def run_all(self, worker: Worker, build: Build, judges: Iterable[Judge], limit: Callable[[Case], float]) -> str:
        """Raises CaseError, or says what was done. The cheap cases of every test go first."""
        launches, passed = 0, dict[Group, None]()
        for costly in (False, True):
            for judge in judges:
                for group in judge.groups(costly):
                    if group in passed:
                        continue
                    # One placement for all, so that fresh data arrives in the same buffers.
                    for case in group.cases:
                        judge.run(worker, build, group, [case], Placement.END_GUARDED, limit(case))
                    first = group.cases[0]
                    judge.run(worker, build, group, [first], Placement.START_GUARDED, limit(first))
                    launches += len(group.cases) + 1
                    passed[group] = None
        return _account(list(passed), launches)

    def screen(self, worker: Worker, build: Build) -> None:
        """A few small cases: enough to spare most wrong configurations a launch at the timed size."""
        judge = self.judges[0]
        for name in ("odd", "medium"):
            group = judge.reference.group(name)
            if group is not None and group is not judge.reference.nominal:
                case = group.cases[-1]
                judge.run(worker, build, group, [case], Placement.END_GUARDED, self.limit(case))

    def rejection(self, error: CandidateError, path: str) -> Verdict:
        if not isinstance(error, CaseError):
            return Verdict(error.reason, error.message)
        detail = f"{error.message}\nCase: {error.shape} (test {error.test.name}, seed {error.seed})."
        reproduce = self._reproduce(path, error.test, error.seed)
        return Verdict(error.reason, detail, error.seed, error.shape, error.mismatch, reproduce, self._caveats)

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()
        self.judges.clear()
        self.arena.close()
        self.original.close()

    def _judge(self, test: Test, seed: int) -> Judge:
        reference = Reference(test, seed, self._runners[test], self.original, self._settings.timeout)
        return Judge(reference, self._settings.tolerance)

    def _instrumented(self, kernel: Kernel, code: str) -> Build | None:
        return self.backend.build(kernel, code, Flavour.RACE_DETECTOR) if self.backend.race_detector() else None


def _account(groups: list[Group], launches: int) -> str:
    shapes = len({group.cases[0].label for group in groups if not group.hard_kind})
    kinds = list(dict.fromkeys(group.hard_kind for group in groups if group.hard_kind))
    extras = ["guard pages"] + ["junk in the outputs"] * any(case.junk for group in groups for case in group.cases)
    extras += [f"hard values ({', '.join(kinds)})"] if kinds else []
    ran = f"{launches} launches on {shapes} shape{'s' * (shapes > 1)}"
    return f"Every argument matched in {ran}, with {', '.join(extras)}."
