"""Reads a CUDA or OpenCL source with the host's preprocessor, so that no device or toolkit is needed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from kernelwright.errors import CandidateError
from kernelwright.kernel.block_size import implied_block
from kernelwright.kernel.entry_points import Entry, Wanted
from kernelwright.kernel.geometry import Geometry, geometry_probe, read_geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.macros import defined_by, macro_options
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source, without_comments
from kernelwright.languages.project_headers import with_project_headers
from kernelwright.sandbox.compiler import run_compiler
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import find_compiler

_TRUTHS = ("-Dtrue=1", "-Dfalse=0")
"""To the host's C preprocessor, `#if true` would be false."""


@dataclass(frozen=True)
class Preprocessor:
    """Expands macros as the device's compiler would, but reads no system header: we know their types by name."""

    settings: BuildSettings
    predefined: Sequence[str]
    """As -D flags."""

    def describe(self, source: Source, wanted: Wanted) -> Signature:
        return parse_signature(
            replace(source, text=self.expand(source, source.text + Entry.of(wanted).probe())), wanted
        )

    def geometry(self, kernel: Kernel, code: str) -> Geometry:
        """How `code`, which is `kernel` with some values for its knobs, asks to be launched."""
        implied = implied_block(code, kernel.name, tuple(defined_by(self.settings.flags)))
        expanded = self.expand(kernel.source, code + geometry_probe(kernel.signature, implied))
        return read_geometry(expanded, kernel.signature)

    def expand(self, source: Source, code: str) -> str:
        if self.settings.headers:
            # A library's header may count on the system's in its conditions.
            with suppress(CandidateError):
                return self._expand(source, with_project_headers(code, self.settings))
        return self._expand(source, code)

    def _expand(self, source: Source, code: str) -> str:
        text, defines = without_includes(code), macro_flags(self.settings)
        if not defines and "#" not in text:
            return text
        flags = ["-E", "-P", "-w", "-undef", "-nostdinc", "-o", "out", *_TRUTHS, *self.predefined, *defines]
        expanded = run_compiler(find_compiler(), replace(source, language="c"), text, flags, self.settings).output
        return expanded.decode(errors="replace")


def without_includes(code: str) -> str:
    """And without comments, or any other directive that defines nothing."""
    return re.sub(r"(?m)^[ \t]*#[ \t]*(?:include|error|pragma|line)\b(?:\\\n|.)*", "", without_comments(code))


def macro_flags(settings: BuildSettings) -> list[str]:
    return macro_options(settings.flags)
