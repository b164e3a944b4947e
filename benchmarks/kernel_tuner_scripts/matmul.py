"""A tiled C matmul in 96 configurations, with Kernel Tuner's defaults and an answer check.

    matmul.py [N]

It prints the winner.
"""

import json
import sys
from pathlib import Path

import kernel_tuner
import numpy as np

SPACE = {"TILE_I": [1, 4, 16, 64], "TILE_J": [8, 16, 32, 64, 256, 1024], "TILE_K": [2, 8, 32, 128]}
TIMER = """
#include <omp.h>
extern "C" float timed(float *c, float *a, float *b, int n) {
    double start = omp_get_wtime();
    matmul(c, a, b, n);
    return 1e3 * (omp_get_wtime() - start);
}
"""

n = int(sys.argv[1]) if len(sys.argv) > 1 else 1024
source = (Path(__file__).parent.parent / "kernels" / "tiled_matmul.c").read_text() + TIMER
a, b = np.random.default_rng(0).standard_normal((2, n, n), dtype=np.float32)
answer = (a.astype(np.float64) @ b).astype(np.float32)

rows, _ = kernel_tuner.tune_kernel(
    "timed", source, n, [np.zeros_like(a), a, b, np.int32(n)], SPACE,
    lang="C", compiler_options=["-O3", "-march=native", "-fopenmp"],
    answer=[answer, None, None, None], atol=1e-2, quiet=True,
)  # fmt: skip
best = min(rows, key=lambda row: row["time"])
print(json.dumps({knob: best[knob] for knob in SPACE}))
