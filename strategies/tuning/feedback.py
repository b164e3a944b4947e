"""What measuring has taught, in words for a model."""

from __future__ import annotations

import math
import re
from typing import Any

from kernelwright.errors import CandidateError
from kernelwright.history.defence import rejection_of
from kernelwright.kernel.counts import counts_in, describe_counts
from kernelwright.kernel.figures import number_of, time_of
from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.listing import Listing, listing_for
from kernelwright.kernel.results import HINT, ORIGINAL, Choice, Measurement, Profile, Trial
from kernelwright.languages.registry import language_of
from kernelwright.strategies.tuning.aim import aim_of, gains_at, weakest_first
from kernelwright.workbench.conclusion import counted_row
from kernelwright.workbench.contest import Contest
from kernelwright.workbench.scores import goal_lines
from kernelwright.workbench.tournament import Tournament, summary

_TERMS = re.compile(r"\bdef observe\b|\bfixed\(|\bat_most\b")
_OF_NO_USE = ("precision", "allowed_libraries", "sandbox", "timings", "backend", "target")
_OF_NO_REAL_DEVICE = ("device", "device_type", "compute_units", "driver", "cache")
_OF_THE_HOST = ("instruction_sets", "caches", "threads")
_MAX_DETAIL_CHARACTERS, _MAX_CODE_CHARACTERS = 1500, 12_000
_MAX_KNOBS, _MAX_VALUES = 12, 16


def situation(tournament: Tournament, parent: Choice) -> dict[str, Any]:
    """The values of the templates `common` and `progress`."""
    environment = tournament.workbench.environment
    trials = [trial for name, trial in tournament.trials.items() if name != ORIGINAL]
    device = {**environment, **language_of(tournament.kernel.source).device_facts(environment)}
    test, timed = tournament.tests[0].test, environment["timings"] != "none"
    of_no_use: tuple[str, ...] = _OF_NO_USE if timed else (*_OF_NO_USE, *_OF_NO_REAL_DEVICE)
    of_no_use += _OF_THE_HOST if environment.get("target") == "gpu" else ()
    aim, has_shapes = aim_of(tournament, parent), timed and bool(tournament.workloads)
    return {
        "kernel": tournament.kernel,
        "device": {name: value for name, value in device.items() if name not in of_no_use and value},
        "target": environment.get("target"),
        "is_timed": timed,
        "cut_sizes": tournament.tests[0].cut_sizes,
        "shape": tournament.tests[0].nominal_shape,
        "shapes": _shapes(tournament, aim) if has_shapes else None,
        "libraries": environment.get("allowed_libraries"),
        "precision": environment.get("precision"),
        "terms": test.script if test.origin == "user" and _TERMS.search(test.script) else "",
        "baseline_ms": tournament.baseline_ms if timed and not has_shapes else None,
        "parent": parent,
        "code": str(listing_for(tournament.kernel, tournament.code_of(parent))),
        "measurements": _measurements(tournament, parent, aim),
        "history": [_entry(tournament, trial, is_latest=trial is trials[-1]) for trial in trials],
    }


def knob_effects(rows: tuple[Measurement, ...]) -> list[str]:
    """For each knob, the best time at each of its values."""
    lines = []
    for name in list(rows[0].values)[:_MAX_KNOBS] if rows else ():
        by_value: dict[Any, list[Measurement]] = {}
        for row in rows:
            by_value.setdefault(row.values[name], []).append(row)
        values = sorted(by_value, key=lambda value: (isinstance(value, str), value))[:_MAX_VALUES]
        if len(values) > 1:
            lines.append(f"- {name}: " + ", ".join(f"{value} -> {_best_of(by_value[value])}" for value in values))
    return lines


def bandwidth_remark(profile: Profile, time_ms: float) -> str:
    """Other work can only slow a copy, so its speed is a lower bound; and one that the kernel beats says nothing."""
    reached, copy = profile.bytes_moved / time_ms * 1e3, profile.peak_bytes_per_second
    text = f"Touching each argument once in that time is {_figure(reached / 1e9)} GB/s"
    if copy is None or copy <= reached:
        return f"{text}."
    return f"{text}; a plain copy of as much data reaches at least {_figure(copy / 1e9)} GB/s here, and maybe more."


def _figure(value: float) -> str:
    """Three digits, as a time has: 1,060 and not 1,063."""
    return number_of(float(f"{value:.3g}"))


def _best_of(rows: list[Measurement]) -> str:
    if times := [row.time_ms for row in rows if row.status == "ok" and row.time_ms]:
        return _figure(min(times))
    statuses = {row.status for row in rows}
    return "right" if "ok" in statuses else "far slower" if "cut_off" in statuses else min(statuses)


