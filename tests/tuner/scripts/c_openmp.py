"""The number of threads is a knob, and floats are passed for vectors of them."""

import numpy as np
from kernel_tuner import tune_kernel

code = """
#include <omp.h>
typedef float lanes __attribute__((vector_size(4 * width)));

extern "C" float halve(lanes *out, int *team, const lanes *x, int n) {
    #pragma omp parallel for num_threads(threads)
    for (int i = 0; i < n / width; i++) {
        out[i] = x[i] * 0.5f;
        if (i == 0) *team = omp_get_num_threads();
    }
    return 12.0f / (*team * width);
}
"""
x = np.linspace(-1, 1, 2048, dtype=np.float32)
arguments = [np.empty_like(x), np.zeros(1, np.int32), x, np.int32(x.size)]
knobs = {"threads": [1, 3], "width": [1, 4]}

tune_kernel("halve", code, 0, arguments, knobs, answer=[x / 2, None, None, None], compiler_options=["-fopenmp", "-O1"])
