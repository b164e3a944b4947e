"""A test: an input script. The original kernel supplies the answers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Test:
    __test__ = False  # pytest would collect this class by its name

    name: str
    script: str
    origin: Literal["user", "model", "signature"]
    path: str = ""
    """Where the script is stored, for messages."""
    files: tuple[str, ...] = ()
    """Data files that the script may read."""


@dataclass(frozen=True)
class TestOutcome:
    """What came of running a test on the original."""

    __test__ = False

    test: Test
    seed: int
    error: str = ""
    shapes: tuple[str, ...] = ()
    nominal_shape: str = ""
    original_ms: float = 0.0
    """At the nominal shape, from launches that were not set up for timing."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class MutationScore:
    """How many deliberately broken copies of the original the tests caught."""

    LOW = 0.9

    caught: int
    survivors: tuple[str, ...]

    @property
    def total(self) -> int:
        return self.caught + len(self.survivors)

    @property
    def fraction(self) -> float:
        return self.caught / self.total if self.total else 0.0
