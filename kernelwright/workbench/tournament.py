"""Keeps the best so far. A candidate replaces it only by a confirmed gain."""

from __future__ import annotations

import logging
import math
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kernelwright.common.files import safe_name, write_whole
from kernelwright.errors import InputError
from kernelwright.kernel.counts import counts_in
from kernelwright.kernel.figures import factors, times_of
from kernelwright.kernel.knobs import defaults, nearby_values, with_values
from kernelwright.kernel.results import (
    ORIGINAL,
    Candidate,
    Choice,
    Confirmation,
    Measurement,
    Profile,
    Requirements,
    Result,
    RightRewrite,
    Speedup,
    Trial,
    Verdict,
)
from kernelwright.kernel.splice import code_in_file
from kernelwright.kernel.test import MutationScore, Test, TestOutcome
from kernelwright.sweep.space import Space
from kernelwright.sweep.untimed import UNTIMED_BUDGET
from kernelwright.workbench.protocol import Workbench
from kernelwright.workbench.unchanged import why_unchanged

log = logging.getLogger(__name__)


class Tournament:
    """One kernel's tests and trials."""

    def __init__(self, workbench: Workbench) -> None:
        self.workbench, self.kernel = workbench, workbench.kernel
        self.tests: list[TestOutcome] = []
        """Those in use. The first sets the timed size."""
        self.outcomes: list[TestOutcome] = []
        """Of every test, failed ones too."""
        self.trials: dict[str, Trial] = {}
        self.warnings: list[str] = list(filter(None, [self.kernel.block_advice()]))
        self._baseline = Choice(Candidate(ORIGINAL, self.kernel.code))
        self.best = self._baseline
        self._confirmations = 0
        self._wins: list[Trial] = []
        self.score: MutationScore | None = None
        """Of the tests in use, once it has been asked for."""
        self._profiles: dict[object, Profile] = {}
        self._requirements: dict[object, Requirements] = {}
        self._started = time.perf_counter()

    def add_test(self, test: Test) -> TestOutcome:
        """A failed test of the user's is an error; a model's is only an outcome."""
        outcome = self.workbench.run_test(replace(test, name=test.name or f"test-{len(self.outcomes) + 1}"))
        self.outcomes.append(outcome)
        if outcome.error and test.origin != "model":
            raise InputError(outcome.error, self.kernel.block_advice() or "")
        if not outcome.error:
            self.tests.append(outcome)
            self.score = None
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

    def original(self, listed: bool) -> Candidate:
        """Unless the user `listed` values, each declared knob that is not held is tried around its default."""
        free = [knob for knob in self.kernel.knobs if not knob.held_because]
        knobs = {knob.name: knob.values if listed else nearby_values(knob.default) for knob in free}
        return Candidate(ORIGINAL, self.kernel.code, knobs, self.kernel.restrictions)

    def tune_original(self, listed: bool) -> Trial:
        for knob in () if listed else self.kernel.knobs:
            if knob.held_because:
                log.info("%s stays at %s: %s", knob.name, knob.default, knob.held_because)
        return self._contest(Trial(self.original(listed), Verdict(None, "The original is the specification.")))

    def enter(self, candidate: Candidate, share: float = 1.0) -> Trial:
        """Check, sweep, confirm."""
        for earlier in self.trials.values():
            if replace(earlier.candidate, name=candidate.name, parent=candidate.parent) == candidate:
                return self.reject(candidate, Verdict("duplicate", f"It is the same as {earlier.candidate.name}."))
        verdict = self.workbench.check(candidate)
        if not verdict.accepted:
            return self.reject(candidate, verdict)
        return self._contest(Trial(candidate, verdict), share)

    def sweep_further(self, name: str) -> Trial:
        """Gives a candidate that had a small share of the sweep budget the whole of it."""
        trial = self.trials[name]
        if trial.sweep is None:
            return trial
        swept = trial.sweep.measurements
        # A restriction may name a knob that the source declares and that nobody listed.
        knobs = {knob: (value,) for row in swept[:1] for knob, value in row.values.items()} | trial.candidate.knobs
        is_whole = len(swept) >= Space.restricted(knobs, trial.candidate.restrictions).size
        return trial if is_whole else self._contest(trial)

    def score_tests(self, seconds: float = math.inf) -> MutationScore:
        if self.score is None:
            self.score = self.workbench.score_tests(seconds)
        return self.score

    def reject(self, candidate: Candidate, verdict: Verdict) -> Trial:
        return self._record(Trial(candidate, verdict))

    def profile(self, choice: Choice) -> Profile:
        key = choice.candidate.name, *choice.values.items()
        if key not in self._profiles:
            self._profiles[key] = self.workbench.profile(choice)
        return self._profiles[key]

    def requirements(self, choice: Choice) -> Requirements:
        key = choice.candidate.name, *choice.values.items()
        if key not in self._requirements:
            self._requirements[key] = self.workbench.requirements(choice)
        return self._requirements[key]

    def code_of(self, choice: Choice) -> str:
        """The user's whole source, with the candidate in it."""
        source, kept = (
            replace(self.kernel.source, text=code_in_file(self.kernel, choice.candidate)),
            choice.values.keys(),
        )
        return with_values(source, choice.values, kept - choice.candidate.knobs.keys(), self.kernel.flagged)

    def finish(self, name: str, folder: Path, spent: str | None = None) -> Result:
        """Settles the speedup, and writes the best source into `folder`. `spent` is a model's budget that ran out."""
        speedup = self._final_speedup()
        code, environment = self.code_of(self.best), self.workbench.environment
        path = folder / f"best{self.kernel.source.suffix}"
        write_whole(path, code)
        rows = [(name, row) for name, trial in self.trials.items() if trial.sweep for row in trial.sweep.measurements]
        values = self.kernel.defaults if self.best is self._baseline else self.best.values
        best = (self.best.candidate.name, values)
        launch = next((row.build.get("launch") for name, row in rows if (name, values | row.values) == best), None)
        result = Result(
            kernel=name,
            status="unchanged",
            speedup=1.0,
            speedup_interval=(1.0, 1.0),
            tuning_speedup=1.0,
            rewriting_speedup=1.0,
            best_params=values,
            best_source=str(path),
            best_candidate=self.best.candidate.name,
            launch=str(launch) if launch else None,
            configs_tried=len(rows),
            configs_failed=dict(Counter(row.status for _, row in rows if row.failed)),
            cache=environment["cache"],
        )
        if environment["timings"] == "none":
            self.warnings.append(
                "Timing needs a GPU. Without one, configurations are only checked, and by default"
                f" only {UNTIMED_BUDGET} of each candidate (--max-configs)."
            )
            right = tuple((name, row.values) for name, row in rows if not row.failed)
            result = replace(result, timings="none", right_configurations=right, unchanged_reason="not_timed")
            result = replace(result, unchanged_detail="The virtual GPU checks kernels, but cannot time them.")
            original = self.counted_row(ORIGINAL)
            counts = counts_in(original.build) if original else {}
            result = replace(result, right_rewrites=tuple(self._right_rewrites(folder)), original_counts=counts)
        elif speedup:
            self.warnings += (*self._wins[-1].verdict.warnings, *speedup.warnings)
            is_rewrite = self.best.candidate.name != ORIGINAL
            tuning, rewriting = factors(speedup.ratio, self._tuning_gain() if is_rewrite else speedup.ratio)
            result = replace(result, status="improved", speedup=speedup.ratio, speedup_interval=speedup.interval)
            result = replace(result, tuning_speedup=tuning, rewriting_speedup=rewriting)
            result = replace(result, baseline_ms=speedup.baseline_ms, best_ms=speedup.challenger_ms)
        else:
            result = replace(result, baseline_ms=self.baseline_ms, best_ms=self.baseline_ms)
            reason, detail = why_unchanged(list(self.trials.values()), spent)
            result = replace(result, unchanged_reason=reason, unchanged_detail=detail)
        seconds = time.perf_counter() - self._started
        return replace(result, sweep_seconds=seconds, warnings=tuple(dict.fromkeys(self.warnings)))

    def counted_row(self, name: str) -> Measurement | None:
        """Where nothing is timed: the candidate's defaults if they were right, or else any values that were."""
        trial = self.trials.get(name)
        if not (trial and trial.sweep and trial.verdict.accepted):
            return None
        written = self.kernel.defaults if name == ORIGINAL else defaults(trial.candidate.code)
        rows = [row for row in trial.sweep.measurements if counts_in(row.build)]
        return min(rows, key=lambda row: written | row.values != written, default=None)

    def _right_rewrites(self, folder: Path) -> Iterator[RightRewrite]:
        for name, trial in self.trials.items():
            if name != ORIGINAL and (row := self.counted_row(name)):
                path = folder / f"{safe_name(name)}{self.kernel.source.suffix}"
                write_whole(path, self.code_of(Choice(trial.candidate, row.values)))
                yield RightRewrite(name, row.values, str(path), str(row.build["launch"]), counts_in(row.build))

    def _contest(self, trial: Trial, share: float = 1.0) -> Trial:
        sweep = self.workbench.sweep(trial.candidate, share)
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
            confirmation = self._confirm(self.best, challenger)
            verdict = confirmation.verdict or trial.verdict
            trial = replace(trial, verdict=verdict, confirmation=confirmation, against=self.best.candidate.name)
            if trial.won:
                self.best = challenger
                self._wins.append(trial)
        return self._record(trial)

    def _confirm(self, baseline: Choice, challenger: Choice) -> Confirmation:
        confirmation = self.workbench.confirm(baseline, challenger, self._confirmations + 1)
        self._confirmations += confirmation != Confirmation()
        return confirmation

    def _record(self, trial: Trial) -> Trial:
        is_rejected_rewrite = trial.candidate.name != ORIGINAL and trial.candidate.code and not trial.verdict.accepted
        if is_rejected_rewrite and (advice := self.kernel.block_advice(trial.candidate.code)):
            trial = replace(trial, verdict=replace(trial.verdict, warnings=(*trial.verdict.warnings, advice)))
        self.trials[trial.candidate.name] = trial
        log.info("%s: %s", trial.candidate.name, summary(trial))
        return trial

    def _final_speedup(self) -> Speedup | None:
        """A chain of wins does not multiply into a claim: the last winner meets the baseline itself."""
        while len(self._wins) > 1:
            confirmation = self._confirm(self._baseline, self.best)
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

    @property
    def baseline_ms(self) -> float:
        if speedup := self._original_speedup():
            return statistics.median(speedup.baseline_times_ms)
        trial = self.trials.get(ORIGINAL)
        # With no comparison, the sweep's winner was the baseline's own binary, or there was no winner.
        return (trial and trial.time_ms) or self.tests[0].original_ms


