"""The product as a library, with no Prefect and no MLflow."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kernelwright.errors import InputError
from kernelwright.files import home
from kernelwright.kernel.source import read_source
from kernelwright.kernel.test import read_test
from kernelwright.sandbox.policy import UNCONFINED_WARNING, Limits, confinement
from kernelwright.sandbox.script_job import ScriptJob

if TYPE_CHECKING:
    from kernelwright.kernel.results import Verdict


def check(
    original: str | Path,
    candidate: str | Path,
    inputs: str | Path | None = None,
    *,
    kernel: str | None = None,
    timeout: float | None = None,
    seed: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    flags: Sequence[str] = (),
    memory_mb: int = Limits.memory_mb,
    backend: str | None = None,
    device: str | None = None,
) -> Verdict:
    """Whether `candidate` does what `original` does. Bad input raises KernelwrightError."""
    original, candidate = Path(original), Path(candidate)
    if not all(0 <= number < 1e9 for number in (timeout, rtol, atol) if number is not None) or timeout == 0:
        raise InputError("The timeout must be a positive number, and tolerances must not be negative.")
    test, limits = read_test(Path(inputs)) if inputs else None, Limits(memory_mb)
    with ExitStack() as stack:
        # The script's process imports numpy on another core while we do.
        started = stack.enter_context(ScriptJob(test, limits)) if test else None
        from kernelwright.verify.tolerance import Tolerance
        from kernelwright.workbench.local import LocalWorkbench
        from kernelwright.workbench.protocol import Problem

        problem = Problem(
            original,
            kernel,
            flags=tuple(flags),
            tolerance=None if rtol is None and atol is None else Tolerance(rtol or 0.0, atol or 0.0),
            timeout=timeout,
            limits=limits,
            seed=seed,
            backend=backend,
            device=device,
        )
        workbench = stack.enter_context(LocalWorkbench(problem, home("checks")))
        # A candidate is not trusted to name files: it gets the headers beside it and beside the original.
        source = read_source(candidate, header_roots=(candidate.parent, original.parent))
        if source.language != workbench.kernel.source.language:
            raise InputError(f"{original} and {candidate} are in different languages.", "Give both one extension.")
        verdict = workbench.check_once(source, test, started)
    return replace(verdict, warnings=(*verdict.warnings, UNCONFINED_WARNING)) if confinement() == "none" else verdict
