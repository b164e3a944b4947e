"""The workbench that does the work, in this process and its confined workers."""

from __future__ import annotations

import functools
import hashlib
import logging
import math
import textwrap
import time
from collections.abc import MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from kernelwright.common.deadline import Deadline
from kernelwright.common.files import safe_name
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError, InputError, KnobError, OriginalError, ScriptError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration, spelled
from kernelwright.kernel.listing import listing_of, without_line_directives
from kernelwright.kernel.results import (
    ORIGINAL,
    Candidate,
    Choice,
    Confirmation,
    Measurement,
    Profile,
    Requirements,
    Sweep,
    Verdict,
)
from kernelwright.kernel.source import Source
from kernelwright.kernel.splice import code_in_file
from kernelwright.kernel.test import MutationScore, Test, TestOutcome
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import confinement
from kernelwright.sandbox.script_job import ScriptJob
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.sweep.bandwidth import peak_bandwidth
from kernelwright.sweep.cache_file import read_cache, write_cache
from kernelwright.sweep.confirm import MIN_PAIRS, confirm
from kernelwright.sweep.exploration import DEFAULT_BUDGET, SweepSettings
from kernelwright.sweep.kernel_tuner_adapter import BRUTE_FORCE, require_search
from kernelwright.sweep.space import space_of
from kernelwright.sweep.stopwatch import Stopwatch
from kernelwright.sweep.sweeper import Sweeper
from kernelwright.sweep.untimed import UNTIMED_BUDGET, check_each
from kernelwright.verify.gate import Gate, GateSettings, new_seed
from kernelwright.verify.mutation import MutationScorer
from kernelwright.verify.reference import seed_for
from kernelwright.verify.shapes import NOMINAL
from kernelwright.verify.tolerance import Tolerance
from kernelwright.workbench.declared_types import other_types
from kernelwright.workbench.derived_test import derive_test
from kernelwright.workbench.loading import load_candidate, load_given, load_original
from kernelwright.workbench.other_sizes import OtherSizes, tie
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.requirements import find_requirements

log = logging.getLogger(__name__)

_ACCEPTANCE_PER_TEST = 2.5
"""Accepting a winner makes a test's cases again, and launches it on each more than once."""
_WORKER_SECONDS = 0.05
_CONFIRMING_SHARE, _MIN_CONFIRMING_SECONDS = 1 / 3, 8.0
"""Of the work so far. Only a gain of a few percent would take longer to show."""


