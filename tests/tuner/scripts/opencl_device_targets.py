"""A generated kernel with an included header, whose results become a header for the application."""

import kernel_tuner as kt
import numpy as np


def generate(params):
    return f"""
    #include "cost.h"
    __kernel void fill(__global float *out) {{ out[get_global_id(0)] = cost({params["block_size_x"]}, IDEAL); }}
    """


knobs = {"block_size_x": [4]}
options = ["-I kernels/include", "-DIDEAL=2", "-cl-fast-relaxed-math"]
args, answer = [np.zeros(64, np.float32)], [np.full(64, 2, np.float32)]
rows, env = kt.tune_kernel("fill", generate, 64, args, knobs, lang="OpenCL", compiler_options=options, answer=answer)

kt.store_results("fill.json", "fill", generate({"block_size_x": 4}), knobs, 64, rows, env)
kt.create_device_targets("fill.h", "fill.json")
with open("fill.h") as header:
    print(header.read())
