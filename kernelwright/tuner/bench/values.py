"""What goes to the bench, and what comes back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Failure = Literal["compile_error", "refused", "crash", "timeout", "wrong"]
"""`refused` is a launch that the device turned down, such as one with too many registers for its block."""


class CannotRunError(Exception):
    """Kernel Tuner's own runner is needed. The message names what for, as in "Fortran"."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all configurations share. A field with the name of one of Kernel Tuner's arguments means the same."""

    lang: str
    arguments: Sequence[Any]
    device: int = 0
    platform: int = 0
    compiler: str | None = None
    compiler_options: Sequence[str] | None = None
    cmem_args: Mapping[str, Any] | None = None
    answer: Sequence[Any] | None = None
    atol: float = 1e-6
    verify: Callable[..., Any] | None = None
    iterations: int | None = None
    """Honoured in full. Without it there are seven, or fewer long ones if `least_time_wins`."""
    least_time_wins: bool = False
    may_stop_early: bool = False
    """Nothing needs a loser's true time: no cache file, no metric, no strategy that learns from times."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Instance:
    """One configuration, ready to build."""

    name: str
    """Of the kernel. In CUDA it may have template arguments."""
    source: str
    """With its `#define` lines."""
    block: tuple[int, int, int] = (1, 1, 1)
    grid: tuple[int, int, int] = (1, 1, 1)
    """In blocks."""
    shared_bytes: int = 0
    suffix: str | None = None
    """Of the user's file, with its dot, if the source came from one."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The prepared text of each secondary source, by the name under which `source` includes it."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What became of one instance. Times are in milliseconds."""

    times: tuple[float, ...] = ()
    """Of each launch that counts. Empty after a failure, and on a device that cannot time."""
    is_lower_bound: bool = False
    """Its one launch was stopped, so it takes longer than `times` says, and its result was not checked."""
    failure: Failure | None = None
    message: str = ""
    disagreement: str = ""
    """With no `answer` or `verify`, how its result differs from `disagrees_with`'s."""
    disagrees_with: Instance | None = None
    compile_ms: float = 0.0
    verification_ms: float = 0.0
    benchmark_ms: float = 0.0

    @property
    def time(self) -> float:
        """The mean, as in Kernel Tuner."""
        return sum(self.times) / len(self.times)


@dataclass(frozen=True, kw_only=True)
class Final:
    """The end of a search for the least time."""

    outcomes: Mapping[Instance, Outcome]
    """For those that were timed again. They replace the earlier ones, and the least time of all is the winner's."""
    winner: Instance
    runner_up: Instance | None = None
    ratio: float = 1.0
    """The runner-up's time over the winner's, on samples that played no part in choosing the two."""
    interval: tuple[float, float] = (1.0, 1.0)
    is_confirmed: bool = False
    """If not, the two cannot be told apart."""
