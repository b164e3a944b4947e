"""Metrics as functions and strings that build on each other, and objectives other than time."""

from collections import OrderedDict

from kernel_tuner import tune_kernel

code = "float batch() { return 2 + size; }"
knobs = OrderedDict(size=[1, 6])

metrics = OrderedDict()
metrics["GB/s"] = lambda p: p["size"] / p["time"]
metrics["watts"] = "10 * size + 0.5"
metrics["joules"] = "watts * time / 1000"
metrics["samples"] = lambda p: len(p.get("times", ()))


def best(**options):
    return tune_kernel("batch", code, 1, [], knobs, metrics=metrics, **options)[1]["best_config"]


assert best()["size"] == 1
assert best(objective="GB/s")["size"] == 6
assert best(objective="joules", objective_higher_is_better=True)["size"] == 6
assert len(best(objectives={"time": False, "GB/s": True})) == 2
