"""`answer`, `atol` and `verify`, for a function that adds to its output."""

import numpy as np
from kernel_tuner import tune_kernel

code = """
float accumulate(float *total, const float *x, int n) {
    for (int i = 0; i < n; i++) total[i] += x[i] + 0.001f * sloppy;
    return 2 - sloppy;
}
"""
x = np.arange(16, dtype=np.float32).reshape(4, 4)


def tune(**checks):
    arguments = [np.ones_like(x), x, np.int32(x.size)]
    return tune_kernel("accumulate", code, x.size, arguments, {"sloppy": [0, 1]}, **checks)


def same_sum(expected, found, atol=None):
    assert found[1] is None
    return abs(found[0].sum() - expected[0]) < atol


tune(answer=[x.ravel().astype(np.float64) + 1, None, None], atol=0.01)
tune(answer=[(x + 1).sum(), None, None], verify=same_sum, atol=0.1)
tune(answer=[x + 1, x, None], verify=lambda expected, found: found[0].shape == (4, 4) and (found[1] == x).all())
