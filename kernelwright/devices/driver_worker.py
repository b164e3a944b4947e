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
from kernelwright.devices.passing import passed_arguments
from kernelwright.devices.program import KernelProgram, Program
from kernelwright.errors import CandidateError, KernelwrightError
from kernelwright.sandbox.job import garbled
from kernelwright.sandbox.remote import Remote, printable

_MAX_LOADED = 64
_FAULTS = ("crash", "out_of_bounds", "divergent_barrier")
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

    @abstractmethod
    def _ready_driver(self, layout: Layout, placement: Placement) -> Remote: ...

    def _binary(self, program: Program, sets: Sequence[Arguments], placement: Placement) -> Path:
        assert isinstance(program, KernelProgram)
        self._device.require_launchable(program, program.geometry.dimensions(sets[0].arrays))
        return super()._binary(program, sets, placement)

    def _prepare(self, program: Program, binary: Path, layout: Layout, placement: Placement) -> None:
        assert isinstance(program, KernelProgram)
        key = binary, program.entry
        if key not in self._loaded and len(self._loaded) >= _MAX_LOADED:
            self.close()
        if (driver := self._ready_driver(layout, placement)) is not self._driver:
            self._driver, self._loaded = driver, {}
        if key not in self._loaded:
            name = next(_program_names)
            load_program(driver, name, program, binary)
            self._loaded[key] = name
        self._current = self._loaded[key]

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
        assert isinstance(program, KernelProgram)
        assert self._driver
        pairs = zip(sets, layout.offsets, strict=True)
        calls = [{**_call(program, *pair), "counts_traffic": self._counts_traffic} for pair in pairs]
        started = time.perf_counter()
        try:
            reply = self._driver.ask("go", timeout + self.grace_seconds, program=self._current, calls=calls, cold=cold)
        except CandidateError as error:
            raise (overdue(timeout) if error.reason == "timeout" else error) from None
        elapsed = time.perf_counter() - started
        fault, findings, counts = _observations(reply)
        if fault:
            self._driver.close()  # its context is dead
            raise fault
        times, whole, cpu = _credible_times(reply, len(calls), elapsed)
        seconds = max(sum(times[warm_ups:]) / len(times[warm_ups:]), 1e-9)
        return Timing(seconds, elapsed - whole, cpu / max(whole, 1e-9), sum(times) > timeout, findings, counts)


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


def _call(program: KernelProgram, arguments: Arguments, offsets: Sequence[int]) -> dict[str, object]:
    signature, size = program.geometry.signature, program.geometry.dimensions(arguments.arrays)
    passed = passed_arguments(signature, arguments, offsets)
    for local, nbytes in zip(signature.local_arguments, size.local_bytes, strict=True):
        passed.insert(local.position, ("local", nbytes))
    symbols = enumerate(program.symbols, len(signature.parameters))
    return {
        "grid": size.grid,
        "block": size.block,
        "shared_bytes": size.shared_bytes,
        "arguments": passed,
        "names": [parameter.name for parameter in signature.parameters],
        "constants": [(symbol, offsets[slot], arguments.sizes[slot]) for slot, symbol in symbols],
    }


def _observations(reply: dict[str, Any]) -> tuple[CandidateError | None, tuple[str, ...], dict[str, int]]:
    """A fault, findings and counts. Only the virtual GPU has any."""
    try:
        findings = tuple(map(printable, reply.get("findings", ())))
        counts = {str(name): int(count) for name, count in reply.get("counts", {}).items()}
        reason, message = reply.get("fault") or (None, "")
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise garbled() from None
    if reason not in (None, *_FAULTS):
        raise garbled()
    return CandidateError(reason, printable(" ".join((str(message), *findings)))) if reason else None, findings, counts


def _credible_times(reply: dict[str, Any], calls: int, elapsed: float) -> tuple[list[float], float, float]:
    """Each call's seconds, the whole request's, and the processor's."""
    with suppress(LookupError, TypeError, ValueError):
        times, whole = [float(seconds) for seconds in reply["seconds"]], float(reply["whole"])
        if len(times) == calls and min(times) >= 0 and sum(times) <= 1.01 * whole and whole <= 1.01 * elapsed:
            return times, whole, float(reply["cpu"])
    raise impossible_time()
