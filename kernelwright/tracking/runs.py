"""Writes to MLflow. Doing any of it twice leaves the same runs, so a failed delivery is simply repeated."""

from __future__ import annotations

import json
import math
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from mlflow.entities import Metric, Param, RunTag, ViewType

from kernelwright.kernel.results import Trial
from kernelwright.tracking import contents
from kernelwright.tracking.record import Record
from kernelwright.tracking.store import client, experiment_id
from kernelwright.tracking.traces import log_traces

KEY_TAG = "kernelwright.key"
_METRICS_A_BATCH, _OTHERS_A_BATCH, _MOST_CHARACTERS = 1000, 100, 5000


def open_run(key: str, name: str, started: float, tags: Mapping[str, str]) -> str:
    """The id of the run that carries `key`, which is made if there is none. `key` holds no quotes."""
    experiment = experiment_id()
    found = client().search_runs([experiment], f"tags.`{KEY_TAG}` = '{key}'", ViewType.ALL, max_results=1)
    if found:
        return str(found[0].info.run_id)
    return str(client().create_run(experiment, int(1e3 * started), {**tags, KEY_TAG: key}, name).info.run_id)


def log_record(run_id: str, key: str, record: Record) -> None:
    result = record.result
    for number, trial in enumerate(record.trials):
        _log_candidate(run_id, f"{key}/{number}", trial, record)
    params = {**record.settings, **record.environment, **_prefixed("best", result.best_params)}
    tags = {"status": result.status, "best_candidate": result.best_candidate, "error": result.error}
    tags |= {"device": record.environment.get("device"), "replayed": str(result.replayed), "timings": result.timings}
    tags |= {"warnings": "\n".join(result.warnings), "launch": result.launch, "flow_run_id": result.flow_run_id}
    log_traces(run_id, record.exchanges)
    if result.status == "failed":  # parameters cannot change, and a resumed run may know more
        tags, params = {**tags, **params}, {}
    _log(run_id, record, contents.run_metrics(record), params, tags, contents.run_files(record))
    client().set_terminated(run_id, "FAILED" if result.status == "failed" else "FINISHED", int(1e3 * record.ended))


def _log_candidate(parent_id: str, key: str, trial: Trial, record: Record) -> None:
    candidate, kernel = trial.candidate, record.result.kernel
    tags = {"mlflow.parentRunId": parent_id, "kernel": kernel, "candidate": candidate.name}
    run_id = open_run(key, f"{kernel}: {candidate.name}", record.started, tags)
    status = "rejected" if not trial.verdict.accepted else "improved" if trial.won else "unchanged"
    more = {"status": status, "reason": trial.verdict.reason, "parent": candidate.parent, "against": trial.against}
    params = _prefixed("knob", {name: list(values) for name, values in candidate.knobs.items()})
    params |= _prefixed("best", trial.choice.values if trial.choice else {})
    _log(run_id, record, contents.candidate_metrics(trial), params, more, contents.candidate_files(trial, record))
    client().set_terminated(run_id, "FINISHED" if trial.verdict.accepted else "FAILED", int(1e3 * record.ended))


def _log(
    run_id: str,
    record: Record,
    metrics: contents.Metrics,
    params: Mapping[str, str],
    tags: Mapping[str, str | None],
    files: Mapping[str, str],
) -> None:
    store, when = client(), int(1e3 * record.started)
    tables = json.dumps([{"path": name, "type": "table"} for name in contents.TABLES if name in files])
    # MLflow keeps one copy of a metric whose step and time it has seen.
    points = [
        Metric(name, value, when, step)
        for name, values in metrics.items()
        for step, value in enumerate(values)
        if value is not None and math.isfinite(value)
    ]
    for start in range(0, len(points), _METRICS_A_BATCH):
        store.log_batch(run_id, metrics=points[start : start + _METRICS_A_BATCH])
    all_params = [Param(name, value[:_MOST_CHARACTERS]) for name, value in params.items()]
    all_tags = [RunTag(n, v[:_MOST_CHARACTERS]) for n, v in {**tags, "mlflow.loggedArtifacts": tables}.items() if v]
    for start in range(0, max(len(all_params), len(all_tags)), _OTHERS_A_BATCH):
        batch = slice(start, start + _OTHERS_A_BATCH)
        store.log_batch(run_id, params=all_params[batch], tags=all_tags[batch])
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8", errors="replace")
        store.log_artifacts(run_id, folder)


def _prefixed(prefix: str, values: Mapping[str, object]) -> dict[str, str]:
    return {f"{prefix}.{re.sub(r'[^A-Za-z0-9_]', '_', name)[:200]}": str(value) for name, value in values.items()}
