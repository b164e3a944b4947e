"""Writes to MLflow. Doing any of it twice leaves the same runs, so a failed delivery is simply repeated."""

from __future__ import annotations

import itertools
import json
import math
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from kernelwright.kernel.figures import times_of
from kernelwright.kernel.results import Trial
from kernelwright.tracking import contents, markdown
from kernelwright.tracking.budgets import budget_params
from kernelwright.tracking.lines import LINE_TAG
from kernelwright.tracking.record import Record
from kernelwright.tracking.report import PAGE, Report
from kernelwright.tracking.sets import SetRecord
from kernelwright.tracking.shapes import calling_of, mean_of, rules_of, shapes_in_markdown
from kernelwright.tracking.store import artifacts_of, client, experiment_id
from kernelwright.tracking.traces import log_traces
from kernelwright.tracking.wording import appraisal_of, gain_of, status_of

KEY_TAG, NOTE_TAG = "kernelwright.key", "mlflow.note.content"
_PARENT_TAG = "mlflow.parentRunId"
_BATCH = 800, 100, 100
"""The metrics, parameters and tags that one request may hold."""
_MAX_CHARACTERS = 5000
_MAX_KERNELS = 50_000


def open_run(key: str, name: str, started: float, tags: Mapping[str, str]) -> Run:
    """The run that carries `key`, which is made if there is none. `key` holds no quotes."""
    experiment = experiment_id()
    found = client().search_runs([experiment], f"tags.`{KEY_TAG}` = '{key}'", ViewType.ALL, max_results=1)
    return found[0] if found else client().create_run(experiment, int(1e3 * started), {**tags, KEY_TAG: key}, name)


def log_record(run: Run, key: str, record: Record, report: Report) -> None:
    result, run_id = record.result, run.info.run_id
    children = client().search_runs([run.info.experiment_id], f"tags.`{_PARENT_TAG}` = '{run_id}'", ViewType.ALL)
    by_key = {child.data.tags.get(KEY_TAG): child for child in children}
    for number, trial in enumerate(record.trials):
        own_key = f"{key}/{number}"
        child = by_key.get(own_key) or _create_candidate(run, own_key, trial.candidate.name, result.kernel)
        if child.info.lifecycle_stage != "deleted":
            _log_candidate(child, trial, record)
    params = {**record.settings, **record.environment, **budget_params(record), **_prefixed("best", result.best_params)}
    tags = {"status": result.status, "best_candidate": result.best_candidate, "error": result.error}
    tags |= {"device": record.environment.get("device"), "replayed": str(result.replayed), "timings": result.timings}
    tags |= {"warnings": "\n".join(result.warnings), "launch": result.launch, "flow_run_id": result.flow_run_id}
    tags |= {"champion": record.champion, LINE_TAG: record.line.key if record.line else None}
    tags |= {"slowdown_note": str(record.slowdown or ""), NOTE_TAG: _note(run, record)}
    tags |= {"unchanged_reason": result.unchanged_reason, "unchanged_detail": result.unchanged_detail}
    tags |= {"dispatch": "\n".join(rules_of(result)), "entry_point": result.entry_point, "objective": result.objective}
    tags |= contents.appraisal_tags(result.appraisal)
    log_traces(run_id, record.exchanges)
    if result.status == "failed":  # parameters cannot change, and a resumed run may know more
        tags, params = {**tags, **params}, {}
    elif "error" in run.data.tags:
        client().delete_tag(run_id, "error")
    _log(run, contents.run_metrics(record), params, tags, {**contents.run_files(record), **report()})
    client().set_terminated(run_id, "FAILED" if result.status == "failed" else "FINISHED", int(1e3 * record.ended))


def log_set(run: Run, record: SetRecord) -> None:
    """In a work pool, a kernel's run has the set's id and then its position."""
    wanted = f"tags.run_id LIKE '{record.run_id}%'"
    for child in client().search_runs([run.info.experiment_id], wanted, max_results=_MAX_KERNELS):
        is_ours = re.fullmatch(rf"{re.escape(record.run_id)}(-\d+)?", child.data.tags["run_id"])
        if is_ours and _PARENT_TAG not in child.data.tags:
            client().set_tag(child.info.run_id, _PARENT_TAG, run.info.run_id)
    metrics: contents.Metrics = {name: [value] for name, value in record.scoreboard.figures().items()}
    # A resumed run may have other scores, and MLflow shows the latest.
    when = int(1e3 * record.ended)
    _log(run, metrics, record.settings, {"set": record.run_id, NOTE_TAG: record.note}, contents.set_files(record), when)
    client().set_terminated(run.info.run_id, "FINISHED", when)


