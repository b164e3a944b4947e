"""A record as MLflow's metrics, tables and files. A name means the same in every run."""

from __future__ import annotations

import itertools
import json
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from kernelwright.common.files import safe_name
from kernelwright.common.stored import to_json
from kernelwright.history import line
from kernelwright.history.timing import Timing, timing_of
from kernelwright.kernel.appraisal import COMPILED, EAGER, Appraisal
from kernelwright.kernel.results import Measurement, Result, ShapeResult, Trial
from kernelwright.kernel.scoreboard import is_solved
from kernelwright.kernel.workloads import Sizes, Workload
from kernelwright.sweep.t4 import t4_text
from kernelwright.tracking.budgets import budget_metrics
from kernelwright.tracking.record import Record
from kernelwright.tracking.sets import SetRecord
from kernelwright.tracking.shapes import name_of, shapes_of, volumes_of
from kernelwright.tracking.wording import shrunk_sizes

Metrics = dict[str, Sequence[float | None] | Mapping[int, float]]
"""Each name's values, by step."""
TABLES = ("configurations.json", "tests.json", "shapes.json", "dispatch.json", "problems.json")
SHAPE_PREFIX = "shapes/"
"""A shape's own metrics are named like `shapes/256x64/speedup`."""
_PREVIEWED = (".py", ".json")
"""Of the kinds of file that ship, MLflow's viewer shows only these."""
_MAX_STEP, _MAX_NAME = 2**63 - 1, 150


def run_metrics(record: Record) -> Metrics:
    result = record.result
    names: tuple[str, ...] = (
        "speedup",
        "tuning_speedup",
        "rewriting_speedup",
        "baseline_ms",
        "best_ms",
        "configs_tried",
    )
    names += ("sweep_seconds", "mutation_score", "model_calls", "tokens", "dollars")
    low, high = result.speedup_interval or (None, None)
    values = {name: getattr(result, name) for name in names} | {"speedup_low": low, "speedup_high": high}
    values |= {"configs_failed": sum(result.configs_failed.values()), "tests": sum(not t.error for t in record.tests)}
    if timings := [timing for timing in _best_timings(record) if timing]:
        values["best_spread"] = statistics.fmean(timing.spread for timing in timings)
        values["best_samples"] = min(timing.samples for timing in timings)
    values["slowdown"] = record.slowdown and record.slowdown.ratio
    values |= _appraisal_metrics(result.appraisal) | budget_metrics(record)
    ours = {name: [value] for name, value in values.items()} | _progress(_rows(record.trials)) | _shape_metrics(record)
    return _with_users(ours, _scores(result))


def appraisal_tags(appraisal: Appraisal | None) -> dict[str, str | None]:
    if appraisal is None:
        return {}
    tags = {"baseline": appraisal.gain.baseline if appraisal.gain else None, "conditions": appraisal.conditions}
    tags["own_share_of"] = None if appraisal.own_share is None else appraisal.own_share_of
    return tags | {"appraised": appraisal.candidate, "shrunk": shrunk_sizes(appraisal)}


def _appraisal_metrics(appraisal: Appraisal | None) -> dict[str, float | None]:
    if appraisal is None:
        return {}
    metrics = {
        "own_share": appraisal.own_share,
        "roofline_share": appraisal.roofline.share if appraisal.roofline else None,
    }
    for name, baseline in (("eager", EAGER), ("compiled", COMPILED)):
        if gain := appraisal.over(baseline):
            metrics |= {f"{name}_ms": gain.baseline_ms, f"speedup_{name}": gain.speedup}
            metrics |= {f"speedup_{name}_low": gain.interval[0], f"speedup_{name}_high": gain.interval[1]}
    return metrics


def set_files(record: SetRecord) -> dict[str, str]:
    rows = (
        {"problem": one.kernel, "status": one.status, "right": is_solved(one), "speedup": one.speedup}
        | _appraisal_metrics(one.appraisal)
        | {"error": one.error, "mlflow_run_id": one.mlflow_run_id}
        for one in record.results
    )
    return {"problems.json": _table(rows)}


