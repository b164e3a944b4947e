"""One source that holds every variant, and a function that chooses among them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kernelwright.dispatch.blocks import Blocks
from kernelwright.dispatch.choosing import choice
from kernelwright.dispatch.copying import Copy
from kernelwright.dispatch.uses import INNER_MACRO, Uses
from kernelwright.dispatch.variants import Variant, entry_definitions, with_imported, with_text
from kernelwright.kernel.entry_points import split_name
from kernelwright.kernel.finishing import without_template_knobs
from kernelwright.kernel.heads import Head, head_of, template_names
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.macros import words_in
from kernelwright.kernel.splice import Edit
from kernelwright.kernel.templates import substituted
from kernelwright.kernel.units import short_name
from kernelwright.kernel.workloads import Rule

_OUT_OF_LINE = """\
/* Each variant is compiled by itself, as it was timed. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#define {name} __attribute__((noipa))
#elif defined(__GNUC__)
#define {name} __attribute__((noinline))
#else
#define {name}
#endif

"""


class Combined:
    """The user's source, and what each variant adds to it."""

    def __init__(self, original: Kernel, variants: Sequence[Variant], share: bool) -> None:
        """For `share`, see Copy. Raises CandidateError where they cannot be combined."""
        code = original.code_with({})
        self.text = without_template_knobs(code)
        self._knobs, self.kernel = code[len(self.text) :], with_text(original, self.text)
        self.name, self.uses = short_name(original.name), Uses(self.text)
        self.entry = entry_definitions(self.kernel)[0]
        self.head = head_of(self.uses.source, self.entry, self.name)
        read = [Uses(variant.as_written.code, variant.expanded) for variant in variants]
        known = Uses(with_imported(self.kernel).code)
        self.copies = [
            Copy(variant, own, known, [other for other in read if other is not own], share)
            for variant, own in zip(variants, read, strict=True)
        ]
        self._words = self.uses.words.union(*(uses.words for uses in read))

    def unused_name(self, name: str) -> str:
        return self.unused_name(f"{name}_") if name in self._words else name

    def callee(self, variant: Variant, name: str, passed: Sequence[str]) -> str:
        """With its template arguments: its own values for knobs, and the caller's parameters `passed` for the rest."""
        own, checked = split_name(variant.kernel.name)[1], split_name(self.kernel.name)[1] or []
        if own is None:
            return name
        values = {knob: str(value) for knob, value in variant.values.items()}
        arguments = [substituted(argument, values) for argument in own] + [*passed[len(own) :]]
        for position, (ours, theirs, parameter) in enumerate(zip(own, checked, passed, strict=False)):
            if ours == theirs and not words_in(ours) & values.keys():
                arguments[position] = parameter
        return f"{name}<{', '.join(arguments)}>"

    def edited(self, edits: Iterable[Edit]) -> str:
        """Of two at one place, the first comes first."""
        text = self.text
        for start, end, new in sorted(edits, key=lambda edit: edit[:2])[::-1]:
            text = text[:start] + new + text[end:]
        return text + self._knobs


def with_choosing_entry(combined: Combined, rules: Sequence[Rule], comment: str) -> str:
    """The entry point keeps its head, and its body becomes the choice."""
    kernel, entry, text = combined.kernel, combined.entry, combined.text
    # nvcc knows no `noipa`, and a launcher's time is its kernels'.
    mark = "" if kernel.signature.on_device else combined.unused_name(f"{combined.name.upper()}_VARIANT")
    blocks = Blocks(kernel, combined.uses, entry, f"static {mark}".strip())
    added = (_OUT_OF_LINE.format(name=mark) if mark else "") + "".join(map(blocks.add, combined.copies))
    head, arguments = _head_with_names(combined)
    returns = "return " if kernel.signature.returns else ""
    passed = template_names(combined.head) if combined.head else []
    callees = (combined.callee(copy.variant, copy.names[copy.name], passed) for copy in combined.copies)
    calls = [[f"{returns}{callee}({', '.join(arguments)});"] for callee in callees]
    body = "".join(f"    {line}" for line in comment.splitlines(True)) + choice(rules, calls, _nullable(combined))
    own_line = "" if text[: entry.first][-2:] in ("", "\n\n") else "\n"
    edits = [*blocks.edits(), (entry.first, entry.first, own_line + added), *_unused_marks(combined)]
    return combined.edited([*edits, (entry.start, entry.end, f"{head}\n{body}}}{_inner_macros(combined)}")])


def named_parameters(head: Head, combined: Combined) -> tuple[list[str], list[str]]:
    """The entry point's parameters, and their names. One that has none is given one."""
    parameters, names = list(head.parameters), [parameter.name for parameter in combined.kernel.signature.parameters]
    for slot in (slot for slot, name in enumerate(names) if name not in combined.entry.words):
        names[slot] = combined.unused_name(f"argument_{slot + 1}")
        parameters[slot] = re.sub(r"\s*(?=[\[=]|\Z)", f" {names[slot]}", parameters[slot], count=1)
    return parameters, names


def _head_with_names(combined: Combined) -> tuple[str, list[str]]:
    """With its brace."""
    entry, head, parameters = combined.entry, combined.head, combined.kernel.signature.parameters
    if head is None or len(head.parameters) != len(parameters):
        return combined.text[entry.start : combined.uses.source.body_from(entry)], [p.name for p in parameters]
    written, names = named_parameters(head, combined)
    return f"{replace(head, parameters=tuple(written))}{{", names


def _nullable(combined: Combined) -> set[str]:
    """The parameters that the original may use otherwise than by following them, as in a test for null."""
    body = combined.uses.plain[combined.entry.body : combined.entry.end]
    tested = re.findall(r"(?:!|\bif\s*\(|&&|\|\||[=!]=)\s*(\w+)\s*(?=[)&|?;])|\b(\w+)\s*(?:[=!]=|\?|&&)", body)
    return {before or after for before, after in tested}


def _inner_macros(combined: Combined) -> str:
    """The directives in the old body that code below it may count on."""
    uses, entry = combined.uses, combined.entry
    later = {word for unit in uses.units if unit.start > entry.start for word in uses.needs[unit]}
    found = (line for line in INNER_MACRO.finditer(uses.plain, entry.body, entry.end) if line[1] in later)
    lines = "".join(f"\n{combined.text[line.start() : line.end()]}" for line in found)
    return f"{lines}\n" if lines else ""


def _unused_marks(combined: Combined) -> Iterator[Edit]:
    """For the helpers that only the old body used, and that would now fail a build with -Werror."""
    uses, entry = combined.uses, combined.entry
    used = {word for copy in combined.copies for unit in copy.units for word in unit.words - copy.changed}
    reach = uses.reached([entry], but=[combined.name]) - {entry}
    code = (unit for unit in uses.units if unit is not entry and not (unit.kind == "macro" and unit in reach))
    used |= {word for unit in code for word in unit.words - unit.names}
    for unit in reach:
        scopes = (uses.source.by_frame[frame][0].tokens for frame in uses.scopes(unit))
        is_local = "static" in unit.tokens[:3] or (("namespace", "{") in scopes and "{" not in unit.tokens[:3])
        is_local = is_local or (unit.tokens[0] in ("const", "constexpr") and combined.kernel.source.language != "c")
        if is_local and unit.kind != "macro" and not unit.words & {"unused", "template"} and not unit.names <= used:
            yield unit.start, unit.start, "__attribute__((unused)) "
