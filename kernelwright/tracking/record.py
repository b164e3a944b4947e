"""All that one kernel's run has to tell. It waits on disk until MLflow has taken it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from kernelwright.common.files import write_whole
from kernelwright.common.redaction import redact
from kernelwright.common.stored import from_json, require_version, restore, to_json
from kernelwright.errors import InputError
from kernelwright.history.line import Line, Slowdown
from kernelwright.kernel.results import Profile, Result, Speedup, Trial, Verdict
from kernelwright.kernel.test import MutationScore, TestOutcome
from kernelwright.kernel.workloads import Workload
from kernelwright.models.exchange import Exchange

VERSION = 1
FILE = "record.json"
T = TypeVar("T")


@dataclass(frozen=True)
class Record:
    """One kernel's run, whole."""

    result: Result
    started: float
    ended: float
    settings: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    suffix: str = ""
    original: str = ""
    best: str = ""
    tests: tuple[TestOutcome, ...] = ()
    mutation: MutationScore | None = None
    trials: tuple[Trial, ...] = ()
    exchanges: tuple[Exchange, ...] = ()
    line: Line | None = None
    """For a run that keeps champions: with this night in it."""
    champion: str | None = None
    """What became of it."""
    slowdown: Slowdown | None = None
    prefect_url: str | None = None
    version: int = VERSION
    patch: str = ""
    files: dict[str, str] = field(default_factory=dict)
    """The text of what ships with `best`, by file name."""
    shape_champions: dict[str, str] = field(default_factory=dict)
    """What became of each shape's champion, if there are several shapes."""
    rewrite_files: dict[str, str] = field(default_factory=dict)
    """The source and the patch of each of the result's `right_rewrites`, by file name."""
    speedups: tuple[Speedup, ...] = ()
    """The pairs of launches behind the result's claim, at each shape that has one."""
    dispatcher_verdict: Verdict | None = None
    profile: Profile | None = None
    """For the roofline, at the nominal shape."""
    budget: dict[str, float | None] = field(default_factory=dict)
    """Each limit, by its key in a pipeline's `budget`. None where the user set none."""

    @property
    def is_pasted(self) -> bool:
        """Then the user has no file on the machine where it ran."""
        return "pasted" in self.settings

    @property
    def workloads(self) -> tuple[Workload, ...]:
        """Empty unless several shapes were timed."""
        return next((outcome.workloads for outcome in self.tests if not outcome.error), ())


def without_secrets(record: Record) -> Record:
    return restore(Record, from_json(redact(to_json(record))), Path(FILE))


def write_record(folder: Path, record: Record) -> None:
    write_whole(folder / FILE, to_json(record))


def read_record(folder: Path) -> Record:
    return read_versioned(Record, folder / FILE, VERSION)


def read_versioned(kind: type[T], path: Path, newest: int) -> T:
    try:
        document = from_json(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    require_version(document, newest, path)
    return restore(kind, document, path)
