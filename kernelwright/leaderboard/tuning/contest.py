"""The kernel tuning leaderboard."""

from __future__ import annotations

from kernelwright.leaderboard.contest import InvalidRowError, Terms
from kernelwright.leaderboard.dataset import open_dataset
from kernelwright.leaderboard.tuning.env import KernelEnv, parse_actions
from kernelwright.leaderboard.tuning.recorded import SPACES, load_space

BUDGET_PREFIX = "budget-"


class KernelContest:
    """The leaderboard of kernel tuning."""

    NAME = "kernel_tuning"

    def __init__(self, dataset: str | None, budget: int) -> None:
        self._budget = budget
        self.dataset = open_dataset(SPACES, dataset)
        self.terms = Terms(self.NAME, f"{BUDGET_PREFIX}{budget}", self.dataset.digest)

    def prepare(self, name: str) -> None:
        load_space(self.dataset, name)

    def start(self, name: str, seed: int) -> KernelEnv:
        env = KernelEnv(name, self.dataset, budget=self._budget)
        env.reset(seed=seed)
        return env

    def replay(self, name: str, commandline: str) -> float:
        actions = parse_actions(commandline.rpartition(" --actions=")[2])
        if len(actions) > self._budget:
            raise InvalidRowError(f"It tries {len(actions)} configurations; the budget is {self._budget}.")
        env = KernelEnv(name, self.dataset, budget=self._budget)
        for action in actions:
            env.step(action)
        return env.episode_reward
