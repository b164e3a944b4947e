"""The arguments of one call, checked and sorted as Kernel Tuner does it."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from kernel_tuner import core, interface, util

from kernelwright.errors import suggest
from kernelwright.tuner.bench.values import Setup
from kernelwright.tuner.errors import ArgumentError, blamed_on, named


class Call:
    """What `tune_kernel` and `run_kernel` have in common."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = given
        """Kernel Tuner's arguments by name, as they came."""
        self.name: str = given["kernel_name"]
        self.quiet: bool = given["quiet"]
        if (options := given["compiler_options"]) and isinstance(options, str):
            raise ArgumentError("compiler_options should be a list.", f"For example: {options.split()}")
        if given["log"]:
            logging.basicConfig(filename=f"{self.name}{datetime.now():%Y%m%d-%H:%M:%S}.log", level=given["log"])
        try:
            self.source = core.KernelSource(self.name, given["kernel_source"], given["lang"], given["defines"])
            self.lang: str = self.source.lang
            self.source.check_argument_lists(self.name, given["arguments"])
            util.check_block_size_names(given["block_size_names"])
        except OSError as error:
            raise ArgumentError(f"Cannot read the kernel source {error.filename}: {error.strerror}.") from error
        self.block_size_names = _three(given["block_size_names"])

    def options(self, names: Collection[str]) -> Any:
        return interface.Options({name: self.given[name] for name in names})

    def setup(self, **more: Any) -> Setup:
        shared = ("arguments", "device", "platform", "compiler", "compiler_options", "cmem_args")
        return Setup(lang=self.lang, **self.options(shared), **more)


class TuningCall(Call):
    """A call of `tune_kernel`."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        super().__init__(given)
        self.tune_params: dict[str, Any] = given["tune_params"]
        self.verbose: bool = given["verbose"]
        self.is_simulated = bool(given["simulation_mode"])
        _require_values(self.tune_params)
        util.check_tune_params_list(self.tune_params, given["observers"], simulation_mode=self.is_simulated)
        self.block_size_names = _three(
            util.check_block_size_params_names_list(given["block_size_names"], self.tune_params)
        )
        if given["iterations"] < 1:
            raise ArgumentError(f"iterations is {given['iterations']}, but must be at least 1.")
        self.objectives = _objectives(given["objective"], given["objective_higher_is_better"], given["objectives"])
        """For each, whether higher is better."""
        self.metrics = self._guarded_metrics(given["metrics"] or {})
        self.strategy_name, self.strategy = given["strategy"], _strategy(given["strategy"] or "brute_force")
        self.strategy_options = interface.Options(given["strategy_options"] or {})
        self.cache = _cache_path(given["cache"]) if given["cache"] else None

    @property
    def least_time_wins(self) -> bool:
        return self.objectives == {"time": False} and "time" not in self.metrics

    @property
    def is_checked(self) -> bool:
        return self.given["answer"] is not None or self.given["verify"] is not None

    @property
    def learns_from_times(self) -> bool:
        return self.strategy_name not in (None, "brute_force", "random_sample")

    def configuration_of(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return {name: row[name] for name in self.tune_params}

    def verify(self, answer: Any, results: Any, atol: float) -> bool:
        """The user's, which need not take `atol`."""
        with blamed_on(named("The function `verify`", self.given["verify"])):
            return bool(util.normalize_verify_function(self.given["verify"])(answer, results, atol=atol))

    def _guarded_metrics(self, metrics: Any) -> dict[str, Any]:
        """Each as a function whose failure says which metric it is."""
        if not isinstance(metrics, dict):
            raise ArgumentError("metrics should be a dictionary.", 'For example: {"GB/s": lambda p: 12 / p["time"]}')

        names = dict.fromkeys([*self.tune_params, *metrics], "value")

        def guarded(name: str, metric: Any) -> Any:
            what = named(f"The metric '{name}'", metric)
            if isinstance(metric, str):
                with blamed_on(what):
                    compile(util.replace_param_occurrences(metric, names).strip(), "<string>", "eval")
            elif not callable(metric):
                raise ArgumentError(f"The metric '{name}' is {metric!r}, but should be a string or a function.")

            def value(row: dict[str, Any]) -> Any:
                with blamed_on(what, self.configuration_of(row)):
                    return util.process_metrics(row, {name: metric})[name]

            return value

        return {name: guarded(name, metric) for name, metric in metrics.items()}


def _three(names: list[str] | None) -> list[str]:
    return [*(names or ()), *util.default_block_size_names[len(names or ()) :]]


def _require_values(tune_params: Any) -> None:
    if not isinstance(tune_params, Mapping):
        raise ArgumentError("tune_params should be a dictionary.", 'For example: {"block_size_x": [64, 128]}')
    for name, values in tune_params.items():
        if not isinstance(values, Collection) or not len(values):
            raise ArgumentError(f"tune_params['{name}'] is {values!r}, but should be a list of values to try.")


def _objectives(objective: Any, higher_is_better: Any, objectives: Any) -> dict[str, bool]:
    if objectives:
        if not isinstance(objectives, dict):
            raise ArgumentError("objectives should be a dict of (objective, higher_is_better) pairs.")
        return dict(objectives)
    names = list(objective) if isinstance(objective, list | tuple) else [objective or "time"]
    if higher_is_better is None:
        if unknown := [name for name in names if name not in util.objective_default_map]:
            raise ArgumentError(f"Please specify objective_higher_is_better for objective {unknown[0]}.")
        return {name: util.objective_default_map[name] for name in names}
    directions = higher_is_better if isinstance(higher_is_better, list | tuple) else [higher_is_better]
    if len(directions) != len(names):
        raise ArgumentError(
            f"objective has {len(names)} entries, but objective_higher_is_better has {len(directions)}."
        )
    return dict(zip(names, map(bool, directions), strict=True))


def _strategy(strategy: Any) -> Any:
    if callable(getattr(strategy, "tune", None)):
        return strategy
    if not isinstance(strategy, str):
        raise ArgumentError("strategy should be a name, or an object with a `tune` method.")
    if strategy not in interface.strategy_map:
        raise ArgumentError(f"Unknown strategy '{strategy}'.", suggest(strategy, interface.strategy_map))
    return interface.strategy_map[strategy]


def _cache_path(cache: Any) -> Path:
    return Path(cache if str(cache).endswith(".json") else f"{cache}.json").resolve()
