"""From files to a kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernelwright.errors import CandidateError, KnobError, SourceError
from kernelwright.kernel.expressions import compile_expression
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Value, resolve_knobs, with_values
from kernelwright.kernel.source import Source, read_source
from kernelwright.languages.registry import language_of
from kernelwright.languages.toolchain import Toolchain
from kernelwright.workbench.problem import Problem


def load_original(problem: Problem) -> tuple[Kernel, Toolchain]:
    source = read_source(problem.source)
    toolchain = Toolchain(language_of(source), problem.build_settings)
    try:
        return _describe(toolchain, source, problem.kernel, problem.knobs, problem.restrictions), toolchain
    except BaseException as error:
        toolchain.close()
        if isinstance(error, CandidateError):
            raise SourceError(f"{source.path} cannot be used. {error}") from None
        raise


def load_candidate(
    toolchain: Toolchain, original: Kernel, source: Source, knobs: Mapping[str, Sequence[Value]], rules: tuple[str, ...]
) -> Kernel:
    """Raises CandidateError unless the source offers the original's entry point."""
    wanted = f"It must define: {original.signature}"
    try:
        kernel = _describe(toolchain, source, original.name, knobs, rules)
    except KnobError as error:
        raise CandidateError("bad_knobs", str(error)) from None
    except SourceError as error:
        raise CandidateError("signature_mismatch", f"{error.message} {wanted}") from None
    if not kernel.signature.takes_same_as(original.signature):
        raise CandidateError("signature_mismatch", f"It defines {kernel.signature}. {wanted}")
    return kernel


def _describe(
    toolchain: Toolchain,
    source: Source,
    name: str | None,
    values: Mapping[str, Sequence[Value]],
    rules: tuple[str, ...],
) -> Kernel:
    knobs = resolve_knobs(source, values)
    for rule in rules:
        compile_expression(rule, [knob.name for knob in knobs])
    # A knob that the source uses but never defines takes its first value as the default.
    source = replace(source, text=with_values(source, {k.name: k.default for k in knobs}, only_undefined=True))
    return replace(toolchain.describe(source, name), knobs=knobs, restrictions=rules)
