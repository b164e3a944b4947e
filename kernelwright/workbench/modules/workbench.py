"""The workbench for Python. It works in this process and its confined workers."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import MutableMapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from kernelwright.common.deadline import Deadline
from kernelwright.common.files import safe_name
from kernelwright.devices.torch.device import TorchDevice
from kernelwright.errors import CandidateError, InputError, KnobError, OriginalError, ScriptError
from kernelwright.kernel.appraisal import COMPILED, Appraisal
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.figures import time_of
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.python.reading import kinds, read_candidate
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
from kernelwright.kernel.source import Source
from kernelwright.kernel.test import MutationScore, Test, TestOutcome
from kernelwright.sandbox.policy import UNCONFINED_WARNING, confinement
from kernelwright.sweep.saving import save_sweep
from kernelwright.sweep.scoring import module_scorer
from kernelwright.sweep.space import space_of
from kernelwright.verify.gate import new_seed
from kernelwright.verify.modules.gate import ModuleGate
from kernelwright.workbench.folder import WorkFolder
from kernelwright.workbench.loading import gate_settings
from kernelwright.workbench.modules.baselines import Baselines
from kernelwright.workbench.modules.devices import DeviceLoan
from kernelwright.workbench.modules.loading import load_module
from kernelwright.workbench.modules.sweeper import ModuleSweeper
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.sweep_settings import Sweeps

_CONFIRMING_SECONDS = 8.0
_RESERVE_PER_TEST = 4
"""Accepting a winner makes a test's cases again, and it is then timed against two baselines."""
_LITTLE_SHARE = 0.1
_ONE_SHAPE = "PyTorch code is timed at one shape, so it has no dispatcher."


