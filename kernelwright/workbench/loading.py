"""From files to a kernel."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from kernelwright.errors import CandidateError, InputError, KnobError, SourceError
from kernelwright.kernel.block_size import implied_block
from kernelwright.kernel.entry_points import Entry, EntryNameError, split_name
from kernelwright.kernel.expressions import compile_expression
from kernelwright.kernel.geometry import is_launch_macro
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import (
    BOUNDS_AN_ARRAY,
    SHAPES_AN_ARGUMENT,
    Configuration,
    Knob,
    Value,
    declarations,
    declares,
    defaults,
    nearby_values,
    parse_params,
    resolve_knobs,
    with_definitions,
    with_listed_launch,
    words_used,
)
from kernelwright.kernel.macros import read_macros, words_in
from kernelwright.kernel.outline import outline
from kernelwright.kernel.sizes import extent_macros
from kernelwright.kernel.source import Source, line_directive
from kernelwright.kernel.templates import template_parameters
from kernelwright.kernel.units import short_name, top_level
from kernelwright.languages.registry import language_of
from kernelwright.languages.toolchain import Toolchain
from kernelwright.verify.gate import GateSettings
from kernelwright.verify.tolerance import Tolerance
from kernelwright.workbench.imports import imported_by
from kernelwright.workbench.problem import Problem


def gate_settings(problem: Problem) -> GateSettings:
    tolerance = problem.tolerance and Tolerance(*problem.tolerance)
    return GateSettings(problem.timeout, tolerance, problem.precision, problem.training)


def load_original(problem: Problem) -> tuple[Kernel, Toolchain]:
    if problem.training:
        raise InputError(f"--training is for PyTorch modules, and {problem.source} is not Python.", "Leave it out.")
    source, settings, params = problem.read(), problem.build_settings, parse_params(problem.params)
    values = {**problem.knobs, **{name: (value,) for name, value in params.items()}}
    toolchain = Toolchain(language_of(source), settings)
    try:
        for own in (source, *settings.sources):
            toolchain.missing_headers.excuse(own)
        if problem.allow_libraries and source.language != "cuda":
            toolchain.note("--allow-library is for CUDA launchers, and did nothing. --flag=-lNAME links a library.")
        if listing := problem.listing:
            flags = shlex.join(settings.flags[len(problem.flags) :]) or "no flag that is needed"
            toolchain.note(f"{listing.database} lists {source.path}, and gave {flags}.")
        source = _with_listed_declared(toolchain, source, values, problem.kernel)
        kernel = _describe(toolchain, source, Entry(problem.kernel), values, problem.restrictions, params)
        _require_effect(kernel, values, source)
        kernel = replace(kernel, imported=imported_by(kernel, settings), dead_definitions=_dead(toolchain, kernel))
        return replace(kernel, knobs=tuple(_held_if_a_size(toolchain, kernel))), toolchain
    except BaseException as error:
        toolchain.close()
        if isinstance(error, CandidateError):
            raise SourceError(f"{source.path} cannot be used. {error}") from None
        raise


def load_candidate(
    toolchain: Toolchain, original: Kernel, source: Source, knobs: Mapping[str, Sequence[Value]], rules: tuple[str, ...]
) -> Kernel:
    """A rewrite. Raises CandidateError unless the source offers the original's entry point, by its name."""
    entry = Entry(split_name(original.name)[0], original.signature)
    arguments = words_in(original.name.partition("<")[2]) & template_parameters(source.text)
    lost = arguments - read_macros(source.text).by_name.keys()
    knobs = {**{k.name: (k.default, *k.values) for k in original.knobs if k.name in lost}, **knobs}
    try:
        return _fitting(_describe(toolchain, source, entry, knobs, rules), original)
    except KnobError as error:
        raise CandidateError("bad_knobs", str(error)) from None
    except SourceError as error:
        raise _mismatch(error.message, original) from None


def load_given(toolchain: Toolchain, original: Kernel, source: Source, problem: Problem) -> Kernel:
    """A candidate of the user's, which may have another name and macros of its own.

    Raises CandidateError where it does not fit the original, and InputError where the options do not fit it.
    """
    toolchain.missing_headers.excuse(source)
    entry = Entry(problem.candidate_kernel, original.signature)
    own, shared = parse_params(problem.candidate_params), parse_params(problem.params)
    defined = read_macros(source.text).by_name

    def described(inherited: Configuration) -> Kernel:
        params = inherited | own
        # A launch macro may be in terms of a knob that only the original has.
        named = words_in(" ".join(str(value) for name, value in params.items() if is_launch_macro(name)))
        params = {n: v for n, v in original.defaults.items() if n in named and n not in defined} | params
        values = {name: (value,) for name, value in params.items()}
        declared = _with_listed_declared(toolchain, source, values, entry.name)
        return _describe(toolchain, declared, entry, values, (), params)

    inherited = {
        name: value for name, value in shared.items() if not is_launch_macro(name) and _has_macro(source, name)
    }
    launch = {name: value for name, value in shared.items() if is_launch_macro(name)}
    try:
        kernel = described(inherited)
        if kernel.signature.is_launcher:
            launch = {name: value for name, value in launch.items() if _has_macro(source, name)}
        if launch and (source.text == problem.read().text or not _states_its_launch(source, kernel)):
            kernel = described(inherited | launch)
    except EntryNameError:
        raise
    except SourceError as error:
        raise _mismatch(error.message, original) from None
    _require_effect(kernel, own, source)
    return _fitting(kernel, original)


