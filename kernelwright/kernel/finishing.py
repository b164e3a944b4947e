"""The last edits to a winner. They leave its entry point as it was checked, and have its callers use it so."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernelwright.kernel.device_syntax import LAUNCH, PARENTHESES
from kernelwright.kernel.entry_points import split_name
from kernelwright.kernel.heads import items_of
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration, declarations, defaults, spelled
from kernelwright.kernel.macros import words_in
from kernelwright.kernel.results import Requirements
from kernelwright.kernel.source import without_comments
from kernelwright.kernel.templates import template_parameters
from kernelwright.kernel.units import short_name, tokens_of, top_level

_ARGUMENTS = r"<(?:[^<>;{}]|<[^<>;{}]*>)*>"


def finished(kernel: Kernel, code: str, requirements: Requirements) -> str:
    """`code` is a version of `kernel`."""
    code = _with_tuned_instance(kernel, code)
    if requirements.launch_arguments:
        for site in reversed([site for site in launch_sites(code, kernel.name) if _is_checked(kernel, site)]):
            code = code[: site.start()] + _launch(kernel, code, site, requirements) + code[site.end("launch") :]
    if requirements.fails_elsewhere:
        condition = " || ".join(f"{name} != {size}" for name, size in requirements.tied_to.items())
        sizes = spelled(requirements.tied_to)
        guard = f'#if {condition}\n#error "{short_name(kernel.name)} is right only with {sizes}"\n#endif\n'
        for entry in reversed(top_level(code).functions(short_name(kernel.name))):
            break_line = "\n" if code[: entry.first].rpartition("\n")[2] else ""
            code = f"{code[: entry.first]}{break_line}{guard}{code[entry.first :]}"
    return code


def template_knobs(code: str) -> Configuration:
    """They are macros only for our own call to the entry point, at the text's end."""
    parameters = template_parameters(code)
    return {name: value for name, value in defaults(code).items() if name in parameters}


def without_template_knobs(code: str) -> str:
    """As macros, they would mean nothing in the user's file, or break those that include it."""
    knobs = template_knobs(code)
    return code.removesuffix("\n" + declarations(knobs)) if knobs else code


def launch_sites(code: str, entry: str) -> Iterator[re.Match[str]]:
    """Where host code launches a kernel. The groups `instance`, `launch` and `arguments` have their brackets."""
    name = rf"\b(?:\w+::)*{re.escape(short_name(entry))}\s*(?:(?P<instance>{_ARGUMENTS})\s*)??"
    site = rf"{name}(?P<launch>{LAUNCH.pattern})\s*(?P<arguments>{PARENTHESES})"
    return re.finditer(site, without_comments(code, strings_too=True))


def site_arguments(code: str, site: re.Match[str]) -> tuple[list[str], list[str]]:
    """Those between its chevrons, and those of the kernel."""
    launch, values = (
        [without_comments(item).strip() for item in items_of(code[site.start(group) + cut : site.end(group) - cut])]
        for group, cut in (("launch", 3), ("arguments", 1))
    )
    return launch, values


def idle_marks(site: re.Match[str], launch: Sequence[str], kept: Sequence[str]) -> str:
    """To go before the site: a variable that only gave the old geometry would fail a build with -Werror."""
    idle = [name for name in dict.fromkeys(launch[:3]) if name not in words_in(" ".join(kept))]
    return "".join(f"(void)&{name}, " for name in idle if _is_variable(name, site))


def dim3(extents: list[str]) -> str:
    while len(extents) > 1 and extents[-1] == "1":
        extents = extents[:-1]
    return extents[0] if len(extents) == 1 else f"dim3({', '.join(extents)})"


def _with_tuned_instance(kernel: Kernel, code: str) -> str:
    """Each use of the template that gives a number in a knob's place gets the knob's value."""
    knobs, checked = template_knobs(code), split_name(kernel.name)[1] or ()
    source, name = top_level(code), short_name(kernel.name)
    uses = re.finditer(rf"\b{name}\s*({_ARGUMENTS})", without_comments(code, strings_too=True))
    is_instantiated = False
    for use in reversed(list(uses)) if knobs else ():
        given = [item.strip() for item in items_of(code[use.start(1) + 1 : use.end(1) - 1])]
        unit = next(unit for unit in source.units if unit.start <= use.start() < unit.end)
        fits = all(ours in knobs or ours == theirs for ours, theirs in zip(checked, given, strict=False))
        if not fits or (unit.kind == "function" and name in unit.names):
            continue
        tuned = f"<{', '.join([*(str(knobs.get(ours, ours)) for ours in checked), *given[len(checked) :]])}>"
        if unit.tokens[0] != "template" or unit.tokens[1] == "<":
            code = code[: use.start(1)] + tuned + code[use.end(1) :]
        elif not is_instantiated:  # other files may still use an explicit instance
            added, is_instantiated = code[unit.start : use.start(1)] + tuned + code[use.end(1) : unit.end], True
            is_there = any(other.tokens == tokens_of(added) for other in source.by_name[name])
            code = code if is_there else f"{code[: unit.end]}\n{added}{code[unit.end :]}"
    return code


def _is_checked(kernel: Kernel, site: re.Match[str]) -> bool:
    """Another number among a template's arguments may well need another geometry."""
    knobs, given = template_knobs(site.string), items_of(site["instance"][1:-1]) if site["instance"] else []
    checked = (str(knobs.get(argument, argument)) for argument in split_name(kernel.name)[1] or ())
    pairs = zip(checked, map(str.strip, given), strict=False)
    return all(ours == theirs or not (ours.isdigit() and theirs.isdigit()) for ours, theirs in pairs)


def _launch(kernel: Kernel, code: str, site: re.Match[str], requirements: Requirements) -> str:
    """With the geometry that was checked, on the caller's own stream."""
    before, values = site_arguments(code, site)
    given = dict(zip((parameter.name for parameter in kernel.signature.parameters), values, strict=False))

    def argument(word: re.Match[str]) -> str:
        text = given.get(word[0], word[0])
        return text if re.fullmatch(r"[\w.]+", text) else f"({text})"

    parts = [re.sub(r"\b[A-Za-z_]\w*", argument, part) for part in requirements.launch_arguments] + before[3:]
    marks = idle_marks(site, before, [*parts, *values])
    launch = ", ".join(parts[:2] if parts[2:] == ["0"] else parts)
    return f"{marks}{code[site.start() : site.start('launch')]}<<<{launch}>>>"


def _is_variable(name: str, site: re.Match[str]) -> bool:
    declaration = rf"\b(?:int|uint|unsigned|long|auto|dim3|\w+_t)\s+(?:[^;<>]*,\s*)?{re.escape(name)}\s*[=({{;]"
    host = next(unit for unit in top_level(site.string).units if unit.start <= site.start() < unit.end)
    return name.isidentifier() and bool(re.search(declaration, site.string[host.body or host.start : site.start()]))
