"""The module under a short name, with its helpers, and results saved in the T4 format."""

import json

import kernel_tuner as kt
from kernel_tuner.file_utils import store_output_file

knobs = {"block_size_x": [32, 64, 128]}
rows, env = kt.tune_kernel("waste", "float waste() { return grid_size_x * block_size_x - 150; }", 150, [], knobs)

best = kt.util.get_best_config(rows, "time")
assert best == env["best_config"]
print(kt.util.get_config_string(best, ["block_size_x", "time"]))

store_output_file("waste.json", rows, knobs)
with open("waste.json") as file:
    print([(entry["configuration"], entry["invalidity"]) for entry in json.load(file)["results"]])
