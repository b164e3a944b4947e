"""What the harness and the table need of a leaderboard."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from kernelwright.errors import InputError, KernelwrightError

if TYPE_CHECKING:
    from kernelwright.leaderboard.dataset import Dataset
    from kernelwright.leaderboard.episode import Episode


class PolicyError(InputError):
    """A policy asked an environment for something that the rules do not allow."""


class InvalidRowError(KernelwrightError):
    """A row's actions do not give a result that counts."""


@dataclass(frozen=True)
class Terms:
    """Scores compare only where these are equal."""

    environment: str
    setting: str
    """The budget, or LLVM's version and target."""
    digest: str
    """Of the dataset's contents."""


class Contest(Protocol):
    """One leaderboard: its environment, benchmarks and score."""

    dataset: Dataset

    @property
    def terms(self) -> Terms: ...

    def prepare(self, name: str) -> None:
        """Loads a benchmark, so that a bad one is found before any policy runs."""

    def start(self, name: str, seed: int) -> Episode:
        """A new environment, ready for its first step."""

    def replay(self, name: str, commandline: str) -> float:
        """The reward that the command's actions earn. Raises InvalidRowError or PolicyError."""
