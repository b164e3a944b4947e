"""Turns what a tournament has settled into a result, and writes the sources that the result names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.common.files import safe_name, write_whole
from kernelwright.kernel.appraisal import Appraisal
from kernelwright.kernel.counts import counts_in
from kernelwright.kernel.figures import factors, geometric_mean, times_in_ratio
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration, defaults, with_values
from kernelwright.kernel.python import knobs as python_knobs
from kernelwright.kernel.results import (
    DISPATCHER,
    ORIGINAL,
    Branch,
    Candidate,
    Choice,
    Dispatch,
    Dispatcher,
    Measurement,
    Result,
    RightRewrite,
    ShapeResult,
    Speedup,
    Trial,
)
from kernelwright.kernel.splice import code_in_file
from kernelwright.workbench.appraising import shortfall, with_gain
from kernelwright.workbench.contest import Contest, nominal_of
from kernelwright.workbench.unchanged import why_unchanged


@dataclass(frozen=True)
class Conclusion:
    """The fields are the tournament's, once nothing more will be measured."""

    kernel: Kernel
    trials: Mapping[str, Trial]
    contests: Sequence[Contest]
    best: Choice
    best_source: Path
    """Written already. Other sources go beside it."""
    dispatch: Dispatch | None
    dispatcher: Dispatcher | None
    spent: str | None
    """A model's budget that ran out."""

    def result(
        self, name: str, environment: Mapping[str, str], speedups: Sequence[Speedup | None], appraisal: Appraisal | None
    ) -> Result:
        """There is a speedup for each contest, or None where the original ships."""
        rows = [row for contest in self.contests for _, row in _rows(contest.trials)]
        result = Result(
            kernel=name,
            status="unchanged",
            speedup=1.0,
            speedup_interval=(1.0, 1.0),
            tuning_speedup=1.0,
            rewriting_speedup=1.0,
            best_params=self._values(self.best),
            best_source=str(self.best_source),
            best_candidate=self.best.candidate.name,
            launch=self._launch(self.best, nominal_of(self.contests)),
            configs_tried=len(rows),
            configs_failed=dict(Counter(row.status for row in rows if row.failed)),
            cache=environment["cache"],
            appraisal=appraisal,
        )
        if environment["timings"] == "none":
            result = self._untimed(result)
        elif appraisal:
            result = self._appraised(result, appraisal)
        else:
            result = self._timed(result, list(map(self._shape_result, self.contests, speedups)))
        return self._dispatched(result, self.dispatch, self.dispatcher) if self.dispatch and self.dispatcher else result

    def _timed(self, result: Result, shapes: list[ShapeResult]) -> Result:
        ratio = geometric_mean([shape.speedup for shape in shapes])
        baseline_ms, best_ms = times_in_ratio(ratio, geometric_mean([shape.best_ms for shape in shapes]))
        result = replace(result, shapes=tuple(shapes), baseline_ms=baseline_ms, best_ms=best_ms)
        if not any(shape.confirmed for shape in shapes):
            trials = [own for trial in self.trials.values() for own in trial.shapes or (trial,)]
            reason, detail = why_unchanged(trials, self.spent)
            return replace(result, unchanged_reason=reason, unchanged_detail=detail)
        pairs = zip(shapes, self.contests, strict=True)
        by_knobs = [shape.speedup if shape.best_candidate == ORIGINAL else own.tuning_gain for shape, own in pairs]
        tuning, rewriting = factors(ratio, geometric_mean(by_knobs))
        low, high = (geometric_mean([shape.speedup_interval[end] for shape in shapes]) for end in (0, 1))
        result = replace(result, status="improved", speedup=ratio, speedup_interval=(low, high))
        return replace(result, tuning_speedup=tuning, rewriting_speedup=rewriting)

    def _untimed(self, result: Result) -> Result:
        right = tuple((name, row.values) for name, row in _rows(self.trials) if not row.failed)
        result = replace(result, timings="none", right_configurations=right, unchanged_reason="not_timed")
        result = replace(result, unchanged_detail="The virtual GPU checks kernels, but cannot time them.")
        original = counted_row(self.kernel, self.trials.get(ORIGINAL))
        counts = counts_in(original.build) if original else {}
        return replace(result, right_rewrites=tuple(self._right_rewrites()), original_counts=counts)

    def _appraised(self, result: Result, appraisal: Appraisal) -> Result:
        (contest,) = self.contests
        result = self._timed(result, [with_gain(self._shape_result(contest, None), appraisal)])
        rewrites = tuple(self._right_rewrites())
        if result.status == "improved":
            return replace(result, right_rewrites=rewrites)
        if rewrites and not appraisal.gains:
            detail = "The right rewrites need a GPU. The virtual GPU checks them, but cannot time them."
            return replace(result, right_rewrites=rewrites, unchanged_reason="not_timed", unchanged_detail=detail)
        # What beats only eager may still serve a program that cannot use torch.compile.
        if (wins := contest.wins) and wins[-1].sweep and (winner := wins[-1].sweep.winner):
            rewrites = (self._right_rewrite(wins[-1].candidate, winner), *rewrites)
            result = replace(result, unchanged_reason="no_gain", unchanged_detail=shortfall(appraisal))
        return replace(result, right_rewrites=rewrites)

    def _dispatched(self, result: Result, dispatch: Dispatch, dispatcher: Dispatcher) -> Result:
        for name, text in dispatcher.files.items():
            write_whole(self.best_source.parent / name, text)
        chosen = [(str(rule), dispatch.variants[rule.variant]) for rule in dispatch.rules]
        branches = tuple(Branch(when, choice.candidate.name, self._values(choice)) for when, choice in chosen)
        entry = dispatcher.entry if dispatcher.entry not in ("", self.kernel.name) else None
        result = replace(result, best_candidate=DISPATCHER, best_params={}, launch=None, dispatch=branches)
        return replace(
            result, entry_point=entry, files=tuple(str(self.best_source.parent / name) for name in dispatcher.files)
        )

    def _shape_result(self, contest: Contest, speedup: Speedup | None) -> ShapeResult:
        workload, ms = contest.workload, contest.baseline_ms
        choice = self.dispatch.choice_at(workload) if self.dispatch else self.best
        found = ShapeResult(
            workload.label, workload.sizes, 1.0, (1.0, 1.0), False, ms, ms,
            self._values(choice), choice.candidate.name, self._launch(choice, contest),
        )  # fmt: skip
        if speedup is None:
            return found
        found = replace(found, speedup=speedup.ratio, speedup_interval=speedup.interval, confirmed=speedup.confirmed)
        return replace(found, baseline_ms=speedup.baseline_ms, best_ms=speedup.challenger_ms)

    def _right_rewrites(self) -> Iterator[RightRewrite]:
        """Those that were not timed."""
        for name, trial in self.trials.items():
            if name != ORIGINAL and trial.time_ms is None and (row := counted_row(self.kernel, trial)):
                yield self._right_rewrite(trial.candidate, row)

    def _right_rewrite(self, candidate: Candidate, row: Measurement) -> RightRewrite:
        path = self.best_source.parent / f"{safe_name(candidate.name)}{self.kernel.source.suffix}"
        write_whole(path, code_of(self.kernel, Choice(candidate, row.values)))
        launch = str(row.build.get("launch", ""))
        return RightRewrite(candidate.name, row.values, str(path), launch, counts_in(row.build))

    def _values(self, choice: Choice) -> Configuration:
        return self.kernel.defaults if choice == baseline_of(self.kernel) else choice.values

    def _launch(self, choice: Choice, contest: Contest) -> str | None:
        name, values = choice.candidate.name, self._values(choice)
        rows = (row for other, row in _rows(contest.trials) if (other, values | row.values) == (name, values))
        launch = next((row.build.get("launch") for row in rows), None)
        return str(launch) if launch else None


def baseline_of(kernel: Kernel) -> Choice:
    """The original, as it is written."""
    return Choice(Candidate(ORIGINAL, kernel.code))


def code_of(kernel: Kernel, choice: Choice) -> str:
    """The user's whole source, with the candidate in it."""
    source = replace(kernel.source, text=code_in_file(kernel, choice.candidate))
    return with_values(source, choice.values, choice.values.keys() - choice.candidate.knobs.keys(), kernel.flagged)


def counted_row(kernel: Kernel, trial: Trial | None) -> Measurement | None:
    """Where nothing is timed: the candidate's defaults if they were right, or else any values that were."""
    if not (trial and trial.sweep and trial.verdict.accepted):
        return None
    is_python = kernel.source.is_python
    read = python_knobs.defaults if is_python else defaults
    written = kernel.defaults if trial.candidate.name == ORIGINAL else read(trial.candidate.code)
    rows = [row for row in trial.sweep.measurements if counts_in(row.build) or (is_python and not row.failed)]
    return min(rows, key=lambda row: written | row.values != written, default=None)


def _rows(trials: Mapping[str, Trial]) -> list[tuple[str, Measurement]]:
    return [(name, row) for name, trial in trials.items() if trial.sweep for row in trial.sweep.measurements]
