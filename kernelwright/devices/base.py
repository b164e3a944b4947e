"""What every device offers: memory that holds arguments, and workers that launch programs on it."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernelwright.common.locks import MachineLock
from kernelwright.devices.arguments import Arguments, Outputs
from kernelwright.devices.cpu.facts import usable_cores
from kernelwright.devices.layout import LARGE_BYTES, Layout, Placement, Zone
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError, SetupError
from kernelwright.kernel.figures import number_of
from kernelwright.sandbox.policy import MIB

CPU = "cpu"
_EXCLUSIVE_BYTES = 256 * MIB
"""Less is never worth freeing for another memory's sake."""


class OutOfBoundsError(CandidateError):
    """A launch changed a guard zone."""

    def __init__(self, zone: Zone) -> None:
        super().__init__("out_of_bounds", f"It wrote {zone.side} of argument {zone.slot + 1}.")
        self.slot, self.side = zone.slot, zone.side


class UnsupportedError(CandidateError):
    """The backend lacks a feature. This says nothing about whether the kernel is right."""

    def __init__(self, feature: str, who: str, hint: str = "") -> None:
        message = f"{who} does not support {feature}, so the kernel was not judged. {hint}"
        super().__init__("unsupported", message.strip())
        self.feature = feature


class LibraryError(UnsupportedError):
    """A launcher calls a library that is missing here, or cannot run."""

    def __init__(self, library: str, who: str, hint: str) -> None:
        super().__init__(f"the library {library}", who, hint)
        self.library = library


class UnavailableError(SetupError):
    """A backend cannot work here, so the language's next backend is tried."""


class AbsentError(UnavailableError):
    """The hardware itself is missing, so there is nothing to mend."""


def overdue(timeout: float) -> CandidateError:
    return CandidateError("timeout", f"It did not finish within {number_of(timeout)} s.")


def impossible_time() -> CandidateError:
    return CandidateError("clock_mismatch", "Its process reported a time that cannot be true.")


def require_within(what: str, need: int, limit: int, remedy: str) -> None:
    if need > limit:
        raise CandidateError("resource_limit", f"It needs {need:,} {what}; the limit is {limit:,}. {remedy}")


@dataclass(frozen=True)
class Timing:
    """What the clocks, and a virtual device's own checks, say of one launch."""

    seconds: float
    """Mean time of the timed calls, by the worker's clock."""
    unexplained_seconds: float
    """How much longer the whole request took by the supervisor's clock than the worker claims."""
    busy_cores: float
    is_late: bool = False
    """It ended past its limit, but before it had to be killed."""
    findings: tuple[str, ...] = ()
    """What the device saw that may be a mistake, such as a read of memory that was never written."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """Of instructions and memory traffic, where the device counts them."""
    float_mode: Mapping[str, str] = field(default_factory=dict)
    """The fields of the floating-point mode that a host function left changed, each with the threads that show it."""
    held_bytes: int = 0
    """What the process of a sanitized program or a launcher has allocated or mapped, and not freed."""
    unwritten_scratch: str = ""
    """The finding, if there is one, that a launcher read memory which it allocated and never wrote."""
    each: tuple[float, ...] = ()
    """The seconds of each timed call, where the device has a clock for each."""
    printed: str = ""
    causes: tuple[str, ...] = ()
    """What may explain a wrong answer, but is no sign of a mistake by itself."""


@dataclass(frozen=True)
class Launch:
    """A launch's timing, and each set of arguments after it."""

    timing: Timing
    outputs: list[Outputs]


