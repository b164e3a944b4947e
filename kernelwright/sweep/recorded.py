"""A search space that a file holds, whichever its format."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kernelwright.kernel.knobs import Configuration, Value
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.space import Space

COMPILE_FAILED, RUN_FAILED = "CompilationFailedConfig", "RuntimeFailedConfig"
_STATUS_OF_ERROR = {COMPILE_FAILED: "compile_error", RUN_FAILED: "crash", "InvalidConfig": "invalid"}
_FAILED_TIME = 1e20
"""Older versions of Kernel Tuner give it to a failure."""


@dataclass(frozen=True)
class RecordedSpace:
    """The contents of a cache file or a T4 results file. With `space` and `measure`, it stands in for its device."""

    kernel: str
    device: str
    knobs: dict[str, tuple[Value, ...]]
    measurements: tuple[Measurement, ...]
    problem_size: tuple[int | str, ...] | None = None

    @functools.cached_property
    def space(self) -> Space:
        """The configurations that have a row."""
        return Space.listing(self.knobs, (row.values for row in self.measurements))

    def measure(self, configurations: Sequence[Configuration]) -> list[Measurement]:
        return [
            self._by_values.get(tuple(values.get(name) for name in self.knobs))
            or Measurement(values, "invalid", detail="The cache file has no row for this configuration.")
            for values in configurations
        ]

    @functools.cached_property
    def _by_values(self) -> dict[tuple[Value | None, ...], Measurement]:
        return {tuple(row.values[name] for name in self.knobs): row for row in self.measurements}


def knob_value(value: Any) -> Value:
    """Kernel Tuner writes any value into the source as Python prints it."""
    return value if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)) else str(value)


def is_time(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value < _FAILED_TIME


def failure(values: Configuration, recorded: Any) -> Measurement:
    """The row for what Kernel Tuner records in place of a time."""
    return Measurement(values, _STATUS_OF_ERROR.get(recorded, "crash"), detail=f"Kernel Tuner recorded {recorded}.")
