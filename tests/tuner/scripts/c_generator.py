"""The source is written anew for each configuration, by a function or by a method."""

import numpy as np
from kernel_tuner import run_kernel, tune_kernel


class Power:
    def __init__(self, exponent):
        self.exponent = exponent

    def source(self, params):
        product = " * ".join(["x[i]"] * self.exponent)
        body = f"y[i] = {product}; i++; " * params["copies"]
        return f"float power(long *y, long *x) {{ for (int i = 0; i < 12;) {{ {body} }} return {len(body)}; }}"


x = np.arange(12, dtype=np.int64)
arguments = [np.zeros_like(x), x]

tune_kernel("power", Power(3).source, 12, arguments, {"copies": [4, 1, 3]}, lang="C", answer=[x**3, None])
squares, _ = run_kernel("power", lambda params: Power(2).source(params), 12, arguments, {"copies": 2}, lang="c")
assert (squares == x**2).all()
