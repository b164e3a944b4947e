"""A case is one set of arguments with the original's answer. A group is the cases of one shape."""

from __future__ import annotations

from dataclasses import dataclass, field

from kernelwright.kernel.dtypes import Array
from kernelwright.verify.shapes import Shape
from kernelwright.verify.tolerance import Allowance


@dataclass(eq=False)
class Case:
    inputs: list[Array]
    expected: list[Array]
    seconds: float
    """The original's time."""
    label: str
    """The arguments' shapes and values, for messages."""
    junk: bool = False
    truth: dict[int, Array] | None = None
    """By slot, from the wider build. Made only when a candidate differs from the original."""
    passed: dict[int, Array] = field(default_factory=dict)
    """By slot, the last inexact output that passed. Seeing it again costs only a comparison of bytes."""

    @property
    def outputs(self) -> list[int]:
        """The slots that the original changes."""
        return [slot for slot, before in enumerate(self.inputs) if self.expected[slot] is not before]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.inputs)


@dataclass(eq=False)
class Group:
    shape: Shape
    hard_kind: str | None
    cases: list[Case] = field(default_factory=list)
    """What every candidate is run on."""
    spare: list[Case] = field(default_factory=list)
    """More of the same, made for timing batches and for better estimates of noise."""
    allowances: dict[tuple[int, str], Allowance] = field(default_factory=dict)
    """By slot and field. Emptied when a case is added."""
    claimed: list[Array | None] = field(default_factory=list)
    """A user's `expected` for the first case, until it has been checked."""

    def describe(self, case: Case) -> str:
        extras = [f"{self.hard_kind} values"] * bool(self.hard_kind) + ["junk in the outputs"] * case.junk
        return case.label + "".join(f", with {extra}" for extra in extras)
