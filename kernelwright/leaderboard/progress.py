"""Runs done, time left and the geometric mean so far: a bar on a terminal, and lines elsewhere."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from kernelwright.kernel.figures import number_of
from kernelwright.leaderboard.results import Row
from kernelwright.leaderboard.scores import geometric_mean

_SECONDS_BETWEEN_LINES = 2.0


@contextmanager
def showing_progress(rows: Sequence[Row], total: int) -> Iterator[Callable[[], None]]:
    """Call what it gives whenever `rows` has grown."""
    console = Console(stderr=True)
    columns = TimeElapsedColumn(), BarColumn(15), TextColumn("{task.description}")
    done_before, started, next_line = len(rows), time.monotonic(), 0.0

    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(f"{len(rows)} of {total} runs", total=total, completed=len(rows))

        def update() -> None:
            nonlocal next_line
            now = time.monotonic()
            if len(rows) < total and now < next_line:
                return
            left = timedelta(seconds=round((now - started) / (len(rows) - done_before) * (total - len(rows))))
            status = (
                f"{len(rows)} of {total} runs, {left} left, "
                f"geometric mean {geometric_mean(row.reward for row in rows):.4f}, "
                f"{number_of(statistics.fmean(row.walltime for row in rows))} s a run"
            )
            bar.update(task, completed=len(rows), description=status)
            if not console.is_terminal:
                console.out(status, highlight=False)
                next_line = now + _SECONDS_BETWEEN_LINES

        yield update
