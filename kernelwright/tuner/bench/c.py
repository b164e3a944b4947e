"""C and C++ functions that return their time."""

from __future__ import annotations

import hashlib
import itertools
import logging
import os
import platform
import re
import shutil
import subprocess
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kernelwright.common.redaction import environment_without_secrets
from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import Launch
from kernelwright.devices.cpu.device import Processor
from kernelwright.devices.cpu.worker import build_runner
from kernelwright.devices.program import HostProgram, Program, Runtime, Variant
from kernelwright.errors import CandidateError, SetupError
from kernelwright.kernel.source import Source
from kernelwright.languages.c.entry import ENTRY
from kernelwright.languages.c.shortcuts import precompiled_intrinsics, quick_linker
from kernelwright.sandbox.compiler import compiler_paths, library_path, run_compiler
from kernelwright.sandbox.policy import Policy
from kernelwright.sandbox.tools import find_compiler
from kernelwright.tuner.bench.arguments import Argument, is_cupy, is_tensor
from kernelwright.tuner.bench.backend import Backend
from kernelwright.tuner.bench.c_call import call_code, passed_as
from kernelwright.tuner.bench.paths import folders_in, paths_in, search_paths, settings_for, whole_source
from kernelwright.tuner.bench.values import CannotRunError, Instance, Setup

log = logging.getLogger(__name__)

_OUR_COMPILERS = re.compile(r"(?:.*-)?(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(?:-[\d.]+)?")
_SUFFIXES = (None, ".c", ".cc", ".cpp", ".cxx", ".c++", ".cp", ".C")
_DEVICE_CODE = re.compile(r"__global|__syncthreads\(\)|threadIdx|#include <(?:cuda|hip/)|cudaMemcpy|CL/(?:open)?cl\.h")
_OFFLOADING = re.compile(r"-fopenacc|-foffload=(?!disable)|-fopenmp-targets|--offload|-fsycl|-l(?:cuda|cublas|OpenCL)")
_FILE_NAME = re.compile(r'"(?:\./)?(\w[^"/\n]{0,200})[^"\n]{0,999}"(?!\s*,\s*"[wa])')
_WRITES_FILES = re.compile(r'\bfopen\s*\([^;]{0,200},\s*"[wa]|\bofstream\b')
_FOR_LIBRARIES = re.compile(r"(?:G?OMP|KMP|MKL|OPENBLAS|GOTO|BLIS|TBB|MALLOC|GLIBC|LC)_\w+|LANG|TZ")
_READ_VARIABLE = re.compile(r'getenv\s*\(\s*"(?!LD_PRELOAD"|HOME"|TMPDIR"|PWD")(\w+)"')
_UNDEFINED = r"(?:undefined reference to|hidden symbol:?) [`']?"
_ONLY_CODE = re.compile(r"-O.*|-m[\w=.-]+|-std=.*|-f(?:openmp|fast-math|unroll-loops|PIC)|-W[\w-]+|-pthread|-g")
_BUILDS_BEFORE_PRECOMPILING = 4
_BYTES_A_SECOND = 2e9


