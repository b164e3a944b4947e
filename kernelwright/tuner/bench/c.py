"""C and C++ functions that return their time."""

from __future__ import annotations

import hashlib
import itertools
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
from kernelwright.kernel.dtypes import DType
from kernelwright.kernel.source import Source
from kernelwright.languages.c.entry import ENTRY
from kernelwright.languages.c.shortcuts import precompiled_intrinsics, quick_linker
from kernelwright.sandbox.compiler import compiler_paths, library_path, run_compiler
from kernelwright.sandbox.policy import Policy
from kernelwright.sandbox.tools import find_compiler
from kernelwright.tuner.bench.arguments import Argument, is_cupy, is_tensor
from kernelwright.tuner.bench.backend import Backend
from kernelwright.tuner.bench.paths import folders_in, paths_in, search_paths, settings_for, whole_source
from kernelwright.tuner.bench.values import CannotRunError, Instance, Setup

_OUR_COMPILERS = re.compile(r"(?:.*-)?(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(?:-[\d.]+)?")
_SUFFIXES = (None, ".c", ".cc", ".cpp", ".cxx", ".c++", ".cp", ".C")
_DEVICE_CODE = re.compile(r"__global|__syncthreads\(\)|threadIdx|#include <(?:cuda|hip/)|cudaMemcpy|CL/(?:open)?cl\.h")
_OFFLOADING = re.compile(r"-fopenacc|-foffload=(?!disable)|-fopenmp-targets|--offload|-fsycl|-l(?:cuda|cublas|OpenCL)")
_FILE_NAME = re.compile(r'"(?:\./)?(\w[^"/\n]{0,200})[^"\n]{0,999}"(?!\s*,\s*"[wa])')
_NOT_PASSED_ON = ("HOME", "TMPDIR", "PWD", "LD_PRELOAD")
_FLOATS = {"e": "_Float16", "f": "float", "d": "double", "g": "long double"}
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
        self._version = subprocess.run([found, "--version"], capture_output=True, text=True, check=False).stdout
        self._flags = ["-fPIC", f"-iquote{self._working}", *self._settings.flags, *self._harmless_flags()]
        self._passed = list(map(_passed, self.slots, arguments))
        self._calls: dict[str, Path] = {}
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._variables = search_paths()
        self._libraries = [path for flag in self._settings.flags if _leads_to_library(flag) for path in paths_in(flag)]
        self.arguments = Arguments([*(argument.flat for argument in arguments), np.zeros(1, np.float32)])
        self.restart_seconds = 0.005 + sum(self.arguments.sizes) / _BYTES_A_SECOND
        self.device = Processor(self._run_time_environment())
        self.name, self.units = platform.processor(), {}
        # Kernel Tuner takes the third word for the version.
        self.environment = {"CC Version": "".join(self._version.split()[2:3]) if compiler == "g++" else None}

    def build(self, instance: Instance) -> Program:
        code, number = whole_source(instance, self._folder), next(self._numbers)
        if 'extern "C"' not in code:
            code = f'extern "C" {{\n{code}\n}}'
        suffix = instance.suffix or ".cc"
        source = Source(code, "c" if suffix == ".c" else "cpp", f"{instance.name}{suffix}")
        flags, readable = [str(self._call_to(instance.name)), *self._flags, "-shared", "-o", "out", "-lm"], []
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

    def _call_to(self, name: str) -> Path:
        """An object file that passes each argument by its numpy type, as ctypes would."""
        if not name.isidentifier():
            raise CandidateError("compile_error", f"'{name}' is not the name of a C function.")
        types, values = ([passed[n] for passed in self._passed] for n in (0, 1))
        code = "".join(f"typedef {kind} type{n};\n" for n, kind in enumerate(types))
        code += f"""
            __asm__(".hidden {name}");  // so that the C library's function of that name cannot stand in
            float callee({", ".join(f"type{n}" for n in range(len(types))) or "void"}) __asm__("{name}");
            void {ENTRY}(void **at) {{
                *(float *)at[{len(types)}] = callee({", ".join(f"*(type{n} *){v}" for n, v in enumerate(values))});
            }}"""
        with self._lock:
            if name not in self._calls:
                source, flags = Source(code, "c", "call.c"), ["-c", "-O1", "-fPIC", "-o", "out"]
                path = self._folder / f"{len(self._calls)}.o"
                path.write_bytes(run_compiler(find_compiler(), source, code, flags, self._settings).output)
                self._calls[name] = path
            return self._calls[name]

    def _runtime(self, code: str) -> Runtime:
        """It may read its libraries, and what it names in the working folder."""
        names = sorted(set(_FILE_NAME.findall(code)))
        links = tuple(self._working / name for name in names if os.path.exists(self._working / name))
        with self._lock:
            runner = build_runner()
        readable = [runner, *compiler_paths(self._compiler, self._settings), *self._libraries, *links]
        readable += folders_in({name: value for name, value in self._variables.items() if "LIBRARY" in name})
        return Runtime(runner, Policy(self._settings.limits, readable), links)

    def _run_time_environment(self) -> dict[str, str]:
        ours = library_path(self._compiler, self._settings.folders("-L")).get("LD_LIBRARY_PATH")
        passed = {name: value for name, value in environment_without_secrets().items() if name not in _NOT_PASSED_ON}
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


def _passed(slot: int, argument: Argument) -> tuple[str, str]:
    """Its type, and where its value lies."""
    return ("void *", f"&at[{slot}]") if argument.is_array else (_c_type(argument.stored.dtype), f"at[{slot}]")


def _c_type(dtype: DType) -> str:
    if dtype.names:
        fields = (
            f"{_c_type(dtype[n].base)} m{i}[{np.prod(dtype[n].shape, dtype=int)}];" for i, n in enumerate(dtype.names)
        )
        packed = "" if dtype.isalignedstruct else "__attribute__((packed)) "
        return f"struct {packed}{{ {' '.join(fields)} }}"
    if dtype.char.lower() in _FLOATS and dtype.kind in "fc":
        return _FLOATS[dtype.char.lower()] + (" _Complex" if dtype.kind == "c" else "")
    if dtype.itemsize in (1, 2, 4, 8) and not dtype.name.startswith("void"):
        return f"__{'' if dtype.kind == 'i' else 'U'}INT{8 * dtype.itemsize}_TYPE__"
    raise TypeError(f"A C function cannot be given a scalar of type {dtype}. Give its fields, or pass an array of one.")


def _leads_to_library(flag: str) -> bool:
    return flag.startswith("-Wl,") or ".so" in flag
