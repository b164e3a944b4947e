"""The product as a library, with no Prefect and no MLflow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelwright.errors import InputError
from kernelwright.files import home
from kernelwright.kernel.results import Verdict
from kernelwright.kernel.source import read_source
from kernelwright.sandbox.policy import UNCONFINED_WARNING, Limits, confinement
from kernelwright.verify.tolerance import Tolerance
from kernelwright.workbench.loading import read_test
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.protocol import Problem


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
    tolerance = None if rtol is None and atol is None else Tolerance(rtol or 0.0, atol or 0.0)
    problem = Problem(
        original,
        kernel,
        flags=tuple(flags),
        tolerance=tolerance,
        timeout=timeout,
        limits=Limits(memory_mb),
        seed=seed,
        backend=backend,
        device=device,
    )
    with LocalWorkbench(problem, home("checks")) as workbench:
        # A candidate is not trusted to name files: it gets the headers beside it and beside the original.
        source = read_source(candidate, header_roots=(candidate.parent, original.parent))
        if source.language != workbench.kernel.source.language:
            raise InputError(f"{original} and {candidate} are in different languages.", "Give both one extension.")
        verdict = workbench.check_once(source, read_test(Path(inputs)) if inputs else None)
    return replace(verdict, warnings=(*verdict.warnings, UNCONFINED_WARNING)) if confinement() == "none" else verdict
