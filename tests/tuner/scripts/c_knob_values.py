"""Values of knobs that are not a list of ints."""

import numpy as np
from kernel_tuner import tune_kernel

code = """
#define True 1
#define False 0
QUALIFIER float mixed() { return count * ratio + flag + (TERM); }
"""
usual = {"count": [1], "ratio": [2], "flag": [0], "TERM": [0], "QUALIFIER": [""]}

tune_kernel("mixed", code, 1, [], usual | {"count": range(2, 4), "ratio": (0.25,), "flag": [True]})
tune_kernel("mixed", code, 1, [], usual | {"count": list(2 ** np.arange(2)), "ratio": [np.float32(1.5)]}, cache="np")
tune_kernel("mixed", code, 1, [], usual | {"TERM": ["count + 4", "-1"], "QUALIFIER": ["__attribute__((cold))"]})
