"""CUDA on a GPU. nvcc compiles; pycuda or cupy launches."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kernelwright.backends import cuda_source
from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import Build, BuildSettings, Flavour, UnavailableError, Worker, require_within
from kernelwright.backends.cpu import usable_cores
from kernelwright.backends.cubin import Cubin, compile_cubin, nvcc_files
from kernelwright.backends.cuda_host_nvcc import find_nvcc
from kernelwright.backends.cuda_sanitizer import SanitizedWorker
from kernelwright.backends.device_worker import DeviceBuild, DeviceWorker
from kernelwright.backends.devices import (
    NVIDIA_FILES,
    choose_device,
    device_files,
    driver_policy,
    list_devices,
    require_package,
)
from kernelwright.backends.driver_job import DriverJob, JobPool
from kernelwright.files import safe_name
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.geometry import Geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.sandbox.policy import confinement

_FLAGS = {
    Flavour.PLAIN: (),
    Flavour.WIDER: (),
    Flavour.REORDERED: ("--fmad=false",),
    Flavour.RACE_DETECTOR: ("-lineinfo",),
}
_WARP, _REGISTER_STEP, _WARP_STEP = 32, 8, 4
"""Registers are handed out eight to a thread, and to four warps, at a time."""


class CudaBackend:
    can_time = True
    in_place = False
    package: str

    def __init__(self, settings: BuildSettings) -> None:
        if not (files := device_files(NVIDIA_FILES)):
            raise UnavailableError("No NVIDIA GPU was found.", "Install its driver; in Docker, pass --gpus all.")
        require_package(self.package, self.package)
        if (nvcc := find_nvcc(settings)) is None:
            raise UnavailableError("nvcc is not on the PATH.", "Install the CUDA toolkit, and add its bin folder.")
        self._policy = driver_policy(self.package, settings, files, nvcc_files(nvcc))
        self._driver = f"with_{self.package}"
        with closing(DriverJob(self._driver, self._policy)) as job:
            self.devices = list_devices(job, self.package)
        if not self.devices:
            raise UnavailableError(f"{self.package} sees no GPU.", "Check CUDA_VISIBLE_DEVICES.")
        self.device = choose_device(self.devices, settings.device)
        self.device_key, self.cores = safe_name(f"cuda-{self.device.address.lower()}"), usable_cores()
        if not any(flag.startswith(("-arch", "--gpu-architecture", "-gencode")) for flag in settings.flags):
            settings = replace(settings, flags=(f"-arch=sm_{self.device.version.replace('.', '')}", *settings.flags))
        self._settings, self._nvcc = settings, replace(nvcc, settings=settings)
        sanitizer = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=nvcc.toolkit / "bin")
        self._sanitizer = Path(sanitizer) if sanitizer else None
        self._folder = tempfile.TemporaryDirectory(prefix="kernelwright-builds-")
        self._builds: dict[tuple[str, str, Flavour], Build] = {}
        self._launchers: dict[Arena, JobPool] = {}

    def describe(self, source: Source, name: str | None) -> Signature:
        return cuda_source.describe(source, name, self._settings)

    def build(self, kernel: Kernel, code: str, flavour: Flavour = Flavour.PLAIN) -> Build:
        if (build := self._builds.get((kernel.name, code, flavour))) is None:
            build = self._builds[kernel.name, code, flavour] = self._build(kernel, code, flavour)
        return build

    def binary_for(self, build: DeviceBuild, arguments: Sequence[Array], placement: Placement) -> Path:
        dimensions = build.geometry.dimensions(arguments)
        cuda_source.require_cuda_grid(dimensions)
        shared = int(dict(build.details)["shared_bytes"]) + dimensions.shared_bytes
        require_within("bytes of shared memory", shared, self.device.most_shared_bytes, "Use smaller tiles.")
        return build.path

    def worker(self, arena: Arena, threads: int | None = None) -> Worker:
        """A worker for checking runs under compute-sanitizer."""
        if threads and self._sanitizer:
            return SanitizedWorker(self, arena, self._sanitizer, lambda tool: self._start_under(tool, arena))
        if arena not in self._launchers:
            self._launchers[arena] = JobPool(lambda: DriverJob(self._driver, self._policy, arena.fd))
        return DeviceWorker(self, arena, self._launchers[arena])

    def race_detector(self) -> str | None:
        return "compute-sanitizer" if self._sanitizer else None

    def remarks(self, kernel: Kernel, code: str) -> str:
        facts = dict(self.build(kernel, code).details)
        return (
            f"It uses {facts['registers']} registers a thread and {facts['shared_bytes']} bytes of static shared "
            f"memory, and spills {facts['spilled_bytes']} bytes. It is launched with {facts['launch']}."
        )

    def environment(self) -> dict[str, str]:
        version = int(self.device.driver)
        return {
            "backend": self.package,
            **self.device.environment(),
            "driver": f"CUDA {version // 1000}.{version % 1000 // 10}",
            "compute_capability": self.device.version,
            "compiler": f"nvcc {self._nvcc.version}",
            "compiler_flags": " ".join(self._settings.flags),
        }

    def close(self) -> None:
        for pool in self._launchers.values():
            pool.close()
        self._folder.cleanup()

    def _build(self, kernel: Kernel, code: str, flavour: Flavour) -> Build:
        geometry = cuda_source.geometry_of(kernel, code, self._settings)
        cuda_source.require_cuda_block(geometry)
        cubin = compile_cubin(self._nvcc, kernel, code, _FLAGS[flavour])
        self._require_fit(cubin, geometry)
        digest = hashlib.sha256(cubin.binary + str(geometry).encode()).hexdigest()
        path = Path(self._folder.name, digest)
        path.write_bytes(cubin.binary)
        details = (
            ("launch", str(geometry)),
            ("registers", cubin.registers),
            ("shared_bytes", cubin.shared_bytes),
            ("spilled_bytes", cubin.spilled_bytes),
        )
        loading = {"entry": cubin.entry, "alignments": cubin.alignments}
        return DeviceBuild(path, digest, True, flavour, details, cubin.symbols, geometry=geometry, loading=loading)

    def _require_fit(self, cubin: Cubin, geometry: Geometry) -> None:
        if cubin.most_threads:
            require_within("threads in a block", geometry.threads, cubin.most_threads, "Raise __launch_bounds__.")
        threads = geometry.threads + -geometry.threads % (_WARP * _WARP_STEP)
        registers = threads * (cubin.registers + -cubin.registers % _REGISTER_STEP)
        remedy = f"Use fewer threads, or fewer than {cubin.registers} registers in each."
        require_within("registers in a block", registers, self.device.most_registers, remedy)

    def _start_under(self, tool: Sequence[str | Path], arena: Arena) -> DriverJob:
        # The driver is then the tool's child, and Landlock cannot name a child's own part of /proc.
        devices = [*self._policy.devices, *[Path("/proc")] * (confinement() == "landlock")]
        readable = [*self._policy.readable, Path(tool[0]).resolve().parent, self._nvcc.toolkit / "compute-sanitizer"]
        environment = {**self._policy.environment, "NV_COMPUTE_SANITIZER_LOCAL_CONNECTION_OVERRIDE": "named-pipes"}
        policy = replace(self._policy, devices=devices, readable=readable, environment=environment)
        return DriverJob(self._driver, policy, arena.fd, under=tool)


class PyCudaBackend(CudaBackend):
    package = "pycuda"


class CuPyBackend(CudaBackend):
    package = "cupy"
