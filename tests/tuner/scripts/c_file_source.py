"""A file by its relative name, as a Path, and read by the script. Its header is found from the working folder."""

from pathlib import Path

import numpy as np
from kernel_tuner import tune_kernel

path = Path("kernels/offset.c")
for source in (str(path), path.resolve(), path.read_text()):
    values = np.arange(40, dtype=np.int32)
    tune_kernel("offset", source, 40, [values, np.int32(40)], {"CHUNK": [2, 3]}, answer=[values + 7, None])
