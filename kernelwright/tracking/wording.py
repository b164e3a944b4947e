"""A result's figures in words, the same in Prefect, in MLflow and in the report."""

from __future__ import annotations

from collections.abc import Sequence

from kernelwright.kernel.counts import describe_counts
from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.results import ORIGINAL, Result, Trial
from kernelwright.kernel.workloads import Workload
from kernelwright.tracking.shapes import calling_of
from kernelwright.workbench.tournament import summary


def gain_of(result: Result) -> str:
    if result.status == "improved" and result.speedup_interval:
        return f"{result.speedup:.2f}x ({result.speedup_interval[0]:.2f} to {result.speedup_interval[1]:.2f})"
    if result.baseline_ms or result.status == "failed":
        return result.status
    return "tuned" if result.best_ms else "not timed"


def why_of(result: Result) -> str:
    """Why it is unchanged, if it is."""
    return f"unchanged ({result.unchanged_reason}): {result.unchanged_detail}" if result.unchanged_reason else ""


def status_of(trial: Trial) -> str:
    return "rejected" if not trial.verdict.accepted else "improved" if trial.won_anywhere else "unchanged"


def outcome_of(trial: Trial, workloads: Sequence[Workload]) -> str:
    """One line, for any number of shapes."""
    if not (trial.verdict.accepted and any(own.time_ms for own in trial.shapes)):
        return summary(trial)
    won = [workload.name for workload, own in zip(workloads, trial.shapes, strict=True) if own.won]
    return f"a confirmed gain at {len(won)} of {len(workloads)} shapes{': ' if won else ''}{'; '.join(won)}"


def counts_of(result: Result) -> list[tuple[str, str]]:
    """Where nothing was timed: the original and each right rewrite, with what one launch does."""
    named = [(ORIGINAL, result.original_counts), *((one.candidate, one.counts) for one in result.right_rewrites)]
    return [(name, describe_counts(counts)) for name, counts in named if counts]


def shipping_of(result: Result) -> list[str]:
    """How to get an improved result into the user's program."""
    if result.status != "improved":
        return []
    settings = map(spelled, result.other_sizes)
    lines = {
        "to use it": calling_of(result),
        "ships with": ", ".join(result.files),
        "apply with": result.patch and result.run_id and f"kernelwright apply {result.run_id}",
        "build with": result.build_line,
        "needs": "; ".join(result.needs),
        "also checked with": ", and ".join(settings),
    }
    return [f"{label}: {text}" for label, text in lines.items() if text]
