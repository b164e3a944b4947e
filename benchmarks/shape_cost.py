"""What eight timed shapes cost beside one, each from an empty home, with confirming and shipping the result.

shape_cost.py [filter] [guided] [matmul]
"""

import sys
import time

from peers import KERNELS, SWEEPS, cold_start, tournament_for

from kernelwright.kernel.test import Test
from kernelwright.workbench.problem import Problem

FILTER = """n = dim({})
input = [np.zeros(n, np.float32), rng.random(n + 48, np.float32), rng.random(48, np.float32), n]
"""
KNOBS = {"TILE": (1, 4, 8, 16, 24, 32, 48, 64), "TAPS_AT_ONCE": (1, 8, 16, 48), "SUMS": (1, 2, 4)}
MATMUL = SWEEPS["c256"]
CASES = {
    "filter": (Problem(KERNELS / "unrolled_filter.c", knobs=KNOBS), FILTER, tuple(12 * 4**n for n in range(8))),
    "guided": (
        Problem(KERNELS / "unrolled_filter.c", knobs=KNOBS, max_configs=32),
        FILTER,
        tuple(12 * 4**n for n in range(8)),
    ),
    "matmul": (MATMUL.problem(), MATMUL.test.script.replace("256", "{}"), (12, 24, 40, 64, 100, 128, 200, 256)),
}


def seconds(problem, script):
    with cold_start() as folder:
        started = time.perf_counter()
        with tournament_for(problem, Test("user", script, "user")) as tournament:
            trial = tournament.tune_original(listed=True)
            result = tournament.finish("kernel", folder)
        return time.perf_counter() - started, trial, result


for name in sys.argv[1:] or CASES:
    problem, script, sizes = CASES[name]
    one, trial, _ = seconds(problem, script.format(sizes[-1]))
    eight, _, result = seconds(problem, script.format(sizes))
    print(
        f"{name}, {len(trial.sweep.measurements)} configurations: one shape {one:.1f} s, eight {eight:.1f} s, ", end=""
    )
    print(f"{eight / one:.2f} times as long; {result.status}, {len(result.dispatch) or 1} rules", flush=True)
