"""The engine's steps. They take and give small values, never arrays."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Value
from kernelwright.kernel.results import Candidate, Choice, Confirmation, Sweep, Verdict
from kernelwright.kernel.test import MutationScore, Test, TestOutcome
from kernelwright.sandbox.policy import Limits
from kernelwright.verify.tolerance import Tolerance


@dataclass(frozen=True)
class Problem:
    """A kernel file, and how the user wants it built, checked and timed."""

    source: Path
    kernel: str | None = None
    knobs: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    restrictions: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    tolerance: Tolerance | None = None
    timeout: float | None = None
    limits: Limits = field(default_factory=Limits)
    search: str | None = None
    max_configs: int | None = None
    cold_cache: bool = False
    seed: int | None = None
    backend: str | None = None
    device: str | None = None


class Workbench(Protocol):
    @property
    def kernel(self) -> Kernel:
        """The original."""

    @property
    def environment(self) -> dict[str, str]:
        """The device, the compiler and the sandbox."""

    def derived_test(self) -> Test:
        """A test written from the signature. Raises InputError where that is ambiguous."""

    def run_test(self, test: Test) -> TestOutcome:
        """Runs a test on the original. If that works, every later check uses it; the first sets the timed size."""

    def score_tests(self) -> MutationScore: ...

    def check(self, candidate: Candidate) -> Verdict:
        """Checks the source as written. A sweep's winner is checked again, on new seeds and for races."""

    def sweep(self, candidate: Candidate, max_configs: int | None = None) -> Sweep: ...

    def confirm(self, baseline: Choice, challenger: Choice) -> Confirmation: ...
