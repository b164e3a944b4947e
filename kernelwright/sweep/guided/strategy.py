"""Guided search as a strategy for plain Kernel Tuner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kernelwright.kernel.results import Measurement


@dataclass(frozen=True, eq=False)  # Kernel Tuner hashes a strategy, and hints cannot be hashed.
class GuidedSearch:
    """Pass an instance as `strategy=` to `kernel_tuner.tune_kernel`."""

    batch: int = 1
    """How many configurations to propose at once."""
    hints: Sequence[Mapping[str, Any]] = ()
    """Configurations to try first. They may be partial, or outside the space."""
    earlier: Sequence[Measurement] = ()
    """A warm start, such as `read_cache(path).measurements`."""
    stop_early: bool | None = None
    """Stop once more search is unlikely to pay. By default, only if there is no `max_fevals` or `time_limit`."""
    seed: int | None = None
    """By default Kernel Tuner's `seed`, or else one drawn from numpy's global generator."""

    def tune(self, searchspace: Any, runner: Any, tuning_options: Any) -> list[dict[str, Any]]:
        from kernelwright.sweep.guided.search import search
        from kernelwright.sweep.kernel_tuner_adapter import Tuning

        tuning = Tuning(searchspace, runner, tuning_options)
        search(
            tuning.grid,
            tuning.names,
            tuning.budget,
            tuning.evaluate,
            batch=self.batch,
            hints=[*tuning.hints, *self.hints],
            earlier=self.earlier,
            stop_early=not tuning.is_limited if self.stop_early is None else self.stop_early,
            seed=tuning.seed if self.seed is None else self.seed,
        )
        return tuning.results
