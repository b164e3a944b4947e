"""A plain kernel of the same file gives the answer for a tiled one, in two dimensions."""

import kernel_tuner
import numpy as np

height, width = 21, 50
matrix = np.arange(height * width, dtype=np.int32).reshape(height, width)
args = [np.zeros((width, height), np.int32), matrix, np.int32(width), np.int32(height)]

block = {"block_size_x": 8, "block_size_y": 8}
reference = kernel_tuner.run_kernel("plain", "kernels/transpose.cl", (width, height), args, block, lang="OpenCL")
assert (reference[0] == matrix.T).all()
assert not args[0].any()

kernel_tuner.tune_kernel(
    "strips",
    "kernels/transpose.cl",
    (width, height),
    args,
    {"WX": [4, 16], "WY": [2], "ROWS": [1, 4]},
    block_size_names=["WX", "WY"],
    grid_div_y=["WY", "ROWS"],
    restrictions=["WX * ROWS == 16"],
    answer=[reference[0], None, None, None],
    lang="opencl",
    platform=0,
    device=0,
)
