"""`kernelwright compare`."""

from __future__ import annotations

from dataclasses import asdict
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

import typer

from kernelwright.cli import common

if TYPE_CHECKING:
    from kernelwright.tracking.comparison import Comparison
    from kernelwright.tracking.history import PastRun, PastShape


def compare(
    first: Annotated[str, typer.Argument(metavar="RUN|KERNEL", help="A run's id; or alone, a kernel's name.")],
    second: Annotated[str | None, typer.Argument(metavar="[RUN]", help="The run to compare it with.")] = None,
    kernel: Annotated[str | None, typer.Option(metavar="NAME", help="Which one, if the runs have several.")] = None,
    last: Annotated[int, typer.Option(min=1, help="How many runs of a kernel's history.")] = 20,
    as_json: common.Json = False,
) -> None:
    """Compare two runs, or show a kernel's history."""
    with common.reporting_errors(as_json, runs=[], comparisons=[]):
        from kernelwright.servers.addresses import join_service
        from kernelwright.tracking.comparison import compared
        from kernelwright.tracking.history import find_run, kernel_history
        from kernelwright.tracking.outbox import deliver_waiting

        join_service()
        deliver_waiting()
        runs = [find_run(first, kernel), find_run(second, kernel)] if second else kernel_history(first, last)
        comparisons = [compared(before, after) for before, after in pairwise(runs)]
    if as_json:
        common.print_json({"runs": list(map(asdict, runs)), "comparisons": list(map(asdict, comparisons))})
    else:
        _print(runs, comparisons)


def _print(runs: list[PastRun], comparisons: list[Comparison]) -> None:
    from kernelwright.cli.progress import printable
    from kernelwright.cli.results import print_table
    from kernelwright.kernel.figures import times_of

    def figures(timed: PastRun | PastShape, change: Comparison | None) -> list[str]:
        times = times_of(timed.baseline_ms, timed.best.ms if timed.best else None)
        return [*times, f"{timed.speedup:.2f}x" if timed.speedup else "", str(change or "")]

    rows = []
    for run, change in zip(runs, [None, *comparisons], strict=True):
        device = run.conditions.get("device", "")
        rows.append([run.run_id, run.mlflow_run_id[:8], run.kernel, device, *figures(run, change)])
        for name, shape in run.shapes.items():
            rows.append(["", "", f"  at {name}", "", *figures(shape, change.shapes.get(name) if change else None)])
    print_table(("run", "in MLflow", "kernel", "device", "baseline", "best", "speedup", "against the run above"), rows)
    if any(run.shapes for run in runs):
        print("Where a run has several shapes, its own row gives their geometric means.")
    for run, comparison in zip(runs[1:], comparisons, strict=True):
        for warning in comparison.warnings:
            print(printable(f"{run.run_id}: warning: {warning}"))
