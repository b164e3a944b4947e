"""One night: the champion is checked and timed again, searched on from, and replaced only by a confirmed gain."""

from __future__ import annotations

import hashlib
import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from kernelwright.history.line import Champion, Line, Night, Slowdown
from kernelwright.history.timing import timing_of
from kernelwright.kernel.figures import factors
from kernelwright.kernel.knobs import Value
from kernelwright.kernel.results import ORIGINAL, Candidate, Result, Trial
from kernelwright.kernel.test import TestOutcome
from kernelwright.workbench.tournament import Tournament

log = logging.getLogger(__name__)

CHAMPION, RETUNED = "champion", "champion-retuned"


class Defence:
    """A champion's part in one run."""

    def __init__(self, line: Line, tournament: Tournament, run_id: str, listed: bool, tolerance: float) -> None:
        """`listed` is whether the user gave the original's knobs their values."""
        self.line, self._tournament, self._run_id = line, tournament, run_id
        self._listed, self._tolerance = listed, tolerance
        self._environment = tournament.workbench.environment
        self._champion = line.champions.get(self._environment["device"])
        self._trial: Trial | None = None
        """The champion's, if it is still right."""
        self.slowdown: Slowdown | None = None
        self.verdict = "first"
        """`first`, `kept`, `replaced` or `rejected`."""

    def enter_champion(self) -> bool:
        """Whether there is one that is still right. It goes first, so that all others have to beat it."""
        if self._champion is None:
            return False
        tournament, choice = self._tournament, self._champion.choice
        log.info("starting from the champion of run %s", self._champion.run_id)
        tournament.enter(Candidate(ORIGINAL, tournament.kernel.code, note="At its defaults."))
        fixed: dict[str, tuple[Value, ...]] = {n: (v,) for n, v in choice.values.items() if n in choice.candidate.knobs}
        note = f"{choice.candidate.name}, crowned in run {self._champion.run_id}."
        champion = Candidate(CHAMPION, tournament.code_of(choice), fixed, parent=ORIGINAL, note=note)
        is_original = not fixed and champion.code == tournament.kernel.code
        trial = tournament.trials[ORIGINAL] if is_original else tournament.enter(champion)
        if not trial.verdict.accepted:
            self.verdict = "rejected"
            tournament.warnings.append(f"The champion no longer passes, so the search starts over. {trial.verdict}")
            return False
        self._trial = trial
        # The operator may have listed other values since.
        space = tournament.original(self._listed) if self._champion.tuning_speedup is None else choice.candidate
        if any(len(values) > 1 for values in space.knobs.values()):
            retuned = replace(champion, name=RETUNED, knobs=space.knobs, restrictions=space.restrictions, note="")
            tournament.enter(replace(retuned, parent=trial.candidate.name))
        return True

    def settle(self, result: Result) -> Result:
        """Adds tonight to the line."""
        holder = self._champion if self._trial else None
        nights = [self._night(self._trial.candidate.name, holder)] if holder and self._trial else []
        tuning = self._tuning_gain(result)
        if holder and not self._is_beaten():
            self.verdict = "kept"
        else:
            self.verdict = "replaced" if holder else self.verdict
            holder = Champion(self._tournament.best, self._run_id, time.time(), tuning)
            nights.append(self._night(self._tournament.best.candidate.name, holder))
        timed = tuple(night for night in nights if night)
        self.slowdown = self.line.slowdown(timed[0], self._tolerance) if timed else None
        self.line = self.line.merged(Line(self.line.key, {self._environment["device"]: holder}, timed))
        log.info("champion: %s", self.verdict)
        if self.slowdown:
            log.warning("%s", self.slowdown)
            result = replace(result, warnings=(str(self.slowdown), *result.warnings))
        if result.status != "improved" or not result.speedup:
            return result
        tuning, rewriting = factors(result.speedup, tuning or result.speedup)
        return replace(result, tuning_speedup=tuning, rewriting_speedup=rewriting)

    def _is_beaten(self) -> bool:
        assert self._trial
        tournament, name = self._tournament, self._trial.candidate.name
        if tournament.best.candidate.name == name or not self._trial.choice:
            return False
        if self._trial.won or name == ORIGINAL:
            return tournament.best.candidate.name != ORIGINAL
        # It did not beat the original tonight, so nobody has had to beat it yet.
        return tournament.workbench.confirm(self._trial.choice, tournament.best, len(tournament.trials)).confirmed

    def _tuning_gain(self, result: Result) -> float | None:
        """Of tonight's best; None if it is no rewrite."""
        name = self._tournament.best.candidate.name
        if name == ORIGINAL:
            return None
        if not (self._champion and self._trial):
            return result.tuning_speedup
        if name in (CHAMPION, RETUNED) or self._champion.tuning_speedup:
            return self._champion.tuning_speedup
        pairs = self._trial.confirmation and self._trial.confirmation.speedup
        return pairs.ratio if pairs and pairs.confirmed else 1.0

    def _night(self, name: str, champion: Champion) -> Night | None:
        timing = timing_of(name, list(self._tournament.trials.values()))
        inputs = inputs_of(self._tournament.tests)
        return Night(self._run_id, time.time(), champion.run_id, timing, inputs, self._environment) if timing else None


def inputs_of(outcomes: Sequence[TestOutcome]) -> str:
    """Names the test that sets the timed size."""
    timed = next((outcome for outcome in outcomes if not outcome.error), None)
    return hashlib.sha256(timed.test.script.encode(errors="replace")).hexdigest()[:12] if timed else ""
