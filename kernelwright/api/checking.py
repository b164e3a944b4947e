"""Whether a candidate does what the original does."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kernelwright.common.files import home
from kernelwright.errors import OriginalError
from kernelwright.kernel.source import read_source
from kernelwright.kernel.test import read_test
from kernelwright.sandbox.policy import UNCONFINED_WARNING, Limits, confinement
from kernelwright.sandbox.script_job import ScriptJob
from kernelwright.workbench.problem import Problem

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
    precision: str | None = None,
    language: str | None = None,
    sources: Sequence[str | Path] = (),
    allow_libraries: Sequence[str] = (),
    candidate_kernel: str | None = None,
) -> Verdict:
    """Whether `candidate` does what `original` does. Bad input raises KernelwrightError."""
    problem = Problem(
        Path(original), kernel, inputs=Path(inputs) if inputs else None, seed=seed, flags=tuple(flags),
        timeout=timeout, rtol=rtol, atol=atol, memory_mb=memory_mb, backend=backend, device=device,
        precision=precision, language=language, sources=tuple(map(Path, sources)),
        allow_libraries=tuple(allow_libraries), candidate_kernel=candidate_kernel,
    )  # fmt: skip
    return check_against(problem, Path(candidate))


def check_against(problem: Problem, candidate: Path) -> Verdict:
    test = read_test(problem.inputs) if problem.inputs else None
    with ExitStack() as stack:
        # The script's process imports numpy on another core while we do.
        started = stack.enter_context(closing(ScriptJob(test, problem.limits))) if test else None
        from kernelwright.workbench.local import LocalWorkbench

        workbench = stack.enter_context(LocalWorkbench(problem, home("checks")))
        # A candidate is not trusted to name files: it gets the headers beside it and beside the original.
        source = read_source(
            candidate, header_roots=(candidate.parent, problem.source.parent), language=problem.language
        )
        original = workbench.kernel
        try:
            verdict = workbench.check_once(source, test, started)
        except OriginalError as error:
            error.hint = "\n".join(filter(None, (error.hint, original.block_advice())))
            raise
    advice = {problem.source: original.block_advice(), candidate: original.block_advice(source.text)}
    verdict = replace(verdict, warnings=(*verdict.warnings, *(f"{path}: {a}" for path, a in advice.items() if a)))
    return replace(verdict, warnings=(*verdict.warnings, UNCONFINED_WARNING)) if confinement() == "none" else verdict
