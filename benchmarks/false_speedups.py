"""How often noise is called a gain, and how often a real gain of 10% is found.

    false_speedups.py [RUNS]

The peer is the usual rule: a sweep's best time counts if it is 1% under the default's.
"""

import sys

from peers import cold_start, tournament_for

from kernelwright.kernel.test import Test
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tournament import Tournament

# SALT changes the binary and not the work. Each unit of SAVED drops one pass of eleven.
SOURCE = """
#define SALT 0
#define SAVED 0
volatile int salt = SALT;
void smooth(float *out, const float *x, int n) {
    for (volatile int pass = SAVED + 0 * salt; pass < 11; pass++) {
        float level = 0;
        for (int i = 0; i < n; i++) out[i] = level = 0.5f * level + x[i];
    }
}
"""
TEST = Test("user", "n = dim(100_000)\ninput = [np.zeros(n, 'f'), rng.random(n, 'f'), n]", "user")
RUNS = int((sys.argv[1:] or ["100"])[0])

with cold_start() as folder:
    path = folder / "smooth.c"
    path.write_text(SOURCE)
    for label, knobs in {"no real gain": {"SALT": (0, 1, 2, 3)}, "a real gain of 10%": {"SAVED": (0, 1)}}.items():
        ours, usual, finished = 0, 0, {}
        with tournament_for(Problem(path, knobs=knobs), TEST, finished=finished) as first:
            for _ in range(RUNS):
                finished.clear()  # runs share their builds and inputs, but no measurement
                tournament = Tournament(first.workbench)
                tournament.tests = first.tests
                rows = tournament.tune_original(listed=True).sweep.measurements
                ours += tournament.finish("smooth", folder).status == "improved"
                default = next(row for row in rows if not any(row.values.values()))
                usual += min(row.time_ms for row in rows) < 0.99 * default.time_ms
        print(f"{label}: called improved in {ours} of {RUNS} runs; by the usual rule, in {usual}", flush=True)
