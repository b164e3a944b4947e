"""OpenCL, on any device that pyopencl finds."""

from __future__ import annotations

import base64
import hashlib
import math
import os
import re
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernelwright.backends import device_source
from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import CPU, Build, BuildSettings, Flavour, UnavailableError, Worker, require_within
from kernelwright.backends.compiler import COMPILE_SECONDS, run_compiler, trim
from kernelwright.backends.cpu import describe_cpu, usable_cores
from kernelwright.backends.device_worker import DeviceBuild, DeviceWorker
from kernelwright.backends.devices import (
    NVIDIA_FILES,
    OTHER_GPU_FILES,
    choose_device,
    device_files,
    driver_policy,
    list_devices,
    require_package,
)
from kernelwright.backends.driver_job import DriverJob, JobPool
from kernelwright.errors import CandidateError, InputError
from kernelwright.files import safe_name
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.geometry import AXES, Geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source, line_directive
from kernelwright.sandbox.policy import Policy, software_under
from kernelwright.sandbox.tools import find_compiler

_WIDE_GRID = 65535
"""PoCL generates other code once an axis has this many work-items."""
# A processor runs a group's items in one order, which hides half of all missing barriers. This reverses it.
_REVERSED_ITEMS = """\
size_t kernelwright_local_id(uint axis) { return get_local_size(axis) - 1 - get_local_id(axis); }
size_t kernelwright_global_id(uint axis) {
    return get_group_id(axis) * get_local_size(axis) + kernelwright_local_id(axis);
}
#undef get_local_id
#undef get_global_id
#define get_local_id(axis) kernelwright_local_id(axis)
#define get_global_id(axis) kernelwright_global_id(axis)
"""
_DEPENDS_ON_ITEM_ORDER = re.compile(r"sub_group|work_group_(?:scan|broadcast)|_linear_id")


