"""The one gate behind `check`, sweeps and acceptance."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

from kernelwright.devices.base import LibraryError, UnavailableError, Worker
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program, Variant
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.results import HINT, Verdict
from kernelwright.kernel.test import Test
from kernelwright.kernel.workloads import Sizes
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.verify.account import account_of, tolerance_used
from kernelwright.verify.bearable import cut_to_bearable_sizes
from kernelwright.verify.callers import failures_on_other_teams, habits
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.judge import CaseError, Judge
from kernelwright.verify.launchers import library_call, naming_unset_variables, reads_unwritten, require_own_work
from kernelwright.verify.oracle import Oracle
from kernelwright.verify.races import RaceSearch
from kernelwright.verify.reference import Reference
from kernelwright.verify.sanitizers import SanitizerSearch
from kernelwright.verify.tolerance import Tolerance

log = logging.getLogger(__name__)

_COUNTING_SLOWDOWN = 5


def new_seed() -> int:
    return secrets.randbelow(10**9)


@dataclass(frozen=True)
class GateSettings:
    """What the user has said of checking."""

    timeout: float | None = None
    """Per launch. By default, five seconds plus thirty times what the original takes."""
    tolerance: Tolerance | None = None
    precision: str | None = None
    training: bool = False
    """Whether PyTorch modules run in training mode."""


class Gate:
    """Holds candidates against the oracle, on every test that it has been given."""

    def __init__(
        self, original: Kernel, toolchain: Toolchain, settings: GateSettings, reproduce: Callable[[str, Test, int], str]
    ) -> None:
        """`reproduce` gives the command that checks a candidate's file with a test and a seed."""
        self.toolchain, self.device, self._settings, self._reproduce = toolchain, toolchain.device, settings, reproduce
        self.memory = self.device.memory()
        """The candidates'."""
        self.oracle = Oracle(original, toolchain)
        self.judges: list[Judge] = []
        """One per test. The first sets the timed size."""
        self._runners: dict[Test, ScriptRunner] = {}
        self._excuses_unwritten = False
        self._accepted: dict[tuple[str, str], Verdict] = {}
        self._screened: dict[tuple[str, bool], CandidateError | None] = {}
        """These two spare each further timed shape the work of the first."""
        self._late: set[tuple[str, bool]] = set()

    def add(self, test: Test, runner: ScriptRunner, seed: int, validate: bool = True) -> Judge:
        """The gate owns `runner` from here on. Without `validate`, cases are made as they are needed."""
        self._runners[test] = runner
        try:
            if not self.device.can_time:
                cut_to_bearable_sizes(runner, self.oracle)
            judge = self._judge(test, seed)
            if validate:
                self._validate(judge)
        except BaseException:
            self._runners.pop(test).close()
            raise
        self.judges.append(judge)
        self._accepted.clear()
        return judge

    def require_sight(self, judge: Judge) -> None:
        """Raises OriginalError where the tests cannot fail. Only the first must be able to: others only add to it."""
        with naming_unset_variables(self.oracle.kernel):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(lambda: self.oracle.has_wider_build)  # it is built while small cases leave a core idle
                list(judge.reference.groups(costly=False))
            judge.require_sight()

    def worker(self, threads: int | None = None) -> Worker:
        return self.device.worker(self.memory, threads)

    def timeout(self, case: Case, program: Program | None = None) -> float:
        seconds = 5 + 30 * case.seconds
        if program:
            with suppress(CandidateError):  # the launch will report it, with its case
                seconds += self.device.emulation_seconds(program, case.arguments)
        return self._settings.timeout or seconds

    def check(self, kernel: Kernel, code: str, path: str, fresh_seeds: bool = False, races: bool = True) -> Verdict:
        """Every case of every test, from a new worker, with every argument read back."""
        if not (fresh_seeds and self.judges[0].reference.timed_groups()):
            return self._check(kernel, code, path, fresh_seeds, races)
        if (key := (kernel.name, code)) not in self._accepted:
            self._accepted[key] = self._check(kernel, code, path, fresh_seeds, races)
        return self._accepted[key]

    def check_at(self, program: Program, path: str, sizes: Iterable[Sizes]) -> Verdict | None:
        """The rejection, if it is wrong with the first test at any of these sizes."""
        judge = self.judges[0]
        with closing(self.worker(self.device.cores)) as worker:
            for each in sizes:
                with judge.reference.between(each) as group:
                    try:
                        if group:
                            self.run_group(worker, program, judge, group, lambda case: self.timeout(case, program))
                    except CandidateError as error:
                        return self.rejection(error, path)
        return None

    def _check(self, kernel: Kernel, code: str, path: str, fresh_seeds: bool, races: bool) -> Verdict:
        judges = list(map(self._on_new_seed, self.judges)) if fresh_seeds else self.judges
        notes: list[str] = []
        if fresh_seeds and self.judges[0].reference.nominal.cases[0].is_large:
            judges[0].reference.prepare()
        try:
            with ThreadPoolExecutor(1) as pool:
                program = self.toolchain.build(kernel, code)
                search = SanitizerSearch(self.toolchain, self.memory, kernel, code)
                sanitized = pool.submit(search.build) if races and self.device.runs_host_code else None
                races = races and program.threaded and not self.device.shuffles_threads
                instrumented = pool.submit(self._instrumented, kernel, code) if races else None
                with closing(self.worker(self.device.cores)) as worker:
                    done = [self.run_all(worker, kernel, program, judges, notes.append)]
                    findings = worker.findings.get(program.digest, {}).values()
                    notes += [f"{finding} It changed no answer here." for finding in findings]
                    notes += self._non_finite_differences(worker, program)
                if instrumented:
                    detector = self.toolchain.compiler_for(kernel.source).race_detector()
                    done.append(RaceSearch(judges[0], self.memory, self.timeout, detector).run(program, instrumented))
                if self.device.runs_host_code:
                    notes += habits(program, code, self.oracle)
                if instrumented:
                    notes += failures_on_other_teams(judges[0], self.memory, program, self.timeout)
                if sanitized:
                    done.append(search.run(self._every_group(judges, kernel), sanitized))
        except CandidateError as error:
            return self.rejection(error, path)
        except UnavailableError as error:  # a launcher needs nvcc, and the original may not have
            return Verdict("unsupported", str(error))
        finally:
            for judge in judges if fresh_seeds else ():
                judge.reference.discard()
        done.append(self.tolerance_of(program, (*judges, self.judges[0])))
        warnings = dict.fromkeys(warning for judge in (*judges, self.judges[0]) for warning in judge.reference.warnings)
        return Verdict(
            None, " ".join(done), judges[0].reference.seed, warnings=(*warnings, *notes, *self.device.caveats)
        )

    def tolerance_of(self, program: Program, judges: Sequence[Judge]) -> str:
        """In words: what these judges have had to allow it."""
        used = {rule for judge in judges for rule in judge.leniencies.get(program.digest, ())}
        return tolerance_used(used, self._settings.precision)

    def run_all(
        self,
        worker: Worker,
        kernel: Kernel,
        program: Program,
        judges: Sequence[Judge],
        warn: Callable[[str], object] = str,
    ) -> str:
        """Raises CaseError, or says what was done. The cheap cases of every test go first."""
        if not self._is_original(kernel):
            require_own_work(program, self._allowed_libraries)
        passed = []
        for judge, group in self._every_group(judges, kernel):
            try:
                self.run_group(worker, program, judge, group, lambda case: self.timeout(case, program))
                passed.append(group)
            except CaseError as error:
                if not group.is_far or error.reason == "wrong_output":
                    raise
                warn(f"Far above the nominal size, with {error.shape}, it fails. {error.message.splitlines()[0]}")
                break
        return account_of([group for group in passed if not group.is_dropped], self.device.guards)

    def _every_group(self, judges: Sequence[Judge], candidate: Kernel) -> Iterator[tuple[Judge, Group]]:
        """That a candidate must pass. Each is made when its turn comes."""
        stages = [(judge, judge.groups(costly)) for costly in (False, True) for judge in judges]
        seen = set[Group]()
        stages += [(first := self.judges[0], first.plan.timed_groups()), (first, first.plan.further_groups(candidate))]
        for judge, groups in stages:
            for group in groups:
                if group not in seen:
                    seen.add(group)
                    yield judge, group

    def run_group(
        self, worker: Worker, program: Program, judge: Judge, group: Group, timeout: Callable[[Case], float]
    ) -> None:
        first = group.cases[0]
        if first.is_large:  # while it is at hand
            log.debug("checking with %s", first.label, extra={"transient": True})
        before, after = ([first], []) if first.is_large else ([], [first])
        # One placement for all, so that fresh data arrives in the same buffers.
        turns = (
            (before, Placement.START_GUARDED),
            (group.each_case(), Placement.END_GUARDED),
            (after, Placement.START_GUARDED),
        )
        for cases, placement in turns:
            for case in cases:
                try:
                    timing = judge.run(worker, program, group, [case], placement, timeout(case))
                    if timing.unwritten_scratch and not self._original_reads_unwritten(case):
                        message = f"{timing.unwritten_scratch} Fresh memory may hold anything: write it first."
                        raise judge.failure("unwritten_scratch", message, group, case)
                except CaseError:
                    if judge.reference.counts(group, case):
                        raise
                    return

    def counts(self, program: Program) -> Mapping[str, int]:
        """Of one launch at the nominal size, on a device that counts."""
        judge = self.judges[0]
        group = judge.reference.nominal
        with closing(self.device.counting_worker(self.memory)) as worker:
            timeout = _COUNTING_SLOWDOWN * self.timeout(group.cases[0], program)
            return judge.run(worker, program, group, group.cases[:1], Placement.END_GUARDED, timeout).counts

    def screen(self, worker: Worker, program: Program) -> None:
        """A few small cases: enough to spare most wrong configurations a launch at the timed size."""
        if (key := (program.digest, program.is_draft)) not in self._screened:
            try:
                self._screen(worker, program)
                self._screened[key] = None
            except CandidateError as error:
                if error.reason == "timeout" and key not in self._late:  # a busy machine may be to blame, once
                    self._late.add(key)
                    raise
                self._screened[key] = error
        if failure := self._screened[key]:
            raise failure

    def _screen(self, worker: Worker, program: Program) -> None:
        judge = self.judges[0]
        for name in ("odd", "medium"):
            group = judge.reference.group(name)
            if group is not None and group is not judge.reference.nominal:
                case = group.cases[-1]
                judge.run(worker, program, group, [case], Placement.END_GUARDED, self.timeout(case))

    def rejection(self, error: CandidateError, path: str) -> Verdict:
        if isinstance(error, LibraryError):  # that it cannot run here is beside the point, if it may not
            error = library_call(error.library, self._allowed_libraries) or error
        if not isinstance(error, CaseError):
            return Verdict(error.reason, error.message)
        detail = f"{error.message}\nCase: {error.shape} (test {error.test.name}, seed {error.seed})."
        if advice := error.advice():
            detail += f"{HINT}{advice}"
        reproduce = self._reproduce(path, error.test, error.seed)
        return Verdict(error.reason, detail, error.seed, error.shape, error.mismatch, reproduce, self.device.caveats)

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()
        for judge in self.judges:
            judge.reference.discard()
        self.judges.clear()
        self.memory.close()
        self.oracle.close()

    @property
    def _allowed_libraries(self) -> Sequence[str]:
        return self.toolchain.compiler_for(self.oracle.kernel.source).settings.allow_libraries

    def _is_original(self, kernel: Kernel) -> bool:
        """With any values of its knobs."""
        original = self.oracle.kernel
        return (kernel.source.path, kernel.code, kernel.name) == (original.source.path, original.code, original.name)

    def _original_reads_unwritten(self, case: Case) -> bool:
        """Then a candidate may only be keeping its habit."""
        self._excuses_unwritten = self._excuses_unwritten or reads_unwritten(self.oracle, case, self.timeout(case))
        return self._excuses_unwritten

    def _judge(self, test: Test, seed: int) -> Judge:
        first = next((judge.reference for judge in self.judges[:1] if judge.reference.test != test), None)
        reference = Reference(test, seed, self._runners[test], self.oracle, self._settings.timeout, first)
        return Judge(reference, self._settings.tolerance, self._settings.precision)

    def _on_new_seed(self, known: Judge) -> Judge:
        judge = self._judge(known.reference.test, new_seed())
        judge.plan.remedies, judge.reference.ease = known.plan.remedies, known.reference.ease
        return judge

    def _validate(self, judge: Judge) -> None:
        with ThreadPoolExecutor(1) as pool:
            if self.oracle.program.threaded:  # the detector is set up while small cases leave a core idle
                pool.submit(self.toolchain.compiler_for(self.oracle.kernel.source).race_detector)
            if not self.judges:
                self.require_sight(judge)
        list(judge.groups())
        if not self.judges:
            judge.reference.timed_groups()
        self.oracle.store.timed = self.oracle.store.timed or judge.reference.nominal.cases[0]

    def _non_finite_differences(self, worker: Worker, program: Program) -> Iterator[str]:
        """Few kernels are meant for NaN or infinity, so a difference there is only noted."""
        judge = self.judges[0]
        for group in judge.plan.non_finite_groups():
            assert group.variation
            try:
                self.run_group(worker, program, judge, group, judge.reference.timeout)
            except CaseError as error:
                said = error.message.splitlines()[0]
                yield f"With {group.variation.description}, it differs from the original. {said}"

    def _instrumented(self, kernel: Kernel, code: str) -> Program | None:
        has_detector = self.toolchain.compiler_for(kernel.source).race_detector()
        return self.toolchain.build(kernel, code, Variant.RACE_DETECTOR) if has_detector else None
