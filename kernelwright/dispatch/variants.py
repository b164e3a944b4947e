"""What a dispatcher chooses among."""

from __future__ import annotations

from dataclasses import dataclass, replace

from kernelwright.errors import CandidateError
from kernelwright.kernel.definition import definitions_of
from kernelwright.kernel.finishing import without_template_knobs
from kernelwright.kernel.heads import head_of
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration, spelled
from kernelwright.kernel.macros import words_in
from kernelwright.kernel.results import ORIGINAL, Choice
from kernelwright.kernel.splice import header_edits
from kernelwright.kernel.units import Unit, short_name, top_level


@dataclass(frozen=True)
class Variant:
    """A choice, as the whole file that was timed."""

    number: int
    """From 1."""
    choice: Choice
    kernel: Kernel
    code: str
    expanded: str = ""
    """The code as the preprocessor leaves it, where macros may make definitions."""

    @property
    def values(self) -> Configuration:
        return self.kernel.defaults | self.choice.values

    @property
    def description(self) -> str:
        """Fit for a comment."""
        name = self.choice.candidate.name
        text = "the original" if name == ORIGINAL else name
        text += f", with {spelled(self.choice.values)}" if self.choice.values else ""
        return " ".join(text.split()).replace("*/", "* /").replace("/*", "/ *")

    @property
    def as_written(self) -> Kernel:
        return with_imported(with_text(self.kernel, without_template_knobs(self.code)))


def with_text(kernel: Kernel, text: str) -> Kernel:
    return replace(kernel, source=replace(kernel.source, text=text))


def with_imported(kernel: Kernel) -> Kernel:
    """As if it had written out what it uses of the headers that `-I` leads to. A knob may reach into those."""
    text, entry = kernel.code, entry_definitions(kernel)[0]
    for at, _, imported in header_edits(kernel, entry, "", f"{kernel.imported}\n") if kernel.imported else ():
        text = text[:at] + imported + text[at:]
    return with_text(kernel, text)


def refusal(why: str) -> CandidateError:
    return CandidateError("unsupported", f"No dispatcher can be written: {why}")


def entry_definitions(kernel: Kernel) -> list[Unit]:
    """Of overloads, the one with the signature's types. Several lie in the branches of a conditional."""
    source, name = top_level(kernel.code), short_name(kernel.name)

    def likeness(unit: Unit) -> tuple[bool, int]:
        head, wanted = head_of(source, unit, name), kernel.signature.parameters
        written = head.parameters if head else ()
        pairs = zip(wanted, written, strict=False)
        return len(written) == len(wanted), sum(words_in(p.type_name) <= words_in(text) for p, text in pairs)

    if not (found := definitions_of(kernel)):
        raise refusal(f"{name} is defined by a macro. Tune a plain function that calls it.")
    if not kernel.signature.overload:
        return found
    return [unit for unit in found if likeness(unit) == max(map(likeness, found))]
