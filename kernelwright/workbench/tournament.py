"""Takes each candidate through its check and the contest at each timed shape, and settles the result."""

from __future__ import annotations

import functools
import logging
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelwright.common.files import write_whole
from kernelwright.errors import InputError, KernelwrightError
from kernelwright.kernel.appraisal import Appraisal
from kernelwright.kernel.figures import time_of, times_of
from kernelwright.kernel.knobs import nearby_values
from kernelwright.kernel.results import (
    ORIGINAL,
    Candidate,
    Choice,
    Dispatch,
    Dispatcher,
    Profile,
    Requirements,
    Result,
    Speedup,
    Trial,
    Verdict,
)
from kernelwright.kernel.test import MutationScore, Test, TestOutcome
from kernelwright.kernel.workloads import Workload
from kernelwright.sweep.space import Space
from kernelwright.sweep.untimed import UNTIMED_BUDGET
from kernelwright.workbench.appraising import confirmed_gain, fastest_rewrite
from kernelwright.workbench.conclusion import Conclusion, baseline_of, code_of, counted_row
from kernelwright.workbench.contest import Contest, nominal_of
from kernelwright.workbench.protocol import Workbench
from kernelwright.workbench.settlement import settle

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
        self._baseline = baseline_of(self.kernel)
        self.best = self._baseline
        """At the nominal shape. With several shapes, `finish` makes it the variant that ships for that one."""
        self.dispatch: Dispatch | None = None
        self.dispatcher: Dispatcher | None = None
        """These two are set where several variants ship."""
        self.score: MutationScore | None = None
        """Of the tests in use, once it has been asked for."""
        self.speedups: Sequence[Speedup | None] = ()
        """Of what ships, at each shape, once `finish` has settled that."""
        self.nominal_profile: Profile | None = None
        """Of any configuration at the nominal shape: all have the same bytes to move."""
        self._profiles: dict[object, Profile] = {}
        self._requirements: dict[object, Requirements] = {}
        self._started = time.perf_counter()

    @property
    def workloads(self) -> tuple[Workload, ...]:
        """Empty unless there are several timed shapes."""
        return self.tests[0].workloads if self.tests else ()

    @functools.cached_property
    def contests(self) -> list[Contest]:
        """One for each timed shape."""
        if not self.tests:
            raise InputError("Nothing can be timed without a test.")
        test = self.tests[0]
        only = Workload(test.nominal_shape, test.sizes, original_ms=test.original_ms, is_nominal=True)
        several = [Contest(self.workbench, self._baseline, workload, n) for n, workload in enumerate(self.workloads)]
        return several or [Contest(self.workbench, self._baseline, only)]

    @property
    def baseline_ms(self) -> float:
        return self._nominal.baseline_ms

    @property
    def best_code(self) -> str:
        return self.dispatcher.code if self.dispatcher else self.code_of(self.best)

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
            if self.kernel.source.is_python:  # they are the problem's own
                return
            self.warnings.append(
                f"Inputs were derived from the signature ({outcome.nominal_shape}). To time your own sizes, "
                f"edit a copy of {outcome.test.path} and pass it with --inputs."
            )

    def original(self, listed: bool) -> Candidate:
        """Unless the user `listed` values, each declared knob that is not held is tried around its default."""
        free = [knob for knob in self.kernel.knobs if not knob.held_because]
        knobs = {knob.name: knob.values if listed or knob.is_listed else nearby_values(knob.default) for knob in free}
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
        log.debug("checking %s", candidate.name, extra={"transient": True})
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

    def profile(self, choice: Choice, shape: int | None = None) -> Profile:
        key = choice.candidate.name, shape, *choice.values.items()
        if key not in self._profiles:
            self._profiles[key] = self.workbench.profile(choice, shape)
        if shape == self._nominal.shape:
            self.nominal_profile = self._profiles[key]
        return self._profiles[key]

    def measure_bandwidth(self) -> None:
        """For a roofline, unless a strategy has asked already. PyTorch's comes with its appraisal."""
        if self.nominal_profile or self.kernel.source.is_python or self.workbench.environment["timings"] == "none":
            return
        try:
            self.profile(self._baseline, self._nominal.shape)
        except KernelwrightError as error:  # as from a recording that holds none; the result stands without it
            log.debug("no roofline: %s", error)

    def requirements(self, choice: Choice) -> Requirements:
        key = choice.candidate.name, *choice.values.items()
        if key not in self._requirements:
            self._requirements[key] = self.workbench.requirements(choice)
        return self._requirements[key]

    def code_of(self, choice: Choice) -> str:
        return code_of(self.kernel, choice)

    def finish(self, name: str, folder: Path, spent: str | None = None) -> Result:
        """Settles the speedup, and writes the best source into `folder`. `spent` is a model's budget that ran out."""
        speedups = self._settle()
        appraisal = self._appraise() if self.kernel.source.is_python else None
        self.speedups = () if appraisal else speedups
        if appraisal:  # its timings are the ones that are claimed
            self.warnings += appraisal.warnings
        else:
            self.warnings += next((one.warnings for one in reversed(speedups) if one and one.warnings), ())
        if self.workbench.environment["timings"] == "none":
            self.warnings.append(
                "Timing needs a GPU. Without one, configurations are only checked, and by default"
                f" only {UNTIMED_BUDGET} of each candidate (--max-configs)."
            )
        path = folder / f"best{self.kernel.source.suffix}"
        write_whole(path, self.best_code)
        conclusion = Conclusion(
            self.kernel, self.trials, self.contests, self.best, path, self.dispatch, self.dispatcher, spent
        )
        result = conclusion.result(name, self.workbench.environment, speedups, appraisal)
        seconds = time.perf_counter() - self._started
        return replace(result, sweep_seconds=seconds, warnings=tuple(dict.fromkeys(self.warnings)))

    def _appraise(self) -> Appraisal:
        """Of the best, or else of the nearest. Only what beats both baselines stays the best."""
        contest = self._nominal
        while True:
            choice = contest.best if contest.wins else fastest_rewrite(self.trials.values()) or self._first_untimed()
            judged = self.workbench.appraise(choice, contest.next_attempt)
            if judged.appraisal:
                break
            self._disqualify(choice, judged.verdict)
            self.warnings.append(f"{choice.candidate.name} was dropped. {judged.verdict}")
        self.best = choice if confirmed_gain(judged.appraisal) else self._baseline
        return judged.appraisal

    def _first_untimed(self) -> Choice:
        """The first right rewrite, or else the original."""
        rows = ((trial, counted_row(self.kernel, trial)) for name, trial in self.trials.items() if name != ORIGINAL)
        return next((Choice(trial.candidate, row.values) for trial, row in rows if row), self._baseline)

    @property
    def _nominal(self) -> Contest:
        return nominal_of(self.contests)

    def _contest(self, trial: Trial, share: float = 1.0) -> Trial:
        """The smallest shape goes first: it is the cheapest to search, and each is a start for the next."""
        name, earlier = trial.candidate.name, dict(enumerate(trial.shapes))
        for contest in sorted(self.contests, key=lambda contest: contest.workload.nbytes):
            own = contest.enter(earlier.get(contest.shape or 0, trial), share)
            if self.workloads:
                log.info("%s at %s: %s", name, contest.workload.name, summary(own))
        for own in [contest.trials[name] for contest in self.contests]:
            if own.choice and not own.verdict.accepted:
                self._disqualify(own.choice, own.verdict)
        self.best = self._nominal.best
        return self._record(self._combined(name))

    def _combined(self, name: str) -> Trial:
        shapes = tuple(contest.trials[name] for contest in self.contests) if self.workloads else ()
        return replace(self._nominal.trials[name], shapes=shapes)

    def _disqualify(self, choice: Choice, verdict: Verdict) -> None:
        """At every shape."""
        for contest in self.contests:
            contest.disqualify(choice, verdict)
        self.trials[choice.candidate.name] = self._combined(choice.candidate.name)

    def _record(self, trial: Trial) -> Trial:
        is_rejected_rewrite = trial.candidate.name != ORIGINAL and trial.candidate.code and not trial.verdict.accepted
        if is_rejected_rewrite and (advice := self.kernel.block_advice(trial.candidate.code)):
            trial = replace(trial, verdict=replace(trial.verdict, warnings=(*trial.verdict.warnings, advice)))
        self.trials[trial.candidate.name] = trial
        if not trial.shapes:
            log.info("%s: %s", trial.candidate.name, summary(trial))
        return trial

    def _settle(self) -> Sequence[Speedup | None]:
        """Decides what ships. Gives its gain at each shape, or None where it is the original."""
        if self.workloads:
            settled = settle(self.workbench, self.contests, self._baseline)
            speedups, self.best = settled.speedups, settled.dispatch.choice_at(self._nominal.workload)
            self.dispatcher, self.dispatch = settled.dispatcher, settled.dispatch if settled.dispatcher else None
            self.warnings += settled.warnings
            for choice, verdict in settled.dropped:
                self._disqualify(choice, verdict)
            verdicts = [win.verdict for contest in self.contests for win in contest.wins if win.choice == self.best]
        else:
            contest, before = self._nominal, self._nominal.best
            speedups = (contest.final_speedup(self.warnings.append),)
            self.best = self.best if contest.best == before else contest.best
            verdicts = [win.verdict for win in contest.wins]
        for verdict in [self.dispatcher.verdict] if self.dispatcher else verdicts[-1:]:
            self.warnings += verdict.warnings
        return speedups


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
        return f"{swept}, best {time_of(trial.time_ms)}"
    against = "its defaults" if trial.candidate.name == ORIGINAL else trial.against
    before, after = times_of(speedup.baseline_ms, speedup.challenger_ms)
    outcome = "confirmed" if trial.won else "no confirmed gain"
    return f"{swept}, best {after} beside {before}, {speedup} against {against}: {outcome}"


def _first_line(text: str) -> str:
    lines = text.splitlines() or [""]
    errors = [line for line in lines if " error: " in line]
    return (errors[0] if errors and lines[0].endswith(":") else lines[0])[:200]
