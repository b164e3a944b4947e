"""Gets each kernel's record to MLflow once, whether or not MLflow is up when the run ends."""

from __future__ import annotations

import hashlib
import logging
import os
import time
from contextlib import ExitStack
from pathlib import Path

from kernelwright.common import locks
from kernelwright.common.disk import disk_error
from kernelwright.common.files import home, write_whole
from kernelwright.common.stored import from_json, require_version, restore, to_json
from kernelwright.errors import InputError
from kernelwright.tracking import delivery, sets
from kernelwright.tracking import record as records
from kernelwright.tracking.delivery import VERSION, Ticket
from kernelwright.tracking.store import brief

log = logging.getLogger(__name__)


class Tracker:
    """Holds its ticket's lease while it lives, which tells others that the run is not dead."""

    def __init__(self, run_id: str, name: str, folder: Path, tags: dict[str, str]) -> None:
        key = f"{run_id}/{hashlib.sha256(name.encode()).hexdigest()[:12]}"
        self.ticket = Ticket(key, name, str(folder), time.time(), {**tags, "kernel": name, "run_id": run_id})
        self._path = home("outbox") / key.replace("/", "-")
        self._is_open = False
        self._held = ExitStack()
        try:
            file = self._held.enter_context(locks.take(self._path))
            (folder / records.FILE).unlink(missing_ok=True)
            file.truncate(0)
            os.write(file.fileno(), to_json(self.ticket).encode())
        except OSError as error:
            log.warning("cannot write %s, so MLflow must be up when the run ends: %s", self._path, error.strerror)

    def start(self) -> str | None:
        """The MLflow run's id; None if MLflow cannot be reached."""
        try:
            run_id = delivery.start(self.ticket)
        except Exception as error:  # MLflow, its database and its HTTP client each raise their own
            log.warning("MLflow cannot be reached, so its records will follow later: %s", brief(error))
            return None
        self._is_open = True
        return run_id

    def finish(self, record: records.Record) -> str | None:
        """`record` must be free of secrets."""
        folder, fault = Path(self.ticket.folder), None
        try:
            records.write_record(folder, record)
            self._is_open = False
        except OSError as error:
            log.warning("cannot write the record: %s", error.strerror)
            fault = disk_error(error)
        run_id = _deliver(self.ticket, record, self._path)
        self._is_open = False
        if fault and run_id is None:  # neither the disk nor MLflow has it
            raise fault
        return run_id

    def close(self) -> None:
        with self._held:
            if self._is_open:  # it was cancelled or interrupted
                _deliver(self.ticket, None, self._path)


def deliver_set(name: str, started: float, record: sets.SetRecord) -> str | None:
    """The MLflow run's id; None if the scores have to wait. `record` must be free of secrets."""
    folder, tags = home("runs", record.run_id), {"pipeline": name, "mlflow.source.name": "kernelwright"}
    ticket = Ticket(f"{record.run_id}/set", name, str(folder), started, tags, is_set=True)
    # It sorts after its kernels' tickets, whose runs it adopts.
    path = home("outbox") / f"{record.run_id}-set"
    try:
        write_whole(folder / sets.FILE, to_json(record))
        with locks.take(path) as file:
            file.truncate(0)
            os.write(file.fileno(), to_json(ticket).encode())
    except OSError as error:
        log.warning("cannot write the scores: %s", error.strerror)
    return _deliver(ticket, record, path)


def deliver_waiting() -> None:
    """Sends what earlier runs could not, and marks those that died as killed."""
    for path in sorted(home("outbox").iterdir()):
        if (file := locks.take_if_free(path)) is None:
            continue
        with file:
            try:
                document = from_json(file.read())
                require_version(document, VERSION, path)
                ticket = restore(Ticket, document, path)
                record = _record_for(ticket)
            except ValueError:  # its run died before it had started one in MLflow
                path.unlink()
            except InputError as error:
                log.warning("%s", error.message)
            else:
                _deliver(ticket, record, path)
                if path.exists() and not delivery.is_reachable():  # if it is, one bad record must not hold up the rest
                    return


def waiting_runs() -> set[str]:
    """The ids of runs that are under way, or that MLflow has yet to take."""
    return {path.name.rpartition("-")[0] for path in home("outbox").iterdir()}


def _record_for(ticket: Ticket) -> records.Record | sets.SetRecord | None:
    path = Path(ticket.folder, sets.FILE if ticket.is_set else records.FILE)
    if not path.exists():
        return None
    return (
        records.read_versioned(sets.SetRecord, path, sets.VERSION)
        if ticket.is_set
        else records.read_record(path.parent)
    )


def _deliver(ticket: Ticket, record: records.Record | sets.SetRecord | None, path: Path) -> str | None:
    try:
        if isinstance(record, sets.SetRecord):
            run_id = delivery.finish_set(ticket, record)
        else:
            run_id = delivery.finish(ticket, record) if record else delivery.mark_killed(ticket)
    except Exception as error:
        log.warning("MLflow did not take the record of %s; the next run sends it: %s", ticket.name, brief(error))
        return None
    path.unlink(missing_ok=True)
    return run_id