class ModuleWorkbench:
    """See LiveWorkbench."""

    def __init__(
        self,
        problem: Problem,
        folder: Path,
        deadline: Deadline | None = None,
        finished: MutableMapping[str, Measurement] | None = None,
        loaded: tuple[Kernel, DeviceLoan] | None = None,
    ) -> None:
        """For the arguments, see LocalWorkbench."""
        self._problem, self._folder, self._deadline = problem, WorkFolder(folder), deadline or Deadline()
        self._seed = new_seed() if problem.seed is None else problem.seed
        self._sweeps = Sweeps(problem, self._seed, self._deadline, {} if finished is None else finished)
        self._tests: list[Test] = []
        self._by_device: dict[TorchDevice, Baselines] = {}
        self._cleanup = ExitStack()
        self.kernel, self._devices = loaded or load_module(problem)
        if loaded is None:
            self._cleanup.callback(self._devices.close)

    def close(self) -> None:
        self._cleanup.close()

    @functools.cached_property
    def environment(self) -> dict[str, str]:
        device = self._devices.device
        found = device.environment() | {"target": "cpu" if device.kind == "cpu" else "gpu"}
        found |= {"precision": self._problem.precision} if self._problem.precision else {}
        timings = "measured" if device.can_time else "none"
        return found | {"cache": self._problem.cache, "timings": timings, "sandbox": confinement()}

    def derived_test(self) -> Test:
        return self._gate.own_test()

    def run_test(self, test: Test) -> TestOutcome:
        test, started = self._folder.with_path(test), time.monotonic()
        try:
            outcome = self._gate.add(test, self._seed)
        except (ScriptError, OriginalError) as error:
            return TestOutcome(test, self._seed, error=str(error))
        self._tests.append(test)
        self._deadline.reserve += min(_RESERVE_PER_TEST * (time.monotonic() - started), 2 * _CONFIRMING_SECONDS)
        return replace(outcome, warnings=(*self.kernel.warnings, *outcome.warnings))

    def dry_run(self, test: Test | None) -> None:
        """Nothing is run: a problem of a set would be run twice, and long before its turn."""
        space_of(self.kernel)
        self._sweeps.require_usable()

    def score_tests(self, seconds: float = math.inf) -> MutationScore:
        return self._gate.score(min(seconds, self._deadline.remaining))

    def check(self, candidate: Candidate) -> Verdict:
        try:
            kernel = self._load(candidate)
            space_of(kernel)
            gate = self._baselines_for(kernel).gate
        except KnobError as error:
            return Verdict("bad_knobs", str(error))
        except CandidateError as error:
            return Verdict(error.reason, error.message)
        verdict = gate.check(
            kernel, kernel.code_with(kernel.defaults), self._folder.store_candidate(candidate, kernel, kernel.defaults)
        )
        return replace(verdict, warnings=(*verdict.warnings, *kernel.warnings))

    def judge(self, source: Source, test: Test | None, timed: bool) -> Judgement:
        """The whole gate for a file of the user's. Unless it is `timed`, the appraisal has no gains."""
        problem = self._problem
        try:
            kernel = read_candidate(
                source, self.kernel, entry=problem.candidate_kernel,
                params=problem.candidate_params, shared_params=problem.params,
            )  # fmt: skip
            self._tests = self._tests or [self._folder.with_path(test or self.derived_test())]
            baselines = self._baselines_for(kernel)
        except CandidateError as error:
            return Judgement(Verdict(error.reason, error.message))
        verdict = baselines.gate.check(kernel, kernel.code, source.path)
        if not verdict.accepted:
            return Judgement(verdict)
        judged = self._appraised(kernel, kernel.code, source.path, 1 if timed else None)
        if judged.appraisal is None:
            return judged
        warnings = (*verdict.warnings, *filter(None, [_decoy_warning(kernel, judged.appraisal)]))
        warnings += (UNCONFINED_WARNING,) if confinement() == "none" else ()
        return Judgement(replace(verdict, warnings=warnings), replace(judged.appraisal, candidate=source.path))

    def sweep(self, candidate: Candidate, share: float = 1.0, shape: int | None = None) -> Sweep:
        kernel = self._load(candidate)
        baselines = self._baselines_for(kernel)
        settings = self._sweeps.of_module(candidate, share, baselines.gate.device.can_time)
        if scoring := self._problem.scoring:
            case = baselines.data.warm_up
            settings = replace(settings, scorer=module_scorer(scoring, self.kernel, kernel, case.sizes, case.nbytes))
        sweep = ModuleSweeper(
            kernel, baselines.data, settings, functools.partial(self._folder.store_candidate, candidate, kernel)
        ).run()
        if baselines.gate.device.can_time:
            self._sweeps.add(candidate, None, sweep)
            path = self._folder.path("sweeps", f"{safe_name(candidate.name)}.json")
            save_sweep(path, kernel, self.environment["device"], sweep)
        return sweep

    def confirm(self, baseline: Choice, challenger: Choice, attempt: int, shape: int | None = None) -> Confirmation:
        old, new = self._chosen(baseline), self._chosen(challenger)
        if (old[0].name, old[1]) == (new[0].name, new[1]):
            return Confirmation()
        try:
            return Confirmation(self._baselines_for(new[0]).compare(old, new, attempt, self._confirming_seconds))
        except CandidateError as error:
            path = self._folder.store_candidate(challenger.candidate, new[0], challenger.values)
            return Confirmation(verdict=self._gate.rejection(error, path, new[1], timed=True))

    def appraise(self, choice: Choice, attempt: int) -> Judgement:
        kernel, code = self._chosen(choice)
        judged = self._appraised(
            kernel, code, self._folder.store_candidate(choice.candidate, kernel, choice.values), attempt
        )
        if judged.appraisal is None:
            return judged
        warnings = (*judged.appraisal.warnings, *filter(None, [_decoy_warning(kernel, judged.appraisal)]))
        return replace(judged, appraisal=replace(judged.appraisal, candidate=choice.candidate.name, warnings=warnings))

    def profile(self, choice: Choice, shape: int | None = None) -> Profile:
        kernel, code = self._chosen(choice)
        baselines, remarks = self._baselines_for(kernel), list[str]()
        if code != self.kernel.code and (appraisal := self._appraised(kernel, code, "", None).appraisal):
            remarks += [f"It has {appraisal}."] if appraisal.own_share is not None else []
        if not baselines.gate.device.can_time:
            return Profile(" ".join(remarks), 0, None)
        if not baselines.compile_failure:
            remarks.append(f"Under torch.compile the original takes {time_of(baselines.milliseconds(COMPILED))}.")
        if roofline := baselines.roofline:
            remarks.append(f"The {roofline.bound} roofline is at {time_of(roofline.least_ms)}.")
        return Profile(" ".join(remarks), 0, None)

    def requirements(self, choice: Choice) -> Requirements:
        return Requirements()

    def plan_dispatch(self, field: Field) -> Dispatch:
        raise InputError(_ONE_SHAPE)

    def dispatcher(self, dispatch: Dispatch) -> Dispatcher:
        raise InputError(_ONE_SHAPE)

    def confirm_dispatch(self, dispatch: Dispatch, attempt: int, shape: int) -> Confirmation:
        raise InputError(_ONE_SHAPE)

    def arrays(self, test: Test) -> tuple[list[Array], list[Array]]:
        raise InputError("A test of PyTorch code is not kept as arrays.", "Use its `script`.")

    @property
    def _gate(self) -> ModuleGate:
        return self._baselines_for(self.kernel).gate

    @property
    def _confirming_seconds(self) -> float:
        return min(_CONFIRMING_SECONDS, self._deadline.remaining)

    def _device_for(self, kernel: Kernel) -> TorchDevice:
        try:
            return self._devices.device_for(kernel.code)
        except InputError as error:
            raise CandidateError("unsupported", str(error)) from None

    def _baselines_for(self, kernel: Kernel) -> Baselines:
        """On the device that it needs, with a gate that has every test so far."""
        device = self._device_for(kernel)
        if device not in self._by_device:
            gate = ModuleGate(self.kernel, device, gate_settings(self._problem), self._reproduce)
            self._cleanup.callback(gate.close)
            self._by_device[device] = self._cleanup.enter_context(closing(Baselines(gate)))
        gate = self._by_device[device].gate
        for test in self._tests[len(gate.references) :]:
            gate.add(test, self._seed)
        return self._by_device[device]

    def _appraised(self, kernel: Kernel, code: str, path: str, attempt: int | None) -> Judgement:
        """With no `attempt`, nothing is timed."""
        baselines, right = self._baselines_for(kernel), Verdict(None, "It was right each time that it was timed.")
        try:
            if attempt is None:
                return Judgement(right, baselines.describe(kernel, code))
            return Judgement(right, baselines.appraise(kernel, code, attempt, self._confirming_seconds))
        except CandidateError as error:
            if code == self.kernel.code:
                raise OriginalError(f"The original failed while it was timed. {error.message}") from None
            return Judgement(baselines.gate.rejection(error, path, code, timed=attempt is not None))

    def _load(self, candidate: Candidate) -> Kernel:
        is_original = candidate.name == ORIGINAL
        path = self.kernel.source.path if is_original else f"{candidate.name}.py"
        source = replace(self.kernel.source, text=candidate.code, path=path)
        entry = self.kernel.name if is_original else None
        return read_candidate(source, self.kernel, candidate.knobs, candidate.restrictions, entry)

    def _chosen(self, choice: Choice) -> tuple[Kernel, str]:
        kernel = self._load(choice.candidate)
        return kernel, kernel.code_with(choice.values)

    def _reproduce(self, path: str, test: Test, seed: int) -> str:
        inputs = None if test.origin == "signature" else Path(test.path)
        return replace(self._problem, inputs=inputs, seed=seed).check_command(path)


def _decoy_warning(kernel: Kernel, appraisal: Appraisal) -> str | None:
    if appraisal.own_share is None or appraisal.own_share >= _LITTLE_SHARE or not kinds(kernel.code):
        return None
    return f"PyTorch's own operators do nearly all the work: its own kernels have a share of {appraisal.own_share:.0%}."
