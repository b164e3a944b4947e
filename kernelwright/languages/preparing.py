"""What is done to a kernel's text on its way to a compiler. The kernel itself keeps the user's text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kernelwright.errors import InputError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import DEVICE_LANGUAGES, Source, line_directive
from kernelwright.kernel.unrolling import with_counts
from kernelwright.languages.reach import Reach, only_reached


def prepared(kernel: Kernel, code: str, sources: Sequence[Source]) -> str:
    """With its unroll counts. Device code is not linked, so a kernel also gets what it uses of `sources`."""
    code = with_counts(replace(kernel.source, text=code), kernel.defaults, kernel.flagged)
    if kernel.signature.on_device and not kernel.signature.is_launcher:
        for source in sources:
            if source.language == kernel.source.language:
                code += f"\n\n{line_directive(1, source.path)}{_used_of(source, code, sources, kernel.name)}"
    return code


def require_linkable(sources: Sequence[Source], language: str) -> None:
    allowed = {"opencl"} if language == "opencl" else {"c", "cpp", language}
    for source in sources:
        if source.language not in allowed:
            device = "another device" if language in DEVICE_LANGUAGES else "a GPU"
            raise InputError(
                f"{source.path}, given with --source, is for {device}, and cannot be linked with this kernel."
            )


def _used_of(source: Source, code: str, sources: Sequence[Source], entry: str) -> str:
    """Less its `main`, and the functions that `code` has its own copy of."""
    own = {name for d in Reach(code, "").all if d.is_function and d.body for name in d.names} | {"main"}
    later = (other.text for other in sources[sources.index(source) + 1 :])
    reach = Reach(source.text, " ".join([only_reached(code, entry), *later]))
    return reach.without(d for d in reach.all if d.start not in reach.kept or (d.is_function and d.names & own))
