"""Where lines of champions are kept: in our home, and with each night's MLflow run for other machines."""

from __future__ import annotations

import logging
import tempfile
from pathlib import Path

from kernelwright.common.files import home
from kernelwright.common.locks import locked
from kernelwright.history.line import FILE, Line, read_line, write_line
from kernelwright.tracking.courier import errand
from kernelwright.tracking.store import artifacts_of, brief, client, experiment_id

log = logging.getLogger(__name__)

LINE_TAG = "line"


def load_line(key: str) -> Line:
    line = read_line(_path(key)) or Line(key)
    try:
        if shared := _shared_line(key):
            line = line.merged(shared)
    except Exception as error:
        log.warning("MLflow gave no champion, so only this machine's is known: %s", brief(error))
    return line


def keep_line(line: Line) -> None:
    path = _path(line.key)
    try:
        with locked("champions"):
            write_line(path, (read_line(path) or line).merged(line))
    except OSError as error:
        log.warning("cannot write %s: %s", path, error.strerror)


@errand
def _shared_line(key: str) -> Line | None:
    wanted = f"tags.{LINE_TAG} = '{key}' and attributes.status = 'FINISHED'"
    for run in client().search_runs([experiment_id()], wanted, max_results=1, order_by=["end_time DESC"]):
        with tempfile.TemporaryDirectory() as folder:
            return read_line(Path(artifacts_of(run).download_artifacts(FILE, folder)))
    return None


def _path(key: str) -> Path:
    return home("champions") / f"{key}.json"
