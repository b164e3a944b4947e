"""A policy's evaluation as an MLflow run, in an experiment apart from the kernels'."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from kernelwright.common.redaction import redact
from kernelwright.tracking import store

EXPERIMENT = f"{store.EXPERIMENT}-leaderboard"


def log_evaluation(
    name: str,
    metrics: Mapping[str, float | None],
    params: Mapping[str, str],
    tags: Mapping[str, str],
    files: Sequence[Path],
    table: str,
) -> str:
    """The new run's id."""
    client = store.client()  # first, so that it sets up MLflow's import
    from mlflow.entities import Metric, Param

    run = client.create_run(store.experiment_id(EXPERIMENT), tags=dict(tags), run_name=name).info
    points = [Metric(_key(key), value, run.start_time, 0) for key, value in metrics.items() if value is not None]
    client.log_batch(run.run_id, points, [Param(key, redact(value)) for key, value in params.items()])
    for file in files:
        client.log_artifact(run.run_id, str(file))
    client.log_text(run.run_id, table, "table.md")
    client.set_terminated(run.run_id, "FAILED" if tags["status"] == "invalid" else "FINISHED")
    return str(run.run_id)


def _key(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text)[:200]
