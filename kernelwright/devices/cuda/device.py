"""An NVIDIA GPU."""

from __future__ import annotations

import functools
import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from kernelwright.devices.base import AbsentError, Memory, UnavailableError, Worker, require_within
from kernelwright.devices.cuda.limits import require_cuda_grid
from kernelwright.devices.cuda.sanitizer import SanitizedWorker
from kernelwright.devices.cuda.toolkit import library_folders, parts_of, users_toolkit
from kernelwright.devices.cuda.worker import CudaWorker
from kernelwright.devices.discovery import (
    NVIDIA_FILES,
    DeviceFacts,
    DriverDevice,
    device_files,
    driver_policy,
    list_devices,
    require_package,
)
from kernelwright.devices.discrete import DiscreteMemory
from kernelwright.devices.program import KernelProgram
from kernelwright.kernel.geometry import Dimensions
from kernelwright.sandbox.policy import BuildSettings, Policy, confinement
from kernelwright.sandbox.remote import Remote

_BINDINGS = {
    "cuda": ("with_bindings", "cuda.bindings", "cuda-bindings"),
    "pycuda": ("with_pycuda", "pycuda", "kernelwright[pycuda]"),
    "cupy": ("with_cupy", "cupy", "kernelwright[cupy]"),
}
"""By backend: our module, the package that it calls, and what installs that."""
_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"


class CudaDevice(DriverDevice):
    """Reached through the driver API, by one of three bindings."""

    helper_source = Path(__file__).with_name("helpers.cu")
    max_digest_blocks = 2048
    guards = "guard zones"

    def __init__(self, backend: str, settings: BuildSettings) -> None:
        module, package, requirement = _BINDINGS[backend]
        self._backend, self._driver = backend, f"kernelwright.devices.cuda.{module}"
        self._policy = self._driver_policy(package.partition(".")[0], settings)
        require_package(package, requirement)
        super().__init__(self._offered_devices(package), settings.device)

    @functools.cached_property
    def sanitizer(self) -> Path | None:
        return find_sanitizer()

    @property
    def driver_version(self) -> tuple[int, int]:
        """The newest CUDA that the driver supports."""
        version = int(self.facts.driver)
        return version // 1000, version % 1000 // 10

    def worker(self, memory: Memory, threads: int | None = None) -> Worker:
        return CudaWorker(self, memory)

    def race_worker(self, memory: Memory) -> Worker:
        assert self.sanitizer
        return SanitizedWorker(self, memory, self.sanitizer, self._start_under)

    def counting_worker(self, memory: Memory) -> Worker:
        return CudaWorker(self, memory, counts_traffic=True)

    def require_launchable(self, program: KernelProgram, dimensions: Dimensions) -> None:
        require_cuda_grid(dimensions)
        shared = program.shared_bytes + dimensions.shared_bytes
        require_within("bytes of shared memory", shared, self.facts.max_shared_bytes, "Use smaller tiles.")

    def environment(self) -> dict[str, str]:
        return {
            "backend": self._backend,
            **self.facts.environment(),
            "driver": "CUDA {}.{}".format(*self.driver_version),
            "compute_capability": self.facts.version,
        }

    def _driver_policy(self, package: str, settings: BuildSettings) -> Policy:
        files, toolkit = _gpu_files(), users_toolkit()
        return driver_policy(
            package, settings, files, [*parts_of(toolkit), *library_folders(toolkit)], folder_flags=["-L"]
        )

    def _offered_devices(self, package: str) -> Sequence[DeviceFacts]:
        with closing(Remote(self._driver, self._policy)) as driver:
            if offered := list_devices(driver, package):
                return offered
        raise UnavailableError(f"{package} sees no GPU.", "Check CUDA_VISIBLE_DEVICES.")

    def _new_memory(self) -> Memory:
        return DiscreteMemory(self, lambda fd: Remote(self._driver, self._policy, shared_fd=fd))

    def _start_under(self, tool: Sequence[str | Path], fd: int) -> Remote:
        devices = list(self._policy.devices)
        if confinement() == "landlock":
            # The driver is then the tool's child, and Landlock cannot name a child's own part of /proc.
            devices.append(Path("/proc"))
        folder = Path(tool[0]).resolve().parent
        readable = [*self._policy.readable, folder, folder.parent / "compute-sanitizer"]
        environment = {**self._policy.environment, "NV_COMPUTE_SANITIZER_LOCAL_CONNECTION_OVERRIDE": "named-pipes"}
        policy = replace(self._policy, devices=devices, readable=readable, environment=environment)
        return Remote(self._driver, policy, shared_fd=fd, under=tool)


def find_sanitizer() -> Path | None:
    found = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=users_toolkit() / "bin")
    return Path(found) if found else None


def _gpu_files() -> list[Path]:
    if files := device_files(NVIDIA_FILES):
        return files
    for folder in sorted(_PCI_DEVICES.glob("*")):
        with suppress(OSError):
            if (folder / "vendor").read_text().strip() == _NVIDIA and _DISPLAY_CLASS in (folder / "class").read_text():
                raise UnavailableError(
                    f"The NVIDIA GPU at {folder.name} has no files under /dev.",
                    "Install and load its driver; in Docker, pass --gpus all.",
                )
    raise AbsentError(
        "No NVIDIA GPU was found.", "Install its driver; in Docker, pass --gpus all. --device virtual needs none."
    )
