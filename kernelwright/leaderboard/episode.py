"""What both environments share: named observations, and a benchmark and reward that a policy may not change."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from types import NoneType
from typing import Any

from gymnasium import Space

from kernelwright.errors import suggest
from kernelwright.leaderboard.contest import PolicyError
from kernelwright.leaderboard.dataset import Dataset, name_in


class Values(Space[Any]):
    """All values of one Python type."""

    def __init__(self, kind: type) -> None:
        super().__init__()
        self._kind = kind

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return self._kind()

    def contains(self, x: Any) -> bool:
        return isinstance(x, self._kind)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Values) and self._kind is other._kind

    def __hash__(self) -> int:
        return hash(self._kind)

    def __repr__(self) -> str:
        return f"Values({self._kind.__name__})"


@dataclass(frozen=True)
class Observation:
    """One way to look at an environment's state."""

    space: Space[Any]
    read: Callable[[Any], Any]
    """Takes the environment."""


@dataclass(frozen=True)
class Reward:
    """One way to score a step."""

    id: str
    deterministic: bool = True


_NOTHING = Observation(Values(NoneType), lambda _: None)


class Observations:
    """`env.observation[name]` reads one observation now."""

    def __init__(self, env: Episode) -> None:
        self._env = env

    def __getitem__(self, name: str) -> Any:
        return self._env._named(name).read(self._env)

    @property
    def spaces(self) -> dict[str, Space[Any]]:
        return {name: observation.space for name, observation in self._env._observations().items()}


class Episode(ABC):
    """What the environments share, from one reset to the next."""

    _REWARD: Reward

    def __init__(self, dataset: Dataset, benchmark: str | None) -> None:
        self._dataset = dataset
        self._name = dataset.find(benchmark) if benchmark else next(iter(dataset.files))
        self._actions: list[int] = []
        self._pinned = False
        self._chosen: str | None = None

    @property
    @abstractmethod
    def episode_reward(self) -> float:
        """The sum of the rewards so far."""

    @abstractmethod
    def commandline(self) -> str:
        """A command that repeats the actions so far."""

    @abstractmethod
    def reset(self) -> Any: ...

    @abstractmethod
    def _observations(self) -> dict[str, Observation]: ...

    def pin(self) -> None:
        """From now on the evaluation's rules hold."""
        self._pinned = True

    @property
    def actions(self) -> list[int]:
        return list(self._actions)

    @property
    def benchmarks(self) -> list[str]:
        return [self._dataset.uri(name) for name in self._dataset.files]

    @property
    def benchmark(self) -> str:
        return self._dataset.uri(self._name)

    @benchmark.setter
    def benchmark(self, benchmark: str) -> None:
        if self._name in (benchmark, name_in(str(benchmark))):
            return
        if self._pinned:
            raise PolicyError("A policy may not change the benchmark.", "The evaluation gives it each one in turn.")
        self._name = self._dataset.find(str(benchmark))
        self.reset()

    @property
    def reward_space(self) -> Reward:
        return self._REWARD

    @reward_space.setter
    def reward_space(self, reward: Reward | str | None) -> None:
        if reward not in (self._REWARD, self._REWARD.id):
            raise PolicyError("A policy may not change the reward.", f"It is always {self._REWARD.id}.")

    @property
    def observation(self) -> Observations:
        return Observations(self)

    @property
    def observation_space(self) -> Space[Any]:
        return self._named(self._chosen).space

    @observation_space.setter
    def observation_space(self, name: str | Space[Any] | None) -> None:
        """A name, None, or a space that was read from here."""
        if isinstance(name, Space):
            name = next((key for key in (None, *self._observations()) if self._named(key).space is name), repr(name))
        self._named(name)
        self._chosen = name

    def _observe(self) -> Any:
        return self._named(self._chosen).read(self)

    def _named(self, name: str | None) -> Observation:
        if name is None:
            return _NOTHING
        if name not in self._observations():
            raise PolicyError(f"There is no observation '{name}'.", suggest(str(name), self._observations()))
        return self._observations()[name]
