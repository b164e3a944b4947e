"""From files to a kernel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kernelwright.errors import CandidateError, KnobError, SourceError
from kernelwright.kernel.expressions import compile_expression
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import (
    BOUNDS_AN_ARRAY,
    SHAPES_AN_ARGUMENT,
    Knob,
    Value,
    declarations,
    defaults,
    nearby_values,
    resolve_knobs,
    with_values,
)
from kernelwright.kernel.macros import read_macros
from kernelwright.kernel.sizes import extent_macros
from kernelwright.kernel.source import Source, line_directive
from kernelwright.languages.registry import language_of
from kernelwright.languages.toolchain import Toolchain
from kernelwright.workbench.problem import Problem


def load_original(problem: Problem) -> tuple[Kernel, Toolchain]:
    source = problem.read()
    toolchain = Toolchain(language_of(source), problem.build_settings)
    try:
        source = _with_listed_declared(toolchain, source, problem.knobs)
        kernel = _describe(toolchain, source, problem.kernel, problem.knobs, problem.restrictions)
        return replace(kernel, knobs=tuple(_held_if_a_size(toolchain, kernel))), toolchain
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
    met = toolchain.definitions_met(source, [*defaults(source.text), *values])
    knobs = resolve_knobs(source, values, toolchain.flagged, met)
    for rule in rules:
        compile_expression(rule, [knob.name for knob in knobs])
    # A knob that the source uses but never defines takes its first value as the default.
    written = {knob.name: knob.default for knob in knobs}
    source = replace(source, text=with_values(source, written, kept=written))
    return replace(toolchain.describe(source, name), knobs=knobs, restrictions=rules)


def _with_listed_declared(toolchain: Toolchain, source: Source, values: Mapping[str, Sequence[Value]]) -> Source:
    """A listed knob that only dead branches define gets a definition that counts, with its first value."""
    met = toolchain.definitions_met(source, [*defaults(source.text), *values])
    if met is None:
        return source
    dead = (values.keys() & read_macros(source.text).by_name.keys()) - met.names
    knobs = resolve_knobs(source, values, toolchain.flagged, met)
    header = declarations({knob.name: knob.default for knob in knobs if knob.name in dead})
    return replace(source, text=header + line_directive(1, source.path) + source.text) if header else source


def _held_if_a_size(toolchain: Toolchain, kernel: Kernel) -> Iterator[Knob]:
    extents = extent_macros(kernel.code, kernel.signature) if kernel.knobs else set()
    for knob in kernel.knobs:
        nearby = nearby_values(knob.default)
        objections = (toolchain.signatures.objection(kernel, {knob.name: value}) for value in (nearby[-1], nearby[0]))
        if knob.is_listed or knob.held_because:
            yield knob
        elif any(error and error.reason == "signature_mismatch" for error in objections):
            yield replace(knob, held_because=SHAPES_AN_ARGUMENT)
        elif knob.name in extents:
            yield replace(knob, held_because=BOUNDS_AN_ARRAY)
        else:
            yield knob
