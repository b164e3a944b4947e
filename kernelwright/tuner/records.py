"""A sweep's rows as a record for MLflow."""

from __future__ import annotations

import math
import numbers
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernel_tuner import util

from kernelwright.common.disk import DiskError
from kernelwright.kernel.knobs import Configuration, Value
from kernelwright.kernel.results import ORIGINAL, Candidate, Measurement, Result, Sweep, Trial, Verdict
from kernelwright.tracking.outbox import Tracker, deliver_waiting
from kernelwright.tracking.record import Record, without_secrets
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.instances import text_of
from kernelwright.tuner.rows import ERROR, REASON, Row, is_lower_bound, key_of, winner_of

_STATUS = {util.InvalidConfig: "invalid", util.CompilationFailedConfig: "compile_error"}


def send(record: Record, run_id: str, folder: Path) -> str | None:
    """The MLflow run's id. If MLflow is down there is none, and the record waits in the outbox."""
    folder.mkdir(parents=True, exist_ok=True)
    deliver_waiting()
    tags = {"pipeline": "tune_kernel", "mlflow.source.name": "kernelwright"}
    # A full disk is warned of, and must not cost the caller the sweep's rows.
    with suppress(DiskError), closing(Tracker(run_id, record.result.kernel, folder, tags)) as tracker:
        tracker.ticket = replace(tracker.ticket, started=record.started)
        return tracker.finish(without_secrets(replace(record, result=replace(record.result, run_id=run_id))))
    return None


def sweep_record(call: TuningCall, results: Sequence[Row], env: Mapping[str, Any], started: float) -> Record:
    distinct = {key_of(call.configuration_of(row).values()): row for row in results}
    measurements = tuple(_measurement(call, row) for row in distinct.values())
    best, ended = winner_of(env), time.time()
    winner = _measurement(call, best) if best else None
    code = text_of(call.source.kernel_sources[0], call.configuration_of(best or results[0])) if results else ""
    knobs = {name: tuple(map(_value, values)) for name, values in call.tune_params.items()}
    verdict = Verdict(None, "Checked against the answer." if call.is_checked else "No answer was given.")
    result = Result(
        call.name,
        "unchanged" if any(not row.failed for row in measurements) else "failed",
        best_ms=float(best["time"]) if best and winner and winner.times_ms else None,
        best_params=winner.values if winner else {},
        best_candidate=ORIGINAL,
        timings="replayed" if call.is_simulated else "measured" if any(m.times_ms for m in measurements) else "none",
        configs_tried=len(measurements),
        configs_failed=dict(Counter(row.status for row in measurements if row.failed)),
        sweep_seconds=ended - started,
        metrics=winner.metrics if winner else {},
    )
    strategy = call.strategy_name or "brute_force"
    settings = {"kernel": call.name, "search": strategy if isinstance(strategy, str) else type(strategy).__name__}
    settings["objective"] = ", ".join(call.objectives)
    environment = {"device": str(env.get("device_name", "")), "flags": " ".join(call.given["compiler_options"] or ())}
    trial = Trial(Candidate(ORIGINAL, code, knobs), verdict, Sweep(measurements, winner, verdict, ended - started))
    return Record(result, started, ended, settings, environment, call.source.get_suffix(), code, code, trials=(trial,))


def _measurement(call: TuningCall, row: Row) -> Measurement:
    values: Configuration = {name: _value(value) for name, value in call.configuration_of(row).items()}
    if ERROR in row:
        status, _, detail = row.get(REASON, "").partition(": ")
        return Measurement(values, status or _STATUS.get(type(row[ERROR]), "crash"), detail=detail)
    times = tuple(float(ms) for ms in row.get("times") or [row.get("time", math.nan)] if math.isfinite(ms))
    metrics = {name: float(row[name]) for name in call.metrics if isinstance(row[name], numbers.Real)}
    metrics = {name: value for name, value in metrics.items() if math.isfinite(value)}
    return Measurement(values, "cut_off" if is_lower_bound(row) else "ok", times, metrics=metrics)


def _value(value: Any) -> Value:
    value = value.item() if hasattr(value, "item") else value
    return value if type(value) in (int, float) and math.isfinite(value) else str(value)
