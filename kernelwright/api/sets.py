"""Judges a set of solutions against a set of problems."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.api.checking import check_against
from kernelwright.api.pairing import Pairing, pair
from kernelwright.common.disk import disk_error
from kernelwright.common.files import read_text
from kernelwright.errors import InputError, KernelwrightError, SetupError, described
from kernelwright.kernel import file_sets
from kernelwright.kernel.appraisal import Appraisal
from kernelwright.kernel.results import Verdict
from kernelwright.kernel.scoreboard import Scoreboard
from kernelwright.workbench.problem import Problem

log = logging.getLogger(__name__)

MISSING, BAD_INPUT = "missing", "bad_input"


@dataclass(frozen=True)
class Entry:
    """What became of one solution, or of a problem that has none."""

    name: str
    problem: Path
    solution: Path | None
    verdict: Verdict
    appraisal: Appraisal | None = None

    @property
    def is_judged(self) -> bool:
        return self.verdict.reason not in (BAD_INPUT, "unsupported")

    @property
    def speedup(self) -> float | None:
        """Over the faster baseline."""
        return self.appraisal.gain.speedup if self.appraisal and self.appraisal.gain else None


def pair_sets(problems: Path, solutions: Path) -> Pairing:
    """Each is a folder, a glob or one file."""
    asked = _required(file_sets.problems_of(problems), problems, "problems")
    given = _required(file_sets.files_of(solutions), solutions, "solutions")
    if only_asked := _without(asked, given):  # one folder may lie inside the other
        asked = only_asked
    else:
        given = _without(given, asked) or given
    pairing = pair(asked, given)
    if any(pairing.solutions.values()):
        return pairing
    if not file_sets.is_set(problems):
        return Pairing({problems: given}, {})
    raise InputError(
        f"No solution in {solutions} belongs to a problem in {problems}: {given[0].name} is not named like "
        f"{asked[0].name}, for example.",
        "Give a solution its problem's name, or one like level_1_problem_19_sample_0_kernel.py.",
    )


def judge_set(template: Problem, pairing: Pairing, timed: bool = True) -> Iterator[Entry]:
    """With the options of `template`. A problem that cannot be used does not stop the others."""
    files, has_begun = list(pairing.solutions), False
    for number, (name, file) in enumerate(zip(file_sets.names_of(files), files, strict=True), 1):
        log.debug("%s (%d of %d)", name, number, len(files), extra={"transient": True})
        waiting = list(pairing.solutions[file])
        if not waiting:
            yield Entry(name, file, None, Verdict(MISSING, "It has no solution."))
            continue
        problem = replace(template, source=file, inputs=template.inputs or file_sets.script_beside(file))
        try:
            for verdict, appraisal in _judged(problem, tuple(waiting), timed):
                has_begun = True
                yield Entry(name, file, waiting.pop(0), verdict, appraisal)
        except Exception as error:
            if full := disk_error(error):
                raise full from None
            if isinstance(error, SetupError) and not has_begun:  # such as no PyTorch, which all would say
                raise
            log.debug("%s failed", name, exc_info=error)
            yield from (Entry(name, file, solution, Verdict(BAD_INPUT, described(error))) for solution in waiting)


def scoreboard_of(entries: Sequence[Entry]) -> Scoreboard:
    """A problem with several samples counts as its best."""
    right = sorted((entry for entry in entries if entry.verdict.accepted), key=_merit)
    best = {entry.problem: entry.appraisal for entry in right}
    return Scoreboard.of(len({entry.problem for entry in entries}), list(best.values()))


def first_samples(entries: Sequence[Entry]) -> list[Entry]:
    return list({entry.problem: entry for entry in reversed(entries)}.values())[::-1]


def by_folder(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Such as a benchmark's levels. Empty unless they divide the problems into groups."""
    root = file_sets.root_of([entry.problem for entry in entries])
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.problem.absolute().parent.relative_to(root).as_posix(), []).append(entry)
    return groups if 1 < len(groups) < len(first_samples(entries)) else {}


def _merit(entry: Entry) -> tuple[bool, float]:
    gain = entry.appraisal.gain if entry.appraisal else None
    return (gain.confirmed, gain.speedup) if gain else (False, 0.0)


def _required(files: list[Path], path: Path, what: str) -> list[Path]:
    if not file_sets.is_set(path) and not path.exists():
        raise InputError(f"There is no file or folder {path}.", "Check the path.")
    if not files:
        raise file_sets.nothing_in(path, what)
    return files


def _without(files: Sequence[Path], others: Sequence[Path]) -> list[Path]:
    places = {other.absolute() for other in others}
    return [file for file in files if file.absolute() not in places]


def _judged(problem: Problem, solutions: Sequence[Path], timed: bool) -> Iterator[tuple[Verdict, Appraisal | None]]:
    """In their order. One that is no text is wrong, which is no reason to doubt the problem."""
    unreadable = {solution: why for solution in solutions if (why := _why_unreadable(solution))}
    readable = [solution for solution in solutions if solution not in unreadable]
    if problem.is_python:
        from kernelwright.workbench.modules.judging import judge_solutions

        judged = ((one.verdict, one.appraisal) for one in judge_solutions(problem, readable, timed))
    else:
        judged = ((check_against(problem, solution), None) for solution in readable)
    with closing(judged):
        for solution in solutions:
            yield (Verdict("compile_error", unreadable[solution]), None) if solution in unreadable else next(judged)


def _why_unreadable(solution: Path) -> str | None:
    try:
        read_text(solution, "solution")
    except KernelwrightError as error:
        return error.message
    return None
