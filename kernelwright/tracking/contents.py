"""A record as MLflow's metrics, tables and files. A name means the same in every run."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from kernelwright.common.files import safe_name
from kernelwright.common.stored import to_json
from kernelwright.history import line
from kernelwright.history.timing import timing_of
from kernelwright.kernel.results import Measurement, Trial
from kernelwright.tracking.record import Record

Metrics = dict[str, Sequence[float | None]]
"""Each name's values, by step."""
TABLES = ("configurations.json", "tests.json")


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
    if timing := timing_of(result.best_candidate or "", record.trials):
        values |= {"best_spread": timing.spread, "best_samples": timing.samples}
    values["slowdown"] = record.slowdown and record.slowdown.ratio
    return {name: [value] for name, value in values.items()} | _progress(_rows(record.trials))


def candidate_metrics(trial: Trial) -> Metrics:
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
    return metrics


def run_files(record: Record) -> dict[str, str]:
    files = {"result.json": _json(asdict(record.result)), "configurations.json": _configurations(record.trials)}
    files["tests.json"] = _table(
        {"test": t.test.name, "origin": t.test.origin, "outcome": "failed" if t.error else "ok", "seed": t.seed}
        | {"nominal_shape": t.nominal_shape, "shapes": "\n".join(t.shapes), "error": t.error, "script": t.test.script}
        for t in record.tests
    )
    files |= {f"tests/{safe_name(outcome.test.name)}.py": outcome.test.script for outcome in record.tests}
    files |= {
        f"{name}{record.suffix}": code for name, code in (("original", record.original), ("best", record.best)) if code
    }
    if record.patch:
        files["best.patch"] = record.patch
    if record.line:
        files[line.FILE] = to_json(record.line)
    if record.mutation:
        files["surviving_mutants.txt"] = "\n".join(record.mutation.survivors)
    for exchange in record.exchanges:
        stem = f"model/{safe_name(str(exchange.request.place))}"
        files |= {f"{stem}.prompt.txt": exchange.request.transcript, f"{stem}.reply.txt": exchange.reply.text}
    return files


def candidate_files(trial: Trial, record: Record) -> dict[str, str]:
    files = {"verdict.txt": str(trial.verdict), "configurations.json": _configurations([trial])}
    return files | ({f"source{record.suffix}": trial.candidate.code} if trial.candidate.code else {})


def _rows(trials: Iterable[Trial]) -> list[Measurement]:
    return [row for trial in trials if trial.sweep for row in trial.sweep.measurements]


def _finished_time(row: Measurement) -> float | None:
    return row.time_ms if row.status == "ok" else None


def _progress(rows: list[Measurement]) -> Metrics:
    def better(best: float | None, time: float | None) -> float | None:
        return min(best, time) if best and time else best or time

    return {"best_so_far_ms": list(itertools.accumulate(map(_finished_time, rows), better))}


def _configurations(trials: Iterable[Trial]) -> str:
    def cells(trial: Trial, row: Measurement) -> dict[str, Any]:
        fixed = {"candidate": trial.candidate.name, "status": row.status, "time_ms": _finished_time(row)}
        more = {"times_ms": list(row.times_ms), **row.build, "detail": row.detail}
        knobs = {f"knob {name}" if name in fixed | more else name: value for name, value in row.values.items()}
        return fixed | knobs | more

    return _table(cells(trial, row) for trial in trials for row in _rows([trial]))


def _table(rows: Iterable[dict[str, Any]]) -> str:
    """In the form that MLflow's `log_table` writes."""
    listed = list(rows)
    columns = list(dict.fromkeys(name for row in listed for name in row))
    return json.dumps({"columns": columns, "data": [[row.get(name) for name in columns] for row in listed]})


def _json(value: Any) -> str:
    return json.dumps(value, indent=2)
