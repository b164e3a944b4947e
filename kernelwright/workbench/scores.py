"""The user's metrics in a result, and in words."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from kernelwright.kernel.figures import number_of
from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.metrics import BUILD_FACTS
from kernelwright.kernel.results import ORIGINAL, Result, ShapeResult, Sweep, Trial
from kernelwright.kernel.scorer import Facts, Scorer
from kernelwright.sweep.confirm import MIN_GAIN

T = TypeVar("T", Result, ShapeResult)


def with_metrics(result: Result, trials: Mapping[str, Trial]) -> Result:
    """They are computed from the times that the result reports, so the two agree."""
    if (scorer := _scorer(trials)) is None:
        return result
    shapes = tuple(_at_shape(shape, trials, number) for number, shape in enumerate(result.shapes))
    if len(shapes) > 1:
        result = replace(result, metrics=_means([shape.metrics for shape in shapes]))
        result = replace(result, baseline_metrics=_means([shape.baseline_metrics for shape in shapes]))
    else:
        result = _at_shape(result, trials, 0)
    warnings = (*result.warnings, *_failures(trials), *_slowness(result, scorer))
    result = replace(result, objective=scorer.objective, objective_higher_is_better=scorer.higher_is_better)
    return replace(result, shapes=shapes, warnings=warnings)


def metric_lines(result: Result) -> list[str]:
    """Each metric, before and after."""
    lines = []
    for name, best in result.metrics.items():
        before = result.baseline_metrics.get(name, best)
        change = f"{number_of(before, 4)} to {number_of(best, 4)}" if before != best else number_of(best, 4)
        direction = "higher" if result.objective_higher_is_better else "lower"
        goal = f" (the objective: {direction} is better)" if name == result.objective else ""
        lines.append(f"{name}: {change}{goal}")
    return lines


def goal_lines(trials: Mapping[str, Trial]) -> list[str]:
    """What a model must know where the fastest kernel need not be the best."""
    if (scorer := _scorer(trials)) is None or scorer.follows_time:
        return []
    direction = "highest" if scorer.higher_is_better else "lowest"
    goal = f"The best kernel is the one with the {direction} {scorer.objective}, which need not be the fastest."
    keep = "Keep each knob that it is computed from, with its meaning. `time` is in ms."
    return [f"{goal} {keep}", *(f"- {definition}" for definition in scorer.metrics.definitions), ""]


def _scorer(trials: Mapping[str, Trial]) -> Scorer | None:
    sweep = _sweep(trials, ORIGINAL, 0)
    return sweep.scorer if sweep else None


def _sweep(trials: Mapping[str, Trial], name: str | None, shape: int) -> Sweep | None:
    if (trial := trials.get(name or "")) is None:
        return None
    return (trial.shapes[shape] if trial.shapes else trial).sweep


def _at_shape(outcome: T, trials: Mapping[str, Trial], shape: int) -> T:
    original, best = _sweep(trials, ORIGINAL, shape), _sweep(trials, outcome.best_candidate, shape)
    if not (original and original.scorer and best and best.scorer):
        return outcome
    # A variant may have been built for another shape alone.
    entry = trials[outcome.best_candidate or ""]
    rows = (row for trial in entry.shapes or (entry,) if trial.sweep for row in trial.sweep.measurements)
    build = next((row.build for row in rows if row.build and row.values.items() <= outcome.best_params.items()), {})
    return replace(
        outcome,
        metrics=_shown(best.scorer, {**build, **outcome.best_params}, outcome.best_ms),
        baseline_metrics=_shown(original.scorer, {}, outcome.baseline_ms),
    )


def _shown(scorer: Scorer, facts: Facts, ms: float | None) -> dict[str, float]:
    """The metrics, and an objective that a build reports."""
    score = scorer.score(facts, ms) if scorer.objective in BUILD_FACTS else None
    return scorer.values(facts, ms) | ({} if score is None else {scorer.objective: score})


def _means(by_shape: Sequence[dict[str, float]]) -> dict[str, float]:
    """Geometric, as the times' are. A metric that is not positive at every shape has none."""
    columns = {name: [metrics.get(name, 0.0) for metrics in by_shape] for name in by_shape[0]}
    return {name: statistics.geometric_mean(values) for name, values in columns.items() if min(values) > 0}


def _failures(trials: Mapping[str, Trial]) -> Iterator[str]:
    """The first of each metric, with a count."""
    for candidate, trial in trials.items():
        if not (trial.sweep and (scorer := trial.sweep.scorer)):
            continue
        timed = [row for row in trial.sweep.measurements if row.status == "ok" and row.time_ms]
        for name in scorer.metrics.names:
            if rows := [row for row in timed if name not in row.metrics]:
                reason = scorer.failures(rows[0].facts, rows[0].time_ms or 0.0).get(name)
                where = f"With {spelled(rows[0].values)}" if rows[0].values else "As it is written"
                ranked = " They rank last." if name == scorer.objective else ""
                count = f"{len(rows)} of {candidate}'s {len(timed)} timed configurations"
                yield f"The metric '{name}' has no value for {count}. {where}: {reason}.{ranked}"


def _slowness(result: Result, scorer: Scorer) -> list[str]:
    if result.status != "improved" or scorer.follows_time or not (result.speedup and result.speedup_interval):
        return []
    low, high = result.speedup_interval
    if high < 1:
        return [f"The winner is better in {scorer.objective}, but takes {1 / result.speedup:.2f} times as long."]
    return (
        [f"The winner is better in {scorer.objective}, but no gain in time was confirmed."] if low <= MIN_GAIN else []
    )
