"""C and C++ with OpenMP, on this machine's processor."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelwright.backends import unity
from kernelwright.backends.arena import Arena
from kernelwright.backends.base import CPU, Build, BuildSettings, Flavour, Worker
from kernelwright.backends.c_entry import entry_code
from kernelwright.backends.compiler import Compiled, compiler_paths, run_compiler
from kernelwright.backends.cpu import describe_cpu, usable_cores
from kernelwright.backends.native_worker import RUNNER_SOURCE, NativeWorker
from kernelwright.backends.shortcuts import precompiled_intrinsics, quick_linker
from kernelwright.errors import CandidateError, SetupError, SourceError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source, without_comments
from kernelwright.kernel.syntax import own_and_included, with_only_types_from_headers
from kernelwright.sandbox.policy import Policy
from kernelwright.sandbox.tools import build_tool, find_compiler

_NATIVE = "-march=native" if os.uname().machine == "x86_64" else "-mcpu=native"
# Aligned loops keep a change in one place from shifting, and so retiming, the code in another.
_OPTIMISED = ("-O3", _NATIVE, "-fopenmp", "-falign-functions=64", "-falign-loops=64")
_CODE = ("-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections")
_LIBRARY = ("-shared", "-pipe", "-w", *_CODE)
_LINKING = ("-Wl,--gc-sections,--as-needed,--build-id=none,-z,defs", "-s")
_FLAGS = {
    Flavour.PLAIN: (*_OPTIMISED, *_LINKING),
    Flavour.WIDER: (*_OPTIMISED, *_LINKING),
    Flavour.REORDERED: (*_OPTIMISED, *_LINKING, "-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"),
    Flavour.RACE_DETECTOR: ("-O1", "-gdwarf-4", _NATIVE, "-fopenmp", "-fsanitize=thread"),
}
_THREAD_SYMBOLS = (b"GOMP_", b"__kmpc_", b"pthread_create", b"thrd_create", b"_M_start_thread", b"clone\0")
_MOST_REMARKS = 12


class CBackend:
    device_key = CPU
    can_time = True

    def __init__(self, settings: BuildSettings) -> None:
        self._settings = settings
        self._compiler = find_compiler(settings.language)
        self._folder = tempfile.TemporaryDirectory(prefix="kernelwright-builds-")
        self._builds: dict[bytes, Build] = {}
        self._library_words: dict[str, set[str]] = {}
        self._unjoinable: set[str] = set()
        self.cores = usable_cores()

    def describe(self, source: Source, name: str | None) -> Signature:
        try:
            return parse_signature(replace(source, text=self._expand_macros(source)), name)
        except SourceError:
            # A syntax error is the likelier cause, and the compiler explains those best.
            flags = ["-fopenmp", "-w", _NATIVE, *self._settings.flags]
            self._compile(self._compiler, source, source.text, ["-fsyntax-only", *flags])
        # Or else a type comes from a library's header.
        expanded = self._compile(self._compiler, source, source.text, ["-E", "-o", "out", *flags]).output
        return parse_signature(replace(source, text=with_only_types_from_headers(expanded)), name)

    def build(self, kernel: Kernel, code: str, flavour: Flavour = Flavour.PLAIN) -> Build:
        code += entry_code(kernel.signature, self._settings.language)
        key = hashlib.sha256(f"{flavour}{code}".encode(errors="replace")).digest()
        if key not in self._builds:
            self._builds[key] = self._stored(self._binary(kernel.source, code, flavour), flavour)
        return self._builds[key]

    def drafts(self, kernel: Kernel, codes: Sequence[str]) -> list[Build] | None:
        if self._settings.language != "c" or kernel.code in self._unjoinable or not unity.can_be_joined(kernel.code):
            return None
        entry = entry_code(kernel.signature, "c")
        try:
            if kernel.code not in self._library_words:
                flags = ["-E", "-dD", "-w", "-o", "out", *_OPTIMISED, *self._settings.flags]
                expanded = self._compile(self._compiler, kernel.source, kernel.code, flags).output
                self._library_words[kernel.code] = unity.words_in(
                    own_and_included(expanded)[1].decode(errors="replace")
                )
            code = unity.joined([code + entry for code in codes], self._library_words[kernel.code])
            whole = self._stored(self._binary(kernel.source, code, Flavour.PLAIN), Flavour.PLAIN)
        except CandidateError:
            self._unjoinable.add(kernel.code)
            return None
        digests = (hashlib.sha256((code + entry).encode(errors="replace")).hexdigest() for code in codes)
        return [replace(whole, digest=digest, entry=unity.entry_name(n)) for n, digest in enumerate(digests)]

    def worker(self, arena: Arena, threads: int | None = None) -> Worker:
        return NativeWorker(arena, functools.partial(self._recipe, threads))

    def race_detector(self) -> str | None:
        return "ThreadSanitizer with Archer" if self._sanitized_runner else None

    def remarks(self, kernel: Kernel, code: str) -> str:
        report = "-Rpass=loop-vectorize" if "clang" in self._compiler.resolve().name else "-fopt-info-vec-optimized"
        flags = [*_OPTIMISED, "-w", "-S", "-o", "out", report, *self._settings.flags]
        said = self._compile(self._compiler, kernel.source, code, flags).messages
        loops = dict(re.findall(r":(\d+):\d+: \w+: +(loop vectorized.*|vectorized loop.*)", said)[::-1])
        lines = [f"line {line}: {loops[line]}" for line in sorted(loops, key=int)]
        return "\n".join(lines[:_MOST_REMARKS]) or "The compiler vectorised no loop by itself."

    def environment(self) -> dict[str, str]:
        version = subprocess.run([self._compiler, "--version"], capture_output=True, text=True, check=False).stdout
        return {
            "backend": "c",
            **describe_cpu(),
            "threads": str(self.cores),
            "compiler": version.partition("\n")[0],
            "compiler_flags": " ".join((*_OPTIMISED, *self._settings.flags)),
        }

    def close(self) -> None:
        self._folder.cleanup()

    def _stored(self, binary: bytes, flavour: Flavour) -> Build:
        digest = hashlib.sha256(binary).hexdigest()
        path = Path(self._folder.name, digest)
        path.write_bytes(binary)
        return Build(path, digest, any(symbol in binary for symbol in _THREAD_SYMBOLS), flavour)

    def _binary(self, source: Source, code: str, flavour: Flavour) -> bytes:
        language, own = self._settings.language, self._settings.flags
        flags = [*_LIBRARY, *_FLAGS[flavour], "-o", "out", *own, "-lm"]
        if flavour is Flavour.RACE_DETECTOR and self._clang:
            flags += ["-std=gnu++17", "-lstdc++"] * (language == "cpp")
            return self._compile(self._clang, source, code, flags).output
        flags += quick_linker(self._compiler)
        plain = flavour is Flavour.PLAIN and all(flag[:2] in ("-l", "-L") for flag in own)
        if plain and (header := precompiled_intrinsics(self._compiler, language, (*_OPTIMISED, *_CODE), code)):
            flags += ["-include", str(header)]
            return run_compiler(self._compiler, source, code, flags, self._settings, [header.parent]).output
        return self._compile(self._compiler, source, code, flags).output

    def _expand_macros(self, source: Source) -> str:
        """Without system headers: they are slow to read, and we know their types by name."""
        text = re.sub(
            r"(?m)^[ \t]*#[ \t]*(?:include|error|pragma|line)\b(?:\\\n|.)*", "", without_comments(source.text)
        )
        defines = [flag for flag in self._settings.flags if flag.startswith(("-D", "-U"))]
        if not defines and not re.search(r"(?m)^[ \t]*#", text):
            return text
        flags = ["-E", "-P", "-w", _NATIVE, "-fopenmp", "-o", "out", *defines]
        try:
            return self._compile(self._compiler, source, text, flags).output.decode(errors="replace")
        except CandidateError:
            return text

    def _compile(self, compiler: Path, source: Source, code: str, flags: list[str]) -> Compiled:
        return run_compiler(compiler, source, code, flags, self._settings)

    def _recipe(self, threads: int | None, flavour: Flavour) -> tuple[Path, Policy]:
        limits = self._settings.limits
        libraries = [flag[2:] for flag in self._settings.flags if flag.startswith("-L/")]
        prefix = self._compiler.resolve().parent.parent
        if prefix != Path("/usr"):
            libraries += [str(prefix / "lib64"), str(prefix / "lib")]
        environment = {"OMP_NUM_THREADS": str(threads or self.cores), "OMP_PROC_BIND": "true"}
        environment |= {"OMP_WAIT_POLICY": "passive"} if threads else {}
        environment |= {"LD_LIBRARY_PATH": ":".join(libraries)} if libraries else {}
        if flavour is Flavour.RACE_DETECTOR and self._clang and (runner := self._sanitized_runner):
            environment["OMP_TOOL_LIBRARIES"] = str(self._archer)
            environment["TSAN_OPTIONS"] = "ignore_noninstrumented_modules=1 halt_on_error=1"
            limits = replace(limits, memory_mb=4 * limits.memory_mb)
            return runner, Policy(
                limits, [runner, *compiler_paths(self._clang, self._settings)], environment, fixed_addresses=True
            )
        runner = build_tool(RUNNER_SOURCE, ("-O1", "-ldl", "-rdynamic"))
        return runner, Policy(limits, [runner, *compiler_paths(self._compiler, self._settings)], environment)

    @functools.cached_property
    def _clang(self) -> Path | None:
        found = shutil.which("clang")
        return Path(found) if found else None

    @functools.cached_property
    def _archer(self) -> Path | None:
        if self._clang is None:
            return None
        libraries = self._clang.resolve().parent.parent / "lib"
        return next(iter([*libraries.glob("libarcher.so"), *libraries.glob("*/libarcher.so")]), None)

    @functools.cached_property
    def _sanitized_runner(self) -> Path | None:
        if self._archer is None or self._clang is None:
            return None
        try:
            flags = ("-O1", "-fsanitize=thread", "-ldl", "-rdynamic", *quick_linker(self._clang))
            return build_tool(RUNNER_SOURCE, flags, self._clang)
        except SetupError:
            return None
