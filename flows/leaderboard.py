"""An evaluation as a flow: run the policy, validate and rank its rows, and log them."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from kernelwright.common.redaction import redact
from kernelwright.leaderboard.ranking import Board, Entry
from kernelwright.leaderboard.tables import as_markdown
from kernelwright.tasks.leaderboard import ScriptEvaluation
from kernelwright.tasks.retrying import Retries

log = logging.getLogger(__name__)

_RETRIES = Retries(times=2, delay=1.0)


@flow(name="leaderboard", flow_run_name="{results.stem}", validate_parameters=False, persist_result=False)
def evaluation_flow(script: Sequence[str], results: Path, rank: Callable[[], Board]) -> Board:
    """`script` is a policy's file and its flags. `rank` makes a board that holds `results`."""
    _RETRIES.run("evaluate", Path(script[0]).name, ScriptEvaluation(script, results))
    board = _RETRIES.run("validate", results.name, rank)
    entry = next(entry for entry in board.entries if Path(entry.path).resolve() == results.resolve())
    board = replace(board, flow_run_id=str(flow_run.id))
    try:
        return replace(board, mlflow_run_id=_RETRIES.run("log", entry.name, lambda: _log(board, entry, script)))
    except Exception as error:  # MLflow, its database and its HTTP client each raise their own
        log.warning("The rows are in %s, but not in MLflow: add --resume to try again. %s", results, redact(str(error)))
        return board


def _log(board: Board, entry: Entry, script: Sequence[str]) -> str:
    from kernelwright.tracking.leaderboard import log_evaluation

    low, high = entry.interval or (None, None)
    metrics = {"geometric_mean": entry.geometric_mean, "geometric_mean_low": low, "geometric_mean_high": high}
    metrics |= {"mean_walltime": entry.mean_walltime, **{f"reward.{name}": x for name, x in entry.benchmarks.items()}}
    params = {"environment": board.environment, "setting": board.setting, "dataset": board.dataset}
    params |= {"digest": board.digest, "n": str(board.runs), "seed": str(entry.seed), "script": shlex.join(script)}
    tags = {"status": entry.status, "note": entry.note, "flow_run_id": str(board.flow_run_id)}
    tags |= {"validated": str(board.validated)}
    return log_evaluation(entry.name, metrics, params, tags, [Path(entry.path), Path(script[0])], as_markdown(board))
