"""What checking, sweeping and confirming produce."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from kernelwright.kernel.appraisal import Appraisal
from kernelwright.kernel.figures import times_in_ratio
from kernelwright.kernel.knobs import Configuration, Value
from kernelwright.kernel.scorer import Scorer
from kernelwright.kernel.workloads import Rule, Sizes, Workload, variant_for

ORIGINAL, DISPATCHER = "original", "dispatcher"
HINT = "\nHint: "
"""In a verdict's detail, it starts what only the user can act on."""
SweepBudget: TypeAlias = Literal["seconds", "configurations"]
Unchanged: TypeAlias = Literal["budget", "noise", "rejected", "no_gain", "nothing_to_tune", "not_timed"]


@dataclass(frozen=True)
class Candidate:
    """A source that may replace the original. The original, with its knobs, is the first one."""

    name: str
    code: str
    knobs: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    """The values to try."""
    restrictions: tuple[str, ...] = ()
    parent: str | None = None
    note: str = field(default="", compare=False)
    """What its author said of it."""


@dataclass(frozen=True)
class Choice:
    """A candidate with values for its knobs. With no values, it is the source as written."""

    candidate: Candidate
    values: Configuration = field(default_factory=dict)


@dataclass(frozen=True)
class Mismatch:
    """Where an argument differs from what the original gives."""

    argument: str
    index: tuple[int, ...]
    wanted: str
    got: str
    count: int
    size: int
    pattern: str = ""
    allowed: str = ""

    def __str__(self) -> str:
        place = f"{self.argument}[{', '.join(map(str, self.index))}]" if self.index else self.argument
        return (
            f"{place} is {self.got}, but should be {self.wanted}{f' ({self.allowed})' if self.allowed else ''}. "
            f"{self.count:,} of {self.size:,} values differ{f': {self.pattern}' if self.pattern else ''}."
        )


@dataclass(frozen=True)
class Verdict:
    """Whether a candidate is right; and if not, where and why."""

    reason: str | None
    """None if the candidate is accepted; else a stable code, listed in docs/promises.md."""
    detail: str
    seed: int | None = None
    shape: str | None = None
    mismatch: Mismatch | None = None
    reproduce: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def accepted(self) -> bool:
        return self.reason is None

    def __str__(self) -> str:
        outcome = "Not judged" if self.reason == "unsupported" else "Rejected"
        lines = [f"{outcome} ({self.reason}): {self.detail}" if self.reason else f"Accepted. {self.detail}"]
        lines += [f"Reproduce with: {self.reproduce}"] if self.reproduce else []
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])


@dataclass(frozen=True)
class Measurement:
    """One row of a sweep."""

    values: Configuration
    status: str
    """`ok`, `cut_off` (stopped as a clear loser), or a verdict's reason code."""
    times_ms: tuple[float, ...] = ()
    """For `cut_off`, the time at which it was stopped."""
    detail: str = ""
    """Why it failed; or, where nothing is timed, what it passed."""
    build: dict[str, int | str] = field(default_factory=dict)
    """What the backend says of the binary, such as `registers`, `shared_bytes` and how to `launch` it."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The user's, at `time_ms`."""

    @property
    def facts(self) -> Configuration:
        return {**self.build, **self.values}

    @property
    def time_ms(self) -> float | None:
        return statistics.median(self.times_ms) if self.times_ms else None

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "cut_off")


@dataclass(frozen=True)
class Sweep:
    """The measurements of one candidate's configurations, and their winner."""

    measurements: tuple[Measurement, ...]
    winner: Measurement | None
    """The fastest configuration that passed the whole gate on new seeds."""
    verdict: Verdict | None
    """The winner's; or, with no winner, the last rejection."""
    seconds: float
    cut_short_by: SweepBudget | None = None
    scorer: Scorer | None = None
    """Set if the user gave metrics or an objective."""


@dataclass(frozen=True)
class Profile:
    """What a model may want to know of one configuration, beyond its time."""

    remarks: str
    """The compiler's."""
    bytes_moved: int
    """The least that a launch must read and write: each argument once."""
    peak_bytes_per_second: float | None
    """Of a plain copy of as many bytes on this device: a lower bound. None if its times were unsteady."""


