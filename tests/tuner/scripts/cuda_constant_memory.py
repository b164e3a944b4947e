"""`cmem_args`, and a factor of unrolling for which 0 means no pragma."""

import numpy as np
from kernel_tuner import run_kernel, tune_kernel

code = """
__constant__ float coefficients[4];

__global__ void horner(float *y, const float *x, int n) {
    int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    #pragma unroll loop_unroll_factor_k
    for (int k = 0; k < 4; k++) sum = sum * x[i] + coefficients[k];
    y[i] = sum;
}
"""
x = np.arange(-50, 50, dtype=np.float32)
constants = {"coefficients": np.float32([1, -2, 0, 5])}
args = [np.zeros_like(x), x, np.int32(x.size)]

y = run_kernel("horner", code, 100, args, {"block_size_x": 64, "loop_unroll_factor_k": 1}, cmem_args=constants)[0]
assert (y == np.polyval(constants["coefficients"], x)).all()

knobs = {"block_size_x": [32], "loop_unroll_factor_k": [0, 2]}
tune_kernel("horner", code, 100, args, knobs, cmem_args=constants, answer=[y, None, None])
