"""The workbench for C, OpenCL and CUDA. It works in this process and its confined workers."""

from __future__ import annotations

import functools
import math
import textwrap
import time
from collections.abc import Collection, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Self

from kernelwright.common.deadline import Deadline
from kernelwright.common.files import safe_name
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError, InputError, KnobError, OriginalError, ScriptError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.listing import listing_of, without_line_directives
from kernelwright.kernel.results import (
    ORIGINAL,
    Candidate,
    Choice,
    Confirmation,
    Dispatch,
    Dispatcher,
    Field,
    Judgement,
    Measurement,
    Profile,
    Requirements,
    Sweep,
    Verdict,
)
from kernelwright.kernel.scorer import Scorer
from kernelwright.kernel.source import Source
from kernelwright.kernel.splice import code_in_file
from kernelwright.kernel.test import MutationScore, Test, TestOutcome
from kernelwright.kernel.workloads import Sizes, at_shape
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import confinement
from kernelwright.sandbox.script_job import ScriptJob
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.sweep.bandwidth import peak_bandwidth
from kernelwright.sweep.confirm import MIN_PAIRS, confirm
from kernelwright.sweep.saving import save_sweep
from kernelwright.sweep.scoring import require_knobs, require_known, scorer_for
from kernelwright.sweep.space import space_of
from kernelwright.sweep.stopwatch import Stopwatch
from kernelwright.sweep.sweeper import Sweeper
from kernelwright.sweep.untimed import check_each
from kernelwright.verify.gate import Gate, new_seed
from kernelwright.verify.mutation import MutationScorer
from kernelwright.verify.reference import seed_for
from kernelwright.verify.shapes import NOMINAL
from kernelwright.workbench.boundaries import DispatchPlanner
from kernelwright.workbench.declared_types import other_types
from kernelwright.workbench.derived_test import derive_test
from kernelwright.workbench.dispatching import Dispatching
from kernelwright.workbench.folder import WorkFolder
from kernelwright.workbench.loading import gate_settings, load_candidate, load_given, load_original
from kernelwright.workbench.other_sizes import OtherSizes, tie
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.requirements import find_requirements
from kernelwright.workbench.sweep_settings import Sweeps
from kernelwright.workbench.timed_shapes import TimedShapes

_ACCEPTANCE_PER_TEST = 2.5
"""Accepting a winner makes a test's cases again, and launches it on each more than once."""
_WORKER_SECONDS = 0.05
_CONFIRMATIONS_PER_SHAPE = 3
"""Of its winner and of the dispatcher, and as much again to place a boundary."""
_CONFIRMING_SHARE, _MIN_CONFIRMING_SECONDS = 1 / 3, 8.0
"""Of the work so far. Only a gain of a few percent would take longer to show."""


