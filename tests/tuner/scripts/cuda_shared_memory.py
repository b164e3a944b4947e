"""`smem_args` as a number, a string and a function."""

import numpy as np
from kernel_tuner import tune_kernel

code = """
extern "C" __global__ void swap_pairs(int *values) {
    extern __shared__ int staged[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    staged[threadIdx.x] = values[i];
    __syncthreads();
    values[i] = staged[threadIdx.x ^ 1];
}
"""
values = np.arange(128, dtype=np.int32)

for size in (256, "4 * block_size_x", lambda p: p["block_size_x"] * values.itemsize):
    knobs = {"block_size_x": [64]}
    tune_kernel("swap_pairs", code, 128, [values], knobs, smem_args={"size": size}, answer=[values ^ 1], lang="CUDA")