class CBackend(Backend):
    """One compiler call an instance, with only the user's options. Our call to it is compiled apart."""

    max_threads = 1024

    def __init__(self, setup: Setup, arguments: Sequence[Argument], sample: Instance | None, folder: Path) -> None:
        compiler = setup.compiler or "g++"
        _require_host_code(compiler, setup, sample)
        if not (found := shutil.which(compiler)):
            raise SetupError(f"The compiler {compiler} was not found.", "Install it, or name another with compiler=.")
        self._compiler, self._folder, self._working = Path(found).absolute(), folder, Path.cwd()
        self._settings = settings_for(setup.compiler_options or (), sample, folder)
        self.slots = _first_slots(arguments)
        self._version = _version_of(found)
        self._flags = ["-fPIC", f"-iquote{self._working}", *self._settings.flags, *self._harmless_flags()]
        self._passed = list(map(passed_as, self.slots, arguments))
        self._calls: dict[str, Path] = {}
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._variables = search_paths()
        self._libraries = [path for flag in self._settings.flags if _leads_to_library(flag) for path in paths_in(flag)]
        self.arguments = Arguments([*(argument.flat for argument in arguments), np.zeros(1, np.float32)])
        self.restart_seconds = 0.005 + sum(self.arguments.sizes) / _BYTES_A_SECOND
        self.device = Processor(self._run_time_environment(sample))
        self.name, self.units = platform.processor(), {}
        # The versions are cut out as Kernel Tuner does it.
        self.environment = {"CC Version": "".join(self._version.split()[2:3]) if compiler == "g++" else None}
        if nvcc := shutil.which("nvcc"):
            self.environment["NVCC Version"] = str(_version_of(nvcc).encode()).rpartition(" ")[2]
        if sample and _WRITES_FILES.search(sample.source):
            log.warning("The function runs in a sandbox, so any file that it writes is dropped.")

    def build(self, instance: Instance) -> Program:
        code, number = whole_source(instance, self._folder), next(self._numbers)
        suffix = instance.suffix or ".cc"
        if 'extern "C"' not in code and (suffix != ".c" or "++" in self._compiler.name):
            code = f'extern "C" {{\n{code}\n}}'
        source = Source(code, "c" if suffix == ".c" else "cpp", f"{instance.name}{suffix}")
        flags, readable = [str(self._call_to(instance.name, code)), *self._flags, "-shared", "-o", "out", "-lm"], []
        if number >= _BUILDS_BEFORE_PRECOMPILING and (header := self._precompiled(code)):
            flags, readable = [*flags, "-include", str(header)], [header.parent]
        try:
            compiled = run_compiler(self._compiler, source, code, flags, self._settings, readable, "", self._variables)
        except CandidateError as error:
            if re.search(rf"{_UNDEFINED}{re.escape(instance.name)}\b", error.message):
                error.message = f'It has no function {instance.name}, or that is static or not extern "C".'
            raise
        # A file of its own, so that it shares no static variable with an equal one.
        path = self._folder / f"{number}.so"
        path.write_bytes(compiled.output)
        digest, runtime = hashlib.sha256(compiled.output).hexdigest(), self._runtime(code)
        built = HostProgram(
            path=path, entry=ENTRY, digest=digest, threaded=True, variant=Variant.PLAIN, runtime=runtime
        )
        weakref.finalize(built, path.unlink, missing_ok=True)
        return built

    def milliseconds(self, launch: Launch, warm_ups: int) -> list[float]:
        return [float(outputs[len(self._passed)][0]) for outputs in launch.outputs[warm_ups:]]

    def close(self) -> None:
        self.device.close()

    def _harmless_flags(self) -> list[str]:
        """They leave the code as it was."""
        flags = ["-pipe"]
        if "Free Software Foundation" in self._version:
            flags.append("-fno-gnu-unique")  # or all configurations would share an inline function's static variables
        if not any(flag.startswith(("-fuse-ld", "-flto", "-Wl", "-Xlinker")) for flag in self._settings.flags):
            flags += quick_linker(self._compiler)
        return flags

    def _precompiled(self, code: str) -> Path | None:
        flags = [flag for flag in self._settings.flags if not flag.startswith(("-l", "-L", "-I"))]
        if self._compiler.name != "g++" or not all(map(_ONLY_CODE.fullmatch, flags)):
            return None
        return precompiled_intrinsics(self._compiler, "cpp", ["-fPIC", *flags], code)

    def _call_to(self, name: str, code: str) -> Path:
        """Our call, as an object file."""
        call = call_code(name, code, self._passed)
        with self._lock:
            if call not in self._calls:
                source, flags = Source(call, "c", "call.c"), ["-c", "-O1", "-fPIC", "-o", "out"]
                path = self._folder / f"{len(self._calls)}.o"
                path.write_bytes(run_compiler(find_compiler(), source, call, flags, self._settings).output)
                self._calls[call] = path
            return self._calls[call]

    def _runtime(self, code: str) -> Runtime:
        """It may read its libraries, and what it names in the working folder."""
        names = sorted(set(_FILE_NAME.findall(code)))
        links = tuple(self._working / name for name in names if os.path.exists(self._working / name))
        with self._lock:
            runner = build_runner()
        readable = [runner, *compiler_paths(self._compiler, self._settings), *self._libraries, *links]
        readable += folders_in({name: value for name, value in self._variables.items() if "LIBRARY" in name})
        return Runtime(runner, Policy(self._settings.limits, readable), links)

    def _run_time_environment(self, sample: Instance | None) -> dict[str, str]:
        """The settings of threading and maths libraries, and what the source asks for by name."""
        named = _READ_VARIABLE.findall("".join([sample.source, *sample.files.values()])) if sample else []
        ours = library_path(self._compiler, self._settings.folders("-L")).get("LD_LIBRARY_PATH")
        passed = {
            name: value
            for name, value in environment_without_secrets().items()
            if name in named or _FOR_LIBRARIES.fullmatch(name)
        }
        return passed | {"LD_LIBRARY_PATH": ":".join(filter(None, [self._variables.get("LD_LIBRARY_PATH"), ours]))}


def _require_host_code(compiler: str, setup: Setup, sample: Instance | None) -> None:
    if not _OUR_COMPILERS.fullmatch(Path(compiler).name):
        raise CannotRunError(f"the compiler {compiler}")
    if sample and sample.suffix not in _SUFFIXES:
        raise CannotRunError(f"host code in a {sample.suffix} file")
    calls_device = sample and any(map(_DEVICE_CODE.search, [sample.source, *sample.files.values()]))
    if calls_device or any(_OFFLOADING.match(str(option)) for option in setup.compiler_options or ()):
        raise CannotRunError("host code that uses a GPU")
    if any(is_cupy(given) or (is_tensor(given) and given.is_cuda) for given in setup.arguments):
        raise CannotRunError("host code that takes a GPU's arrays")
    if setup.cmem_args:
        raise CannotRunError("cmem_args in C")


def _first_slots(arguments: Sequence[Argument]) -> list[int]:
    """For each, the first that is the same memory: a C function that is given one array twice works in place."""
    slots = list(range(len(arguments)))
    for (first, one), (second, other) in itertools.combinations(enumerate(arguments), 2):
        if np.may_share_memory(one.stored, other.stored):
            if (one.stored.ctypes.data, one.stored.nbytes) != (other.stored.ctypes.data, other.stored.nbytes):
                raise CannotRunError("arrays that overlap in part")
            slots[second] = slots[first]
    return slots


def _version_of(compiler: str) -> str:
    return subprocess.run([compiler, "--version"], capture_output=True, text=True, check=False).stdout


def _leads_to_library(flag: str) -> bool:
    return flag.startswith("-Wl,") or ".so" in flag