def candidate_metrics(trial: Trial, workloads: Sequence[Workload]) -> Metrics:
    """The plain names are the nominal shape's, but for the counts and the seconds, which are totals."""
    metrics = _trial_metrics(trial)
    for workload, part in zip(workloads, trial.shapes, strict=False):
        metrics |= _of_shape(workload.sizes, _trial_metrics(part))
    if sweeps := [part.sweep for part in trial.shapes if part.sweep]:
        rows = _rows(trial.shapes)
        metrics |= {"configs_tried": [len(rows)], "configs_failed": [sum(row.failed for row in rows)]}
        metrics["sweep_seconds"] = [sum(sweep.seconds for sweep in sweeps)]
    return metrics


def _best_timings(record: Record) -> list[Timing | None]:
    """At each shape, of the candidate that runs there. They tell how noisy its times are."""
    if not (shapes := shapes_of(record.result)):
        return [timing_of(record.result.best_candidate or "", record.trials)]
    swept = [trial for trial in record.trials if trial.shapes]
    return [timing_of(shape.best_candidate, [trial.shapes[n] for trial in swept]) for n, shape in enumerate(shapes)]


def _shape_metrics(record: Record) -> Metrics:
    shapes = shapes_of(record.result)
    metrics: Metrics = {}
    for shape, timing in zip(shapes, _best_timings(record), strict=False):
        low, high = shape.speedup_interval
        own: Metrics = {"speedup": [shape.speedup], "speedup_low": [low], "speedup_high": [high]}
        own |= {"baseline_ms": [shape.baseline_ms], "best_ms": [shape.best_ms]}
        if timing:
            own |= {"best_spread": [timing.spread], "best_samples": [timing.samples]}
        metrics |= _of_shape(shape.sizes, _with_users(own, _scores(shape)))
    # MLflow plots a metric against its step, so the step is the size. Shapes of one size take the next free ones.
    by_size: dict[int, float] = {}
    for volume, shape in zip(volumes_of(shapes), shapes, strict=True):
        steps = itertools.count(min(volume, _MAX_STEP - len(shapes)))
        by_size[next(step for step in steps if step not in by_size)] = shape.speedup
    return metrics | {"speedup_by_size": by_size}


def _of_shape(sizes: Sizes, metrics: Metrics) -> Metrics:
    return {f"{SHAPE_PREFIX}{_key(sizes)}/{name}": values for name, values in metrics.items()}


def _key(sizes: Sizes) -> str:
    return "x".join(map(str, sizes))


def _scores(outcome: Result | ShapeResult) -> Metrics:
    before = {f"baseline_{name}": value for name, value in outcome.baseline_metrics.items()}
    return {name: [value] for name, value in (before | outcome.metrics).items()}


def _with_users(ours: Metrics, users: Metrics) -> Metrics:
    """The user's metrics, under names that MLflow takes and that are not ours."""
    keys = {name: re.sub(r"[^\w/ -]|^/|(?<=/)/|/$", "_", name[:_MAX_NAME]) for name in users}
    taken = {key for key in keys.values() if key in ours or key.startswith(SHAPE_PREFIX)}
    return ours | {f"metric.{key}" if key in taken else key: users[name] for name, key in keys.items()}


def _trial_metrics(trial: Trial) -> Metrics:
    rows, pairs = _rows([trial]), trial.confirmation.speedup if trial.confirmation else None
    metrics: Metrics = {
        "best_ms": [trial.time_ms],
        "configs_tried": [len(rows)],
        "configs_failed": [sum(row.failed for row in rows)],
        "sweep_seconds": [trial.sweep.seconds if trial.sweep else None],
        "time_ms": [_finished_time(row) for row in rows],
        **_progress(rows),
    }
    if pairs:
        # `gain` is over the best until then; `speedup` is always over the original.
        metrics |= {"gain": [pairs.ratio], "gain_low": pairs.interval[:1], "gain_high": pairs.interval[1:]}
        metrics |= {"against_ms": [pairs.baseline_ms], "best_ms": [pairs.challenger_ms]}
        metrics |= {"confirm_baseline_ms": pairs.baseline_times_ms, "confirm_challenger_ms": pairs.challenger_times_ms}
    names = dict.fromkeys(name for row in rows for name in row.metrics)
    return _with_users(metrics, {name: [row.metrics.get(name) for row in rows] for name in names})


