"""Builds C and C++ with OpenMP into libraries, for this machine's processor."""

from __future__ import annotations

import functools
import hashlib
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelwright.devices.cpu import sanitized
from kernelwright.devices.cpu.facts import NATIVE
from kernelwright.devices.cpu.worker import build_runner
from kernelwright.devices.program import HostProgram, Program, Runtime, Variant
from kernelwright.errors import CandidateError, SetupError, SourceError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import Source
from kernelwright.kernel.syntax import own_and_included, with_only_types_from_headers
from kernelwright.languages import unity
from kernelwright.languages.base import Compiler
from kernelwright.languages.c.entry import ENTRY, entry_code
from kernelwright.languages.c.sanitizing import sanitizing_flags
from kernelwright.languages.c.shortcuts import precompiled_intrinsics, quick_linker
from kernelwright.languages.preprocess import macro_flags, without_includes
from kernelwright.sandbox.compiler import Compiled, compiler_paths, library_path, run_compiler
from kernelwright.sandbox.policy import BuildSettings, Policy
from kernelwright.sandbox.tools import find_compiler

# Aligned loops keep a change in one place from shifting, and so retiming, the code in another.
_OPTIMISED = ("-O3", NATIVE, "-fopenmp", "-falign-functions=64", "-falign-loops=64")
_CODE = ("-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections")
_LIBRARY = ("-shared", "-pipe", "-w", *_CODE)
_LINKING = ("-Wl,--gc-sections,--as-needed,--build-id=none,-z,defs", "-s")
_FLAGS = {
    Variant.PLAIN: (*_OPTIMISED, *_LINKING),
    Variant.WIDER: (*_OPTIMISED, *_LINKING),
    Variant.REORDERED: (*_OPTIMISED, *_LINKING, "-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"),
    Variant.RACE_DETECTOR: ("-O1", "-gdwarf-4", NATIVE, "-fopenmp", "-fsanitize=thread"),
    Variant.SANITIZED: sanitizing_flags(),
}
_THREAD_SYMBOLS = (b"GOMP_", b"__kmpc_", b"pthread_create", b"thrd_create", b"_M_start_thread", b"clone\0")
_MAX_REMARKS = 12


