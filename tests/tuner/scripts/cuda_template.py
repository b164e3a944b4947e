"""Knobs are the template's arguments, and no macro is defined."""

import kernel_tuner as kt
import numpy as np

code = """
template <typename T, int Threads>
__global__ void negate(T *values, int n) {
    int i = blockIdx.x * Threads + threadIdx.x;
    if (i < n) values[i] = -values[i];
}
"""
values = np.arange(300.0)
args = [values, np.int32(300)]
knobs = {"real": ["double"], "block_size_x": [32, 96]}

kt.tune_kernel("negate<real, block_size_x>", code, 300, args, knobs, defines={}, answer=[-values, None])
