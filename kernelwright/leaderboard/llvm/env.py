"""CompilerGym's `llvm-ic-v0` environment, on the installed LLVM."""

from __future__ import annotations

import copy
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box

from kernelwright.errors import CandidateError
from kernelwright.leaderboard.dataset import Dataset, open_dataset
from kernelwright.leaderboard.episode import Episode, Observation, Reward, Values
from kernelwright.leaderboard.llvm.features import FEATURES, inst_count
from kernelwright.leaderboard.llvm.optimiser import Module, optimiser_of
from kernelwright.leaderboard.llvm.passes import PassSpace
from kernelwright.leaderboard.llvm.program import PROGRAMS, load_program
from kernelwright.leaderboard.llvm.toolchain import find_toolchain

log = logging.getLogger(__name__)

Step = tuple[Any, float, bool, dict[str, Any]]


@dataclass(frozen=True)
class State:
    """Where an episode stands."""

    benchmark: str
    reward: float
    walltime: float
    commandline: str


class LlvmEnv(Episode):
    """An action runs a pass. Its reward is the instructions that it removes, over those that -Oz removes."""

    _REWARD = Reward("IrInstructionCountOz")

    def __init__(
        self,
        benchmark: str | None = None,
        dataset: str | Path | Dataset | None = None,
        *,
        observation_space: str | None = None,
        reward_space: str = _REWARD.id,
        pass_seconds: float = 60.0,
    ) -> None:
        self._optimiser = optimiser_of(find_toolchain())
        self._pass_seconds = pass_seconds
        self.action_space = PassSpace(self._optimiser)
        super().__init__(open_dataset(PROGRAMS, dataset), benchmark)
        self.observation_space = observation_space
        self.reward_space = reward_space
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(self, benchmark: str | None = None) -> Any:
        if benchmark is not None:
            self.benchmark = benchmark
        self._program = load_program(self._optimiser, self._dataset, self._name)
        self._module = Module(self._optimiser, self._program.source)
        self._counters = self._program.counters
        self._actions = []
        self._started = time.perf_counter()
        self._failure = ""
        return self._observe()

    def step(self, action: Any) -> Step:
        """(observation, reward, done, info). Only a pass that crashes or hangs ends an episode."""
        return self.multistep(action if isinstance(action, list | tuple) else [action])

    def multistep(self, actions: Iterable[Any]) -> Step:
        before = self._count
        for action in [self.action_space.number(action) for action in actions]:
            if self._failure:
                break
            try:
                self._counters = self._module.run(self.action_space.pipeline(action), self._pass_seconds)
            except CandidateError as error:
                how = "hung" if error.reason == "timeout" else "crashed"
                self._failure = f"The pass {self.action_space.flags[action]} {how} on {self.benchmark}."
                log.warning("%s %s", self._failure, error)
            else:
                self._actions.append(action)
        info = {"error_details": self._failure} if self._failure else {}
        return self._observe(), self._program.reward(before - self._count), bool(self._failure), info

    def fork(self) -> LlvmEnv:
        """An independent copy, which is free to change its benchmark."""
        twin = copy.copy(self)
        twin._module, twin._actions, twin._pinned = self._module.clone(), list(self._actions), False
        return twin

    def apply(self, state: State) -> None:
        self.reset(state.benchmark)
        self.multistep(self.commandline_to_actions(state.commandline))

    def close(self) -> None:
        self._module.unload()

    def seed(self, seed: int | None = None) -> None:
        self.action_space.seed(seed)

    @property
    def episode_reward(self) -> float:
        return self._program.reward(self._program.count - self._count)

    @property
    def in_episode(self) -> bool:
        return not self._failure

    @property
    def state(self) -> State:
        return State(self.benchmark, self.episode_reward, time.perf_counter() - self._started, self.commandline())

    @property
    def ir(self) -> str:
        return self._module.text()

    def commandline(self) -> str:
        return self.action_space.to_string(self._actions)

    def commandline_to_actions(self, commandline: str) -> list[int]:
        return self.action_space.from_string(commandline)

    def write_ir(self, path: str | Path) -> Path:
        Path(path).write_text(self.ir, encoding="utf-8")
        return Path(path)

    def write_bitcode(self, path: str | Path) -> Path:
        Path(path).write_bytes(self.observation["Bitcode"])
        return Path(path)

    @property
    def _count(self) -> int:
        return int(self._counters[0])

    def _observations(self) -> dict[str, Observation]:
        return _OBSERVATIONS


def _counts(*shape: int) -> Box:
    return Box(0, np.iinfo(np.int64).max - 1, shape, np.int64)


_OBSERVATIONS = {
    "Ir": Observation(Values(str), lambda env: env.ir),
    "Bitcode": Observation(Values(bytes), lambda env: env._module.bitcode()),
    "InstCount": Observation(_counts(len(FEATURES)), lambda env: inst_count(env._counters)),
    "InstCountDict": Observation(
        Values(dict), lambda env: dict(zip(FEATURES, inst_count(env._counters).tolist(), strict=True))
    ),
    "InstCountNorm": Observation(
        Box(0, 1, (len(FEATURES) - 1,)), lambda env: (inst_count(env._counters)[1:] / env._count).astype(np.float32)
    ),
    "IrInstructionCount": Observation(Values(int), lambda env: env._count),
    "IrInstructionCountO0": Observation(Values(int), lambda env: env._program.count),
    "IrInstructionCountOz": Observation(Values(int), lambda env: env._program.oz_count),
}