class CCompiler(Compiler):
    """GCC or Clang. The race detector's build is always Clang's."""

    def __init__(self, language: str, settings: BuildSettings, folder: Path) -> None:
        super().__init__(settings, folder)
        self._language, self._compiler = language, find_compiler(language)
        self._library_words: dict[str, set[str]] = {}
        self._unjoinable: set[str] = set()

    def describe(self, source: Source, name: str | None) -> Signature:
        try:
            return parse_signature(replace(source, text=self._expand_macros(source)), name)
        except SourceError:
            # A syntax error is the likelier cause, and the compiler explains those best.
            flags = ["-fopenmp", "-w", NATIVE, *self.settings.flags]
            self._compile(self._compiler, source, source.text, ["-fsyntax-only", *flags])
        # Or else a type comes from a library's header.
        expanded = self._compile(self._compiler, source, source.text, ["-E", "-o", "out", *flags]).output
        return parse_signature(replace(source, text=with_only_types_from_headers(expanded)), name)

    def expand(self, source: Source, code: str) -> str:
        flags = ["-E", "-P", "-w", "-o", "out", *_OPTIMISED, *self.settings.flags]
        return self._compile(self._compiler, source, code, flags).output.decode(errors="replace")

    def build(self, kernel: Kernel, code: str, variant: Variant) -> Program:
        code += entry_code(kernel.signature, self._language)
        return self._program(self._binary(kernel.source, code, variant), variant)

    def drafts(self, kernel: Kernel, codes: Sequence[str]) -> list[Program] | None:
        if self._language != "c" or kernel.code in self._unjoinable or not unity.can_be_joined(kernel.code):
            return None
        entry = entry_code(kernel.signature, "c")
        try:
            if kernel.code not in self._library_words:
                flags = ["-E", "-dD", "-w", "-o", "out", *_OPTIMISED, *self.settings.flags]
                expanded = self._compile(self._compiler, kernel.source, kernel.code, flags).output
                self._library_words[kernel.code] = unity.words_in(
                    own_and_included(expanded)[1].decode(errors="replace")
                )
            code = unity.joined([code + entry for code in codes], self._library_words[kernel.code])
            whole = self._program(self._binary(kernel.source, code, Variant.PLAIN), Variant.PLAIN)
        except CandidateError:
            self._unjoinable.add(kernel.code)
            return None
        digests = (hashlib.sha256((code + entry).encode(errors="replace")).hexdigest() for code in codes)
        return [
            replace(whole, digest=d, entry=unity.name_in_copy(ENTRY, n), is_draft=True) for n, d in enumerate(digests)
        ]

    def race_detector(self) -> str | None:
        return "ThreadSanitizer with Archer" if self._race_runtime else None

    def sanitizers(self) -> str | None:
        return "AddressSanitizer and UndefinedBehaviorSanitizer" if self._sanitized_runtime else None

    def remarks(self, kernel: Kernel, code: str) -> str:
        report = "-Rpass=loop-vectorize" if "clang" in self._compiler.resolve().name else "-fopt-info-vec-optimized"
        flags = [*_OPTIMISED, "-w", "-S", "-o", "out", report, *self.settings.flags]
        said = self._compile(self._compiler, kernel.source, code, flags).messages
        loops = dict(re.findall(r":(\d+):\d+: \w+: +(loop vectorized.*|vectorized loop.*)", said)[::-1])
        lines = [f"line {line}: {loops[line]}" for line in sorted(loops, key=int)]
        return "\n".join(lines[:_MAX_REMARKS]) or "The compiler vectorised no loop by itself."

    def environment(self) -> dict[str, str]:
        version = subprocess.run([self._compiler, "--version"], capture_output=True, text=True, check=False).stdout
        return {"compiler": version.partition("\n")[0], "compiler_flags": " ".join((*_OPTIMISED, *self.settings.flags))}

    def _program(self, binary: bytes, variant: Variant) -> HostProgram:
        path, digest = self.stored(binary)
        threaded = any(symbol in binary for symbol in _THREAD_SYMBOLS)
        runtime = self._runtime_for(variant)
        return HostProgram(path=path, entry=ENTRY, digest=digest, threaded=threaded, variant=variant, runtime=runtime)

    def _runtime_for(self, variant: Variant) -> Runtime:
        if variant is Variant.SANITIZED:
            if self._sanitized_runtime is None:
                raise CandidateError("compile_error", f"{self._compiler.name} has no sanitizers here.")
            return self._sanitized_runtime
        return (self._race_runtime if variant is Variant.RACE_DETECTOR else None) or self._runtime

    def _binary(self, source: Source, code: str, variant: Variant) -> bytes:
        language, own = self._language, self.settings.flags
        flags = [*_LIBRARY, *_FLAGS[variant], "-o", "out", *own, "-lm"]
        if variant is Variant.RACE_DETECTOR and self._clang:
            if language == "cpp":
                flags += ["-std=gnu++17", "-lstdc++"]
            return self._compile(self._clang, source, code, flags).output
        flags += quick_linker(self._compiler)
        plain = variant is Variant.PLAIN and all(flag[:2] in ("-l", "-L") for flag in own)
        if plain and (header := precompiled_intrinsics(self._compiler, language, (*_OPTIMISED, *_CODE), code)):
            flags += ["-include", str(header)]
            return run_compiler(self._compiler, source, code, flags, self.settings, [header.parent]).output
        return self._compile(self._compiler, source, code, flags).output

    def _expand_macros(self, source: Source) -> str:
        """Without system headers: they are slow to read, and we know their types by name."""
        text, defines = without_includes(source.text), macro_flags(self.settings)
        if not defines and not re.search(r"(?m)^[ \t]*#", text):
            return text
        flags = ["-E", "-P", "-w", NATIVE, "-fopenmp", "-o", "out", *defines]
        try:
            return self._compile(self._compiler, source, text, flags).output.decode(errors="replace")
        except CandidateError:
            return text

    def _compile(self, compiler: Path, source: Source, code: str, flags: list[str]) -> Compiled:
        return run_compiler(compiler, source, code, flags, self.settings)

    @functools.cached_property
    def _runtime(self) -> Runtime:
        runner = build_runner()
        readable = [runner, *compiler_paths(self._compiler, self.settings)]
        return Runtime(runner, Policy(self.settings.limits, readable, self._library_path))

    @functools.cached_property
    def _library_path(self) -> dict[str, str]:
        return library_path(self._compiler, self.settings.folders("-L"))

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
    def _sanitized_runtime(self) -> Runtime | None:
        # AddressSanitizer passes exceptions on only to a C++ library that is there when it starts.
        flags = ("-DSANITIZED", "-O0", "-fsanitize=address", "-Wl,--no-as-needed", *quick_linker(self._compiler))
        try:
            runner = build_runner(flags, self._compiler)
        except SetupError:
            return None
        return self._instrumented_runtime(runner, self._compiler, sanitized.ENVIRONMENT)

    @functools.cached_property
    def _race_runtime(self) -> Runtime | None:
        if self._archer is None or self._clang is None:
            return None
        try:
            runner = build_runner(("-fsanitize=thread", *quick_linker(self._clang)), self._clang)
        except SetupError:
            return None
        options = {
            "OMP_TOOL_LIBRARIES": str(self._archer),
            "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 halt_on_error=1",
        }
        return self._instrumented_runtime(runner, self._clang, options)

    def _instrumented_runtime(self, runner: Path, compiler: Path, options: dict[str, str]) -> Runtime:
        limits = replace(self.settings.limits, memory_mb=4 * self.settings.limits.memory_mb)
        readable = [runner, *compiler_paths(compiler, self.settings)]
        return Runtime(runner, Policy(limits, readable, self._library_path | options, fixed_addresses=True))
