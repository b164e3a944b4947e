"""A test: an input script. The original kernel supplies the answers."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kernelwright.common.files import read_text
from kernelwright.kernel.workloads import Sizes, Workload

_DATA_FILE = re.compile(r"""["']([^"'\n]{1,500}\.(?:npy|npz|csv|txt|bin))["']""", re.IGNORECASE)


@dataclass(frozen=True)
class Test:
    """An input script, and who wrote it."""

    __test__ = False  # pytest would collect this class by its name

    name: str
    script: str
    origin: Literal["user", "model", "signature"]
    path: str = ""
    """Where the script is stored, for messages."""
    files: tuple[str, ...] = ()
    """Data files that the script may read."""

    @property
    def data_paths(self) -> list[Path]:
        return [Path(self.path).parent.joinpath(name).resolve() for name in self.files]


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
    cut_sizes: tuple[tuple[int, int], ...] = ()
    """Where the device could not bear the script's sizes: each as it is written, and as it was checked."""
    sizes: Sizes = ()
    """At the nominal shape."""
    workloads: tuple[Workload, ...] = ()
    """Empty unless it sets several timed shapes."""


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


def read_test(path: Path) -> Test:
    """For the user's own script only: it is lent every data file that it names."""
    script = read_text(path, "input script")
    named = dict.fromkeys(_DATA_FILE.findall(script))
    return Test("user", script, "user", str(path), tuple(name for name in named if os.path.isfile(path.parent / name)))
