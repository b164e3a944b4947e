"""Each strategy that is installed, on made-up times. With the same seed, it takes the same path."""

import importlib.util
import random

import numpy as np
from kernel_tuner import tune_kernel
from kernel_tuner.interface import strategy_map

code = "float bowl() { return 1 + (x - 2) * (x - 2) + 0.375f * (y - 4) * (y - 4); }"
knobs = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [1, 2, 4, 8, 16, 32, 64, 128]}
needs = {"skopt": "skopt", "pyatf_strategies": "pyatf", "nsga2": "pymoo", "nsga3": "pymoo", "bayes_opt": "sklearn"}

for name in strategy_map:
    if name in needs and not importlib.util.find_spec(needs[name]):
        continue
    print(name)
    random.seed(5)
    np.random.seed(5)  # noqa: NPY002
    limits = {"restrictions": ["x == y"]} if name == "brute_force" else {"strategy_options": {"max_fevals": 3}}
    tune_kernel("bowl", code, 1, [], knobs, strategy=name, iterations=1, seed=5, **limits)
