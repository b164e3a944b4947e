"""Kernel tuning as a Gymnasium environment."""

from __future__ import annotations

import operator
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from kernelwright.errors import InputError
from kernelwright.kernel.knobs import Configuration, Value
from kernelwright.leaderboard.contest import PolicyError
from kernelwright.leaderboard.dataset import Dataset, open_dataset
from kernelwright.leaderboard.episode import Episode, Observation, Reward, Values
from kernelwright.leaderboard.tuning.recorded import SPACES, load_space

DEFAULT_BUDGET = 20
_UNTRIED, _FAILED = 0.0, -1.0


class Attempt(NamedTuple):
    """One configuration that a policy tried."""

    action: int
    configuration: Configuration
    time_ms: float | None
    """None if the configuration failed."""


class KernelEnv(Episode, gymnasium.Env[Any, Any]):
    """An action tries a configuration. The rewards add up to the optimum's time over the best time found."""

    _REWARD = Reward("OptimumOverBest")

    def __init__(
        self,
        benchmark: str | None = None,
        dataset: str | Path | Dataset | None = None,
        *,
        budget: int = DEFAULT_BUDGET,
        observation_space: str | None = None,
    ) -> None:
        if budget < 1:
            raise InputError(f"The budget is {budget}.", "Allow at least one evaluation.")
        self._budget, self._loaded = budget, ""
        super().__init__(open_dataset(SPACES, dataset), benchmark)
        self.reset()
        self.observation_space = observation_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`options` may name a `benchmark`."""
        if options and "benchmark" in options:
            self.benchmark = options["benchmark"]
        if self._pinned and self._actions:
            raise PolicyError("A policy may not reset after a step.", "That would give it a second budget.")
        if self._loaded != self._name:
            self._load()
        gymnasium.Env.reset(self, seed=seed)
        if seed is not None:
            self.action_space.seed(seed)
        self._actions = []
        self._times = np.full(len(self._space.configurations), _UNTRIED)
        self._score = 0.0
        return self._observe(), {"remaining": self.remaining}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """`action` is a configuration or its number. Each step costs one evaluation, even a repeat or a failure."""
        action = self._number(action)
        if not self.remaining:
            nothing = {"configuration": None, "time_ms": None, "remaining": 0, "error_details": "The budget is spent."}
            return self._observe(), 0.0, True, False, nothing
        time_ms, before = self._space.times_ms[action], self._score
        self._actions.append(action)
        self._times[action] = _FAILED if time_ms is None else time_ms
        if time_ms is not None:
            self._score = max(before, self._space.optimum_ms / time_ms)
        info = {"configuration": self._space.configuration(action), "time_ms": time_ms, "remaining": self.remaining}
        return self._observe(), self._score - before, not self.remaining, False, info

    def action_of(self, configuration: Mapping[str, Value]) -> int | None:
        """None for a configuration outside the space. Asking costs nothing."""
        return self._space.action_of(configuration)

    @property
    def budget(self) -> int:
        return self._budget

    @property
    def remaining(self) -> int:
        return self._budget - len(self._actions)

    @property
    def episode_reward(self) -> float:
        return self._score

    def commandline(self) -> str:
        actions = ",".join(map(str, self._actions))
        flags = {"test_dataset": self._dataset.location, "benchmark": self.benchmark, "actions": actions}
        words = [f"--{name}={value}" for name, value in flags.items()]
        return shlex.join(["python", "-m", "kernelwright.leaderboard", *words])

    def _load(self) -> None:
        self._space, self._loaded = load_space(self._dataset, self._name), self._name
        size = len(self._space.configurations)
        self.action_space = Discrete(size)
        times = Box(_FAILED, float(np.finfo(np.float32).max), (size,), np.float64)
        self._offered = {**_OBSERVATIONS, "Times": Observation(times, KernelEnv._times_so_far)}

    def _number(self, action: Any) -> int:
        size = len(self._space.configurations)
        try:
            number = self.action_of(action) if isinstance(action, Mapping) else operator.index(action)
        except TypeError:
            number = None
        if number is None or not 0 <= number < size:
            raise PolicyError(
                f"{action!r} is not an action.",
                f'Give a whole number from 0 to {size - 1}, or a configuration from env.observation["Space"].',
            )
        return number

    def _observations(self) -> dict[str, Observation]:
        return self._offered

    def _times_so_far(self) -> NDArray[np.float64]:
        return self._times.copy()

    def _history(self) -> list[Attempt]:
        return [Attempt(n, self._space.configuration(n), self._space.times_ms[n]) for n in self._actions]


_OBSERVATIONS = {
    "Knobs": Observation(Values(dict), lambda env: dict(env._space.knobs)),
    "Space": Observation(Values(list), lambda env: list(map(dict, env._space.configurations))),
    "History": Observation(Values(list), KernelEnv._history),
}


def parse_actions(text: str) -> list[int]:
    if not re.fullmatch(r"(\d{1,10}(,\d{1,10})*)?", text):
        raise PolicyError(f"The actions {text[:40]!r} are not numbers with commas between them.")
    return [int(word) for word in text.split(",") if word]
