"""How one run's best time stands against another's."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from kernelwright.history.line import changes
from kernelwright.history.timing import Difference, difference
from kernelwright.kernel.figures import number_of
from kernelwright.tracking.history import PastRun

_DIGESTS = {"inputs": "The input scripts differ.", "original": "The original kernels differ."}
_OTHER_SHAPES = "The timed shapes differ, so only those that both runs have are compared."


@dataclass(frozen=True)
class Comparison:
    """Two runs of a kernel, side by side."""

    first: str
    second: str
    ratio: float | None
    """The second's best time over the first's."""
    interval: tuple[float, float] | None
    beyond_noise: bool | None
    warnings: tuple[str, ...]
    shapes: dict[str, Comparison] = field(default_factory=dict)
    """At each of several shapes that both runs timed."""

    def __str__(self) -> str:
        if not self.ratio or not self.interval:
            return "other shapes" if _OTHER_SHAPES in self.warnings else "not measured"
        verdict = f"{'slower' if self.ratio > 1 else 'faster'}, beyond noise" if self.beyond_noise else "within noise"
        ratio, low, high = map(number_of, (self.ratio, *self.interval))
        return f"{verdict}: {ratio} times the time ({low} to {high})"


def compared(first: PastRun, second: PastRun) -> Comparison:
    warnings = tuple(
        _DIGESTS.get(name) or f"The {name.replace('_', ' ')} differs: '{old}' against '{new}'."
        for name, (old, new) in changes(first.conditions, second.conditions).items()
    )
    runs = first.mlflow_run_id, second.mlflow_run_id
    if not (first.best and second.best):
        return Comparison(*runs, None, None, None, warnings)

    def of(found: Difference) -> Comparison:
        return Comparison(*runs, found.ratio, found.interval, found.beyond_noise, ())

    shared = (name for name in second.shapes if name in first.shapes)
    shapes = {name: of(difference(first.shapes[name].best, second.shapes[name].best)) for name in shared}
    if first.shapes.keys() != second.shapes.keys():
        return Comparison(*runs, None, None, None, (*warnings, _OTHER_SHAPES), shapes)
    return replace(of(difference(first.best, second.best)), warnings=warnings, shapes=shapes)
