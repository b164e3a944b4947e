"""Kernel Tuner's rows: one dictionary for each configuration that a strategy asked for."""

from __future__ import annotations

import math
import numbers
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from kernel_tuner import util

from kernelwright.errors import suggest
from kernelwright.tuner.bench.values import Outcome
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.errors import ArgumentError, described

Row: TypeAlias = dict[str, Any]
ERROR, REASON = "__error__", "__reason__"
SPENT = ("compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time")
"""The keys that say what a row cost."""


class LowerBound(float):
    """The time at which a launch was stopped. The configuration takes longer than this."""

    __str__ = float.__repr__

    def __repr__(self) -> str:
        return f"LowerBound({self})"


def key_of(values: Iterable[Any]) -> str:
    """What a cache file calls a configuration."""
    return ",".join(map(str, values))


def results_of(outcome: Outcome | None) -> Row:
    """The part of a row that is not its configuration. With no outcome, the block is too large for the device."""
    found: Row
    if outcome is None:
        outcome, found = Outcome(), {ERROR: util.InvalidConfig()}
    elif outcome.failure == "refused":
        found = {ERROR: util.RuntimeFailedConfig()}
    elif outcome.failure:
        error = util.CompilationFailedConfig() if outcome.failure == "compile_error" else util.RuntimeFailedConfig()
        found = {ERROR: error, REASON: f"{outcome.failure}: {outcome.message}"}
    elif outcome.is_lower_bound:
        found = {"time": LowerBound(outcome.time), "times": [LowerBound(time) for time in outcome.times]}
    else:
        found = {"time": np.float64(outcome.time if outcome.times else math.nan), "times": list(outcome.times)}
    spent = outcome.compile_ms, outcome.verification_ms, outcome.benchmark_ms
    return found | dict(zip(SPENT, spent, strict=False))


def is_lower_bound(row: Row) -> bool:
    return isinstance(row.get("time"), LowerBound)


def require_objectives(call: TuningCall, row: Row) -> None:
    for name in call.objectives:
        if name not in row:
            hint = f"{suggest(name, row)} To add one, give it in `metrics`."
            raise ArgumentError(f"The objective '{name}' is neither a metric nor anything that was measured.", hint)
        if not isinstance(row[name], numbers.Real | np.bool_):
            where = described(call.configuration_of(row))
            raise ArgumentError(f"The objective '{name}' is {row[name]!r} for {where}, but must be a number.")


def best_of(call: TuningCall, rows: Iterable[Row]) -> list[Row]:
    """The best row; for several objectives, the Pareto front. It is empty if nothing was measured."""
    measured = [row for row in rows if ERROR not in row and not is_lower_bound(row)]
    for row in measured:
        require_objectives(call, row)
    measured = [row for row in measured if not any(math.isnan(row[name]) for name in call.objectives)]
    if not measured:
        return []
    if len(call.objectives) > 1:
        return list(util.get_pareto_results(measured, list(call.objectives), list(call.objectives.values())))
    ((name, higher_is_better),) = call.objectives.items()
    return [(max if higher_is_better else min)(measured, key=lambda row: row[name])]


def is_ranked_by_time(call: TuningCall, rows: Iterable[Row]) -> bool:
    """Whether less time has always meant a better objective, as it does for a rate."""
    if call.least_time_wins or len(call.objectives) > 1:
        return call.least_time_wins
    ((name, higher_is_better),) = call.objectives.items()
    scores = [score for _, score in sorted({(row["time"], row[name]) for row in rows if ERROR not in row})]
    return len(scores) > 1 and scores == sorted(set(scores), reverse=higher_is_better)


def winner_of(env: Mapping[str, Any]) -> Row | None:
    """The best row, or the first of the Pareto front."""
    best = env.get("best_config")
    return best[0] if isinstance(best, list) else best


def print_row(call: TuningCall, row: Row, units: Mapping[str, str], shown: Iterable[str] = ("time",)) -> None:
    if not call.quiet:
        text = util.get_config_string(row, [*call.tune_params, *shown, *call.metrics], units)
        print(re.sub(r"(^|, )time=", r"\1time>", text) if is_lower_bound(row) else text)


def say(text: str) -> None:
    """What Kernel Tuner would not print stays out of standard output, which scripts parse."""
    sys.stdout.flush()
    print(f"kernelwright: {text}", file=sys.stderr)