def run_files(record: Record) -> dict[str, str]:
    code = {f"original{record.suffix}": record.original, f"best{record.suffix}": record.best}
    rewrites = {f"rewrites/{name}": text for name, text in record.rewrite_files.items()}
    files = _previewable(record.files | code | {"best.patch": record.patch} | rewrites)
    files |= _shape_tables(record.result) | {"result.json": _json(asdict(record.result))}
    files["configurations.json"] = _configurations(record.trials, record.workloads)
    files["tests.json"] = _table(
        {"test": t.test.name, "origin": t.test.origin, "outcome": "failed" if t.error else "ok", "seed": t.seed}
        | {"nominal_shape": t.nominal_shape, "shapes": "\n".join(t.shapes), "error": t.error, "script": t.test.script}
        for t in record.tests
    )
    files |= {f"tests/{safe_name(outcome.test.name)}.py": outcome.test.script for outcome in record.tests}
    if record.line:
        files[line.FILE] = to_json(record.line)
    if record.mutation:
        files["surviving_mutants.txt"] = "\n".join(record.mutation.survivors)
    for number, exchange in enumerate(record.exchanges, 1):
        reply, stem = exchange.reply, f"model/{safe_name(str(exchange.request.place))}"
        stem += f".lost-{number}" if reply.ending == "lost" else ""  # its retry has the same place
        files |= {f"{stem}.prompt.txt": exchange.request.transcript, f"{stem}.reply.txt": reply.text}
        files |= {f"{stem}.fault.txt": reply.fault} if reply.fault else {}
    return files


def candidate_files(trial: Trial, record: Record) -> dict[str, str]:
    files = {"verdict.txt": str(trial.verdict), "configurations.json": _configurations([trial], record.workloads)}
    names = [f"results.{_key(workload.sizes)}.t4.json" for workload in record.workloads] or ["results.t4.json"]
    for name, own in zip(names, trial.shapes or (trial,), strict=False):
        if own.sweep:
            files[name] = t4_text(own.sweep, record.result.kernel, record.environment.get("device", ""))
    return files | _previewable({f"source{record.suffix}": trial.candidate.code})


def preview_name(name: str) -> str:
    """Of the artifact that shows this file in MLflow's viewer, which goes by the extension."""
    return name if name.endswith(_PREVIEWED) else f"{name}.txt"


def _previewable(files: Mapping[str, str]) -> dict[str, str]:
    """Each that holds anything, under its own name and its preview's."""
    return {each: text for name, text in files.items() if text for each in (name, preview_name(name))}


def _shape_tables(result: Result) -> dict[str, str]:
    shapes = [{"name": name_of(shape), **asdict(shape)} for shape in shapes_of(result)]
    tables = {"shapes.json": shapes, "dispatch.json": list(map(asdict, result.dispatch))}
    return {name: _table(rows) for name, rows in tables.items() if rows}


def _rows(trials: Iterable[Trial]) -> list[Measurement]:
    return [row for trial in trials if trial.sweep for row in trial.sweep.measurements]


def _finished_time(row: Measurement) -> float | None:
    return row.time_ms if row.status == "ok" else None


def _progress(rows: list[Measurement]) -> Metrics:
    def better(best: float | None, time: float | None) -> float | None:
        return min(best, time) if best and time else best or time

    return {"best_so_far_ms": list(itertools.accumulate(map(_finished_time, rows), better))}


def _configurations(trials: Iterable[Trial], workloads: Sequence[Workload]) -> str:
    def cells(trial: Trial, where: dict[str, str], row: Measurement) -> dict[str, Any]:
        fixed = {"candidate": trial.candidate.name, **where, "status": row.status, "time_ms": _finished_time(row)}
        more = {"times_ms": list(row.times_ms), **row.build, "detail": row.detail}
        knobs = {f"knob {name}" if name in fixed | more else name: value for name, value in row.values.items()}
        scores = {f"metric {n}" if n in fixed | knobs | more else n: value for n, value in row.metrics.items()}
        return fixed | knobs | scores | more

    places = [{"shape": workload.name} for workload in workloads] or [{}]
    parts = (pair for trial in trials for pair in zip(trial.shapes or (trial,), places, strict=False))
    return _table(cells(part, where, row) for part, where in parts for row in _rows([part]))


def _table(rows: Iterable[dict[str, Any]]) -> str:
    """In the form that MLflow's `log_table` writes."""
    listed = list(rows)
    columns = list(dict.fromkeys(name for row in listed for name in row))
    return json.dumps({"columns": columns, "data": [[row.get(name) for name in columns] for row in listed]})


def _json(value: Any) -> str:
    return json.dumps(value, indent=2)
