"""Gets each kernel's record to MLflow once, whether or not MLflow is up when the run ends."""

from __future__ import annotations

import fcntl
import hashlib
import logging
import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from kernelwright.errors import InputError
from kernelwright.files import home
from kernelwright.redaction import redact
from kernelwright.stored import from_json, require_version, restore, to_json
from kernelwright.tracking import record as records
from kernelwright.tracking.store import client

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
    """Holds its ticket's lock while it lives, which tells others that the run is not dead."""

    def __init__(self, run_id: str, name: str, folder: Path, tags: dict[str, str]) -> None:
        key = f"{run_id}/{hashlib.sha256(name.encode()).hexdigest()[:12]}"
        self.ticket = Ticket(key, name, str(folder), time.time(), {**tags, "kernel": name, "run_id": run_id})
        self._path = home("outbox") / key.replace("/", "-")
        self._file = _claim(self._path, wait=True)
        (folder / records.FILE).unlink(missing_ok=True)
        self._file.truncate(0)
        self._file.write(to_json(self.ticket))
        self._file.flush()

    def start(self) -> str | None:
        """The MLflow run's id; None if MLflow cannot be reached."""
        try:
            run_id = _open(self.ticket)
            client().update_run(run_id, "RUNNING")
        except Exception as error:  # MLflow, its database and its HTTP client each raise their own
            log.warning("MLflow cannot be reached, so its records will follow later: %s", _brief(error))
            return None
        return run_id

    def finish(self, record: records.Record) -> str | None:
        try:
            record = records.write_record(Path(self.ticket.folder), record)
        except OSError as error:
            log.warning("cannot write the record: %s", error.strerror)
        return _deliver(self.ticket, record, self._path)

    def close(self) -> None:
        self._file.close()


def deliver_waiting() -> None:
    """Sends what earlier runs could not, and marks those that died as killed."""
    for path in sorted(home("outbox").iterdir()):
        with suppress(BlockingIOError, FileNotFoundError), _claim(path, wait=False) as file:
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
                if _deliver(ticket, record, path) is None:
                    return


def _claim(path: Path, wait: bool) -> IO[str]:
    while True:
        file = path.open("a+" if wait else "r", encoding="utf-8")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            file.close()
            raise
        if os.fstat(file.fileno()).st_nlink:
            return file
        file.close()  # it was delivered while we waited


def _open(ticket: Ticket) -> str:
    client()  # first, so that it sets up MLflow's import
    from kernelwright.tracking.runs import open_run

    return open_run(ticket.key, ticket.name, ticket.started, ticket.tags)


def _deliver(ticket: Ticket, record: records.Record | None, path: Path) -> str | None:
    try:
        run_id = _open(ticket)
        from kernelwright.tracking.runs import log_record

        if client().get_run(run_id).info.lifecycle_stage == "deleted":
            log.debug("the run %s was deleted in MLflow", run_id)
        elif record is None:
            client().set_terminated(run_id, "KILLED")
        else:
            log_record(run_id, ticket.key, replace(record, result=replace(record.result, mlflow_run_id=run_id)))
    except Exception as error:
        log.warning("MLflow did not take the record of %s; the next run sends it: %s", ticket.name, _brief(error))
        return None
    path.unlink()
    return run_id


def _brief(error: Exception) -> str:
    return redact(" ".join(str(error).split()))[:200]
