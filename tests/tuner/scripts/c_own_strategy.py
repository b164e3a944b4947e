"""A strategy of the user's own, and one of Kernel Tuner's given as a module."""

from kernel_tuner import tune_kernel
from kernel_tuner.strategies import random_sample


class EveryOther:
    def tune(self, searchspace, runner, tuning_options):
        return runner.run(searchspace.sorted_list()[:: tuning_options.strategy_options["step"]], tuning_options)


code = "float falling() { return 60.0f / depth; }"
knobs = {"depth": [1, 2, 3, 4, 5]}

rows, _ = tune_kernel("falling", code, 1, [], knobs, strategy=EveryOther(), strategy_options={"step": 2})
assert [row["depth"] for row in rows] == [1, 3, 5]

options = {"fraction": 1, "time_limit": 600}
tune_kernel("falling", code, 1, [], {"depth": [6]}, strategy=random_sample, strategy_options=options)
