"""Enters a search that a sweep can use as a policy."""

from __future__ import annotations

from collections.abc import Sequence

from kernelwright.kernel.knobs import Configuration
from kernelwright.kernel.results import Measurement
from kernelwright.leaderboard.tuning.env import KernelEnv
from kernelwright.sweep.space import Space


class SearchPolicy:
    """`name` is any Kernel Tuner strategy, or `guided` for GuidedSearch."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, env: KernelEnv) -> None:
        def measure(configurations: Sequence[Configuration]) -> list[Measurement]:
            return [_measurement(values, env.step(values)[-1]["time_ms"]) for values in configurations]

        space = Space.listing(env.observation["Knobs"], env.observation["Space"])
        space.search(self.name, env.remaining, measure, seed=int(env.np_random.integers(2**31)))


def _measurement(values: Configuration, time_ms: float | None) -> Measurement:
    return Measurement(values, "crash") if time_ms is None else Measurement(values, "ok", (time_ms,))
