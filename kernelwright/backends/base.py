"""The interface that every backend offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Protocol, runtime_checkable

from kernelwright.backends.arena import Arena, Placement
from kernelwright.errors import CandidateError, SetupError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.sandbox.policy import Limits

CPU = "cpu"
ENTRY = "kernelwright_entry"


class Flavour(Enum):
    PLAIN = "plain"
    WIDER = "wider"
    """Built as PLAIN is, from a source that computes in wider precision. It is never timed or shipped."""
    REORDERED = "reordered"
    """The compiler may regroup float arithmetic: a way to see how much rounding matters."""
    RACE_DETECTOR = "race_detector"


@dataclass(frozen=True)
class BuildSettings:
    language: str
    limits: Limits = field(default_factory=Limits)
    flags: tuple[str, ...] = ()
    """Added to the backend's own, for the original and every candidate alike."""
    backend: str | None = None
    """By default, the best one for the language that works here."""
    device: str | None = None


@dataclass(frozen=True)
class Build:
    path: Path
    digest: str
    """Equal for identical binaries."""
    threaded: bool
    flavour: Flavour = Flavour.PLAIN
    details: tuple[tuple[str, int | str], ...] = ()
    """What the sweep's row should say of it, such as its registers, and under `launch` how to launch it."""
    entry: str = field(default=ENTRY, kw_only=True)

    @property
    def is_draft(self) -> bool:
        """It shares a binary with other configurations: good for a first look, but not what would be shipped."""
        return self.entry != ENTRY


@dataclass(frozen=True)
class Launch:
    outputs: list[list[Array]]
    """Each argument set after the launch. These are views, valid until the arena's next use."""
    seconds: float
    """Mean time of the timed calls, by the worker's clock."""
    unexplained_seconds: float
    """How much longer the whole request took by the supervisor's clock than the worker claims."""
    busy_cores: float


class OutOfBoundsError(CandidateError):
    def __init__(self, slot: int, side: str) -> None:
        super().__init__("out_of_bounds", f"It wrote {side} of argument {slot + 1}.")
        self.slot, self.side = slot, side


class UnsupportedError(CandidateError):
    """The backend lacks a feature. This says nothing about whether the kernel is right."""

    def __init__(self, feature: str, backend: str, hint: str = "") -> None:
        message = f"The {backend} backend does not support {feature}, so the kernel was not judged. {hint}"
        super().__init__("unsupported", message.strip())
        self.feature = feature


class UnavailableError(SetupError):
    """A backend's library or device is missing, so the language's next backend is tried."""


def require_within(what: str, need: int, limit: int, remedy: str) -> None:
    if need > limit:
        raise CandidateError("resource_limit", f"It needs {need:,} {what}; the limit is {limit:,}. {remedy}")


class Worker(Protocol):
    """A confined process that launches builds. It restarts after any failure."""

    def launch(
        self,
        build: Build,
        argument_sets: Sequence[Sequence[Array]],
        placement: Placement,
        seconds: float,
        untimed: int = 0,
        cold: bool = False,
    ) -> Launch:
        """Calls the kernel once per set, back to back. The first `untimed` calls warm it up.

        Raises CandidateError on a crash, a timeout, a broken limit or a write out of bounds.
        """

    @property
    def threads(self) -> int:
        """How many threads the worker holds now."""

    def close(self) -> None: ...


class Backend(Protocol):
    cores: int
    device_key: str
    """Names the hardware that is timed, for a lock. Every backend that runs on the processor has CPU."""
    can_time: bool
    """False for an emulator, which gives verdicts only."""

    def describe(self, source: Source, name: str | None) -> Signature: ...

    def build(self, kernel: Kernel, code: str, flavour: Flavour = Flavour.PLAIN) -> Build:
        """Compiles `code`, which has `kernel`'s signature, or raises CandidateError. Thread-safe."""

    def worker(self, arena: Arena, threads: int | None = None) -> Worker:
        """With `threads`, the worker is for checking: its idle threads sleep, so busy cores mean work."""

    def race_detector(self) -> str | None:
        """The name of the tool behind Flavour.RACE_DETECTOR, if it is installed."""

    def remarks(self, kernel: Kernel, code: str) -> str:
        """What the compiler made of `code`, in a few lines for a model: vectorised loops, or registers."""

    def environment(self) -> dict[str, str]:
        """The device, compiler and flags."""

    def close(self) -> None: ...


@runtime_checkable
class Drafter(Protocol):
    """A backend that can build many configurations in one compiler call."""

    def drafts(self, kernel: Kernel, codes: Sequence[str]) -> list[Build] | None:
        """None where these must be built one by one. Thread-safe."""
