"""A named compiler, and options in each of their spellings. With none, nothing is optimised."""

import numpy as np
from kernel_tuner import tune_kernel

values = np.zeros(4, np.int32)
tune_kernel("offset", "kernels/offset.c", 4, [values, np.int32(4)], {"CHUNK": [1, 4]}, compiler="gcc")

code = """
#include <math.h>
#include <cost.h>
float price(float angle) {
#ifdef __OPTIMIZE__
    return cost(K, IDEAL) + floorf(10 * cosf(angle));
#else
    return cost(K, IDEAL);
#endif
}
"""
for options in (
    ["-Ikernels/include", "-DIDEAL=1"],
    ["-I", "kernels/include", "-D", "IDEAL=2", "-O2", "-lm"],
    ["-isystem", "kernels/../kernels/include", "-DIDEAL=(1 + 3)", "-std=c++17", "-Wall"],
):
    tune_kernel("price", code, 1, [np.float32(1)], {"K": [2]}, compiler="g++", compiler_options=options)