@dataclass(frozen=True)
class Speedup:
    """A challenger's gain over a baseline, from interleaved pairs of launches."""

    ratio: float
    interval: tuple[float, float]
    confirmed: bool
    baseline_times_ms: tuple[float, ...]
    challenger_times_ms: tuple[float, ...]
    confidence: float
    warnings: tuple[str, ...] = ()
    ran_out_of_time: bool = False
    """More pairs would have been timed, had there been time."""
    objective: str | None = None
    """Set if `confirmed` is about that, and not about time. `ratio` is always of times."""
    objective_gain: tuple[float, float, float] | None = None
    """Its estimate, low end and high end."""

    @property
    def judged(self) -> tuple[float, float, float]:
        return self.objective_gain or (self.ratio, *self.interval)

    @property
    def baseline_ms(self) -> float:
        """At the moments when the challenger took `challenger_ms`. Two medians would not be in the pairs' ratio."""
        return times_in_ratio(self.ratio, statistics.median(self.challenger_times_ms))[0]

    @property
    def challenger_ms(self) -> float:
        """The median."""
        return times_in_ratio(self.ratio, statistics.median(self.challenger_times_ms))[1]

    def __str__(self) -> str:
        text = f"{self.ratio:.2f}x ({self.interval[0]:.2f} to {self.interval[1]:.2f})"
        return f"{text} in time and {self.judged[0]:.2f}x in {self.objective}" if self.objective else text


@dataclass(frozen=True)
class Confirmation:
    """Whether a challenger is really faster. With neither field set, the two are the same binary."""

    speedup: Speedup | None = None
    verdict: Verdict | None = None
    """Set if the challenger was caught out while it was timed."""

    @property
    def confirmed(self) -> bool:
        return self.speedup is not None and self.speedup.confirmed


@dataclass(frozen=True)
class Judgement:
    """Of PyTorch code: whether it is right, and if so how it compares with the baselines."""

    verdict: Verdict
    appraisal: Appraisal | None = None


@dataclass(frozen=True)
class Trial:
    """One candidate's way through check, sweep and confirmation, as far as it got."""

    candidate: Candidate
    verdict: Verdict
    sweep: Sweep | None = None
    confirmation: Confirmation | None = None
    against: str | None = None
    """The candidate that it had to beat."""
    shapes: tuple[Trial, ...] = ()
    """With several timed shapes, its trial at each, in order. The fields above are then the nominal shape's."""

    @property
    def choice(self) -> Choice | None:
        return Choice(self.candidate, self.sweep.winner.values) if self.sweep and self.sweep.winner else None

    @property
    def time_ms(self) -> float | None:
        """None unless it is right."""
        return self.sweep.winner.time_ms if self.verdict.accepted and self.sweep and self.sweep.winner else None

    @property
    def won(self) -> bool:
        return self.confirmation is not None and self.confirmation.confirmed

    @property
    def won_anywhere(self) -> bool:
        return any(trial.won for trial in self.shapes or (self,))


@dataclass(frozen=True)
class Requirements:
    """What it takes to use one configuration in the user's own program."""

    build_line: str | None = None
    needs: tuple[str, ...] = ()
    """The flags and instruction sets without which it does not build, or is another program."""
    other_sizes: tuple[Configuration, ...] = ()
    """The other settings of its size macros that it passed with."""
    tied_to: Configuration = field(default_factory=dict)
    """Their values, unless it passed with others."""
    fails_elsewhere: bool = False
    launch_arguments: tuple[str, ...] = ()
    """For `<<< >>>`: its grid, block and shared bytes in terms of its parameters, where they can be said so."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Field:
    """The choices from which variants are picked. The first is the original."""

    contenders: tuple[Choice, ...]
    winners: tuple[int, ...]
    """By shape, the position of its confirmed winner."""
    pinned: tuple[int, ...] = ()
    """The shapes that must get the original."""
    may_dispatch: bool = True
    accused: tuple[int, ...] = ()
    """The variants of a plan that turned out wrong. Unless some of them prove to be at fault, all are dropped."""
    doubtful_sizes: tuple[Sizes, ...] = ()
    """Where it may have been wrong. Whatever ships is checked there."""


@dataclass(frozen=True)
class Dispatch:
    """Which variant runs at which size."""

    variants: tuple[Choice, ...]
    rules: tuple[Rule, ...] = (Rule((), 0),)
    edges: tuple[Workload, ...] = ()
    """The nearest sizes on either side of each boundary."""
    warnings: tuple[str, ...] = ()
    dropped: dict[int, Verdict] = field(default_factory=dict)
    """By position in the field, the contenders that turned out wrong."""

    def choice_at(self, workload: Workload) -> Choice:
        return self.variants[variant_for(self.rules, workload.scalars)]


@dataclass(frozen=True)
class Dispatcher:
    """The one thing to ship for several variants. If its verdict is a rejection, the rest may be empty."""

    verdict: Verdict
    code: str = ""
    """The user's whole source, as it is to ship."""
    entry: str = ""
    """What to call: the original's entry point, or a launcher of its own. Empty where a table chooses."""
    files: dict[str, str] = field(default_factory=dict)
    """The text of what else ships, by file name."""
    requirements: Requirements = field(default_factory=Requirements)


