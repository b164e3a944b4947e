"""The seam between searching and measuring."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Any

from kernelwright.tuner.bench.values import CannotRunError, Final, Instance, Outcome, Setup


class Bench:
    """One device with one set of arguments. Close it after use."""

    name: str
    """What Kernel Tuner calls the device, in `Using:` and in cache files."""
    max_threads: int
    units: dict[str, str]
    environment: dict[str, Any]
    """With the keys of Kernel Tuner's backend."""
    can_time: bool
    """False on the virtual GPU."""

    def __init__(self, setup: Setup, sample: Instance | None = None) -> None:
        """Raises CannotRunError, also for what it sees in `sample`, which is any one instance."""
        raise CannotRunError("this language")

    def measure(self, instances: Sequence[Instance]) -> Generator[Outcome, None, None]:
        """One outcome each, in order. It builds ahead in parallel, and may be left at any point."""
        raise NotImplementedError

    def final(self) -> Final | None:
        """Times the leaders again in turns, and confirms the winner. None unless something was timed for least time."""
        raise NotImplementedError

    def run(self, instance: Instance) -> list[Any]:
        """The arguments after one launch, as `run_kernel` returns them. Raises CandidateError."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError
