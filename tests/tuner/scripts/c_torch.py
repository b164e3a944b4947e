"""Tensors as arguments and as the answer."""

import numpy as np
import torch
from kernel_tuner import run_kernel, tune_kernel

code = """
float relu(float *y, const float *x, int n) {
    for (int i = 0; i < n; i++) y[i] = x[i] > 0 ? x[i] : 0;
    return pace;
}
"""
x = torch.linspace(-1, 1, 24).reshape(4, 6)
arguments = [torch.zeros_like(x), x, np.int32(24)]

tune_kernel("relu", code, 24, arguments, {"pace": [2, 1]}, answer=[x.relu(), None, None])
y = run_kernel("relu", code, 24, arguments, {"pace": 1})[0]
assert torch.equal(y, x.relu())