class LocalWorkbench:
    """See LiveWorkbench."""

    def __init__(
        self,
        problem: Problem,
        folder: Path,
        deadline: Deadline | None = None,
        finished: MutableMapping[str, Measurement] | None = None,
        loaded: tuple[Kernel, Toolchain] | None = None,
    ) -> None:
        """Sources, scripts and sweeps are saved in `folder`. For the next two, see SweepSettings.

        `loaded` is what `load_original` gave for this problem. It stays its owner's to close.
        """
        self._problem, self._folder, self._deadline = problem, WorkFolder(folder), deadline or Deadline()
        self._planner: DispatchPlanner | None = None
        self._peak_bandwidths: dict[int, float | None] = {}
        self._seed = new_seed() if problem.seed is None else problem.seed
        self._sweeps = Sweeps(problem, self._seed, self._deadline, {} if finished is None else finished)
        self._cleanup, self._started = ExitStack(), time.monotonic()
        self.kernel, self.toolchain = loaded or load_original(problem)
        if loaded is None:
            self._cleanup.callback(self.toolchain.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    @functools.cached_property
    def environment(self) -> dict[str, str]:
        timings = "measured" if self.toolchain.device.can_time else "none"
        found = self.toolchain.environment()
        found |= self.toolchain.compiler_for(self.kernel.source).environment_of(self.kernel.signature)
        found |= {"precision": self._problem.precision} if self._problem.precision else {}
        libraries = ", ".join(self._problem.allow_libraries)
        found |= {"allowed_libraries": libraries} if libraries else {}
        return {**found, "cache": self._problem.cache, "timings": timings, "sandbox": confinement()}

    def derived_test(self) -> Test:
        return derive_test(self.gate.oracle, self._problem.limits)

    def run_test(self, test: Test) -> TestOutcome:
        require_known(self._problem.scoring, self.kernel)
        test, started = self._folder.with_path(test), time.monotonic()
        try:
            runner = self._runner_at_work(test)
            judge = self.gate.add(test, runner, self._seed)
        except (ScriptError, OriginalError) as error:
            return TestOutcome(test, self._seed, error=str(error))
        shapes = tuple(group.describe(group.cases[0]) for group in judge.reference.groups())
        reference = judge.reference
        timed = reference.nominal.cases
        milliseconds = 1e3 * min(case.seconds for case in timed)
        self._deadline.reserve += _ACCEPTANCE_PER_TEST * (time.monotonic() - started)
        workloads = self._shapes.workloads if len(self.gate.judges) == 1 else ()
        if len(self.gate.judges) == 1:
            costs = [(one.original_ms / 1e3, one.nbytes) for one in workloads] or [(timed[0].seconds, timed[0].nbytes)]
            pairs = sum(2 * MIN_PAIRS * (1.5 * seconds + _WORKER_SECONDS + nbytes / 4e9) for seconds, nbytes in costs)
            self._deadline.reserve += pairs * (_CONFIRMATIONS_PER_SHAPE if workloads else 1)
        warnings = (*self.toolchain.device.caveats, *reference.warnings)
        outcome = TestOutcome(test, self._seed, "", shapes, timed[0].label, milliseconds, warnings, reference.cut_sizes)
        return replace(outcome, sizes=reference.nominal.sizes, workloads=workloads)

    def dry_run(self, test: Test | None) -> None:
        require_known(self._problem.scoring, self.kernel)
        space_of(self.kernel)
        self._sweeps.require_usable()
        if test is None:
            _ = self.gate  # builds the original, which would otherwise be tried only once a model has written a test
            return
        judge = self.gate.add(test, ScriptRunner(test, self._problem.limits), self._seed, validate=False)
        next(judge.groups())

    def score_tests(self, seconds: float = math.inf) -> MutationScore:
        return self._scorer.score(seconds, self._deadline.remaining)

    def check(self, candidate: Candidate) -> Verdict:
        try:
            kernel = self._load(candidate)
            space_of(kernel)
            require_knobs(self._problem.scoring, self.kernel, kernel)
            self._require_declared_types(candidate)
        except KnobError as error:
            return Verdict("bad_knobs", str(error))
        except CandidateError as error:
            return Verdict(error.reason, error.message)
        verdict = self.gate.check(kernel, kernel.code, self._folder.store_candidate(candidate, kernel, {}), races=False)
        if verdict.accepted and kernel.code != self.kernel.code and self._other_sizes.are_meant_to_vary:
            outcome = self._other_sizes.check(kernel, kernel.code, larger=False)
            if outcome.verdict and outcome.failed:
                built = f"It must be right for any setting of the size macros. Built with {spelled(outcome.failed)}:"
                return replace(outcome.verdict, detail=f"{built} {outcome.verdict.detail}")
        return verdict

    def check_once(self, source: Source, test: Test | None, started: ScriptJob | None = None) -> Verdict:
        """The whole gate for one source."""
        self.toolchain.compiler_for(source)  # a language that this device cannot run is bad input
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(self._load_and_build, source)
            test = self._folder.with_path(test or self.derived_test())
            runner = ScriptRunner(test, self._problem.limits, started=started)
            self.gate.require_sight(self.gate.add(test, runner, self._seed, validate=False))
        try:
            kernel = loading.result()
            verdict = self.gate.check(kernel, kernel.code, source.path)
        except CandidateError as error:
            verdict = self.gate.rejection(error, source.path)
        if verdict.accepted and (kernel.code, kernel.name) != (self.kernel.code, self.kernel.name):
            tied = tie(self._other_sizes.sizes, self._other_sizes.check(kernel, kernel.code, larger=True))
            verdict = replace(
                verdict, warnings=(*verdict.warnings, *filter(None, [other_types(self.kernel, kernel), tied]))
            )
        if test.origin != "signature":
            return verdict
        derived = (
            f"Inputs were derived from the signature. To check your own, edit a copy of {test.path} and pass it with "
            f"--inputs. It is:\n{textwrap.indent(test.script.rstrip(), '    ')}"
        )
        return replace(verdict, warnings=(*verdict.warnings, derived))

    def sweep(self, candidate: Candidate, share: float = 1.0, shape: int | None = None) -> Sweep:
        kernel = self._load(candidate)
        save = functools.partial(self._folder.store_candidate, candidate, kernel)
        if not self.toolchain.device.can_time:
            scorer = scorer_for(self._problem.scoring, kernel, self._shapes.stopwatch(None))
            return check_each(kernel, self.gate, replace(self._sweeps.untimed(candidate, share), scorer=scorer), save)
        stopwatch, settings = self._shapes.stopwatch(shape), self._sweeps.timed(candidate, share, self._shapes, shape)
        scorer = scorer_for(self._problem.scoring, kernel, stopwatch)
        if shape is not None and scorer and not scorer.follows_time:
            raise InputError(
                f"The objective '{scorer.objective}' depends on more than time, and a dispatcher is chosen by time.",
                "Time one shape, or leave out the objective and keep it as a metric.",
            )
        sweep = Sweeper(kernel, self.gate, stopwatch, replace(settings, scorer=scorer), save).run()
        self._sweeps.add(candidate, shape, sweep)
        path = self._folder.path("sweeps", f"{safe_name(candidate.name + at_shape(shape))}.json")
        save_sweep(path, kernel, self.environment["device"], sweep)
        return sweep

    def profile(self, choice: Choice, shape: int | None = None) -> Profile:
        kernel = self._load(choice.candidate)
        code = kernel.code_with(choice.values)
        try:
            remarks = self.toolchain.remarks(kernel, without_line_directives(code))
            remarks = listing_of(code, kernel.name).remarks(remarks)
        except CandidateError:
            remarks = ""
        nbytes = self._shapes.group(shape).cases[0].nbytes
        if nbytes not in self._peak_bandwidths:
            self._peak_bandwidths[nbytes] = peak_bandwidth(self.gate, nbytes)
        return Profile(remarks, nbytes, self._peak_bandwidths[nbytes])

    def requirements(self, choice: Choice) -> Requirements:
        kernel, settings = self._load(choice.candidate), self._problem.build_settings
        return find_requirements(choice, kernel, self.gate, self._other_sizes, settings, self.environment)

    def arrays(self, test: Test) -> tuple[list[Array], list[Array]]:
        if (judge := next((j for j in self.gate.judges if j.reference.test == test), None)) is None:
            raise InputError(f"The test {test.name} has not been run on this kernel.")
        case = judge.reference.nominal.cases[0]
        return case.inputs, case.expected

    def confirm(self, baseline: Choice, challenger: Choice, attempt: int, shape: int | None = None) -> Confirmation:
        old, new = self._build(baseline), self._build(challenger)
        scoring, stopwatch = self._problem.scoring, self._shapes.stopwatch(shape)
        sides = (baseline, challenger) if scoring else ()
        scorers = [scorer_for(scoring, self._load(side.candidate), stopwatch, side.values) for side in sides]
        return self._confirm(old, new, attempt, stopwatch, challenger, scorers)

    def appraise(self, choice: Choice, attempt: int) -> Judgement:
        raise InputError("Only PyTorch code can be timed against torch.compile.")

    def plan_dispatch(self, field: Field) -> Dispatch:
        if self._planner is None or self._planner.contenders != field.contenders:
            self._planner = DispatchPlanner(self._shapes, field.contenders, self._build, self._accept, self._deadline)
        return self._planner.plan(field)

    def dispatcher(self, dispatch: Dispatch) -> Dispatcher:
        return self._dispatching.dispatcher(dispatch)

    def confirm_dispatch(self, dispatch: Dispatch, attempt: int, shape: int) -> Confirmation:
        workload = self._shapes.workloads[shape]
        choice = dispatch.choice_at(workload)
        new = self._dispatching.program(dispatch, workload) if len(dispatch.variants) > 1 else self._build(choice)
        return self._confirm(self.gate.oracle.program, new, attempt, self._shapes.stopwatch(shape), choice, ())

    @functools.cached_property
    def gate(self) -> Gate:
        return self._cleanup.enter_context(closing(self._gate_of(self.kernel)))

    @property
    def stopwatch(self) -> Stopwatch:
        return self._shapes.stopwatch(None)

    @functools.cached_property
    def _shapes(self) -> TimedShapes:
        if not self.gate.judges:
            raise InputError("Nothing can be timed without a test.")
        return TimedShapes(self.gate, self._problem.cache == "cold")

    @functools.cached_property
    def _dispatching(self) -> Dispatching:
        save, settings = functools.partial(self._folder.store, "candidates"), self._problem.build_settings
        return Dispatching(self.gate, self._load, save, self._other_sizes, settings, self.environment)

    @functools.cached_property
    def _scorer(self) -> MutationScorer:
        return MutationScorer(self.gate)

    @functools.cached_property
    def _other_sizes(self) -> OtherSizes:
        save = functools.partial(self._folder.store, "candidates", "resized")
        return OtherSizes(self.gate, self._problem.limits, self._gate_of, self._folder.with_path, save)

    def _confirm(
        self,
        old: Program,
        new: Program,
        attempt: int,
        stopwatch: Stopwatch,
        choice: Choice,
        scorers: Sequence[Scorer | None],
    ) -> Confirmation:
        if old.digest == new.digest:
            return Confirmation()
        seconds = max(_MIN_CONFIRMING_SECONDS, _CONFIRMING_SHARE * (time.monotonic() - self._started))
        seconds = min(seconds / max(1, len(self._shapes.workloads)), self._deadline.remaining)
        try:
            return Confirmation(confirm(stopwatch, old, new, attempt, seconds, *[scorers][: len(scorers)]))
        except CandidateError as error:
            return Confirmation(verdict=self.gate.rejection(error, self._saved_choice(choice)))

    def _accept(self, choice: Choice, sizes: Collection[Sizes]) -> Verdict:
        kernel = self._load(choice.candidate)
        code, path = kernel.code_with(choice.values), self._saved_choice(choice)
        verdict = self.gate.check(kernel, code, path, fresh_seeds=True)
        return (verdict.accepted and self.gate.check_at(self._build(choice), path, sizes)) or verdict

    def _gate_of(self, original: Kernel) -> Gate:
        settings = gate_settings(self._problem)
        return Gate(original, self.toolchain, settings, functools.partial(self._reproduce, original))

    def _require_declared_types(self, candidate: Candidate) -> None:
        """Another spelling of a type gives way to the original's. Another type is a mistake."""
        if code_in_file(self.kernel, candidate, keep_types=False) == code_in_file(self.kernel, candidate):
            return
        if objection := other_types(self.kernel, self._load(candidate, keep_types=False)):
            raise CandidateError("signature_mismatch", objection)

    def _runner_at_work(self, test: Test) -> ScriptRunner:
        """The script makes its largest arrays while the original is built, and while more compilers start."""
        runner = ScriptRunner(test, self._problem.limits)
        if "gate" in vars(self) or not self.toolchain.device.can_time:  # its largest sizes may be cut
            return runner
        runner.prepare(self.kernel.signature, seed_for(self._seed, NOMINAL.name, 0))
        with ExitStack() as unless_done, ThreadPoolExecutor(1) as pool:
            unless_done.callback(runner.close)
            if self.kernel.knobs:
                pool.submit(self.toolchain.compiler_for(self.kernel.source).warm_up)
            _ = self.gate
            unless_done.pop_all()
        return runner

    def _load(self, candidate: Candidate, keep_types: bool = True) -> Kernel:
        name = self.kernel.source.path if candidate.name == ORIGINAL else candidate.name + self.kernel.source.suffix
        source = replace(self.kernel.source, text=code_in_file(self.kernel, candidate, keep_types), path=name)
        return load_candidate(self.toolchain, self.kernel, source, candidate.knobs, candidate.restrictions)

    def _load_and_build(self, source: Source) -> Kernel:
        kernel = load_given(self.toolchain, self.kernel, source, self._problem)
        self.toolchain.build(kernel, kernel.code)
        return kernel

    def _build(self, choice: Choice) -> Program:
        kernel = self._load(choice.candidate)
        return self.toolchain.build(kernel, kernel.code_with(choice.values))

    def _saved_choice(self, choice: Choice) -> str:
        return self._folder.store_candidate(choice.candidate, self._load(choice.candidate), choice.values)

    def _reproduce(self, original: Kernel, path: str, test: Test, seed: int) -> str:
        problem = replace(self._problem, inputs=Path(test.path), seed=seed)
        if problem.knobs or original is not self.kernel:  # it may have defaults or sizes that the file lacks
            copy = self._folder.store("candidates", ORIGINAL, original.source.suffix, original.code)
            problem = problem.moved_to(Path(copy))
        return problem.check_command(path)
