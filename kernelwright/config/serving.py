"""The values in a pipeline that say when and where it is served."""

from __future__ import annotations

import re
import zoneinfo
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from kernelwright.common.files import read_text
from kernelwright.errors import InputError, suggest
from kernelwright.kernel.python.reading import kinds
from kernelwright.kernel.source import PYTHON
from kernelwright.languages.registry import BY_NAME, language_of_file

OWN_POOL = "kernelwright"
"""Where pipelines themselves run."""
PASTED = "pasted-kernel"
"""The deployment that takes a kernel from its form."""
PROJECT, DEVICE = "KERNELWRIGHT_WORKER_PROJECT", "KERNELWRIGHT_WORKER_DEVICE"
"""A worker sets these variables for its runs."""
_AUTO = "auto"
_NOT_IN_PREFECT = (
    (r"LW", "LW, a month's last working day", "Use L, its last day."),
    (r"\dL", "a month's last such weekday, as in 5L", "Number the weekday: FRI#4 is the fourth Friday."),
    (r"\bL/", "a step after L", "Leave the step out."),
)


def require_cron(expression: str) -> None:
    """Prefect's own check would cost every command its import, before its settings are made."""
    from cronsim import CronSim, CronSimError

    hint = "Give minute, hour, day, month and weekday in quotes: '0 2 * * *' is every night at 02:00."
    try:
        if len(expression.split()) != 5:  # libraries disagree on what a sixth field is
            raise CronSimError("it needs five fields")
        weekdays = CronSim(expression, datetime.now()).weekdays
    except CronSimError as error:
        raise InputError(f"'{expression}' is no cron schedule: {str(error).lower()}.", hint) from None
    for pattern, form, remedy in _NOT_IN_PREFECT:
        if re.search(pattern, expression.strip(), re.IGNORECASE):
            raise InputError(f"Prefect cannot follow '{expression}': it has {form}.", remedy)
    if {type(day) for day in weekdays} == {int, tuple}:  # it refuses most of these, and drops plain days from the rest
        raise InputError(
            f"Prefect cannot follow '{expression}': it mixes plain weekdays with numbered ones, such as MON#2.",
            "Keep one kind here, and add a second schedule in Prefect.",
        )


def require_timezone(name: str) -> None:
    """Prefect takes only the listed names, and not all that load, such as posix/Europe/Amsterdam."""
    if name != "UTC" and name not in (known := zoneinfo.available_timezones()):  # listing them opens 600 files
        hint = suggest(name, known)
        hint = hint if hint.startswith("Did") else "Name it as in Europe/Amsterdam."
        raise InputError(f"Unknown time zone '{name}'.", hint)


def require_pool_name(name: str) -> None:
    if (
        not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,60}", name, re.ASCII)
        or name == OWN_POOL
        or name[:7].lower() == "prefect"
    ):
        raise InputError(
            f"A work pool cannot be called '{name}'.",
            f"Use letters, digits and dashes, as in gpu-a100. {OWN_POOL} and prefect* are taken.",
        )


def require_servable(pipelines: Iterable[str], path: Path) -> None:
    for name in pipelines:
        if name == PASTED or not name.strip() or re.search(r"[/%&><]", name):
            raise InputError(
                f"{path}: a pipeline called '{name}' cannot be served.",
                f"Rename it. Prefect allows none of / % & > <, and {PASTED} is taken.",
            )


def pool_for(named: str | None, source: str, language: str | None = None, device: str | None = None) -> str:
    if named and named != _AUTO:
        return named
    found = language_of_file(Path(source), language)
    return BY_NAME["cuda"].pool if found.name == PYTHON and wants_a_gpu(Path(source), device) else found.pool


def wants_a_gpu(problem: Path, device: str | None) -> bool:
    """For PyTorch, whose problems may be meant for either."""
    if device:
        return device != "cpu"
    with suppress(InputError):  # its run reports a bad file
        return not kinds(read_text(problem, "problem")).isdisjoint(("triton", "cuda"))
    return False