@dataclass(frozen=True)
class ShapeResult:
    """What the thing to ship does at one timed shape."""

    shape: str
    sizes: Sizes
    speedup: float
    speedup_interval: tuple[float, float]
    confirmed: bool
    baseline_ms: float
    best_ms: float
    best_params: Configuration
    best_candidate: str
    """These two name the variant that runs here: the shape's own winner, or one that is as fast within 3%."""
    launch: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    """The user's, at `best_ms`."""
    baseline_metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Branch:
    """One rule of a dispatcher, for people. The first whose condition holds decides."""

    when: str
    candidate: str
    params: Configuration


@dataclass(frozen=True)
class RightRewrite:
    """A rewrite that passed where nothing can be timed, in its first configuration that did."""

    candidate: str
    values: Configuration
    source: str
    """The path of its file, with those values."""
    launch: str
    counts: dict[str, int]
    """Of one launch at the nominal size, or at what that was cut to."""
    patch: str | None = None


@dataclass(frozen=True)
class Result:
    """The outcome for one kernel. Its fields are the keys of `--json`."""

    kernel: str
    status: Literal["improved", "unchanged", "failed"]
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    tuning_speedup: float | None = None
    rewriting_speedup: float | None = None
    baseline_ms: float | None = None
    best_ms: float | None = None
    best_params: Configuration = field(default_factory=dict)
    best_source: str | None = None
    best_candidate: str | None = None
    launch: str | None = None
    """How to launch `best_source`, for a CUDA or OpenCL kernel."""
    timings: Literal["measured", "replayed", "none"] = "measured"
    right_configurations: tuple[tuple[str, Configuration], ...] = ()
    """Where nothing can be timed: each candidate's name, with values that passed."""
    configs_tried: int = 0
    configs_failed: dict[str, int] = field(default_factory=dict)
    sweep_seconds: float = 0.0
    cache: str | None = None
    mutation_score: float | None = None
    replayed: bool = False
    """Whether the model's replies came from a recording."""
    model_calls: int = 0
    tokens: int = 0
    dollars: float | None = 0.0
    """None where a price is unknown."""
    warnings: tuple[str, ...] = ()
    error: str | None = None
    exit_status: int = 0
    run_id: str | None = None
    mlflow_run_id: str | None = None
    flow_run_id: str | None = None
    right_rewrites: tuple[RightRewrite, ...] = ()
    original_counts: dict[str, int] = field(default_factory=dict)
    """What the counts of `right_rewrites` are to be held against."""
    unchanged_reason: Unchanged | None = None
    unchanged_detail: str | None = None
    """The reason in words, with any lesser ones."""
    patch: str | None = None
    """The path of a diff that `patch -p1` applies from the folder where the command ran."""
    build_line: str | None = None
    needs: tuple[str, ...] = ()
    other_sizes: tuple[Configuration, ...] = ()
    tied_to: Configuration = field(default_factory=dict)
    """For these four, see Requirements."""
    shapes: tuple[ShapeResult, ...] = ()
    """One for each timed shape, in order. With several, the speedups and times above are their geometric means."""
    dispatch: tuple[Branch, ...] = ()
    """Empty unless `best_source` chooses among variants."""
    entry_point: str | None = None
    """What to call in `best_source`, where that is a new launcher."""
    files: tuple[str, ...] = ()
    """The paths of what ships with `best_source`, such as OpenCL's table of choices."""
    objective: str = "time"
    objective_higher_is_better: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    """The user's, at `best_ms`."""
    baseline_metrics: dict[str, float] = field(default_factory=dict)
    appraisal: Appraisal | None = None
    """For PyTorch: the best candidate against eager and torch.compile. `speedup` is then over the faster."""
