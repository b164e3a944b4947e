"""Launches OpenCL and CUDA kernels through a driver in the sandbox."""

from __future__ import annotations

import itertools
import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import Memory, Timing, Worker, impossible_time, overdue
from kernelwright.devices.discovery import DriverDevice, load_program
from kernelwright.devices.discrete import DiscreteMemory
from kernelwright.devices.layout import Layout, Placement
from kernelwright.devices.passing import passed_arguments, passed_pointers
from kernelwright.devices.program import KernelProgram, Program
from kernelwright.errors import CandidateError, KernelwrightError
from kernelwright.kernel.signature import Signature
from kernelwright.sandbox.job import garbled
from kernelwright.sandbox.remote import Remote, printable

_MAX_LOADED = 64
_FAULTS = ("crash", "out_of_bounds", "divergent_barrier")
_LAUNCHER_FAULTS = ("resource_limit", "hidden_work", "unsupported")
_program_names = map(str, itertools.count())


class DriverWorker(Worker):
    """What workers share, wherever their arguments lie."""

    grace_seconds: float
    """A launch may run this far past its limit before it is killed, because a restart would cost as much."""

    def __init__(self, device: DriverDevice, memory: Memory, counts_traffic: bool = False) -> None:
        super().__init__(memory)
        self._device, self._counts_traffic = device, counts_traffic
        self._driver: Remote | None = None
        self._loaded: dict[tuple[Path, str], str] = {}
        """By binary and entry point, the name that the driver knows it by."""
        self._current = ""

    def unload(self) -> None:
        names, self._loaded = list(self._loaded.values()), {}
        if names and self._driver and self._driver.is_alive:
            with suppress(KernelwrightError):
                self._driver.ask("unload", programs=names)

    def _failed(self, error: CandidateError, program: Program, arguments: Arguments) -> None:
        if isinstance(program, KernelProgram) and error.reason in _FAULTS:
            size = program.geometry.dimensions(arguments.arrays)
            shared = f", with {size.shared_bytes:,} bytes of dynamic shared memory" if size.shared_bytes else ""
            error.message += f" It was launched with grid {size.grid} and block {size.block}{shared}."

    @abstractmethod
    def _ready_driver(self, layout: Layout, placement: Placement) -> Remote: ...

    def _binary(self, program: Program, sets: Sequence[Arguments], placement: Placement) -> Path:
        if isinstance(program, KernelProgram):
            self._device.require_launchable(program, program.geometry.dimensions(sets[0].arrays))
        return super()._binary(program, sets, placement)

    def _prepare(self, program: Program, binary: Path, layout: Layout, placement: Placement) -> None:
        key = binary, program.entry
        if key not in self._loaded and len(self._loaded) >= _MAX_LOADED:
            self.close()
        if (driver := self._ready_driver(layout, placement)) is not self._driver:
            self._driver, self._loaded = driver, {}
        if key not in self._loaded:
            name = next(_program_names)
            self._load(driver, name, program, binary)
            self._loaded[key] = name
        self._current = self._loaded[key]

    def _load(self, driver: Remote, name: str, program: Program, binary: Path) -> None:
        assert isinstance(program, KernelProgram)
        load_program(driver, name, program, binary)

    def _call(self, program: Program, arguments: Arguments, offsets: Sequence[int]) -> dict[str, object]:
        assert isinstance(program, KernelProgram)
        signature, size = program.geometry.signature, program.geometry.dimensions(arguments.arrays)
        call = described_call(signature, program.symbols, arguments, offsets)
        if program.sizes:
            call["arguments"] = list(map(_fitted, call["arguments"], program.sizes))
            call["names"] = call["names"][: len(program.sizes)]
        for local, nbytes in zip(signature.local_arguments, size.local_bytes, strict=True):
            call["arguments"].insert(local.position, ("local", nbytes))
        return {**call, "grid": size.grid, "block": size.block, "shared_bytes": size.shared_bytes}

    def _run(
        self,
        program: Program,
        sets: Sequence[Arguments],
        layout: Layout,
        placement: Placement,
        timeout: float,
        warm_ups: int,
        cold: bool,
    ) -> Timing:
        assert self._driver
        purpose = {"counts_traffic": self._counts_traffic, "is_timed": placement is Placement.TIMING}
        calls = [self._call(program, *pair) | purpose for pair in zip(sets, layout.offsets, strict=True)]
        started = time.perf_counter()
        try:
            reply = self._driver.ask("go", timeout + self.grace_seconds, program=self._current, calls=calls, cold=cold)
        except CandidateError as error:
            raise (overdue(timeout) if error.reason == "timeout" else error) from None
        elapsed = time.perf_counter() - started
        fault, seen = _observations(reply)
        if fault:
            self._driver.close()  # its context is dead
            raise fault
        times, whole, cpu = _credible_times(reply, len(calls), elapsed)
        seconds = max(sum(times[warm_ups:]) / len(times[warm_ups:]), 1e-9)
        seen |= {"each": tuple(times[warm_ups:]), "printed": self._driver.job.output}
        return Timing(seconds, elapsed - whole, cpu / max(whole, 1e-9), sum(times) > timeout, **seen)


