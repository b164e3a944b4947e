"""An observer of the user's own, whose result is the objective."""

from kernel_tuner import tune_kernel
from kernel_tuner.observers import BenchmarkObserver


class Launches(BenchmarkObserver):
    count = 0

    def after_finish(self):
        self.count += 1

    def get_results(self):
        return {"launches": float(self.count)}


code = "float idle() { return pause; }"
metrics = {"fitness": lambda p: p["launches"] / p["time"]}
tune_kernel("idle", code, 1, [], {"pause": [4, 2]}, observers=[Launches()], metrics=metrics, objective="fitness")
