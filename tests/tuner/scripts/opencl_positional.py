"""Twelve arguments by position, a size that no block divides, and a metric."""

import json

import numpy as np
from kernel_tuner import tune_kernel

code = """
__kernel void blend(__global float *y, __global const float *x, float weight, int n) {
    int i = get_group_id(0) * block_size_x + get_local_id(0);
    if (i < n) y[i] += weight * (x[i] - y[i]);
}
"""
n = 10007
x, y = np.random.default_rng(3).random((2, n), dtype=np.float32)
args = [y, x, np.float32(0.25), np.int32(n)]
answer = [y + 0.25 * (x - y), None, None, None]
knobs = {"block_size_x": [48, 64, 1 << 20]}
metrics = {"GB/s": lambda p: 12e-6 * n / p["time"]}

rows, env = tune_kernel("blend", code, n, args, knobs, None, None, None, None, answer, 1e-5, None, metrics=metrics)

env["note"] = "blend"
with open("blend.json", "w") as file:
    json.dump({"rows": rows, "env": env}, file)
print(env["device_name"], env["platform_name"])
