"""An OpenCL device. One that is the processor works on shared memory in place; any other has memory of its own."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kernelwright.devices.arena import Arena, WorkerView
from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import AbsentError, Memory, Timing, Worker, require_within
from kernelwright.devices.cpu.facts import describe_cpu, usable_cores
from kernelwright.devices.discovery import (
    NVIDIA_FILES,
    OTHER_GPU_FILES,
    DriverDevice,
    device_files,
    driver_policy,
    list_devices,
    require_package,
)
from kernelwright.devices.discrete import DiscreteMemory
from kernelwright.devices.driver_worker import DiscreteWorker, DriverWorker
from kernelwright.devices.layout import Layout, Placement
from kernelwright.devices.program import KernelProgram, Program
from kernelwright.errors import KernelwrightError
from kernelwright.kernel.geometry import Dimensions
from kernelwright.sandbox.policy import BuildSettings, Policy, software_under
from kernelwright.sandbox.remote import Remote, RemotePool

DISCRETE = "KERNELWRIGHT_OPENCL_DISCRETE"
_DRIVER = "kernelwright.devices.opencl.driver"
_WIDEST_LOAD = 64


class OpenCLDevice(DriverDevice):
    """Reached through pyopencl, whose driver is its compiler too."""

    helper_source = Path(__file__).with_name("digest.cl")
    max_digest_blocks = 255

    def __init__(self, settings: BuildSettings) -> None:
        require_package("pyopencl", "kernelwright[opencl]")
        gpu_files = device_files((*NVIDIA_FILES, *OTHER_GPU_FILES))
        policy = _policy(settings, gpu_files)
        self.compilers = RemotePool(lambda: Remote(_DRIVER, policy))
        try:
            with self.compilers.borrowed() as driver:
                offered = list_devices(driver, "pyopencl")
            if not offered:
                raise AbsentError(
                    "No OpenCL device was found.",
                    "Install your GPU's driver, or PoCL for the processor (apt install pocl-opencl-icd).",
                )
            super().__init__(offered, settings.device)
        except BaseException:
            self.compilers.close()
            raise
        self.is_discrete = not self.is_processor or os.environ.get(DISCRETE, "") not in ("", "0")
        if self.is_discrete:
            self.guards = "guard zones"
        if gpu_files and settings.device is None and self.is_processor:
            self.caveats = (
                f"This machine has a GPU ({gpu_files[0]}), but no OpenCL driver offers it, so the processor was "
                "used. Install the GPU's OpenCL driver.",
            )
        # A kernel on the processor is native code, and has no business with a GPU's files.
        self._policy = _policy(settings, []) if self.is_processor else policy

    def worker(self, memory: Memory, threads: int | None = None) -> Worker:
        return _InPlaceWorker(self, memory) if isinstance(memory, _DriverArena) else DiscreteWorker(self, memory)

    def require_launchable(self, program: KernelProgram, dimensions: Dimensions) -> None:
        self.require_local_memory(program.shared_bytes + sum(dimensions.local_bytes))

    def require_local_memory(self, size: int) -> None:
        require_within("bytes of local memory", size, self.facts.max_shared_bytes, "Use smaller tiles.")

    def environment(self) -> dict[str, str]:
        found = {"backend": "opencl", **(describe_cpu() if self.is_processor else {}), **self.facts.environment()}
        if self.is_processor and self.is_discrete:
            found["memory"] = "discrete"
        return {**found, "driver": self.facts.driver}

    def close(self) -> None:
        super().close()
        self.compilers.close()

    def _new_memory(self) -> Memory:
        if self.is_discrete:
            return DiscreteMemory(self, lambda fd: Remote(_DRIVER, self._policy, shared_fd=fd))
        return _DriverArena(self, self._policy)


class _DriverArena(Arena):
    """With the processes that have it open. One is started at once, to import its libraries while we compile."""

    def __init__(self, device: OpenCLDevice, policy: Policy) -> None:
        super().__init__(device, _WIDEST_LOAD)
        fd = self.file.fd
        self.drivers = RemotePool(lambda: Remote(_DRIVER, policy, shared_fd=fd, forks=True))
        self.drivers.give_back(self.drivers.take())

    def close(self) -> None:
        self.drivers.close()
        super().close()


class _InPlaceWorker(DriverWorker):
    """Its kernels are native code in its own process, so each worker is a new one."""

    grace_seconds = 0.4
    memory: _DriverArena
    _view: WorkerView

    def close(self) -> None:
        driver, self._driver, self._loaded = self._driver, None, {}
        if driver and driver.is_alive:
            with suppress(KernelwrightError):
                driver.ask("retire")
                self.memory.drivers.give_back(driver)

    def _ready_driver(self, layout: Layout, placement: Placement) -> Remote:
        if self._driver is None:
            self._driver, self._view = self.memory.drivers.take(), WorkerView(self.memory)
            self._device.open_in(self._driver)
        self._driver.job.shared_bytes = max(self._driver.job.shared_bytes, layout.end)
        if self._view.must_change_for(layout):
            self._driver.ask("map", size=layout.end, region=layout.region, accessible=layout.accessible)
        return self._driver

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
        if cold:
            self.memory.evict_from_caches(layout)
        return super()._run(program, sets, layout, placement, timeout, warm_ups, cold=False)


def _policy(settings: BuildSettings, files: list[Path]) -> Policy:
    cores = usable_cores()
    environment = {name: os.environ[name] for name in ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES") if name in os.environ}
    readable = [Path("/etc/OpenCL"), Path("/usr/share/pocl"), Path("/usr/local/share/pocl")]
    if (vendors := Path(environment.get("OCL_ICD_VENDORS", ""))).is_absolute():
        prefix = vendors.parent.parent.parent  # of PREFIX/etc/OpenCL/vendors
        readable += [vendors, prefix / "share" / "pocl", *software_under(prefix)]
    environment |= {"POCL_CACHE_DIR": "pocl", "PYOPENCL_NO_CACHE": "1", "POCL_MAX_PTHREAD_COUNT": str(cores)}
    # PoCL pins thread n to core n, whichever cores we may use.
    if os.sched_getaffinity(0) == set(range(cores)):
        environment["POCL_AFFINITY"] = "1"
    return driver_policy("pyopencl", settings, files, readable, environment)
