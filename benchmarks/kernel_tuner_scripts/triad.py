"""An OpenCL triad in 24 configurations, with Kernel Tuner's defaults and an answer check.

    triad.py [N]

It prints the winner.
"""

import json
import sys
from pathlib import Path

import kernel_tuner
import numpy as np

SPACE = {"block_size_x": [32, 64, 128, 256, 512, 1024], "ITEMS": [1, 2, 4, 8]}

n = int(sys.argv[1]) if len(sys.argv) > 1 else 2**26
source = (Path(__file__).parent.parent / "kernels" / "triad.cl").read_text()
x, y = np.random.default_rng(0).random((2, n), dtype=np.float32)
gain = np.float32(1.5)

rows, _ = kernel_tuner.tune_kernel(
    "triad", source, n, [np.zeros_like(x), x, y, gain, np.int32(n)], SPACE,
    lang="OpenCL", grid_div_x=["block_size_x", "ITEMS"],
    answer=[x + gain * y, None, None, None, None], atol=1e-5, quiet=True,
)  # fmt: skip
best = min(rows, key=lambda row: row["time"])
print(json.dumps({knob: best[knob] for knob in SPACE}))