def summary(trial: Trial) -> str:
    """One line on how a trial went."""
    rows = trial.sweep.measurements if trial.sweep else ()
    failed = Counter(row.status for row in rows if row.failed)
    failures = f" ({', '.join(f'{count} {reason}' for reason, count in failed.items())})" if failed else ""
    swept = f"{len(rows)} {'configuration' if len(rows) == 1 else 'configurations'}{failures}"
    if trial.verdict.accepted and trial.time_ms is None:
        return f"{swept}, checked but not timed"
    if trial.time_ms is None:
        rejected = f"rejected ({trial.verdict.reason}): {_first_line(trial.verdict.detail)}"
        return f"{rejected} Tried {swept}." if rows else rejected
    if not (speedup := trial.confirmation.speedup if trial.confirmation else None):
        return f"{swept}, best {trial.time_ms:.3g} ms"
    against = "its defaults" if trial.candidate.name == ORIGINAL else trial.against
    before, after = times_of(speedup.baseline_ms, speedup.challenger_ms)
    outcome = "confirmed" if trial.won else "no confirmed gain"
    return f"{swept}, best {after} beside {before}, {speedup} against {against}: {outcome}"


def _first_line(text: str) -> str:
    lines = text.splitlines() or [""]
    errors = [line for line in lines if " error: " in line]
    return (errors[0] if errors and lines[0].endswith(":") else lines[0])[:200]
