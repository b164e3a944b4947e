"""How a failure reads in Prefect: its cause and the line of source, and never a traceback."""

from __future__ import annotations

import logging
import os
import re
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from prefect import get_run_logger
from prefect.client.schemas.objects import State
from prefect.exceptions import FailedRun
from prefect.states import Failed

from kernelwright.common.disk import disk_error
from kernelwright.common.files import home, read_text
from kernelwright.common.redaction import redact
from kernelwright.errors import InputError, KernelwrightError, described

FAULTS = "logs/faults.log"
_PREFECTS_LOGGERS = ("prefect.flow_runs", "prefect.task_runs")
_MAX_LINE = 200


def failed(message: str) -> State[Any]:
    """A run's page opens on its log, and shows the state's message only in another tab."""
    get_run_logger().error("%s", message)
    return Failed(message=message)


def cause_of(error: Exception) -> str:
    """A fault of ours leaves its traceback in a file, and says where."""
    error = disk_error(error) or error
    message = described(error)
    if not isinstance(error, KernelwrightError | OSError):
        with suppress(OSError, KernelwrightError), (home("logs").parent / FAULTS).open("a") as faults:
            faults.write(redact(f"{time.strftime('%F %T')}\n{''.join(traceback.format_exception(error))}\n"))
            message += f"\nIts traceback is in $KERNELWRIGHT_HOME/{FAULTS} on {os.uname().nodename}."
    return redact(message)


def with_source_lines(message: str, files: Iterable[Path]) -> str:
    """Quotes each line of these files that an error points at. In the sandbox, a compiler cannot open them to do so."""
    by_name = {path.name: path for path in files}
    place = re.compile(rf"(?<![\w.-])({'|'.join(map(re.escape, by_name))})(?::|\(|, line )(\d{{1,9}})")
    lines: list[str] = []
    for line in message.split("\n"):
        lines.append(line)
        if (found := place.search(line)) and not re.search(r"\b(?:note|warning):", line):
            source = _line_of(by_name[found[1]], int(found[2]))
            if source and source not in message and (quoted := f"{found[2]:>5} | {source}") not in lines:
                lines.append(quoted)
    return "\n".join(lines)


def _line_of(path: Path, number: int) -> str:
    try:
        return "".join(read_text(path, "source").split("\n")[number - 1 : number]).strip()[:_MAX_LINE]
    except InputError:
        return ""


def hide_tracebacks() -> None:
    """For the rest of the process: Prefect logs one more after a served flow has returned."""
    for name in _PREFECTS_LOGGERS:
        logging.getLogger(name).addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, FailedRun) or record.getMessage().startswith("Finished in state Failed("):
        return False  # the cause once more, on one line with its line ends escaped
    if isinstance(error, Exception):
        record.msg, record.args = cause_of(error), ()
    record.exc_info = record.exc_text = None
    return True


@contextmanager
def logs_reworded(reword: Callable[[str], str]) -> Iterator[None]:
    """All that goes to the UI meanwhile."""

    def reworded(record: logging.LogRecord) -> bool:
        record.msg, record.args = reword(record.getMessage()), ()
        return True

    # A logger's own filters do not see its children's records.
    sinks = [*logging.getLogger("kernelwright").handlers, logging.getLogger("prefect.task_runs")]
    for sink in sinks:
        sink.addFilter(reworded)
    try:
        yield
    finally:
        for sink in sinks:
            sink.removeFilter(reworded)
