"""Whether a candidate does what the original does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kernelwright.common.disk import disk_errors
from kernelwright.common.files import home
from kernelwright.common.limits import require_sound_limits
from kernelwright.errors import CandidateError, KnobError, OriginalError
from kernelwright.kernel.source import (
    HEADER_SUFFIXES,
    HeaderRoots,
    Source,
    read_source,
    stated_language,
    unread_headers,
)
from kernelwright.kernel.test import read_test
from kernelwright.sandbox.policy import UNCONFINED_WARNING, Limits, confinement
from kernelwright.sandbox.script_job import ScriptJob
from kernelwright.workbench.problem import Problem

if TYPE_CHECKING:
    from kernelwright.kernel.knobs import Value
    from kernelwright.kernel.results import Verdict
    from kernelwright.workbench.local import LocalWorkbench

_OF_A_WRONG_LAUNCH = ("wrong_output", "out_of_bounds", "crash", "race")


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
    params: Mapping[str, Value] | None = None,
    candidate_params: Mapping[str, Value] | None = None,
    training: bool = False,
) -> Verdict:
    """Whether `candidate` does what `original` does. Bad input raises KernelwrightError."""
    problem = Problem(
        Path(original), kernel, inputs=Path(inputs) if inputs else None, seed=seed, flags=tuple(flags),
        timeout=timeout, rtol=rtol, atol=atol, memory_mb=memory_mb, backend=backend, device=device,
        precision=precision, language=language, sources=tuple(map(Path, sources)),
        allow_libraries=tuple(allow_libraries), candidate_kernel=candidate_kernel,
        params=_spelled(params), candidate_params=_spelled(candidate_params), training=training,
    )  # fmt: skip
    return check_against(problem, Path(candidate))


def _spelled(params: Mapping[str, Value] | None) -> tuple[str, ...]:
    return tuple(f"{name}={value}" for name, value in (params or {}).items())


@disk_errors()
def check_against(problem: Problem, candidate: Path) -> Verdict:
    require_sound_limits()
    if problem.is_python:
        from kernelwright.workbench.modules.judging import judge_solutions

        (judged,) = judge_solutions(problem, [candidate], timed=False)
        return judged.verdict
    test = read_test(problem.inputs) if problem.inputs else None
    with ExitStack() as stack:
        # The script's process imports numpy on another core while we do.
        started = stack.enter_context(closing(ScriptJob(test, problem.limits))) if test else None
        from kernelwright.kernel.knobs import parse_params
        from kernelwright.workbench.local import LocalWorkbench

        is_silent_header = problem.source.suffix.lower() in HEADER_SUFFIXES and not stated_language(problem.source)
        if is_silent_header and not problem.language:
            problem = replace(problem, language=stated_language(candidate))
        workbench = stack.enter_context(LocalWorkbench(problem, home("checks")))
        original = workbench.kernel
        source = _read_candidate(candidate, problem, original.source)
        try:
            verdict = workbench.check_once(source, test, started)
        except OriginalError as error:
            error.hint = "\n".join(filter(None, (error.hint, original.block_advice())))
            raise
        if verdict.reason == "bad_knobs" and any(
            f"launch macro {name} " in verdict.detail for name in parse_params(problem.candidate_params)
        ):
            raise KnobError(verdict.detail, "Check --candidate-param.")
        notes = [(problem.source, original.block_advice())]
        notes += [(candidate, note) for note in _notes_on(source, workbench, problem, verdict)]
    warnings = [f"{path}: {note}" for path, note in dict.fromkeys(notes) if note]
    warnings += [UNCONFINED_WARNING] if confinement() == "none" else []
    return replace(verdict, warnings=(*verdict.warnings, *warnings))


def _read_candidate(candidate: Path, problem: Problem, original: Source) -> Source:
    """A candidate is not trusted to name files: it gets the headers beside it, the original and the original's."""
    allowed = (*(Path(header).parent for header in original.headers), *problem.build_settings.folders("-I"))
    roots = HeaderRoots((candidate.parent, problem.source.parent), allowed)
    return read_source(candidate, roots, _language_of(candidate, problem, original.language))


def _notes_on(source: Source, workbench: LocalWorkbench, problem: Problem, verdict: Verdict) -> Iterator[str | None]:
    from kernelwright.workbench.loading import has_default_launch, has_rival, load_given

    for name in unread_headers(source):
        yield f"{name} was not read, as it lies outside the two files' folders. Allow its own with --flag=-IFOLDER."
    with suppress(CandidateError):  # the verdict says why
        kernel = load_given(workbench.toolchain, workbench.kernel, source, problem)
        yield kernel.block_advice()
        is_news = kernel.name != workbench.kernel.name
        if not problem.candidate_kernel and (is_news or has_rival(workbench.toolchain, kernel)):
            yield f"{kernel.name} was checked. --candidate-kernel names another function."
        may_be_its_launch = verdict.reason == "resource_limit" or (is_news and verdict.reason in _OF_A_WRONG_LAUNCH)
        if may_be_its_launch and has_default_launch(kernel):
            yield "It had the default launch. --candidate-param gives another, as in block_size_x=64 or grid_div_x=512."


def _language_of(candidate: Path, problem: Problem, originals: str) -> str | None:
    """The user's word holds for both files, but C and C++ may be mixed."""
    stated, suffix = stated_language(candidate), candidate.suffix.lower()
    is_mixed = {stated, originals} == {"c", "cpp"}
    if problem.language:
        return stated if is_mixed and suffix != problem.source.suffix.lower() else problem.language
    return stated or (originals if suffix in HEADER_SUFFIXES else None)
