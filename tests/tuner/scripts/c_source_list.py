"""Two files, of which the first includes the second."""

import numpy as np
from kernel_tuner import tune_kernel

a, b = np.random.default_rng(1).random((2, 300))
files = ["kernels/driver.cc", "kernels/dot.cc"]
arguments = [np.zeros(1), a, b, np.int32(300)]
answer = [np.array([a @ b]), None, None, None]

tune_kernel("driver", files, 1, arguments, {"LANES": [1, 2, 8]}, answer=answer, atol=1e-9, lang="C")
