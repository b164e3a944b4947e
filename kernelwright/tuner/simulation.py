"""Kernel Tuner's runner for `simulation_mode`, which replays a cache file and needs no device."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from kernel_tuner import interface
from kernel_tuner.runners.simulation import SimulationRunner

from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.rows import Row, key_of, print_row


class Simulation:
    """It prints the rows itself, because Kernel Tuner would show a lower bound as a time."""

    def __init__(self, call: TuningCall, device: str) -> None:
        kernel_options = call.options(interface._kernel_options)
        device_options = call.options(interface._device_options)
        self._runner = SimulationRunner(call.source, kernel_options, device_options, call.given["iterations"], None)
        self._runner.dev.name, self._runner.quiet = device, True
        self._call = call
        self._printed: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    def run(self, parameter_space: Iterable[Sequence[Any]], tuning_options: Any) -> list[Row | None]:
        asked = list(parameter_space)
        results: list[Row | None] = self._runner.run(asked, tuning_options)
        for key, row in zip(map(key_of, asked), results, strict=True):
            if row and key in tuning_options.cache and key not in self._printed:
                self._printed.add(key)
                print_row(self._call, row, self._runner.units)
        return results
