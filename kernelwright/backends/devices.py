"""Finds the devices that a driver offers, chooses one, and says what its sandbox must open."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.backends.base import BuildSettings, UnavailableError
from kernelwright.backends.driver_job import DRIVERS, DriverJob
from kernelwright.errors import CandidateError, InputError
from kernelwright.sandbox.policy import Policy, python_policy

NVIDIA_FILES = ("nvidiactl", "nvidia-uvm", "nvidia[0-9]*", "dxg")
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
class Device:
    number: int
    name: str
    is_cpu: bool
    driver: str
    version: str
    """OpenCL's, or CUDA's compute capability."""
    units: int
    most_threads: int
    largest_block: Sequence[int]
    most_shared_bytes: int
    most_registers: int = 0
    address: str = ""
    """On the PCI bus, where that is known."""

    def environment(self) -> dict[str, str]:
        return {
            "device": self.name,
            "device_type": "CPU" if self.is_cpu else "GPU",
            "compute_units": str(self.units),
            "max_threads_per_block": str(self.most_threads),
            "max_shared_bytes": str(self.most_shared_bytes),
        }


def device_files(patterns: Sequence[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in Path("/dev").glob(pattern))


def require_package(package: str, extra: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise UnavailableError(f"{package} is not installed.", f"Run: pip install 'kernelwright[{extra}]'")


def driver_policy(
    package: str,
    settings: BuildSettings,
    devices: Sequence[Path],
    readable: Sequence[Path] = (),
    environment: Mapping[str, str] | None = None,
) -> Policy:
    python = python_policy(settings.limits, ("numpy", package))
    passed = {name: os.environ[name] for name in _DRIVER_VARIABLES if name in os.environ}
    folders = [*passed.get("LD_LIBRARY_PATH", "").split(":"), passed.get("CUDA_PATH", "")]
    folders += [flag[2:] for flag in settings.flags if flag.startswith("-I/")]
    folders += _DRIVER_READS if devices else ()
    return Policy(
        replace(settings.limits, threads=settings.limits.threads + _DRIVER_THREADS),
        [*python.readable, DRIVERS, *readable, *(Path(folder) for folder in folders if folder.startswith("/"))],
        {**python.environment, **passed, **(environment or {})},
        devices=devices,
    )


def list_devices(job: DriverJob, package: str) -> list[Device]:
    try:
        return [Device(number, **facts) for number, facts in enumerate(job.ask("devices")["devices"])]
    except CandidateError as error:
        raise UnavailableError(
            f"{package} cannot reach a device: {error.message.splitlines()[-1][:300]}",
            "Check the driver. If it works outside kernelwright, try KERNELWRIGHT_SANDBOX=bubblewrap.",
        ) from None


def choose_device(devices: Sequence[Device], wanted: str | None) -> Device:
    """By number or by part of its name. By default the first that is not the processor."""
    if wanted is None:
        return min(devices, key=lambda device: device.is_cpu)
    numbered = [device for device in devices if str(device.number) == wanted]
    named = [d for d in devices if len(wanted) > 1 and wanted.lower() in f"{d.name} {d.driver}".lower()]
    if not numbered and not named:
        choices = "; ".join(f"{device.number}: {device.name} ({device.driver})" for device in devices)
        raise InputError(f"No device matches '{wanted}'.", f"Give a number or part of a name. {choices}.")
    return (numbered or named)[0]