class DiscreteWorker(DriverWorker):
    """Its programs are loaded into the process that holds its memory. Closing it leaves the data there."""

    grace_seconds = 2.0
    memory: DiscreteMemory

    def close(self) -> None:
        self.unload()

    def _binary(self, program: Program, sets: Sequence[Arguments], placement: Placement) -> Path:
        if placement is Placement.TIMING:
            _ = self._device.helper  # compiled now, so that no lock is held meanwhile
        return super()._binary(program, sets, placement)

    def _ready_driver(self, layout: Layout, placement: Placement) -> Remote:
        if placement is Placement.TIMING:
            self.memory.load_helper()
        return self.memory.driver


def described_call(
    signature: Signature, symbols: Sequence[str | int], arguments: Arguments, offsets: Sequence[int]
) -> dict[str, Any]:
    """What a driver is told of any call. It knows each constant by one of `symbols`."""
    constants = enumerate(symbols, len(signature.parameters) + (signature.returns is not None))
    return {
        "arguments": passed_arguments(signature, arguments, offsets),
        "pointers": passed_pointers(signature, arguments, offsets),
        "names": [parameter.name for parameter in signature.parameters],
        "constants": [(symbol, offsets[slot], arguments.sizes[slot]) for slot, symbol in constants],
    }


def _fitted(argument: tuple[Any, ...], size: int) -> tuple[Any, ...]:
    kind, what, *_ = argument
    return (kind, what.ljust(2 * size, "0")[: 2 * size]) if kind == "scalar" else argument


def _observations(reply: dict[str, Any]) -> tuple[CandidateError | None, dict[str, Any]]:
    """A fault, and fields of a Timing. Only the virtual GPU and launchers have any."""
    try:
        findings = tuple(map(printable, reply.get("findings", ())))
        seen = {
            "findings": findings,
            "counts": {str(name): int(count) for name, count in reply.get("counts", {}).items()},
            "held_bytes": int(reply.get("held_bytes", 0)),
            "unwritten_scratch": printable(reply.get("unwritten_scratch") or ""),
        }
        reason, message = reply.get("fault") or (None, "")
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise garbled() from None
    if reason not in (None, *_FAULTS, *_LAUNCHER_FAULTS):
        raise garbled()
    causes = findings if reason in _FAULTS else ()
    return CandidateError(reason, printable(" ".join((str(message), *causes)))) if reason else None, seen


def _credible_times(reply: dict[str, Any], calls: int, elapsed: float) -> tuple[list[float], float, float]:
    """Each call's seconds, the whole request's, and the processor's."""
    with suppress(LookupError, TypeError, ValueError):
        times, whole = [float(seconds) for seconds in reply["seconds"]], float(reply["whole"])
        if len(times) == calls and min(times) >= 0 and sum(times) <= 1.01 * whole and whole <= 1.01 * elapsed:
            return times, whole, float(reply["cpu"])
    raise impossible_time()
