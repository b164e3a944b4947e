"""Gets each kernel's record to MLflow once, whether or not MLflow is up when the run ends."""

from __future__ import annotations

import functools
import hashlib
import logging
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright import lease
from kernelwright.errors import InputError
from kernelwright.files import home
from kernelwright.stored import from_json, require_version, restore, to_json
from kernelwright.tracking import record as records
from kernelwright.tracking.report import PAGE, Report, report_files
from kernelwright.tracking.store import brief, client

log = logging.getLogger(__name__)

VERSION = 1


@dataclass(frozen=True)
class Ticket:
    """Stands in the outbox from the start of a kernel's run until MLflow has its end."""

    key: str
    name: str
    folder: str
    started: float
    tags: dict[str, str]
    version: int = VERSION


class Tracker:
    """Holds its ticket's lease while it lives, which tells others that the run is not dead."""

    def __init__(self, run_id: str, name: str, folder: Path, tags: dict[str, str]) -> None:
        key = f"{run_id}/{hashlib.sha256(name.encode()).hexdigest()[:12]}"
        self.ticket = Ticket(key, name, str(folder), time.time(), {**tags, "kernel": name, "run_id": run_id})
        self._path = home("outbox") / key.replace("/", "-")
        self._is_open = False
        self._held = ExitStack()
        try:
            file = self._held.enter_context(lease.take(self._path))
            (folder / records.FILE).unlink(missing_ok=True)
            file.truncate(0)
            os.write(file.fileno(), to_json(self.ticket).encode())
        except OSError as error:
            log.warning("cannot write %s, so MLflow must be up when the run ends: %s", self._path, error.strerror)

    def start(self) -> str | None:
        """The MLflow run's id; None if MLflow cannot be reached."""
        try:
            run_id = _open(self.ticket)
            client().update_run(run_id, "RUNNING")
        except Exception as error:  # MLflow, its database and its HTTP client each raise their own
            log.warning("MLflow cannot be reached, so its records will follow later: %s", brief(error))
            return None
        self._is_open = True
        return run_id

    def finish(self, record: records.Record) -> str | None:
        """`record` must be free of secrets."""
        folder = Path(self.ticket.folder)
        try:
            records.write_record(folder, record)
            self._is_open = False
        except OSError as error:
            log.warning("cannot write the record: %s", error.strerror)
        with _in_the_background(lambda: _saved_report(record, folder)) as report:
            run_id = _deliver(self.ticket, record, self._path, report)
        self._is_open = False
        return run_id

    def close(self) -> None:
        with self._held:
            if self._is_open:  # it was cancelled or interrupted
                _deliver(self.ticket, None, self._path)


def deliver_waiting() -> None:
    """Sends what earlier runs could not, and marks those that died as killed."""
    for path in sorted(home("outbox").iterdir()):
        if (file := lease.take_if_free(path)) is None:
            continue
        with file:
            try:
                document = from_json(file.read())
                require_version(document, VERSION, path)
                ticket = restore(Ticket, document, path)
                folder = Path(ticket.folder)
                record = records.read_record(folder) if (folder / records.FILE).exists() else None
            except ValueError:  # its run died before it had started one in MLflow
                path.unlink()
            except InputError as error:
                log.warning("%s", error.message)
            else:
                _deliver(ticket, record, path)
                if path.exists() and not _is_reachable():
                    return


def waiting_runs() -> set[str]:
    """The ids of runs that are under way, or that MLflow has yet to take."""
    return {path.name.rpartition("-")[0] for path in home("outbox").iterdir()}


@contextmanager
def _in_the_background(draw: Report) -> Iterator[Report]:
    """Plots are drawn while we wait for MLflow's answers."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(interval / 25)  # or else each read from a socket waits 5 ms for its turn
    try:
        with ThreadPoolExecutor(1) as pool:
            yield pool.submit(draw).result
    finally:
        sys.setswitchinterval(interval)


def _saved_report(record: records.Record, folder: Path) -> dict[str, bytes]:
    files = report_files(record)
    with suppress(OSError):  # MLflow has it too
        (folder / PAGE).write_bytes(files[PAGE])
    return files


def _is_reachable() -> bool:
    """If so, what failed was one record, and it must not hold up the others."""
    with suppress(Exception):
        client().search_experiments(max_results=1)
        return True
    return False


def _open(ticket: Ticket) -> str:
    client()  # first, so that it sets up MLflow's import
    from kernelwright.tracking.runs import open_run

    return str(open_run(ticket.key, ticket.name, ticket.started, ticket.tags).info.run_id)


def _deliver(ticket: Ticket, record: records.Record | None, path: Path, report: Report | None = None) -> str | None:
    try:
        run = client().get_run(_open(ticket))
        from kernelwright.tracking.runs import log_record

        run_id = str(run.info.run_id)
        if run.info.lifecycle_stage == "deleted":
            log.debug("the run %s was deleted in MLflow", run_id)
        elif record is not None:
            record = replace(record, result=replace(record.result, mlflow_run_id=run_id))
            log_record(run, ticket.key, record, report or functools.partial(report_files, record))
        elif run.info.status == "RUNNING":  # another worker may have finished it since
            client().set_terminated(run_id, "KILLED")
    except Exception as error:
        log.warning("MLflow did not take the record of %s; the next run sends it: %s", ticket.name, brief(error))
        return None
    path.unlink(missing_ok=True)
    return run_id