class Device(ABC):
    """Hardware that runs programs."""

    can_time = True
    """False for an emulator, which gives verdicts only."""
    is_processor = True
    """If so, no compiler may run while it times."""
    runs_host_code = False
    """If so, every program can remember and work between launches, and only a new process is sure to forget."""
    shuffles_threads = False
    """If so, every launch is a search for races."""
    guards = "guard pages"
    """How it finds accesses outside the arrays, in a verdict's words."""
    thread_counts: tuple[int, ...] = ()
    """Those to check a threaded program at. Empty where the device chooses its own threads."""
    caveats: tuple[str, ...] = ()
    """What every verdict on it must add."""

    def __init__(self, key: str) -> None:
        """`key` names the hardware. Two runs that timed on it together would both be wrong."""
        self.key, self.lock, self.cores = key, MachineLock(key), usable_cores()
        self.memories = weakref.WeakSet[Memory]()

    def memory(self) -> Memory:
        """No worker can see the memory of another call."""
        self.memories.add(memory := self._new_memory())
        return memory

    def release_memory(self, but: Memory | None = None) -> None:
        for memory in self.memories:
            if memory is not but:
                memory.release()

    @abstractmethod
    def worker(self, memory: Memory, threads: int | None = None) -> Worker:
        """`threads` counts only on a device that has `thread_counts`."""

    def race_worker(self, memory: Memory) -> Worker:
        """For programs that are built as Variant.RACE_DETECTOR."""
        return self.worker(memory)

    def unusual_workers(self, memory: Memory) -> dict[str, Worker]:
        """With teams of threads that another machine or caller may give, by their descriptions."""
        return {}

    def emulation_seconds(self, program: Program, arguments: Arguments) -> float:
        """What a right launch may take beyond the original's time, only because the device is not real."""
        return 0.0

    def counting_worker(self, memory: Memory) -> Worker:
        """Its launches also count memory traffic, on a device that can. They are slower."""
        return self.worker(memory)

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The backend, the hardware and its driver."""

    def summary(self) -> str:
        """What the backend could run on here, in a line."""
        return self.environment()["device"]

    def close(self) -> None:
        for memory in self.memories:
            memory.close()

    @abstractmethod
    def _new_memory(self) -> Memory: ...


class Memory(ABC):
    """Buffers that stay on a device from launch to launch. Workers may share it: only one is ever awake."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._holds: dict[int, tuple[int, int]] = {}
        """By offset, the size and digest of what is known to lie there."""

    @abstractmethod
    def lay_out(self, sets: Sequence[Arguments], placement: Placement) -> Layout:
        """Raises CandidateError if they do not fit the device."""

    def reserve(self, layout: Layout) -> None:
        if layout.nbytes >= _EXCLUSIVE_BYTES:
            self.device.release_memory(but=self)
        self._allocate(layout)

    @abstractmethod
    def put(self, layout: Layout, sets: Sequence[Arguments], resident: bool) -> None:
        """Writes the arguments and their guards. If `resident`, only what may have changed is restored."""

    @abstractmethod
    def inspect(self, layout: Layout, sets: Sequence[Arguments], resident: bool) -> list[Outputs]:
        """After a launch. If `resident`, large arrays are only digested. Raises OutOfBoundsError."""

    @abstractmethod
    def wipe(self, layout: Layout) -> None:
        """Leaves no earlier data or result there for a new worker to find."""

    def trust(self, layout: Layout, sets: Sequence[Arguments], slots: Collection[int]) -> None:
        """Takes these arrays to be as they were put."""
        for offsets, arguments in zip(layout.offsets, sets, strict=True):
            self._holds |= {offsets[slot]: (arguments.sizes[slot], arguments.digests[slot]) for slot in slots}

    def forget(self) -> None:
        """After a failure, which may have damaged anything."""
        self._holds.clear()

    @abstractmethod
    def release(self) -> None:
        """Frees what is large. It is put there again when it is next needed."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _allocate(self, layout: Layout) -> None: ...

    def _take_holds(self, layout: Layout) -> dict[int, tuple[int, int]]:
        """What is known of the layout's bytes. The launch that follows makes it unknown."""
        inside = [offset for offset in self._holds if (offset >= LARGE_BYTES) == layout.is_large]
        return {offset: self._holds.pop(offset) for offset in inside}


class Worker(ABC):
    """A confined process that launches programs. It restarts after any failure."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.findings: dict[str, dict[str, str]] = {}
        """By a program's digest, the first finding at each place in its source."""

    def launch(
        self,
        program: Program,
        sets: Sequence[Arguments],
        placement: Placement,
        timeout: float,
        *,
        warm_ups: int = 0,
        cold: bool = False,
        resident: bool = False,
        unchanged: Collection[int] = (),
    ) -> Launch:
        """Calls the program once per set, back to back. The first `warm_ups` calls are not timed.

        With `unchanged`, nothing is digested: those slots are taken on trust, and the others will be restored.
        Raises CandidateError on a crash, a timeout, a broken limit or a write out of bounds.
        """
        layout = self.memory.lay_out(sets, placement)
        binary = self._binary(program, sets, placement)
        with self.memory.device.lock:
            try:
                self.memory.reserve(layout)
                self._prepare(program, binary, layout, placement)
                # The data arrives only now, so that nothing can work on it before our clock starts.
                self.memory.put(layout, sets, resident)
                timing = self._run(program, sets, layout, placement, timeout, warm_ups, cold)
                outputs = self.memory.inspect(layout, sets, resident and not unchanged)
                self.memory.trust(layout, sets, unchanged)
            except BaseException as error:
                self.abandon()
                if isinstance(error, CandidateError):
                    self._failed(error, program, sets[0])
                raise
        for finding in timing.findings:
            self.findings.setdefault(program.digest, {}).setdefault(finding.partition(", at ")[2], finding)
        if timing.is_late:
            raise overdue(timeout)
        return Launch(timing, outputs)

    @property
    def threads(self) -> int:
        """How many threads the worker holds now, where they are the program's."""
        return 0

    def abandon(self) -> None:
        """After a failure: whatever a program damaged must not be blamed on the next."""
        self.memory.forget()
        self.close()

    def unload(self) -> None:
        """The next launch finds every program's variables as they were built."""
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    def _failed(self, error: CandidateError, program: Program, arguments: Arguments) -> None:  # noqa: B027
        """May add to the message of a launch's failure."""

    def _binary(self, program: Program, sets: Sequence[Arguments], placement: Placement) -> Path:
        """Any compiling happens here, before the device is locked."""
        return program.binary_for(sets[0], placement is Placement.TIMING)

    @abstractmethod
    def _prepare(self, program: Program, binary: Path, layout: Layout, placement: Placement) -> None: ...

    @abstractmethod
    def _run(
        self,
        program: Program,
        sets: Sequence[Arguments],
        layout: Layout,
        placement: Placement,
        timeout: float,
        warm_ups: int,
        cold: bool,
    ) -> Timing: ...
