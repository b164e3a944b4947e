"""Keeps the best so far at one timed shape. A candidate replaces it only by a confirmed gain."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace

from kernelwright.kernel.results import ORIGINAL, Choice, Confirmation, Speedup, Trial, Verdict
from kernelwright.kernel.workloads import Workload
from kernelwright.workbench.protocol import Workbench


class Contest:
    """One shape's trials."""

    def __init__(self, workbench: Workbench, baseline: Choice, workload: Workload, shape: int | None = None) -> None:
        """`shape` is the workload's position, where there are several."""
        self._workbench, self._baseline, self.workload, self.shape = workbench, baseline, workload, shape
        self.trials: dict[str, Trial] = {}
        self.wins: list[Trial] = []
        self._confirmations = 0

    @property
    def best(self) -> Choice:
        return (self.wins[-1].choice if self.wins else None) or self._baseline

    @property
    def best_ms(self) -> float:
        speedup = _speedup(self.wins[-1]) if self.wins else None
        return speedup.challenger_ms if speedup else self.baseline_ms

    @property
    def baseline_ms(self) -> float:
        trial = self.trials.get(ORIGINAL)
        if speedup := _speedup(trial):
            return statistics.median(speedup.baseline_times_ms)
        # With no comparison, the sweep's winner was the baseline's own binary, or there was no winner.
        return (trial and trial.time_ms) or self.workload.original_ms

    @property
    def tuning_gain(self) -> float:
        speedup = _speedup(self.trials.get(ORIGINAL))
        return speedup.ratio if speedup and speedup.confirmed else 1.0

    @property
    def next_attempt(self) -> int:
        return self._confirmations + 1

    def enter(self, trial: Trial, share: float) -> Trial:
        """Sweeps a candidate that has passed its check, and has its winner challenge the best."""
        sweep = self._workbench.sweep(trial.candidate, share, self.shape)
        if share != 1 and sweep.cut_short_by == "configurations":  # the strategy's choice, and not the user's budget
            sweep = replace(sweep, cut_short_by=None)
        if trial.sweep:
            only_before = [
                row for row in trial.sweep.measurements if all(row.values != r.values for r in sweep.measurements)
            ]
            sweep = replace(sweep, measurements=(*only_before, *sweep.measurements))
        failures = [Verdict(row.status, row.detail) for row in sweep.measurements if row.failed]
        trial = replace(trial, sweep=sweep, verdict=sweep.verdict or next(iter(failures), trial.verdict))
        if (challenger := trial.choice) and not (trial.confirmation and challenger == self.best):
            confirmation = self.confirm(self.best, challenger)
            verdict = confirmation.verdict or trial.verdict
            trial = replace(trial, verdict=verdict, confirmation=confirmation, against=self.best.candidate.name)
            if trial.won:
                self.wins.append(trial)
        self.trials[trial.candidate.name] = trial
        return trial

    def confirm(self, baseline: Choice, challenger: Choice) -> Confirmation:
        return self.attempt(lambda attempt: self._workbench.confirm(baseline, challenger, attempt, self.shape))

    def attempt(self, confirm: Callable[[int], Confirmation]) -> Confirmation:
        """Counts a confirmation, so that many of them make no false claim about this shape likelier."""
        confirmation = confirm(self.next_attempt)
        self._confirmations += confirmation != Confirmation()
        return confirmation

    def disqualify(self, choice: Choice, verdict: Verdict) -> None:
        self.wins = [win for win in self.wins if win.choice != choice]
        self.trials |= {
            name: replace(own, verdict=verdict)
            for name, own in self.trials.items()
            if own.choice == choice
            or (own.choice is None and own.candidate == choice.candidate and own.verdict.accepted)
        }

    def final_speedup(self, warn: Callable[[str], object]) -> Speedup | None:
        """A chain of wins does not multiply into a claim: the last winner meets the baseline itself."""
        while len(self.wins) > 1:
            confirmation = self.confirm(self._baseline, self.best)
            if confirmation.confirmed:
                return confirmation.speedup
            warn(f"{self.wins.pop().candidate.name} was dropped: its gain did not repeat.")
        return _speedup(self.wins[0]) if self.wins else None


def nominal_of(contests: Sequence[Contest]) -> Contest:
    return next((contest for contest in contests if contest.workload.is_nominal), contests[-1])


def _speedup(trial: Trial | None) -> Speedup | None:
    return trial.confirmation.speedup if trial and trial.confirmation else None