class LocalWorkbench:
    """See Workbench."""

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
        self._problem, self._folder, self._deadline = problem, folder, deadline or Deadline()
        self._finished = {} if finished is None else finished
        self._sweeps: dict[str | None, Sweep] = {}
        self._seed = new_seed() if problem.seed is None else problem.seed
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
        test, started = self._saved(test), time.monotonic()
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
        if len(self.gate.judges) == 1:
            self._deadline.reserve += 2 * MIN_PAIRS * (1.5 * timed[0].seconds + _WORKER_SECONDS + timed[0].nbytes / 4e9)
        warnings = (*self.toolchain.device.caveats, *reference.warnings)
        return TestOutcome(test, self._seed, "", shapes, timed[0].label, milliseconds, warnings, reference.cut_sizes)

    def dry_run(self, test: Test | None) -> None:
        """Raises the errors that bad input causes, having done little else."""
        space_of(self.kernel)
        require_search(self._problem.search or BRUTE_FORCE)
        for path in self._problem.warm_start:
            read_cache(path)
        if test is None:
            return
        judge = self.gate.add(test, ScriptRunner(test, self._problem.limits), self._seed, validate=False)
        next(judge.groups())

    def score_tests(self, seconds: float = math.inf) -> MutationScore:
        return self._scorer.score(seconds, self._deadline.remaining)

    def check(self, candidate: Candidate) -> Verdict:
        try:
            kernel = self._load(candidate)
            space_of(kernel)
            self._require_declared_types(candidate)
        except KnobError as error:
            return Verdict("bad_knobs", str(error))
        except CandidateError as error:
            return Verdict(error.reason, error.message)
        verdict = self.gate.check(kernel, kernel.code, self._save(candidate, kernel, {}), races=False)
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
            test = self._saved(test or self.derived_test())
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

    def sweep(self, candidate: Candidate, share: float = 1.0) -> Sweep:
        kernel = self._load(candidate)
        settings, save = self._sweep_settings(candidate, share), functools.partial(self._save, candidate, kernel)
        if not self.toolchain.device.can_time:
            return check_each(kernel, self.gate, settings, save)
        sweep = self._sweeps[candidate.name] = Sweeper(kernel, self.gate, self.stopwatch, settings, save).run()
        if kernel.knobs:
            path = self._path("sweeps", f"{safe_name(candidate.name)}.json")
            knobs = {knob.name: knob.values for knob in kernel.knobs}
            with suppress(InputError):  # a full disk must not cost the sweep itself
                write_cache(path, kernel.name, self.environment["device"], knobs, sweep.measurements)
        return sweep

    def profile(self, choice: Choice) -> Profile:
        kernel = self._load(choice.candidate)
        code = kernel.code_with(choice.values)
        try:
            remarks = self.toolchain.remarks(kernel, without_line_directives(code))
            remarks = listing_of(code, kernel.name).remarks(remarks)
        except CandidateError:
            remarks = ""
        return Profile(remarks, self.gate.judges[0].reference.nominal.cases[0].nbytes, self._peak_bandwidth)

    def requirements(self, choice: Choice) -> Requirements:
        kernel, settings = self._load(choice.candidate), self._problem.build_settings
        return find_requirements(choice, kernel, self.gate, self._other_sizes, settings, self.environment)

    def arrays(self, test: Test) -> tuple[list[Array], list[Array]]:
        """Every slot at the nominal size, before and after the original runs. An unchanged one is one object."""
        if (judge := next((j for j in self.gate.judges if j.reference.test == test), None)) is None:
            raise InputError(f"The test {test.name} has not been run on this kernel.")
        case = judge.reference.nominal.cases[0]
        return case.inputs, case.expected

    def confirm(self, baseline: Choice, challenger: Choice, attempt: int) -> Confirmation:
        old, new = self._build(baseline), self._build(challenger)
        if old.digest == new.digest:
            return Confirmation()
        try:
            seconds = max(_MIN_CONFIRMING_SECONDS, _CONFIRMING_SHARE * (time.monotonic() - self._started))
            return Confirmation(confirm(self.stopwatch, old, new, attempt, min(seconds, self._deadline.remaining)))
        except CandidateError as error:
            path = self._save(challenger.candidate, self._load(challenger.candidate), challenger.values)
            return Confirmation(verdict=self.gate.rejection(error, path))

    @functools.cached_property
    def gate(self) -> Gate:
        return self._cleanup.enter_context(closing(self._gate_of(self.kernel)))

    @functools.cached_property
    def stopwatch(self) -> Stopwatch:
        if not self.gate.judges:
            raise InputError("Nothing can be timed without a test.")
        return Stopwatch(self.gate, self._problem.cache == "cold")

    @functools.cached_property
    def _scorer(self) -> MutationScorer:
        return MutationScorer(self.gate)

    @functools.cached_property
    def _peak_bandwidth(self) -> float | None:
        return peak_bandwidth(self.gate, self.gate.judges[0].reference.nominal.cases[0].nbytes)

    @functools.cached_property
    def _other_sizes(self) -> OtherSizes:
        save = functools.partial(self._store, "candidates", "resized")
        return OtherSizes(self.gate, self._problem.limits, self._gate_of, self._saved, save)

    def _gate_of(self, original: Kernel) -> Gate:
        tolerance = self._problem.tolerance and Tolerance(*self._problem.tolerance)
        settings = GateSettings(self._problem.timeout, tolerance, self._problem.precision)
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

    def _sweep_settings(self, candidate: Candidate, share: float) -> SweepSettings:
        problem, parent = self._problem, self._sweeps.get(candidate.name) or self._sweeps.get(candidate.parent)
        budget = problem.max_configs
        is_listed = bool(problem.knobs) and candidate.name == ORIGINAL
        if not (self.toolchain.device.can_time or budget or is_listed or problem.search):
            budget = UNTIMED_BUDGET
        if share != 1 and problem.search != BRUTE_FORCE:
            budget = max(1, round(share * (budget or DEFAULT_BUDGET)))
        earlier = parent.measurements if parent else ()
        earlier = earlier or tuple(row for path in problem.warm_start for row in read_cache(path).measurements)
        hints = (parent.winner.values,) if parent and parent.winner else ()
        return SweepSettings(problem.search, budget, hints, earlier, self._seed, self._deadline, self._finished)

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

    def _save(self, candidate: Candidate, kernel: Kernel, values: Configuration) -> str:
        return self._store("candidates", candidate.name, kernel.source.suffix, kernel.code_with(values))

    def _saved(self, test: Test) -> Test:
        return test if test.path else replace(test, path=self._store("tests", test.name, ".py", test.script))

    def _store(self, kind: str, name: str, suffix: str, text: str) -> str:
        data = text.encode(errors="replace")
        path = self._path(kind, f"{safe_name(name)}-{hashlib.sha256(data).hexdigest()[:8]}{suffix}")
        try:
            path.write_bytes(data)
        except OSError as error:
            log.warning("cannot save %s: %s", path, error.strerror)
        return str(path)

    def _path(self, kind: str, name: str) -> Path:
        with suppress(OSError):
            (self._folder / kind).mkdir(parents=True, exist_ok=True)
        return self._folder / kind / name

    def _reproduce(self, original: Kernel, path: str, test: Test, seed: int) -> str:
        problem = replace(self._problem, inputs=Path(test.path), seed=seed)
        if problem.knobs or original is not self.kernel:  # it may have defaults or sizes that the file lacks
            copy = self._store("candidates", ORIGINAL, original.source.suffix, original.code)
            problem = problem.moved_to(Path(copy))
        return problem.check_command(path)
