"""Finds what it takes to use one configuration in the user's own program."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from kernelwright.devices.program import KernelProgram
from kernelwright.kernel.finishing import finished, launch_sites, template_knobs, without_template_knobs
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.macros import read_macros
from kernelwright.kernel.results import Choice, Requirements
from kernelwright.kernel.templates import substituted
from kernelwright.kernel.units import short_name, top_level
from kernelwright.kernel.unrolling import with_macro_counts
from kernelwright.languages.build_lines import Build, requirements_of
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.verify.gate import Gate
from kernelwright.workbench.launch_arguments import is_batched, launch_arguments
from kernelwright.workbench.other_sizes import OtherSizes, tie


def find_requirements(
    choice: Choice,
    kernel: Kernel,
    gate: Gate,
    sizes: OtherSizes,
    settings: BuildSettings,
    environment: Mapping[str, str],
) -> Requirements:
    """`kernel` is the choice's candidate, as it was read."""
    original, code, found = gate.oracle.kernel, kernel.code_with(choice.values), Requirements()
    if code != original.code_with({}):
        found = at_other_sizes(_how_to_launch(choice, kernel, code, gate), kernel, code, sizes)
        warnings = filter(None, (checked_instance(kernel, code), _shared_knobs(choice, original, code)))
        found = replace(found, warnings=(*found.warnings, *warnings))
    return with_build_line(found, original, finished(original, code, found), kernel.name, settings, environment)


def at_other_sizes(found: Requirements, kernel: Kernel, code: str, sizes: OtherSizes) -> Requirements:
    """Adds what comes of `code` with other settings of the size macros."""
    outcome = sizes.check(kernel, code, larger=True)
    found = replace(found, other_sizes=tuple(map(dict, outcome.passed)), fails_elsewhere=bool(outcome.failed))
    if tied := tie(sizes.sizes, outcome):
        return replace(found, tied_to=dict(sizes.sizes), warnings=(*found.warnings, tied))
    if constants := sizes.constants:
        fixed = f"It is tied to {spelled(constants)}: a size that is no macro is not varied."
        return replace(found, tied_to=dict(constants), warnings=(*found.warnings, fixed))
    return found


def with_build_line(
    found: Requirements,
    original: Kernel,
    code: str,
    entry: str,
    settings: BuildSettings,
    environment: Mapping[str, str],
) -> Requirements:
    """`code` is the user's source as it ships."""
    source = replace(original.source, text=without_template_knobs(code))
    built = requirements_of(Build(source, original.source, entry, settings, environment))
    return replace(found, build_line=built.build_line, needs=built.needs, warnings=found.warnings + built.warnings)


def _how_to_launch(choice: Choice, kernel: Kernel, code: str, gate: Gate) -> Requirements:
    """Where the file's own host code launches the kernel, it must do so with the geometry that was checked."""
    original, sites = gate.oracle.kernel, list(launch_sites(code, kernel.name))
    if not sites or not isinstance(program := gate.toolchain.build(kernel, code), KernelProgram):
        return Requirements()
    if _definitions(kernel) == _definitions(original):
        hosts = [unit for unit in top_level(code).units if any(unit.start <= s.start() < unit.end for s in sites)]
        follows = all(_changed(choice, original) <= read_macros(code).reached(host.words) for host in hosts)
        if follows or program.details["launch"] == gate.oracle.program.details.get("launch"):
            return Requirements()
    cases = [group.cases[0].inputs for group in gate.judges[0].reference.groups(costly=False)]
    if not is_batched(original, cases) and (arguments := launch_arguments(program.geometry, original.signature, cases)):
        return Requirements(launch_arguments=arguments)
    stale = (
        f"The file's own host code still launches {kernel.name} as before, but it was checked with "
        f"{program.geometry}. Change that launch, or tune the function that makes it (--kernel)."
    )
    return Requirements(warnings=(stale,))


def _definitions(kernel: Kernel) -> list[tuple[str, ...]]:
    source = top_level(with_macro_counts(kernel.code))
    return [unit.tokens for unit in source.units if unit.kind == "function"]


def _changed(choice: Choice, original: Kernel) -> set[str]:
    return {name for name, value in choice.values.items() if original.defaults.get(name, value) != value}


def checked_instance(kernel: Kernel, code: str) -> str | None:
    instance = substituted(kernel.name, {name: str(value) for name, value in template_knobs(code).items()})
    return f"Of the template's instances, only {instance} was checked." if "<" in instance else None


def _shared_knobs(choice: Choice, original: Kernel, code: str) -> str | None:
    source = top_level(code)
    reached = source.reached(source.functions(short_name(original.name)))
    others = [unit for unit in source.units if unit.kind == "function" and unit not in reached]
    changed = _changed(choice, original) - template_knobs(code).keys()
    users = {name: min(unit.names) for unit in others for name in changed & read_macros(code).reached(unit.words)}
    listed = ", ".join(f"{name} in {function}" for name, function in sorted(users.items()))
    return f"Code that was not checked uses a knob that changes: {listed}." if users else None
