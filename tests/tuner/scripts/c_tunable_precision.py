"""An argument whose type is a knob."""

import numpy as np
from kernel_tuner import tune_kernel
from kernel_tuner.accuracy import Tunable

code = "float last(REAL *x) { return sizeof(REAL) + x[3]; }"
x = Tunable("REAL", {"double": np.arange(4.0), "float": np.arange(4, dtype=np.float32)})
tune_kernel("last", code, 4, [x], {"REAL": ["double", "float"]})
