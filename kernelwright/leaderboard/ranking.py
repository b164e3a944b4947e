"""Validates result files, and ranks those that are complete and were made on the same terms."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from kernelwright.errors import InputError
from kernelwright.leaderboard.contest import Contest, Terms
from kernelwright.leaderboard.llvm.contest import LlvmContest
from kernelwright.leaderboard.results import Row, read_results
from kernelwright.leaderboard.scores import geometric_mean, interval
from kernelwright.leaderboard.tuning.contest import BUDGET_PREFIX, KernelContest
from kernelwright.leaderboard.validation import faults

Status = Literal["ranked", "incomplete", "other_terms", "invalid"]
_FAULTS_SHOWN = 3


@dataclass(frozen=True)
class Entry:
    """One result file. Its fields are the keys of `--json`."""

    name: str
    path: str
    status: Status
    note: str = ""
    rank: int | None = None
    geometric_mean: float | None = None
    interval: tuple[float, float] | None = None
    mean_walltime: float | None = None
    rows: int = 0
    seed: int | None = None
    benchmarks: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Board:
    """Policies, ranked on the same benchmarks."""

    environment: str
    setting: str
    dataset: str
    digest: str
    runs: int
    validated: bool
    benchmarks: list[str]
    entries: list[Entry]
    flow_run_id: str | None = None
    mlflow_run_id: str | None = None
    version: int = 1


def rank(
    paths: Sequence[Path],
    dataset: str | None = None,
    budget: int | None = None,
    runs: int | None = None,
    validate: bool = True,
) -> Board:
    """A folder stands for the CSV files in it. Terms that are not given are those of most entries."""
    files = {path: read_results(path) for path in _result_files(paths)}
    firsts = [rows[0] for rows in files.values() if rows]
    if not firsts:
        raise InputError(f"There are no rows in {', '.join(map(str, paths))}.", "Run an evaluation first.")
    contest, terms = _open_contest(firsts, dataset, budget, validate)
    planned = [row.plan.runs for row in firsts if row.plan.terms == terms] or [firsts[0].plan.runs]
    runs = runs or max(statistics.multimode(planned))
    stems = Counter(path.stem for path in files)
    entries = []
    for path, rows in files.items():
        status, note = _judge(rows, contest, terms, runs, validate)
        entries.append(_scored(Entry(path.stem if stems[path.stem] == 1 else str(path), str(path), status, note), rows))
    names = list(contest.dataset.files)
    return Board(
        terms.environment, terms.setting, contest.dataset.name, terms.digest, runs, validate, names, _ranked(entries)
    )


def _result_files(paths: Sequence[Path]) -> list[Path]:
    files = [file for path in paths for file in (sorted(path.glob("*.[cC][sS][vV]")) if path.is_dir() else [path])]
    return list({file.resolve(): file for file in files}.values())


def _open_contest(firsts: list[Row], dataset: str | None, budget: int | None, validate: bool) -> tuple[Contest, Terms]:
    usual = statistics.mode(row.plan.terms for row in firsts)
    places = [dataset] if dataset else list(dict.fromkeys(row.location for row in firsts if row.plan.terms == usual))
    place = next((place for place in places if Path(place).exists()), places[0])
    if usual.environment == LlvmContest.NAME:
        if budget:
            raise InputError("These are LLVM results, which have no budget.", "Leave out --budget.")
        llvm = LlvmContest(place)
        # Only the installed LLVM can replay a row.
        return llvm, llvm.terms if validate else replace(usual, digest=llvm.dataset.digest)
    stated = usual.setting.removeprefix(BUDGET_PREFIX)
    if usual.environment != KernelContest.NAME or not stated.isdecimal():
        raise InputError(f"There is no leaderboard {usual.environment} ({usual.setting}).", "Upgrade kernelwright.")
    kernels = KernelContest(place, budget or int(stated))
    return kernels, kernels.terms


def _judge(rows: list[Row], contest: Contest, terms: Terms, runs: int, validate: bool) -> tuple[Status, str]:
    names = contest.dataset.files
    if len({row.plan for row in rows}) > 1:
        return "invalid", "Its rows are from more than one evaluation."
    if rows and rows[0].plan.terms != terms:
        return "other_terms", _difference(rows[0], terms)
    for (name, run), count in Counter((row.name, row.run) for row in rows).items():
        if name not in names or not 1 <= run <= rows[0].plan.runs:
            return "invalid", f"The evaluation has no run {run} of {name}."
        if count > 1:
            return "invalid", f"Run {run} of {name} is there {count} times."
    if validate and (found := faults(contest, rows)):
        return "invalid", f"{len(found)} of {len(rows)} rows fail validation. {' '.join(found[:_FAULTS_SHOWN])}"
    if len(rows) < (needed := len(names) * max([runs, *(row.plan.runs for row in rows[:1])])):
        return "incomplete", f"It has {len(rows)} of {needed} runs."
    return "ranked", ""


def _difference(row: Row, terms: Terms) -> str:
    theirs = row.plan.terms
    if theirs.environment != terms.environment:
        return f"It is from another environment: {theirs.environment}."
    if theirs.digest != terms.digest:
        return f"It is from another dataset: {row.location} ({theirs.digest})."
    return f"It was made with {theirs.setting}, not {terms.setting}."


def _scored(entry: Entry, rows: list[Row]) -> Entry:
    if not rows or entry.status == "invalid":
        return replace(entry, rows=len(rows))
    rewards: dict[str, list[float]] = {}
    for row in sorted(rows, key=lambda row: (row.name, row.run)):
        rewards.setdefault(row.name, []).append(row.reward)
    means = {name: geometric_mean(values) for name, values in rewards.items()}
    return replace(
        entry,
        geometric_mean=geometric_mean(means.values()),
        interval=interval(list(rewards.values())),
        mean_walltime=statistics.fmean(row.walltime for row in rows),
        rows=len(rows),
        seed=rows[0].plan.seed,
        benchmarks=means,
    )


def _ranked(entries: list[Entry]) -> list[Entry]:
    """Best first, and equal scores share a rank. The others follow as they were given."""
    scores = {entry.path: round(entry.geometric_mean or 0, 9) for entry in entries if entry.status == "ranked"}
    ranks = {path: 1 + sum(other > score for other in scores.values()) for path, score in scores.items()}
    placed = [replace(entry, rank=ranks.get(entry.path)) for entry in entries]
    return sorted(placed, key=lambda entry: entry.rank or len(entries) + 1)
