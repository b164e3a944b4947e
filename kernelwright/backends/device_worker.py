"""Launches OpenCL and CUDA builds through a driver in the sandbox."""

from __future__ import annotations

import base64
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from kernelwright.backends.arena import Arena, Layout, Placement
from kernelwright.backends.base import Build, Launch, OutOfBoundsError
from kernelwright.backends.device_layout import in_place_layout, mirrored_layout
from kernelwright.backends.devices import Device
from kernelwright.backends.driver_job import SETUP_SECONDS, DriverJob, JobPool
from kernelwright.errors import CandidateError, KernelwrightError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.geometry import Geometry

_LOADS_PER_PROCESS = 64
_GRACE_SECONDS = 0.4
"""A launch may run this far past its limit before it is killed, because a restart would cost as much."""
_SLOWEST_COPY = 2e8
"""Bytes a second, there and back."""


@dataclass(frozen=True)
class DeviceBuild(Build):
    geometry: Geometry = field(kw_only=True)
    loading: Mapping[str, object] = field(kw_only=True, hash=False)
    """What the driver's `load` needs beside the binary, such as the kernel's symbol."""
    symbols: tuple[str | None, ...] = ()
    """One per constant of the signature. None for one that the compiler dropped."""


class Launcher(Protocol):
    """What a worker needs of its backend."""

    device: Device
    in_place: bool
    """Whether kernels work on the arena itself, and not on a copy."""

    def binary_for(self, build: DeviceBuild, arguments: Sequence[Array], placement: Placement) -> Path:
        """Raises CandidateError if this launch would break a limit of the device."""


class DeviceWorker:
    def __init__(self, launcher: Launcher, arena: Arena, pool: JobPool) -> None:
        self._launcher, self._arena, self._pool = launcher, arena, pool
        self._driver: DriverJob | None = None
        self._loaded: Path | None = None
        self._layout: Layout | None = None
        self._loads = 0

    def launch(
        self,
        build: Build,
        argument_sets: Sequence[Sequence[Array]],
        placement: Placement,
        seconds: float,
        untimed: int = 0,
        cold: bool = False,
    ) -> Launch:
        assert isinstance(build, DeviceBuild)
        in_place = self._launcher.in_place
        binary = self._launcher.binary_for(build, argument_sets[0], placement)
        if in_place:
            layout = in_place_layout(self._arena, argument_sets, placement)
        else:
            layout = mirrored_layout(self._arena, argument_sets)
        calls = [_call(build, *pair) for pair in zip(argument_sets, layout.offsets, strict=True)]
        patience = seconds + _GRACE_SECONDS + (0 if in_place else 2 + layout.size / _SLOWEST_COPY)
        overdue = CandidateError("timeout", f"It did not finish within {seconds:.3g} s.")
        try:
            driver = self._prepare(binary, build, layout)
            # The data arrives only now, so that nothing can work on it before our clock starts.
            outputs = self._arena.fill(layout, argument_sets)
            if cold and in_place:
                self._arena.evict_from_caches(layout)
            started = time.perf_counter()
            reply = driver.ask("go", patience, calls=calls, cold=cold)
            elapsed = time.perf_counter() - started
            times, whole, cpu = _credible_times(reply, len(calls), elapsed)
            if zone := self._arena.damaged_zone(layout):
                raise OutOfBoundsError(zone.slot, zone.side)
        except BaseException as error:
            self.close()
            if isinstance(error, CandidateError) and error.reason == "timeout":
                raise overdue from None
            raise
        if sum(times) > seconds:
            raise overdue
        timed = times[untimed:]
        return Launch(outputs, max(sum(timed) / len(timed), 1e-9), elapsed - whole, cpu / max(whole, 1e-9))

    @property
    def threads(self) -> int:
        return self._driver.job.threads if self._driver else 0

    def close(self) -> None:
        driver, self._driver, self._loaded, self._layout, self._loads = self._driver, None, None, None, 0
        if driver and driver.is_alive:
            with suppress(KernelwrightError):
                driver.retire()
                self._pool.give_back(driver)

    def _prepare(self, binary: Path, build: DeviceBuild, layout: Layout) -> DriverJob:
        if self._loaded != binary and self._loads >= _LOADS_PER_PROCESS:
            self.close()
        driver = self._driver = self._driver or self._pool.take()
        driver.open(self._launcher.device.number, self._launcher.device.name)
        driver.job.shared_bytes = max(driver.job.shared_bytes, 2 * layout.size)  # a driver may stage a copy
        if self._loaded != binary:
            driver.ask("load", SETUP_SECONDS, binary=base64.b64encode(binary.read_bytes()).decode(), **build.loading)
            self._loaded, self._loads = binary, self._loads + 1
        if self._layout != layout:
            driver.ask("map", size=layout.size, accessible=layout.accessible if self._launcher.in_place else None)
            self._layout = layout
        return driver


def _call(build: DeviceBuild, arguments: Sequence[Array], offsets: Sequence[int]) -> dict[str, object]:
    signature = build.geometry.signature
    size = build.geometry.dimensions(arguments)
    places = [("array" if a.ndim else "scalar", at, a.nbytes) for a, at in zip(arguments, offsets, strict=True)]
    passed, constants = places[: len(signature.parameters)], places[len(signature.parameters) : -1]
    for local, nbytes in zip(signature.local_arguments, size.local_bytes, strict=True):
        passed.insert(local.position, ("local", 0, nbytes))
    return {
        "grid": size.grid,
        "block": size.block,
        "shared_bytes": size.shared_bytes,
        "arguments": passed,
        "constants": [(symbol, *place[1:]) for symbol, place in zip(build.symbols, constants, strict=True) if symbol],
    }


def _credible_times(reply: dict[str, Any], calls: int, elapsed: float) -> tuple[list[float], float, float]:
    """Each call's seconds, the whole request's, and the processor's."""
    with suppress(LookupError, TypeError, ValueError):
        times, whole = [float(seconds) for seconds in reply["seconds"]], float(reply["whole"])
        if len(times) == calls and min(times) >= 0 and sum(times) <= 1.01 * whole and whole <= 1.01 * elapsed:
            return times, whole, float(reply["cpu"])
    raise CandidateError("clock_mismatch", "Its process reported a time that cannot be true.")
