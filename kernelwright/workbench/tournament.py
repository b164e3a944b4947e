"""Keeps the best so far. A candidate replaces it only by a confirmed gain."""

from __future__ import annotations

import logging
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from kernelwright.errors import InputError
from kernelwright.kernel.knobs import defaults, nearby_values, with_values
from kernelwright.kernel.results import ORIGINAL, Candidate, Choice, Result, Speedup, Trial, Verdict
from kernelwright.kernel.test import Test, TestOutcome
from kernelwright.workbench.protocol import Workbench

log = logging.getLogger(__name__)


class Tournament:
    def __init__(self, workbench: Workbench) -> None:
        self.workbench, self.kernel = workbench, workbench.kernel
        self.tests: list[TestOutcome] = []
        """Those in use. The first sets the timed size."""
        self.trials: dict[str, Trial] = {}
        self.warnings: list[str] = []
        self._baseline = Choice(Candidate(ORIGINAL, self.kernel.code))
        self.best = self._baseline
        self._wins: list[Trial] = []
        self._tests_tried = 0
        self._started = time.perf_counter()

    def add_test(self, test: Test) -> TestOutcome:
        """A failed test of the user's is an error; a model's is only an outcome."""
        self._tests_tried += 1
        outcome = self.workbench.run_test(replace(test, name=test.name or f"test-{self._tests_tried}"))
        if outcome.error and test.origin != "model":
            raise InputError(outcome.error)
        if not outcome.error:
            self.tests.append(outcome)
            self.warnings += outcome.warnings if len(self.tests) == 1 else ()
        log.info("test %s: %s", outcome.test.name, _first_line(outcome.error) or outcome.nominal_shape)
        return outcome

    def require_a_test(self) -> None:
        if not self.tests:
            outcome = self.add_test(self.workbench.derived_test())
            self.warnings.append(
                f"Inputs were derived from the signature ({outcome.nominal_shape}). To time your own sizes, "
                f"edit a copy of {outcome.test.path} and pass it with --inputs."
            )

    def tune_original(self, listed: bool) -> Trial:
        """Unless the user `listed` values, each declared knob is tried around its default."""
        knobs = {k.name: k.values if listed else nearby_values(k.default) for k in self.kernel.knobs}
        candidate = Candidate(ORIGINAL, self.kernel.code, knobs, self.kernel.restrictions)
        return self._contest(Trial(candidate, Verdict(None, "The original is the specification.")))

    def enter(self, candidate: Candidate, max_configs: int | None = None) -> Trial:
        """Check, sweep, confirm."""
        for earlier in self.trials.values():
            if replace(earlier.candidate, name=candidate.name, parent=candidate.parent) == candidate:
                return self.reject(candidate, Verdict("duplicate", f"It is the same as {earlier.candidate.name}."))
        verdict = self.workbench.check(candidate)
        return (
            self._contest(Trial(candidate, verdict), max_configs)
            if verdict.accepted
            else self.reject(candidate, verdict)
        )

    def reject(self, candidate: Candidate, verdict: Verdict) -> Trial:
        return self._record(Trial(candidate, verdict))

    def code_of(self, choice: Choice) -> str:
        return with_values(replace(self.kernel.source, text=choice.candidate.code), choice.values)

    def finish(self, name: str, folder: Path) -> Result:
        """Settles the speedup, and writes the best source into `folder`."""
        speedup = self._final_speedup()
        code = self.code_of(self.best)
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"best{self.kernel.source.suffix}"
        path.write_text(code, encoding="utf-8", errors="replace")
        rows = [row for trial in self.trials.values() if trial.sweep for row in trial.sweep.measurements]
        self.warnings += self._wins[-1].verdict.warnings if speedup else ()
        self.warnings += speedup.warnings if speedup else ()
        total = speedup.ratio if speedup else 1.0
        tuning = total if self.best.candidate.name == ORIGINAL else self._tuning_gain()
        baseline_ms = speedup.baseline_ms if speedup else self._baseline_ms()
        return Result(
            kernel=name,
            status="improved" if speedup else "unchanged",
            speedup=total,
            speedup_interval=speedup.interval if speedup else (1.0, 1.0),
            tuning_speedup=tuning,
            rewriting_speedup=total / tuning,
            baseline_ms=baseline_ms,
            best_ms=speedup.challenger_ms if speedup else baseline_ms,
            best_params=defaults(code) | self.best.values if speedup else self.kernel.defaults,
            best_source=str(path),
            best_candidate=self.best.candidate.name,
            configs_tried=len(rows),
            configs_failed=dict(Counter(row.status for row in rows if row.failed)),
            sweep_seconds=time.perf_counter() - self._started,
            cache=self.workbench.environment["cache"],
            warnings=tuple(dict.fromkeys(self.warnings)),
        )

    def _contest(self, trial: Trial, max_configs: int | None = None) -> Trial:
        sweep = self.workbench.sweep(trial.candidate, max_configs)
        failures = [Verdict(row.status, row.detail) for row in sweep.measurements if row.failed]
        trial = replace(trial, sweep=sweep, verdict=sweep.verdict or next(iter(failures), trial.verdict))
        if challenger := trial.choice:
            confirmation = self.workbench.confirm(self.best, challenger)
            verdict = confirmation.verdict or trial.verdict
            trial = replace(trial, verdict=verdict, confirmation=confirmation, against=self.best.candidate.name)
            if trial.won:
                self.best = challenger
                self._wins.append(trial)
        return self._record(trial)

    def _record(self, trial: Trial) -> Trial:
        self.trials[trial.candidate.name] = trial
        log.info("%s: %s", trial.candidate.name, summary(trial))
        return trial

    def _final_speedup(self) -> Speedup | None:
        """A chain of wins does not multiply into a claim: the last winner meets the baseline itself."""
        while len(self._wins) > 1:
            confirmation = self.workbench.confirm(self._baseline, self.best)
            if confirmation.confirmed:
                return confirmation.speedup
            self.warnings.append(f"{self._wins.pop().candidate.name} was dropped: its gain did not repeat.")
            self.best = self._wins[-1].choice or self._baseline
        return next((win.confirmation.speedup for win in self._wins if win.confirmation), None)

    def _original_speedup(self) -> Speedup | None:
        trial = self.trials.get(ORIGINAL)
        return trial.confirmation.speedup if trial and trial.confirmation else None

    def _tuning_gain(self) -> float:
        speedup = self._original_speedup()
        return speedup.ratio if speedup and speedup.confirmed else 1.0

    def _baseline_ms(self) -> float:
        if speedup := self._original_speedup():
            return speedup.baseline_ms
        trial = self.trials.get(ORIGINAL)
        # With no comparison, the sweep's winner was the baseline's own binary, or there was no winner.
        return (trial and trial.time_ms) or self.tests[0].original_ms


def summary(trial: Trial) -> str:
    """One line on how a trial went."""
    rows = trial.sweep.measurements if trial.sweep else ()
    failed = Counter(row.status for row in rows if row.failed)
    failures = f" ({', '.join(f'{count} {reason}' for reason, count in failed.items())})" if failed else ""
    swept = f"{len(rows)} configuration{'s' * (len(rows) != 1)}{failures}"
    if trial.time_ms is None:
        return f"rejected ({trial.verdict.reason}): {_first_line(trial.verdict.detail)}" + f" Tried {swept}." * bool(
            rows
        )
    text = f"{swept}, best {trial.time_ms:.3g} ms"
    if trial.confirmation and trial.confirmation.speedup:
        against = "its defaults" if trial.candidate.name == ORIGINAL else trial.against
        text += f", {trial.confirmation.speedup} against {against}: {'confirmed' if trial.won else 'no confirmed gain'}"
    return text


def _first_line(text: str) -> str:
    lines = text.splitlines() or [""]
    errors = [line for line in lines if " error: " in line]
    return (errors[0] if errors and lines[0].endswith(":") else lines[0])[:200]
