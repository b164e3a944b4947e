"""A cache is begun, extended, and then searched with no kernel at all."""

import json
from pathlib import Path

from kernel_tuner import tune_cache, tune_kernel

code = "float steps() { return 9 - a * b; }"
knobs = {"a": [1, 2], "b": [1, 3]}

tune_kernel("steps", code, (8, 2), [], knobs, cache="steps", restrictions=["a == 1"])
rows, _ = tune_kernel("steps", code, (8, 2), [], knobs, cache=Path("steps.json"))
assert [row["compile_time"] > 0 for row in rows] == [False, False, True, True]
print(list(json.loads(Path("steps.json").read_text())["cache"]))

metrics = {"rate": lambda p: 1 / p["time"]}
tune_kernel("steps", "", (8, 2), [], knobs, lang="HIP", cache="steps.json", simulation_mode=True, metrics=metrics)
assert tune_cache("steps.json")[1]["best_config"]["time"] == 3
