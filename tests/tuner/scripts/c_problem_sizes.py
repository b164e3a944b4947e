"""Each form of `problem_size`."""

import numpy as np
from kernel_tuner import tune_kernel

knobs = {"block_size_x": [8], "rows": [3]}
for problem_size, grid in [
    (100, 130101),
    (np.prod([8, 9]), 90101),
    ((64, 5), 80501),
    ([17, np.int32(2), 7], 30207),
    ("rows * 16", 60101),
    (("block_size_x", "rows + 1", 2), 10402),
    (lambda p: 40 * p["rows"], 150101),
    (lambda p: (8, p["rows"], "2 * rows"), 10306),
]:
    rows, _ = tune_kernel("geometry", "kernels/geometry.cc", problem_size, [], knobs)
    assert rows[0]["time"] == grid
