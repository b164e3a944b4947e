"""Devices that are reached through a driver: finding them, choosing one, and what its sandbox must open."""

from __future__ import annotations

import base64
import functools
import importlib.util
import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kernelwright.common.files import safe_name
from kernelwright.devices.base import CPU, Device, UnavailableError
from kernelwright.devices.program import KernelProgram, Program
from kernelwright.errors import CandidateError, InputError, SetupError
from kernelwright.kernel.geometry import Dimensions
from kernelwright.kernel.source import Source, read_source
from kernelwright.sandbox.policy import BuildSettings, Policy, python_policy
from kernelwright.sandbox.remote import Remote

NVIDIA_FILES = ("nvidiactl", "nvidia-uvm", "nvidia[0-9]*", "nvidia-caps/*", "dxg")
OTHER_GPU_FILES = ("kfd", "dri/renderD*")
_DRIVER_READS = (
    *("/proc/driver/nvidia", "/proc/devices", "/proc/modules", "/proc/sys/vm/mmap_min_addr", "/proc/filesystems"),
    *("/sys/bus/pci/devices", "/sys/devices", "/sys/module", "/sys/class/drm", "/sys/class/kfd"),
    *("/usr/local/cuda", "/usr/local/nvidia", "/opt/rocm", "/opt/intel"),
)
_DRIVER_VARIABLES = (
    "LD_LIBRARY_PATH",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "ROCR_VISIBLE_DEVICES",
)
_DRIVER_THREADS = 64


@dataclass(frozen=True)
class DeviceFacts:
    """What a driver says of one device."""

    number: int
    name: str
    is_cpu: bool
    driver: str
    version: str
    """OpenCL's, or CUDA's compute capability."""
    units: int
    max_threads: int
    max_block: Sequence[int]
    max_shared_bytes: int
    memory_bytes: int
    max_buffer_bytes: int
    max_registers: int = 0
    address: str = ""
    """On the PCI bus, where that is known."""
    position: str = ""
    """OpenCL's PLATFORM:DEVICE, by their numbers."""
    details: Mapping[str, str] = field(default_factory=dict)
    """What else the driver says of it, under the names that Kernel Tuner gives them."""

    def environment(self) -> dict[str, str]:
        return {
            "device": self.name,
            "device_type": "CPU" if self.is_cpu else "GPU",
            "compute_units": str(self.units),
            "max_threads_per_block": str(self.max_threads),
            "max_shared_bytes": str(self.max_shared_bytes),
        }


class DriverDevice(Device):
    """One of the devices that a driver offers."""

    helper_source: Path
    """Its kernel that digests memory."""
    max_digest_blocks: int

    def __init__(self, offered: Sequence[DeviceFacts], wanted: str | None) -> None:
        self._offered, self.facts = offered, choose_device(offered, wanted)
        self.is_processor = self.facts.is_cpu
        place = self.facts.address.lower() or f"{self.facts.number}-{self.facts.name}"
        super().__init__(CPU if self.is_processor else safe_name(f"gpu-{place}"))
        self.max_held_bytes = self.facts.memory_bytes // 4
        """What launchers may keep allocated between calls, before their process is started anew."""
        self.build: Callable[[Source, str], Program]
        """Set by the toolchain, which has the compiler."""

    @functools.cached_property
    def helper(self) -> KernelProgram:
        try:
            program = self.build(read_source(self.helper_source), "kernelwright_digest")
        except CandidateError as error:
            raise SetupError(f"Our own {self.helper_source.name} fails to build. {error}", "Check the flags.") from None
        assert isinstance(program, KernelProgram)
        return program

    def open_in(self, driver: Remote) -> None:
        driver.ask("open", number=self.facts.number, name=self.facts.name)

    def summary(self) -> str:
        return "; ".join(f"device {facts.number}: {facts.name}" for facts in self._offered)

    @abstractmethod
    def require_launchable(self, program: KernelProgram, dimensions: Dimensions) -> None:
        """Raises CandidateError if this launch would break a limit of the device."""


def device_files(patterns: Sequence[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in Path("/dev").glob(pattern))


def require_package(package: str, requirement: str) -> None:
    try:
        found = importlib.util.find_spec(package)
    except ModuleNotFoundError:
        found = None
    if found is None:
        raise UnavailableError(f"{package} is not installed.", f"Run: pip install '{requirement}'")


def in_nvidia_wheels(name: str) -> Path | None:
    """A file in the folder that NVIDIA's wheels for CUDA 13 share."""
    spec = importlib.util.find_spec("nvidia")
    paths = (Path(folder, "cu13", name) for folder in (spec and spec.submodule_search_locations) or ())
    return next((path for path in paths if path.exists()), None)


def driver_policy(
    package: str,
    settings: BuildSettings,
    devices: Sequence[Path],
    readable: Sequence[Path] = (),
    environment: Mapping[str, str] | None = None,
    folder_flags: Sequence[str] = ("-I",),
) -> Policy:
    """A driver that compiles reads the folders of -I. One that loads launchers reads those of -L."""
    python = python_policy(settings.limits, ("numpy", package))
    passed = {name: os.environ[name] for name in _DRIVER_VARIABLES if name in os.environ}
    folders = [*passed.get("LD_LIBRARY_PATH", "").split(":"), passed.get("CUDA_PATH", "")]
    folders += map(str, [*settings.folders(*folder_flags), *settings.readable])
    if devices:
        folders += _DRIVER_READS
    return Policy(
        replace(settings.limits, threads=settings.limits.threads + _DRIVER_THREADS),
        [*python.readable, *readable, *(Path(folder) for folder in folders if folder.startswith("/"))],
        {**python.environment, **passed, **(environment or {})},
        devices=devices,
    )


def load_program(driver: Remote, name: str, program: KernelProgram, binary: Path) -> None:
    encoded = base64.b64encode(binary.read_bytes()).decode()
    driver.ask("load", program=name, binary=encoded, entry=program.entry, alignments=program.alignments)


def list_devices(driver: Remote, package: str) -> list[DeviceFacts]:
    try:
        return [DeviceFacts(number, **facts) for number, facts in enumerate(driver.ask("devices")["devices"])]
    except CandidateError as error:
        raise UnavailableError(
            f"{package} cannot reach a device: {error.message.splitlines()[-1][:300]}",
            "Check the driver. If it works outside kernelwright, try KERNELWRIGHT_SANDBOX=bubblewrap.",
        ) from None


def choose_device(devices: Sequence[DeviceFacts], wanted: str | None) -> DeviceFacts:
    """By number or by part of its name. By default the first that is not the processor."""
    if wanted is None:
        return min(devices, key=lambda device: device.is_cpu)
    numbered = [device for device in devices if wanted in (str(device.number), device.position or None)]
    named = [d for d in devices if len(wanted) > 1 and wanted.lower() in f"{d.name} {d.driver}".lower()]
    if not numbered and not named:
        choices = "; ".join(f"{device.number}: {device.name} ({device.driver})" for device in devices)
        raise InputError(f"No device matches '{wanted}'.", f"Give a number or part of a name. {choices}.")
    return (numbered or named)[0]
