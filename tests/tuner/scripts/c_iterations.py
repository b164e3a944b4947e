"""`iterations` sets the number of samples, and what a function returns need not be a time."""

from kernel_tuner import tune_kernel

code = """
#include <math.h>
float score() { return quality == 2 ? INFINITY : -1.5f * quality; }
"""
for iterations in (1, 32):
    rows, env = tune_kernel("score", code, 1, [], {"quality": [0, 1, 2]}, iterations=iterations, quiet=iterations > 1)
    assert [len(row["times"]) for row in rows] == [env["iterations"]] * 3 == [iterations] * 3
    assert env["best_config"]["time"] == -1.5