class OpenCLBackend:
    can_time = True

    def __init__(self, settings: BuildSettings) -> None:
        require_package("pyopencl", "opencl")
        self._settings, self.cores = settings, usable_cores()
        self._policy = self._sandbox(device_files((*NVIDIA_FILES, *OTHER_GPU_FILES)))
        first = DriverJob("opencl", self._policy)
        try:
            self.devices = list_devices(first, "pyopencl")
            if not self.devices:
                raise UnavailableError(
                    "No OpenCL device was found.",
                    "Install your GPU's driver, or PoCL for the processor (apt install pocl-opencl-icd).",
                )
            self.device = choose_device(self.devices, settings.device)
        except InputError:
            first.close()
            raise
        self.in_place = self.device.is_cpu
        self.device_key = CPU if self.device.is_cpu else safe_name(f"opencl-{self.device.number}-{self.device.name}")
        self._is_pocl = self.device.is_cpu and "PoCL" in self.device.version
        self._compilers = JobPool(lambda: DriverJob("opencl", self._policy))
        self._compilers.give_back(first)
        self._launchers: dict[Arena, JobPool] = {}
        self._folder = tempfile.TemporaryDirectory(prefix="kernelwright-builds-")
        self._builds: dict[tuple[str, str, Flavour], DeviceBuild] = {}
        self._sources: dict[Path, tuple[str, dict[bool, Path]]] = {}
        """By a build's path: its text, and its binaries by whether they serve a wide grid."""
        self._digests: dict[str, str] = {}
        self._placeholders: dict[str, str] = {}
        self._placeholder_lock = threading.Lock()
        self._largest: list[Array] | None = None
        """The scalars of the largest launch so far, which tell what grid a new build will be timed on."""

    def describe(self, source: Source, name: str | None) -> Signature:
        return device_source.describe(source, name, self._settings)

    def build(self, kernel: Kernel, code: str, flavour: Flavour = Flavour.PLAIN) -> Build:
        key = (kernel.name, code, flavour)
        if key not in self._builds:
            original = next(iter(self._builds.copy().values()), None)
            if original and flavour is Flavour.PLAIN and original.geometry.signature == kernel.signature:
                # It was built before its grid was known. A build with the same code must still get its digest.
                self._binary(original, self._is_wide(original.geometry, self._largest))
            self._builds[key] = self._build(kernel, code, flavour)
        return self._builds[key]

    def binary_for(self, build: DeviceBuild, arguments: Sequence[Array], placement: Placement) -> Path:
        shared = int(dict(build.details)["shared_bytes"]) + sum(build.geometry.dimensions(arguments).local_bytes)
        self._require_local_memory(shared)
        if self._largest is None or math.prod(arguments[-1].item()) > math.prod(self._largest[-1].item()):
            self._largest = [np.empty(0) if array.ndim else array for array in arguments]
        # Code for a wide grid is right for any, so only a timing needs the exact kind.
        wide_will_do = placement is not Placement.TIMING and True in self._sources[build.path][1]
        return self._binary(build, wide_will_do or self._is_wide(build.geometry, arguments))

    def worker(self, arena: Arena, threads: int | None = None) -> Worker:
        if arena not in self._launchers:
            # A kernel on the processor is native code, and has no business with a GPU's files.
            policy = self._sandbox([]) if self.device.is_cpu else self._policy
            self._launchers[arena] = JobPool(lambda: DriverJob("opencl", policy, arena.fd, self.device.is_cpu))
        return DeviceWorker(self, arena, self._launchers[arena])

    def race_detector(self) -> str | None:
        return "A build with its work-items in reverse order"

    def remarks(self, kernel: Kernel, code: str) -> str:
        details = dict(self.build(kernel, code).details)
        return f"It is launched with {details['launch']}, and declares {details['shared_bytes']} bytes of local memory."

    def environment(self) -> dict[str, str]:
        device = self.device
        return {
            "backend": "opencl",
            **(describe_cpu() if device.is_cpu else {}),
            **device.environment(),
            "driver": device.driver,
            "compiler": device.version,
            "compiler_flags": " ".join(self._settings.flags),
        }

    def close(self) -> None:
        for pool in (self._compilers, *self._launchers.values()):
            pool.close()
        self._folder.cleanup()

    def _sandbox(self, files: list[Path]) -> Policy:
        environment = {
            name: os.environ[name] for name in ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES") if name in os.environ
        }
        readable = [Path("/etc/OpenCL"), Path("/usr/share/pocl"), Path("/usr/local/share/pocl")]
        if (vendors := Path(environment.get("OCL_ICD_VENDORS", ""))).is_absolute():
            prefix = vendors.parent.parent.parent  # of PREFIX/etc/OpenCL/vendors
            readable += [vendors, prefix / "share" / "pocl", *software_under(prefix)]
        environment |= {"POCL_CACHE_DIR": "pocl", "PYOPENCL_NO_CACHE": "1", "POCL_MAX_PTHREAD_COUNT": str(self.cores)}
        # PoCL pins thread n to core n, whichever cores we may use.
        if os.sched_getaffinity(0) == set(range(self.cores)):
            environment["POCL_AFFINITY"] = "1"
        return driver_policy("pyopencl", self._settings, files, readable, environment)

    def _build(self, kernel: Kernel, code: str, flavour: Flavour) -> DeviceBuild:
        geometry = device_source.geometry_of(kernel, code, self._settings)
        require_within("work-items in a group", geometry.threads, self.device.most_threads, "Use a smaller block.")
        for axis, size, most in zip(AXES, geometry.block, self.device.largest_block, strict=True):
            require_within(f"work-items along {axis}", size, most, f"Lower block_size_{axis}.")
        reverse = flavour is Flavour.RACE_DETECTOR and not _DEPENDS_ON_ITEM_ORDER.search(code)
        text = _REVERSED_ITEMS * reverse + line_directive(1, kernel.source.path) + code
        wide = self._is_wide(geometry, self._largest)
        path, facts = self._compile(text, geometry, flavour, wide)
        self._require_local_memory(facts["shared_bytes"])
        require_within("work-items in a group", geometry.threads, facts["most_threads"], "It uses too many registers.")
        if any(required := tuple(facts["required_block"])) and required != geometry.block:
            raise CandidateError(
                "bad_knobs", f"It requires work-groups of {required}, but block_size_x, _y and _z say {geometry.block}."
            )
        self._sources[path] = text, {wide: path}
        digest = self._digests.setdefault(facts["digest"], facts["digest"])
        details = (("launch", str(geometry)), ("shared_bytes", facts["shared_bytes"]))
        return DeviceBuild(path, digest, True, flavour, details, geometry=geometry, loading={"entry": kernel.name})

    def _binary(self, build: DeviceBuild, wide: bool) -> Path:
        text, binaries = self._sources[build.path]
        if wide not in binaries:
            binaries[wide], facts = self._compile(text, build.geometry, build.flavour, wide)
            self._digests.setdefault(facts["digest"], build.digest)
        return binaries[wide]

    def _compile(self, text: str, geometry: Geometry, flavour: Flavour, wide: bool) -> tuple[Path, dict[str, Any]]:
        entry = geometry.signature.name
        # The option keeps the two kinds of code apart in PoCL's cache.
        options = [*self._settings.flags, *["-Dkernelwright_wide"] * wide]
        options += ["-cl-unsafe-math-optimizations"] * (flavour is Flavour.REORDERED)
        request = {"code": text, "entry": entry, "options": options, "block": geometry.block, "wide": wide}
        compiler = self._compilers.take()
        try:
            compiler.open(self.device.number, self.device.name)
            facts = compiler.ask("compile", COMPILE_SECONDS, placeholder=self._placeholder(entry), **request)
        except CandidateError as error:
            reason = "compile_error" if error.reason in ("timeout", "output_limit", "crash") else error.reason
            raise CandidateError(reason, f"The compiler failed. {trim(error.message)}") from None
        finally:
            self._compilers.give_back(compiler)
        if "binary" not in facts:
            raise CandidateError("compile_error", f"It does not compile:\n{_diagnostics(facts['messages'])}")
        binary = base64.b64decode(facts["binary"])
        facts["digest"] = hashlib.sha256(f"{facts['digest']} {geometry}".encode()).hexdigest()
        with tempfile.NamedTemporaryFile(dir=self._folder.name, delete=False) as file:
            file.write(binary)
        return Path(file.name), facts

    def _placeholder(self, entry: str) -> str | None:
        """A library that stands in for PoCL's generic code, and traps if that is ever run. See drivers/pocl.py."""
        if not self._is_pocl:
            return None
        with self._placeholder_lock:
            if entry not in self._placeholders:
                source = Source(f"void _pocl_kernel_{entry}_workgroup(void) {{ __builtin_trap(); }}", "c", "stub.c")
                flags = ["-shared", "-nostdlib", "-o", "out"]
                library = run_compiler(find_compiler(), source, source.text, flags, self._settings).output
                self._placeholders[entry] = base64.b64encode(library).decode()
            return self._placeholders[entry]

    def _is_wide(self, geometry: Geometry, arguments: Sequence[Array] | None) -> bool:
        if not self._is_pocl:
            return False
        if arguments is None or [a.ndim > 0 for a in arguments] != [p.is_array for p in geometry.signature.slots]:
            return geometry.threads == geometry.block[0]  # long grids are mostly one-dimensional
        grid = geometry.dimensions(arguments).grid
        return any(blocks * size >= _WIDE_GRID for blocks, size in zip(grid, geometry.block, strict=True))

    def _require_local_memory(self, size: int) -> None:
        require_within("bytes of local memory", size, self.device.most_shared_bytes, "Use smaller tiles.")


def _diagnostics(messages: str) -> str:
    """The compiler's own lines, without pyopencl's frame around them."""
    frame = ("clBuildProgram failed", "Build on <", "(options:", "(source saved", "Device ")
    return trim("\n".join(line for line in messages.splitlines() if line.strip() and not line.startswith(frame)))
