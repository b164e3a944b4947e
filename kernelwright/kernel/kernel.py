"""A kernel: source, signature and knobs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from kernelwright.kernel.knobs import Configuration, Knob, Value, with_values
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source


@dataclass(frozen=True)
class Kernel:
    """A source that has been read."""

    source: Source
    signature: Signature
    knobs: tuple[Knob, ...] = ()
    restrictions: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.signature.name

    @property
    def code(self) -> str:
        return self.source.text

    @property
    def defaults(self) -> Configuration:
        return {knob.name: knob.default for knob in self.knobs}

    def code_with(self, values: Mapping[str, Value]) -> str:
        return with_values(self.source, values)
