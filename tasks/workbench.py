"""A workbench whose steps are tasks, so that each shows in the UI and is retried alone."""

from __future__ import annotations

import functools
import math

from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.results import Candidate, Choice, Confirmation, Profile, Requirements, Sweep, Verdict
from kernelwright.kernel.test import MutationScore, Test, TestOutcome
from kernelwright.tasks.retrying import Retries
from kernelwright.workbench.protocol import Workbench


class TaskWorkbench:
    """See Workbench."""

    def __init__(self, inner: Workbench, name: str, retries: Retries) -> None:
        self._inner, self._name, self._run = inner, name, retries.run

    @functools.cached_property
    def kernel(self) -> Kernel:
        return self._run("read-kernel", self._name, lambda: self._inner.kernel)

    @property
    def environment(self) -> dict[str, str]:
        return self._inner.environment

    def derived_test(self) -> Test:
        return self._run("derive-test", self._name, self._inner.derived_test)

    def run_test(self, test: Test) -> TestOutcome:
        return self._run("run-test", f"{self._name} {test.name}", lambda: self._inner.run_test(test))

    def score_tests(self, seconds: float = math.inf) -> MutationScore:
        return self._run("score-tests", self._name, lambda: self._inner.score_tests(seconds))

    def check(self, candidate: Candidate) -> Verdict:
        return self._run("check", self._about(candidate), lambda: self._inner.check(candidate))

    def sweep(self, candidate: Candidate, share: float = 1.0) -> Sweep:
        return self._run("sweep", self._about(candidate), lambda: self._inner.sweep(candidate, share))

    def confirm(self, baseline: Choice, challenger: Choice, attempt: int) -> Confirmation:
        about = f"{self._about(challenger.candidate)} against {baseline.candidate.name}"
        return self._run("confirm", about, lambda: self._inner.confirm(baseline, challenger, attempt))

    def profile(self, choice: Choice) -> Profile:
        return self._run("profile", self._about(choice.candidate), lambda: self._inner.profile(choice))

    def requirements(self, choice: Choice) -> Requirements:
        return self._run("try-build", self._about(choice.candidate), lambda: self._inner.requirements(choice))

    def _about(self, candidate: Candidate) -> str:
        return f"{self._name} {candidate.name}"
