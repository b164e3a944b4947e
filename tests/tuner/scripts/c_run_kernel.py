"""`run_kernel` as a unit test, with arrays and scalars of each kind."""

import numpy as np
from kernel_tuner import run_kernel

code = """
#include <stdint.h>
void mix(double *wide, int16_t *grid, const uint8_t *bytes, uint64_t big, float gain, int8_t sign) {
    for (int i = 0; i < 6; i++) {
        wide[i] = gain * bytes[i] + (big >> 40);
        grid[i] = sign * i * SCALE;
    }
}
"""
arrays = [np.zeros(6), np.zeros((2, 3), np.int16), np.arange(250, 256, dtype=np.uint8)]
scalars = [np.uint64(3 << 40), np.float32(0.5), np.int8(-1)]

wide, grid, *_ = run_kernel("mix", code, 6, arrays + scalars, {"SCALE": 10})
assert wide[0] == 128
assert grid.tolist() == [[0, -10, -20], [-30, -40, -50]]
run_kernel("mix", code.replace("SCALE", "1"), 1, arrays + scalars, {}, lang="C", quiet=True)
