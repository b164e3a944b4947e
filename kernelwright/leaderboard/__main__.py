"""The command in a kernel result's row: tries its configurations again, and prints the reward."""

from __future__ import annotations

import argparse

from kernelwright.kernel.figures import time_of
from kernelwright.leaderboard.command import exiting_on_errors
from kernelwright.leaderboard.tuning.env import KernelEnv, parse_actions

parser = argparse.ArgumentParser("python -m kernelwright.leaderboard", description=__doc__)
parser.add_argument("--test_dataset")
parser.add_argument("--benchmark", required=True)
parser.add_argument("--actions", required=True, help="Numbers of configurations, with commas between them.")
flags = parser.parse_args()

with exiting_on_errors():
    actions = parse_actions(flags.actions)
    env = KernelEnv(flags.benchmark, flags.test_dataset, budget=max(len(actions), 1))
    for action in actions:
        *_, info = env.step(action)
        print(info["configuration"], "failed" if info["time_ms"] is None else time_of(info["time_ms"], 6))
    print(f"reward {env.episode_reward!r}")