def has_rival(toolchain: Toolchain, kernel: Kernel) -> bool:
    """Whether another function of its file could be the entry point, but for its name."""
    if sum(bool(piece.body) for piece in outline(kernel.code)) < 2:
        return False
    try:
        other = toolchain.describe(kernel.source, Entry(like=replace(kernel.signature, name="")))
    except (SourceError, CandidateError) as error:
        return isinstance(error, EntryNameError)
    return split_name(other.name)[0] != split_name(kernel.name)[0]


def has_default_launch(kernel: Kernel) -> bool:
    """Whether it is a kernel for which nothing gives a block or a grid."""
    signature = kernel.signature
    return signature.on_device and not signature.is_launcher and not _states_its_launch(kernel.source, kernel)


def _fitting(kernel: Kernel, original: Kernel) -> Kernel:
    if not kernel.signature.takes_same_as(original.signature):
        raise _mismatch(f"It defines {kernel.signature}.", original)
    return kernel


def _mismatch(message: str, original: Kernel) -> CandidateError:
    return CandidateError("signature_mismatch", f"{message} It must define: {original.signature}")


def _has_macro(source: Source, name: str) -> bool:
    """It is enough that the source uses the name, and has no variable of it."""
    is_free = name in words_used(source.text) and not declares(source.text, name)
    return is_free or name in read_macros(source.text).by_name or name in template_parameters(source.text)


def _states_its_launch(source: Source, kernel: Kernel) -> bool:
    return any(map(is_launch_macro, read_macros(source.text).by_name)) or bool(implied_block(source.text, kernel.name))


def _require_effect(kernel: Kernel, names: Collection[str], written: Source) -> None:
    """Refuses a knob that would change nothing, and so would only seem to have been tried."""
    macros, parameters = read_macros(kernel.code), template_parameters(written.text)
    in_force = macros.reached([*words_in(kernel.name), *filter(is_launch_macro, macros.by_name)])
    for name in names:
        if name in parameters and name not in in_force and name not in read_macros(written.text).by_name:
            raise KnobError(
                f"The knob {name} is a template parameter in {written.path}, but no argument of {kernel.name}.",
                f"Name the template with it, as in 'NAME<{name}>', or have the code that launches it use a macro.",
            )
        if kernel.signature.is_launcher and is_launch_macro(name) and not _has_macro(written, name):
            raise KnobError(
                f"{name} does not apply to {kernel.name} in {written.path}: a launcher sets its own launch.",
                "In a check, --param is for the original and --candidate-param for the candidate alone.",
            )


def _describe(
    toolchain: Toolchain,
    source: Source,
    entry: Entry,
    values: Mapping[str, Sequence[Value]],
    rules: tuple[str, ...],
    chosen: Collection[str] = (),
) -> Kernel:
    """The knobs in `chosen` take their first value as the default, whatever the source says."""
    met = toolchain.definitions_met(source, [*defaults(source.text), *values])
    knobs = resolve_knobs(source, values, toolchain.flagged, met, entry.name or "")
    knobs = tuple(replace(knob, default=knob.values[0]) if knob.name in chosen else knob for knob in knobs)
    for rule in rules:
        compile_expression(rule, [knob.name for knob in knobs])
    # A knob that the source uses but never defines takes its first value as the default.
    free = values.keys() - read_macros(source.text).by_name.keys() - toolchain.flagged.keys()
    if any(map(is_launch_macro, free)):
        knobs = with_listed_launch(knobs, free, rules)
    written = {knob.name: knob.default for knob in knobs}
    source = replace(source, text=with_definitions(source, written, written.keys() - chosen, toolchain.flagged))
    entry = replace(entry, knobs=tuple(sorted(written.keys() & template_parameters(source.text))))
    return replace(toolchain.describe(source, entry), knobs=knobs, restrictions=rules)


def _with_listed_declared(
    toolchain: Toolchain, source: Source, values: Mapping[str, Sequence[Value]], entry: str | None
) -> Source:
    """A listed knob that only dead branches define gets a definition that counts, with its first value."""
    met = toolchain.definitions_met(source, [*defaults(source.text), *values])
    if met is None:
        return source
    dead = (values.keys() & read_macros(source.text).by_name.keys()) - met.names
    knobs = resolve_knobs(source, values, toolchain.flagged, met, entry or "")
    header = declarations({knob.name: knob.default for knob in knobs if knob.name in dead})
    return replace(source, text=header + line_directive(1, source.path) + source.text) if header else source


def _dead(toolchain: Toolchain, kernel: Kernel) -> tuple[int, ...]:
    """The preprocessor says which of the entry point's namesakes it keeps."""
    text, functions = kernel.code, top_level(kernel.code).functions(short_name(kernel.name))
    if len(functions) < 2:
        return ()
    marks = [f"kernelwright_definition_{number}" for number in range(len(functions))]
    for mark, unit in reversed(list(zip(marks, functions, strict=True))):
        text = f"{text[: unit.start]}\n#define {mark} 1\n{text[unit.start :]}"
    met = toolchain.definitions_met(replace(kernel.source, text=text), marks)
    return tuple(number for number, mark in enumerate(marks) if met and mark not in met.names)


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
