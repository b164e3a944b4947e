"""The number of groups is a knob, so outputs differ, and `verify` adds them up."""

import numpy as np
from kernel_tuner import tune_kernel

code = """
__kernel void count_bits(__global uint *counts, __global const uint4 *words, int n) {
    __local uint count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n / 4; i += groups * block_size_x) {
        uint4 bits = popcount(words[i]);
        atomic_add(&count, bits.x + bits.y + bits.z + bits.w);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) counts[get_group_id(0)] = count;
}
"""
words = np.arange(1024, dtype=np.uint32)
args = [np.zeros(8, np.uint32), words, np.int32(words.size)]


def adds_up(expected, found, atol):
    return found[0].sum() == expected[0]


knobs = {"block_size_x": [16], "groups": [8, 2]}
tune_kernel("count_bits", code, "groups", args, knobs, grid_div_x=[], answer=[5120, None, None], verify=adds_up)
