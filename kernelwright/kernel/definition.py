"""Where a kernel's entry point is defined, in its source as that is written."""

from __future__ import annotations

import re
from pathlib import Path

from kernelwright.kernel.heads import head_of
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import LANGUAGES
from kernelwright.kernel.units import TopLevel, Unit, short_name, top_level


def definitions_of(kernel: Kernel) -> list[Unit]:
    """Not those in dead branches or other namespaces. Several are overloads; with none, a macro defines it."""
    source, name = top_level(kernel.code), short_name(kernel.name)
    live = [unit for n, unit in enumerate(source.functions(name)) if n not in kernel.dead_definitions]
    scope = re.findall(r"(\w+)::", kernel.name.partition("<")[0])
    found = [unit for unit in live if _scope_of(source, unit, name) == scope] or live
    names = {parameter.name for parameter in kernel.signature.parameters}
    return [unit for unit in found if names <= unit.words] or found


def declared_head(kernel: Kernel) -> str:
    """The entry point's signature in the source's own words."""
    heads = (head_of(top_level(kernel.code), unit, short_name(kernel.name)) for unit in definitions_of(kernel))
    return next((head.on_one_line for head in heads if head), str(kernel.signature))


class OwnFile:
    """The stretches of a kernel's text that come from the file that defines its entry point."""

    def __init__(self, kernel: Kernel, entry: Unit) -> None:
        source = top_level(kernel.code)
        marks = [mark for mark in source.units if mark.kind == "line" and mark.tokens[-1].startswith('"')]
        main = marks[-1].tokens[-1] if marks else kernel.source.path
        names = [main, *(mark.tokens[-1] for mark in marks)]
        starts, ends = [0, *(mark.last for mark in marks)], [*(mark.start for mark in marks), len(source.text)]
        own = names[sum(mark.start < entry.start for mark in marks)]
        self._stretches = [(start, end) for name, start, end in zip(names, starts, ends, strict=True) if name == own]
        self.is_header = Path(own.strip('"')).suffix.lower() not in LANGUAGES

    def __contains__(self, unit: Unit) -> bool:
        return any(start <= unit.start < end for start, end in self._stretches)


def _scope_of(source: TopLevel, function: Unit, name: str) -> list[str]:
    openings = (source.by_frame[frame][0].tokens for frame in function.frames)
    around = [token for tokens in openings if "namespace" in tokens for token in tokens if token.isidentifier()]
    written = re.search(rf"((?:\w+::)*){re.escape(name)}\s*[(<]", source.text[function.start : function.body])
    return [word for word in around if word not in ("inline", "namespace")] + re.findall(
        r"\w+", written[1] if written else ""
    )
