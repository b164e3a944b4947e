"""How soon a search of a live space holds a configuration within 5% of the best, beside Kernel Tuner's.

Each run's leaders are timed again afterwards, side by side, and the fastest of all is the best. Our clock
includes making the tests. Kernel Tuner is stopped at twelve times our median, so its time may be a bound.
"""

import argparse
import math
import random
import statistics
import time
from datetime import datetime

import numpy as np
from peers import KERNELS, Sweep, cold_start, plain_kernel_tuner, side_by_side, tournament_for

from kernelwright.workbench.problem import Problem

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--strategy", default="pso", help="Kernel Tuner's; this one does best in search_quality.py")
parser.add_argument("--seeds", type=int, default=5)
parser.add_argument("--size", type=int, default=1024)
parser.add_argument("--seconds", type=float, default=200, help="the most that a run of Kernel Tuner gets")
OPTIONS = parser.parse_args()
SOURCE, N, BUDGET = KERNELS / "blocked_matmul.c", OPTIONS.size, 100
KNOBS = {"ROWS": (1, 2, 3, 4, 6, 8), "COLS": (4, 8, 16, 24, 32, 64), "DEPTH": (4, 8, 16, 64, 256, 1024)}
KNOBS |= {"TILES_DOWN": (1, 4, 16, 64), "TILES_ACROSS": (1, 4, 16, 64)}
SWEEP = Sweep(SOURCE, "matmul", str(N), KNOBS)
STRATEGY, SEEDS = OPTIONS.strategy, range(OPTIONS.seeds)


class Stamped(dict):
    """Notes when each measurement is finished."""

    def __setitem__(self, digest, row):
        super().__setitem__(digest, (time.time(), row))


def ours(seed):
    started, finished = time.time(), Stamped()
    problem = Problem(SOURCE, knobs=KNOBS, max_configs=BUDGET, seed=seed)
    with cold_start(), tournament_for(problem, SWEEP.test, finished=finished) as tournament:
        tournament.workbench.sweep(tournament.original(listed=True))
    rows = [
        (at - started, tuple(row.values[k] for k in KNOBS), row.time_ms)
        for at, row in finished.values()
        if row.status == "ok"
    ]
    return leaders(rows)


def theirs(seed, seconds):
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (Kernel Tuner draws from it)
    started, options = time.time(), {"time_limit": seconds, "max_fevals": 10_000}
    with cold_start():
        _, rows = plain_kernel_tuner(SWEEP, strategy=STRATEGY, strategy_options=options)
    stamps = [datetime.fromisoformat(row["timestamp"]).timestamp() - started for row in rows]
    return leaders(
        sorted((at, tuple(row[k] for k in KNOBS), row["time"]) for at, row in zip(stamps, rows, strict=True))
    )


def leaders(rows):
    """Each configuration that was the best so far, unless it is far behind the run's last."""
    found = []
    for row in rows:
        found += [row] if not found or row[2] < found[-1][2] else []
    return [(at, values) for at, values, ms in found if ms < 1.3 * found[-1][2]]


def arrivals(runs):
    everyone = list({values for run in runs for _, values in run})
    times = side_by_side(SWEEP, [dict(zip(KNOBS, values, strict=True)) for values in everyone], turns=15)
    good = {values for values, ms in zip(everyone, times, strict=True) if ms <= 1.05 * min(times)}
    return [min((at for at, values in run if values in good), default=math.inf) for run in runs]


our_runs = [ours(seed) for seed in SEEDS]
cap = min(12 * statistics.median(arrivals(our_runs)), OPTIONS.seconds)
times = arrivals(our_runs + [theirs(seed, cap) for seed in SEEDS])
our_times, their_times = times[: len(SEEDS)], times[len(SEEDS) :]
print(f"{math.prod(map(len, KNOBS.values()))} configurations; seconds until within 5% of the best, by seed")
print("kernelwright:", [round(at, 1) for at in our_times])
print(f"{STRATEGY} (stopped at {cap:.0f} s):", [round(at, 1) for at in their_times])
their_median = statistics.median(their_times)
ratio = min(cap, their_median) / statistics.median(our_times)
print(f"median: {'more than ' if their_median > cap else ''}{ratio:.1f}x sooner")
