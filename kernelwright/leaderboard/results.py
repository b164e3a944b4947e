"""The results file: CompilerGym's four columns. A comment that ends each command says how its row was made."""

from __future__ import annotations

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from kernelwright.common.files import read_text, write_whole
from kernelwright.errors import InputError
from kernelwright.leaderboard.contest import Terms
from kernelwright.leaderboard.dataset import DIGEST_LENGTH, escaped, name_in

VERSION = 1
COLUMNS = ("benchmark", "reward", "walltime", "commandline")
_MARK = " # kernelwright-v"
_STAMP = re.compile(
    r"\d+ environment=(\w+) setting=([\w.+-]+) dataset=(\S+) seed=(\d{1,20}) run=(\d{1,9})/(\d{1,9}) "
    rf"digest=([0-9a-f]{{{DIGEST_LENGTH}}})"
)
_HINT = "Give a file that eval_kernel_policy or eval_llvm_instcount_policy wrote."


@dataclass(frozen=True)
class Plan:
    """What the rows of one evaluation have in common."""

    terms: Terms
    seed: int
    runs: int
    """Per benchmark."""


@dataclass(frozen=True)
class Row:
    """One run of a policy on one benchmark."""

    benchmark: str
    reward: float
    walltime: float
    command: str
    plan: Plan
    location: str
    """Of the dataset."""
    run: int
    """Counts from 1 on each benchmark."""

    @property
    def name(self) -> str:
        return name_in(self.benchmark)

    @property
    def commandline(self) -> str:
        terms = self.plan.terms
        return (
            f"{self.command}{_MARK}{VERSION} environment={terms.environment} setting={terms.setting} "
            f"dataset={escaped(self.location)} seed={self.plan.seed} run={self.run}/{self.plan.runs} "
            f"digest={terms.digest}"
        )


def write_results(path: Path, rows: Sequence[Row]) -> None:
    write_whole(path, _as_csv([COLUMNS, *map(_cells, rows)]))


def append_result(path: Path, row: Row) -> None:
    with path.open("a", encoding="utf-8", errors="replace", newline="") as file:
        file.write(_as_csv([_cells(row)]))
        file.flush()
        os.fsync(file.fileno())


def read_results(path: Path) -> list[Row]:
    """As people save them. A last row that a kill cut short is left out."""
    text = read_text(path, "results file", "RESULTS_BYTES")
    records = list(_records(text, path))
    rows = []
    for line, cells in records:
        try:
            rows.append(_row(cells))
        except ValueError as error:
            if line < records[-1][0] or text.endswith("\n") or _STAMP.search(cells.get("commandline", "")):
                raise InputError(f"{path}, line {line}: {error}.", _HINT) from None
    return rows


def _cells(row: Row) -> tuple[str, ...]:
    return row.benchmark, repr(row.reward), f"{row.walltime:.6f}", row.commandline


def _as_csv(lines: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def _records(text: str, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        header = next((names for cells in reader if set(COLUMNS) <= set(names := _column_names(cells))), None)
        if header is None:
            continue
        if repeated := [name for name in COLUMNS if header.count(name) > 1]:
            raise InputError(f"{path} has two columns called {repeated[0]}.", "Keep one of them.")
        for cells in reader:
            record = dict(zip(header, map(str.strip, cells), strict=False))
            # Totals, units and notes are passed over. A result that went with them leaves its entry incomplete.
            if "://" in record.get("benchmark", "") or _MARK in record.get("commandline", ""):
                yield reader.line_num, record
        return
    raise InputError(f"{path} has no header with the columns {', '.join(COLUMNS)}.", _HINT)


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in cells]


def _row(cells: dict[str, str]) -> Row:
    if missing := [name for name in COLUMNS if not cells.get(name)]:
        raise ValueError(f"the {missing[0]} is missing")
    command, _, comment = cells["commandline"].rpartition(_MARK)
    if command and (version := comment.partition(" ")[0]) != str(VERSION):
        raise ValueError(f"it has format version {version[:20]!r}, and this kernelwright reads version {VERSION}")
    if not (command and (stamp := _STAMP.fullmatch(comment))):
        raise ValueError("the commandline does not end with the comment that says how the row was made")
    environment, setting, location, seed, run, runs, digest = stamp.groups()
    plan = Plan(Terms(environment, setting, digest), int(seed), int(runs))
    reward, walltime = _number(cells, "reward"), _number(cells, "walltime")
    if walltime < 0:
        raise ValueError("the walltime is negative")
    return Row(
        cells["benchmark"], reward, walltime, command, plan, unquote(location, errors="surrogateescape"), int(run)
    )


def _number(cells: dict[str, str], column: str) -> float:
    try:
        # We write no thousands separator, so a comma is a spreadsheet's decimal mark.
        number = float(unicodedata.normalize("NFKC", cells[column]).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"the {column} {cells[column][:40]!r} is not a number")
    return number
