"""What the bench needs of a language."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import Device, Launch
from kernelwright.devices.program import Program
from kernelwright.tuner.bench.values import Instance


class Backend(ABC):
    """Builds instances as Kernel Tuner's backend for their language does. Building is thread-safe."""

    device: Device
    arguments: Arguments
    """The caller's come first."""
    slots: Sequence[int]
    """Where each of the caller's is found after a launch."""
    name: str
    max_threads: int
    units: dict[str, str]
    environment: dict[str, Any]
    restart_seconds: float
    """About what it costs to stop a launch."""
    max_joined = 1
    """How many instances one compiler call may take."""

    @abstractmethod
    def build(self, instance: Instance) -> Program:
        """Raises CandidateError."""

    def drafts(self, instances: Sequence[Instance]) -> list[Program] | None:
        """From one compiler call. None where these must be built one by one."""
        return None

    @abstractmethod
    def milliseconds(self, launch: Launch, warm_ups: int) -> list[float]:
        """The time of each call after the warm-ups, as a row gives it."""

    @abstractmethod
    def close(self) -> None: ...
