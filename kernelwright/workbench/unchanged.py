"""Why a kernel came out unchanged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from kernelwright.kernel.results import ORIGINAL, Speedup, Trial, Unchanged
from kernelwright.sweep.confirm import MIN_GAIN

_WORTH_KNOWING = 1.1
"""An interval that reaches this far may hide a gain, wherever its middle lies."""


def why_unchanged(trials: Sequence[Trial], spent: str | None) -> tuple[Unchanged, str]:
    """The cause that the user can best act on, and all causes in words. `spent` is a model's budget that ran out."""
    causes = [*_budgets(trials, spent), *_noise(trials), *_rejections(trials)]
    if causes:
        return causes[0][0], " ".join(dict.fromkeys(text for _, text in causes))
    rows = sum(len(trial.sweep.measurements) for trial in trials if trial.sweep)
    if measured := [(speedup.judged[0], speedup, trial) for trial in trials if (speedup := _speedup(trial))]:
        _, speedup, trial = max(measured, key=lambda entry: entry[0])
        enough = f"better in {speedup.objective}" if speedup.objective else f"over {MIN_GAIN:g} times as fast"
        return "no_gain", f"Nothing was {enough}. The nearest was {_name(trial)}, at {speedup}."
    if rows <= 1 and len(trials) <= 1:
        return "nothing_to_tune", "There was no other configuration and no rewrite. Give --param, or --model."
    return "no_gain", f"Nothing that was tried is {_better(trials)} than the original at its defaults."


def _budgets(trials: Sequence[Trial], spent: str | None) -> Iterator[tuple[Unchanged, str]]:
    for trial in trials:
        if trial.sweep and trial.sweep.cut_short_by:
            option = "--max-seconds" if trial.sweep.cut_short_by == "seconds" else "--max-configs"
            count = len(trial.sweep.measurements)
            yield "budget", f"The sweep of {trial.candidate.name} spent its budget ({option}) with {count} tried."
        if (speedup := _speedup(trial)) and speedup.ran_out_of_time and _is_open(speedup):
            yield "budget", f"The time to confirm {_name(trial)} ran out at {speedup}."
    if spent:
        yield "budget", spent


def _noise(trials: Sequence[Trial]) -> Iterator[tuple[Unchanged, str]]:
    for trial in trials:
        if (speedup := _speedup(trial)) and not speedup.ran_out_of_time and _is_open(speedup):
            yield "noise", f"Times varied too much to tell whether {_name(trial)} is {_better([trial])}: {speedup}."


def _rejections(trials: Sequence[Trial]) -> Iterator[tuple[Unchanged, str]]:
    rewrites = [trial for trial in trials if trial.candidate.name != ORIGINAL]
    if rewrites and not any(trial.verdict.accepted for trial in rewrites):
        reasons = dict.fromkeys(str(trial.verdict.reason) for trial in rewrites)
        yield "rejected", f"Every rewrite was rejected ({', '.join(reasons)})."
    for trial in () if rewrites else trials:
        rows = trial.sweep.measurements if trial.sweep else ()
        failed = [row.status for row in rows if row.failed]
        if not trial.verdict.accepted:
            yield "rejected", f"No configuration passed ({', '.join(dict.fromkeys(failed)) or trial.verdict.reason})."
        elif failed and len(failed) == len(rows) - 1 and not _speedup(trial):
            yield "rejected", f"Every configuration but the defaults failed ({', '.join(dict.fromkeys(failed))})."


def _speedup(trial: Trial) -> Speedup | None:
    return trial.confirmation.speedup if trial.confirmation else None


def _is_open(speedup: Speedup) -> bool:
    gain, _, high = speedup.judged
    return gain > MIN_GAIN or high > _WORTH_KNOWING


def _better(trials: Sequence[Trial]) -> str:
    scorers = (trial.sweep.scorer for trial in trials if trial.sweep)
    return next((f"better in {one.objective}" for one in scorers if one and not one.follows_time), "faster")


def _name(trial: Trial) -> str:
    return "the best configuration" if trial.candidate.name == ORIGINAL else trial.candidate.name
