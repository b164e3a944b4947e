"""Reads finished runs back from MLflow, to compare them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from kernelwright.common.disk import disk_error
from kernelwright.errors import InputError, SetupError, suggest
from kernelwright.history.timing import Timing
from kernelwright.kernel.workloads import Workload
from kernelwright.tracking.contents import SHAPE_PREFIX
from kernelwright.tracking.store import brief, client, experiment_id

if TYPE_CHECKING:
    from mlflow.entities import Run

_CONDITIONS = ("device", "inputs", "shape", "original", "compiler", "compiler_flags", "driver", "threads", "cache")
_MAX_RUNS = 5000
_SHORTEST_PREFIX = 6


@dataclass(frozen=True)
class PastShape:
    """What MLflow holds of one timed shape among several."""

    speedup: float
    best: Timing
    baseline_ms: float


@dataclass(frozen=True)
class PastRun:
    """What MLflow holds of one kernel's run."""

    kernel: str
    run_id: str
    mlflow_run_id: str
    started: str
    status: str
    speedup: float | None
    best: Timing | None
    """None unless it was measured."""
    conditions: dict[str, str]
    """What has to be the same for two times to be comparable."""
    baseline_ms: float | None = None
    shapes: dict[str, PastShape] = field(default_factory=dict)
    """By name, smallest first, if several were measured. The figures above are then geometric means."""


def kernel_history(kernel: str, most: int) -> list[PastRun]:
    """Oldest first."""
    runs = _finished(f"tags.kernel = '{kernel}'" if _is_plain(kernel) else "")
    if found := [run for run in runs if run.kernel == kernel]:
        return found[:most][::-1]
    known = {run.kernel for run in _finished("")}
    raise InputError(f"MLflow has no finished run of a kernel '{kernel}'.", suggest(kernel, known) or "Tune one first.")


def find_run(identifier: str, kernel: str | None) -> PastRun:
    """By our id for the run, by MLflow's, or by the start of MLflow's."""
    found = _finished(f"tags.run_id = '{identifier}'") if _is_plain(identifier) else []
    if not found and re.fullmatch(r"[0-9a-f]{32}", identifier):
        found = _finished(f"attributes.run_id = '{identifier}'")
    elif not found and len(identifier) >= _SHORTEST_PREFIX:
        found = [run for run in _finished("") if run.mlflow_run_id.startswith(identifier)]
    found = [run for run in found if kernel in (None, run.kernel)]
    if not found:
        wanted = f"'{identifier}'" + (f" of the kernel '{kernel}'" if kernel else "")
        raise InputError(f"MLflow has no finished run {wanted}.", "To list a kernel's: kernelwright compare KERNEL")
    if len(found) > 1:
        kernels = ", ".join(sorted({run.kernel for run in found}))
        raise InputError(f"'{identifier}' stands for several runs, of {kernels}.", "Choose one with --kernel.")
    return found[0]


def _is_plain(text: str) -> bool:
    """MLflow's filters have no escapes, so other text is matched here."""
    return bool(re.fullmatch(r"[\w.:-]+", text))


def _finished(condition: str) -> list[PastRun]:
    """Newest first. A candidate's run has no run_id."""
    wanted = " and ".join(filter(None, ("attributes.status = 'FINISHED'", "tags.run_id != ''", condition)))
    try:
        runs = client().search_runs([experiment_id()], wanted, max_results=_MAX_RUNS, order_by=["start_time DESC"])
    except Exception as error:
        unread = SetupError(f"Cannot read from MLflow: {brief(error)}", "Check MLFLOW_TRACKING_URI.")
        raise disk_error(error) or unread from None
    return [_past(run) for run in runs]


def _past(run: Run) -> PastRun:
    tags, metrics, params = run.data.tags, run.data.metrics, run.data.params
    best = _best(metrics) if tags.get("timings") == "measured" and "best_ms" in metrics else None
    started = datetime.fromtimestamp(run.info.start_time / 1e3, UTC).isoformat(timespec="seconds")
    conditions = {name: params[name] for name in _CONDITIONS if name in params}
    identity = tags["kernel"], tags["run_id"], run.info.run_id, started, tags.get("status", "")
    speedup = metrics.get("speedup")
    # Not the stored baseline: in older runs that is a median, which the speedup was not computed from.
    baseline_ms = best.ms * speedup if best and speedup else None
    return PastRun(*identity, speedup, best, conditions, baseline_ms, _shapes(metrics) if best else {})


def _best(metrics: Mapping[str, float]) -> Timing:
    return Timing(metrics["best_ms"], metrics.get("best_spread", 0.0), int(metrics.get("best_samples", 1)))


def _shapes(metrics: Mapping[str, float]) -> dict[str, PastShape]:
    by_sizes: dict[tuple[int, ...], dict[str, float]] = {}
    for key, value in metrics.items():
        if match := re.fullmatch(rf"{SHAPE_PREFIX}(\d+(?:x\d+)*)/(\w+)", key):
            by_sizes.setdefault(tuple(map(int, match[1].split("x"))), {})[match[2]] = value
    return {
        Workload("", sizes).name: PastShape(own["speedup"], _best(own), own["baseline_ms"])
        for sizes, own in sorted(by_sizes.items(), key=lambda pair: (math.prod(pair[0]), pair[0]))
    }
