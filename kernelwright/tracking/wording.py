"""A result's figures in words, the same in Prefect, in MLflow and in the report."""

from __future__ import annotations

from collections.abc import Sequence

from kernelwright.kernel.appraisal import Appraisal
from kernelwright.kernel.counts import describe_counts
from kernelwright.kernel.figures import times_of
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


def appraisal_of(result: Result) -> list[str]:
    """For PyTorch: how its best candidate stands against both baselines, and under what conditions."""
    if (appraisal := result.appraisal) is None:
        return []
    whose = "" if result.status == "improved" else f" of {appraisal.candidate}"
    return appraisal_lines(appraisal, whose)


def appraisal_lines(appraisal: Appraisal, whose: str = "") -> list[str]:
    lines = [
        f"speedup{whose}: {gain}, {' to '.join(times_of(gain.baseline_ms, gain.best_ms))}" for gain in appraisal.gains
    ]
    if appraisal.own_share is not None:
        lines.append(f"own kernels{whose}: {appraisal.own_share:.0%} of its {appraisal.own_share_of}")
    more = {f"roofline{whose}": appraisal.roofline, "conditions": appraisal.conditions}
    more["shrunk to fit this machine"] = shrunk_sizes(appraisal)
    return lines + [f"{label}: {text}" for label, text in more.items() if text]


def shrunk_sizes(appraisal: Appraisal) -> str:
    return ", ".join(f"{name} from {written:,} to {run:,}" for name, (written, run) in appraisal.shrunk.items())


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
    return [(name, describe_counts(counts)) for name, counts in named if any(counts.values())]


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