def _note(run: Run, record: Record) -> str:
    result = record.result
    parts = [f"**{gain_of(result)}**", mean_of(result)]
    if result.status == "improved":
        parts.append(" to ".join(times_of(result.baseline_ms, result.best_ms)))
    shown = {"Read the report": PAGE}
    shown |= {"The winner": f"best{record.suffix}"} if result.status == "improved" and record.best else {}
    shown |= {"Its patch": "best.patch"} if record.patch else {}
    for label, name in shown.items():
        artifact = name if name == PAGE else contents.preview_name(name)
        address = f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}/artifacts/{artifact}"
        parts.append(markdown.link(label, f"{address}?workflowType=machine_learning"))
    parts.append(markdown.link("Open in Prefect", record.prefect_url))
    lines = [" \N{MIDDLE DOT} ".join(filter(None, parts))]
    said = [result.error, result.unchanged_detail, *appraisal_of(result), calling_of(result)]
    said += [f"warning: {warning}" for warning in result.warnings]
    if any(said):
        lines.append(markdown.block("\n".join(filter(None, said)), wrap=True))
    return "\n\n".join([*lines, *shapes_in_markdown(result, record.shape_champions)])


def _create_candidate(parent: Run, key: str, name: str, kernel: str) -> Run:
    tags = {_PARENT_TAG: parent.info.run_id, KEY_TAG: key, "kernel": kernel, "candidate": name}
    return client().create_run(parent.info.experiment_id, parent.info.start_time, tags, f"{kernel}: {name}")


def _log_candidate(run: Run, trial: Trial, record: Record) -> None:
    candidate = trial.candidate
    more = {"status": status_of(trial), "reason": trial.verdict.reason, "parent": candidate.parent}
    more["against"] = trial.against
    params = _prefixed("knob", {name: list(values) for name, values in candidate.knobs.items()})
    params |= _prefixed("best", trial.choice.values if trial.choice else {})
    _log(
        run, contents.candidate_metrics(trial, record.workloads), params, more, contents.candidate_files(trial, record)
    )
    status = "FINISHED" if trial.verdict.accepted else "FAILED"
    client().set_terminated(run.info.run_id, status, int(1e3 * record.ended))


def _log(
    run: Run,
    metrics: contents.Metrics,
    params: Mapping[str, str],
    tags: Mapping[str, str | None],
    files: Mapping[str, str | bytes],
    when: int | None = None,
) -> None:
    store, run_id, when = client(), run.info.run_id, when or run.info.start_time
    tables = json.dumps([{"path": name, "type": "table"} for name in contents.TABLES if name in files])
    # MLflow keeps one copy of a metric whose step and time it has seen.
    points = [
        Metric(name, value, when, step)
        for name, values in metrics.items()
        for step, value in (values.items() if isinstance(values, Mapping) else enumerate(values))
        if value is not None and math.isfinite(value)
    ]
    # One that an earlier attempt logged cannot change.
    all_params = [Param(n, value[:_MAX_CHARACTERS]) for n, value in params.items() if n not in run.data.params]
    all_tags = [RunTag(n, v[:_MAX_CHARACTERS]) for n, v in {**tags, "mlflow.loggedArtifacts": tables}.items() if v]
    kinds: tuple[list[Any], ...] = (points, all_params, all_tags)
    for n in itertools.count():
        batch = [items[n * most : (n + 1) * most] for items, most in zip(kinds, _BATCH, strict=True)]
        if not any(batch):
            break
        store.log_batch(run_id, metrics=batch[0], params=batch[1], tags=batch[2])
    with tempfile.TemporaryDirectory() as folder:
        for name, held in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(held.encode(errors="replace") if isinstance(held, str) else held)
        artifacts_of(run).log_artifacts(folder)


def _prefixed(prefix: str, values: Mapping[str, object]) -> dict[str, str]:
    return {f"{prefix}.{re.sub(r'[^A-Za-z0-9_]', '_', name)[:200]}": str(value) for name, value in values.items()}
