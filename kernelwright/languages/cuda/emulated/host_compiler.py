"""Compiles a CUDA source into a library for the processor's runner, with the host's C++ compiler."""

from __future__ import annotations

import functools
import hashlib
import re
import subprocess
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kernelwright.devices.cpu.facts import NATIVE
from kernelwright.devices.program import Variant
from kernelwright.devices.virtual_gpu.device import RUNTIME
from kernelwright.errors import SetupError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import line_directive
from kernelwright.languages.cuda.emulated.entry import launch_code
from kernelwright.languages.cuda.emulated.translate import Translation, translate
from kernelwright.languages.cuda.target import Target
from kernelwright.sandbox.compiler import run_compiler
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import build_tool, find_compiler

EMULATED = Target(80)
_OPTIONAL_HEADERS = ("cuda_fp16.h", "cuda_bf16.h", "cooperative_groups.h", "math_constants.h")
_USUAL_HEADERS = ("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h")
_INCLUDE = re.compile(r'#\s*include\s*[<"]((?:\w+/)*\w+(?:\.\w+)?)[>"]')
_TOOLKIT_HEADER = re.compile(
    r"(?:cu(?:da|b|blas|dnn|fft|rand|solver|sparse|te|tlass|Complex)|thrust|cooperative_groups|nv[A-Za-z]|crt/"
    r"|mma\.|sm_\d|(?:device|driver|vector|builtin|texture|surface|host)_(?:\w+_)?(?:types|functions|defines)\.).*"
)
_PREDEFINED = ("-D__CUDACC__", f"-D__CUDA_ARCH__={EMULATED.number}0", "-U_FORTIFY_SOURCE")
# They are most of the time that <cmath> takes to compile, but bring in parts of std:: that a source may count on.
_WITHOUT_SPECIAL_FUNCTIONS = "-D_GLIBCXX_BITS_SPECFUN_H"
# Device code puns types and overflows integers freely. The sanitizers only make the calls that hooks.cpp answers.
OPTIMISED = ("-O2", NATIVE, "-ffp-contract=fast", "-fno-strict-aliasing", "-fwrapv", "-fno-math-errno")
_INSTRUMENTED = ("-fsanitize=thread,alignment", "-fno-threadsafe-statics", "-fstack-clash-protection")
_FOR_GCC = ("--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0")
_FOR_CLANG = ("-mllvm", "-tsan-distinguish-volatile=1", "-mllvm", "-tsan-instrument-func-entry-exit=0")
_REORDERED = ("-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math")
_COMMON = ("-std=gnu++17", "-fPIC", "-fvisibility=hidden", "-w")
_LINKING = ("-shared", "-pipe", "-ffunction-sections", "-fdata-sections", "-nodefaultlibs", "-s")
_LIBRARIES = ("-Wl,--gc-sections,--as-needed,--build-id=none,-z,defs", "-lstdc++", "-lm", "-lc", "-lgcc_s", "-lgcc")
_OLDEST_COMPILER = 11


class HostCompiler:
    """GCC or Clang, with the emulator's headers and runtime."""

    def __init__(self, settings: BuildSettings, folder: Path) -> None:
        self.path = find_compiler("cpp")
        self._settings, self._stand_ins = settings, folder / "include"
        self._building = threading.Lock()
        for name in _USUAL_HEADERS:
            self._stand_in_for(name)

    def translate(self, kernel: Kernel, code: str) -> Translation:
        included = _INCLUDE.findall(code)
        for name in filter(_TOOLKIT_HEADER.fullmatch, included):
            self._stand_in_for(name)
        # Ours come before the kernel's macros, which have names such as T.
        wanted = [header for header in _OPTIONAL_HEADERS if any(n.startswith(header[:-2]) for n in included)]
        headers = "".join(f"#include <{name}>\n" for name in ("prelude.h", *wanted))
        opening = headers + "".join(map(_as_directive, self._settings.flags)) + line_directive(1, kernel.source.path)
        flags = ["-E", *_PREDEFINED, "-isystem", str(RUNTIME), "-isystem", str(self._stand_ins)]
        flags += [flag for flag in self._settings.flags if flag.startswith("-I")]
        if not re.search(r"\bstd\b", code):
            flags.append(_WITHOUT_SPECIAL_FUNCTIONS)
        preprocessed = self._run(kernel, opening + code + launch_code(kernel.signature), flags)
        return translate(preprocessed.decode(errors="replace"))

    def compile(self, kernel: Kernel, translation: Translation, variant: Variant) -> bytes:
        flags = [*OPTIMISED, *_INSTRUMENTED, *(_FOR_CLANG if "clang" in self.version else _FOR_GCC), *_LINKING]
        flags += _REORDERED if variant is Variant.REORDERED else ()
        runtime, hooks = self.runtime()
        # Only the linker sees these: their names have no extension to tell the driver what they are.
        return self._run(kernel, translation.code, [*flags, f"-Wl,{hooks},{runtime}", *_LIBRARIES], hooks, runtime)

    def runtime(self) -> tuple[Path, Path]:
        """The shared library and the object file that every kernel links, built once per machine."""
        with self._building:
            return self._runtime

    @functools.cached_property
    def version(self) -> str:
        return self._ask("--version").partition("\n")[0]

    @functools.cached_property
    def _runtime(self) -> tuple[Path, Path]:
        major = self._ask("-dumpversion").partition(".")[0].strip()
        if major.isdigit() and int(major) < _OLDEST_COMPILER:
            raise SetupError(
                f"CUDA without a GPU needs GCC or Clang {_OLDEST_COMPILER} or later, but found {self.version}.",
                "Install a newer one, and name it in CXX.",
            )
        # build_tool knows a tool by its one source and its flags.
        headers = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(RUNTIME.glob("*.h")))).hexdigest()
        flags = (*_COMMON, "-O2", "-U_FORTIFY_SOURCE", "-fcf-protection=none", f"-DHEADERS={headers}")
        runtime = build_tool(RUNTIME / "runtime.cpp", (*flags, "-shared", "-pthread"), self.path)
        return runtime, build_tool(RUNTIME / "hooks.cpp", (*flags, "-c"), self.path)

    def _ask(self, flag: str) -> str:
        return subprocess.run([self.path, flag], capture_output=True, text=True, check=False).stdout

    def _stand_in_for(self, name: str) -> None:
        """An empty header: the prelude has what we offer, and the use of anything else is refused by name."""
        path = self._stand_ins / name
        with suppress(NotADirectoryError, FileExistsError):  # the compiler then reports the header as missing
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()

    def _run(self, kernel: Kernel, code: str, flags: list[str], *linked: Path) -> bytes:
        standard = [flag for flag in self._settings.flags if flag.startswith("-std=")]
        source, readable = replace(kernel.source, language="cpp"), [RUNTIME, self._stand_ins, *linked]
        flags = [*_COMMON, *standard, "-o", "out", *flags]
        return run_compiler(self.path, source, code, flags, self._settings, readable).output


def _as_directive(flag: str) -> str:
    name, has_value, value = flag[2:].partition("=")
    return {"-D": f"#define {name} {value if has_value else 1}\n", "-U": f"#undef {name}\n"}.get(flag[:2], "")
