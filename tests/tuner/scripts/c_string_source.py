"""A source in a string, a function that times itself, an answer, and all that is returned saved as JSON."""

import json

import numpy
from kernel_tuner import tune_kernel

code = """
#include <time.h>

static double milliseconds() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

float running_max(float *out, const float *x, int n) {
    double start = milliseconds();
    float most = x[0];
    for (int i = 0; i < n; i += STEP)
        for (int j = i; j < i + STEP && j < n; j++) out[j] = most = x[j] > most ? x[j] : most;
    return milliseconds() - start;
}
"""

x = numpy.random.default_rng(0).standard_normal(5000, dtype=numpy.float32)
arguments = [numpy.zeros_like(x), x, numpy.int32(x.size)]
answer = [numpy.maximum.accumulate(x), None, None]

outcome = tune_kernel("running_max", code, x.size, arguments, {"STEP": [1, 4, 16]}, answer=answer)

with open("running_max.json", "w") as file:
    json.dump(outcome, file)
rows, env = outcome
assert env["best_config"] == min(rows, key=lambda row: row["time"])