def _shapes(tournament: Tournament, aim: Contest) -> dict[str, Any]:
    """The values of the template `shapes`."""
    latest = next((name for name, trial in reversed(tournament.trials.items()) if trial.shapes), ORIGINAL)

    def cells(contest: Contest) -> list[str]:
        best, workload = contest.best, contest.workload
        speedup = math.prod(gain.ratio for gain in gains_at(contest))
        figures = _figure(contest.best_ms * speedup), _figure(contest.best_ms), f"{speedup:.2f}x"
        row = [workload.name, workload.label, *figures, f"{best.candidate.name} {spelled(best.values)}".strip()]
        if latest == ORIGINAL:
            return row
        trial = contest.trials[latest]
        return [*row, _figure(trial.time_ms) if trial.time_ms else trial.verdict.reason or "far slower"]

    return {
        "rows": list(map(cells, tournament.contests)),
        "latest": "" if latest == ORIGINAL else latest,
        "weakest": weakest_first(tournament)[0].workload.name,
        "aim": aim.workload.name,
    }


def _measurements(tournament: Tournament, parent: Choice, aim: Contest) -> list[str]:
    trial, profile = aim.trials.get(parent.candidate.name), tournament.profile(parent, aim.shape)
    lines = goal_lines(tournament.trials)
    is_eager = tournament.kernel.source.is_python and parent.candidate.name == ORIGINAL and not parent.values
    if trial and trial.time_ms and not is_eager:  # that time is stated above
        subject = "It" if aim.shape is None else f"At {aim.workload.name}, it"
        bandwidth = f" {bandwidth_remark(profile, trial.time_ms)}" if profile.bytes_moved else ""
        lines.append(f"{subject} takes {time_of(trial.time_ms)}.{bandwidth}")
        if effects := knob_effects(trial.sweep.measurements if trial.sweep else ()):
            lines += ["", "The best time in ms at each value of each knob:", *effects]
    lines += _counts(tournament, parent.candidate.name)
    heading = [] if tournament.kernel.source.is_python else ["The compiler's remarks:"]
    return [*lines, "", *heading, profile.remarks] if profile.remarks else lines


def _entry(tournament: Tournament, trial: Trial, is_latest: bool) -> str:
    """A rejected source is shown only while it is fresh enough to be mended."""
    candidate = trial.candidate
    lines = [f"### {candidate.name}, from {candidate.parent}", candidate.note, f"Outcome: {summary(trial)}"]
    rows = (row for own in trial.shapes or (trial,) if own.sweep for row in own.sweep.measurements)
    failed, verdict = next((row for row in rows if row.failed), None), rejection_of(trial)
    if any(own.time_ms for own in trial.shapes):
        lines[-1] = _outcomes(tournament, trial)
    if verdict:
        listing, path = _listing(tournament, trial), candidate.name + tournament.kernel.source.suffix
        is_shown = is_latest and candidate.code and len(str(listing)) <= _MAX_CODE_CHARACTERS
        detail = listing.renumbered(verdict.detail, path) if is_shown else verdict.detail
        lines[-1] = f"Outcome: rejected ({verdict.reason}). {_teaching(detail)}"
        lines.append(tournament.kernel.block_advice(candidate.code) or "")
        lines += ["Its source:", f"````text\n{listing}````"] if is_shown else []
    elif failed:
        lines.append(f"With {failed.values} it failed ({failed.status}). {_teaching(failed.detail)}")
    return "\n".join(filter(None, [*lines, *_counts(tournament, candidate.name)]))


def _outcomes(tournament: Tournament, trial: Trial) -> str:
    lines = [f"Outcome: it won at {sum(own.won for own in trial.shapes)} of {len(trial.shapes)} shapes."]
    for workload, own in zip(tournament.workloads, trial.shapes, strict=True):
        values = f", with {spelled(own.choice.values)}" if own.choice and own.choice.values else ""
        lines.append(f"- at {workload.name}{values}: {summary(own)}")
    return "\n".join(lines)


def _listing(tournament: Tournament, trial: Trial) -> Listing:
    """Of what was compiled, or else of the reply's own code."""
    try:
        return listing_for(tournament.kernel, tournament.code_of(Choice(trial.candidate)))
    except CandidateError:
        return listing_for(tournament.kernel, trial.candidate.code)


def _counts(tournament: Tournament, name: str) -> list[str]:
    """PyTorch's own operators are not counted, so for Python the figures would mislead."""
    if (
        tournament.kernel.source.is_python
        or (row := counted_row(tournament.kernel, tournament.trials.get(name))) is None
    ):
        return []
    counted = describe_counts(counts_in(row.build))
    return [f"Counted in one launch, over all threads: {counted}. It has {row.build['registers']} registers a thread."]


def _teaching(detail: str) -> str:
    """A model can neither run the command that reproduces a failure, nor change what is asked of it."""
    return detail.partition("\nReproduce with: ")[0].partition(HINT)[0][:_MAX_DETAIL_CHARACTERS]
