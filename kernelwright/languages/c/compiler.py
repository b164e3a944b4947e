"""Builds C and C++ with OpenMP into libraries, for this machine's processor."""

from __future__ import annotations

import functools
import hashlib
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kernelwright.devices.cpu import sanitized
from kernelwright.devices.cpu.facts import NATIVE
from kernelwright.devices.cpu.worker import build_runner
from kernelwright.devices.program import HostProgram, Program, Runtime, Variant
from kernelwright.errors import CandidateError, SetupError, SourceError
from kernelwright.kernel.entry_points import Entry, Wanted
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import INCLUDE, Source
from kernelwright.kernel.syntax import own_and_included, with_only_types_from_headers
from kernelwright.languages import unity
from kernelwright.languages.base import Compiler
from kernelwright.languages.c.entry import ENTRY, entry_code
from kernelwright.languages.c.objects import Objects, flags_for
from kernelwright.languages.c.sanitizing import sanitizing_flags
from kernelwright.languages.c.shortcuts import precompiled_intrinsics, quick_linker
from kernelwright.languages.missing_headers import absent_headers
from kernelwright.languages.preprocess import macro_flags, without_includes
from kernelwright.languages.project_headers import with_project_headers
from kernelwright.sandbox.compiler import Compiled, compiler_paths, library_path, run_compiler
from kernelwright.sandbox.policy import BuildSettings, Policy
from kernelwright.sandbox.tools import find_compiler

# Aligned loops keep a change in one place from shifting, and so retiming, the code in another.
OPTIMISED = ("-O3", NATIVE, "-fopenmp", "-falign-functions=64", "-falign-loops=64")
_CODE = ("-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections")
_LIBRARY = ("-shared", "-pipe", *_CODE)
_ALL_DECLARED = ("-Werror=implicit-function-declaration", "-Werror=implicit-int")
"""C would pass a float as a double to a function whose header is missing. `-w` would silence these."""
_ONLY_REACHED = "-Wl,--gc-sections"
"""A `main` may call what is not linked."""
_LINKING = (_ONLY_REACHED, "-Wl,--as-needed,--build-id=none,-z,defs", "-s")
_FLAGS = {
    Variant.PLAIN: (*OPTIMISED, *_LINKING),
    Variant.WIDER: (*OPTIMISED, *_LINKING),
    Variant.REORDERED: (*OPTIMISED, *_LINKING, "-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"),
    Variant.RACE_DETECTOR: ("-O1", "-gdwarf-4", NATIVE, "-fopenmp", "-fsanitize=thread", _ONLY_REACHED),
    Variant.SANITIZED: (*sanitizing_flags(), _ONLY_REACHED),
}
_THREAD_SYMBOLS = (b"GOMP_", b"__kmpc_", b"pthread_create", b"thrd_create", b"_M_start_thread", b"clone\0")


class CCompiler(Compiler):
    """GCC or Clang. The race detector's build is always Clang's."""

    def __init__(self, language: str, settings: BuildSettings, folder: Path) -> None:
        super().__init__(settings, folder)
        self._language, self._compiler = language, find_compiler(language)
        self._flags, self._objects = flags_for(language, settings.flags), Objects(settings, folder)
        self._library_words: dict[str, set[str]] = {}
        self._unjoinable: set[str] = set()

    def describe(self, source: Source, name: Wanted) -> Signature:
        probe = Entry.of(name).probe()
        try:
            return parse_signature(replace(source, text=self._expand_macros(source, source.text + probe)), name)
        except SourceError:
            flags, absent = ["-fopenmp", "-w", NATIVE, *self._flags], absent_headers(source, self.settings)
            if not absent:  # a syntax error is the likelier cause, and the compiler explains those best
                self._compile(self._compiler, source, source.text, ["-fsyntax-only", *flags])
            elif not set(absent) <= set(INCLUDE.findall(source.text)):
                raise
        # Or else a type comes from a library's header.
        code = INCLUDE.sub(lambda include: "" if include[1] in absent else include[0], source.text) + probe
        expanded = self._compile(self._compiler, source, code, ["-E", "-o", "out", *flags]).output
        return parse_signature(replace(source, text=with_only_types_from_headers(expanded)), name)

    def expand(self, source: Source, code: str) -> str:
        flags = ["-E", "-P", "-w", "-o", "out", *OPTIMISED, *self._flags]
        return self._compile(self._compiler, source, code, flags).output.decode(errors="replace")

    def build(self, kernel: Kernel, code: str, variant: Variant) -> Program:
        code += entry_code(kernel.signature, self._language)
        return self._program(self._binary(kernel, code, variant), variant)

    def drafts(self, kernel: Kernel, codes: Sequence[str]) -> list[Program] | None:
        if self._language != "c" or kernel.code in self._unjoinable or not unity.can_be_joined(kernel.code):
            return None
        entry = entry_code(kernel.signature, "c")
        try:
            if kernel.code not in self._library_words:
                flags = ["-E", "-dD", "-w", "-o", "out", *OPTIMISED, *self._flags]
                expanded = self._compile(self._compiler, kernel.source, kernel.code, flags).output
                others = [
                    own_and_included(expanded)[1].decode(errors="replace"),
                    *(s.text for s in self.settings.sources),
                ]
                self._library_words[kernel.code] = unity.words_in(" ".join(others))
            code = unity.joined([code + entry for code in codes], self._library_words[kernel.code])
            whole = self._program(self._binary(kernel, code, Variant.PLAIN), Variant.PLAIN)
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
        flags = [*OPTIMISED, "-w", "-S", "-o", "out", report, *self._flags]
        code += entry_code(kernel.signature, self._language)
        said = self._compile(self._compiler, kernel.source, code, flags).messages
        own = re.escape(Path(kernel.source.path).name)
        loops = dict(re.findall(rf"(?m)^{own}:(\d+):\d+: \w+: +(loop vectorized.*|vectorized loop.*)", said)[::-1])
        lines = [f"line {line}: {loops[line]}" for line in sorted(loops, key=int)]
        return "\n".join(lines) or "The compiler vectorised no loop by itself."

    def environment(self) -> dict[str, str]:
        version = subprocess.run([self._compiler, "--version"], capture_output=True, text=True, check=False).stdout
        return {"compiler": version.partition("\n")[0], "compiler_flags": " ".join((*OPTIMISED, *self._flags))}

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

    def _binary(self, kernel: Kernel, code: str, variant: Variant) -> bytes:
        language, source, own = self._language, kernel.source, self._flags
        clang = self._clang if variant is Variant.RACE_DETECTOR else None
        # Other files know nothing of wider types, so a wider build that needs one of them fails to link.
        objects = [] if variant is Variant.WIDER else self._objects.paths([*_CODE, "-w", *_FLAGS[variant]], clang)
        flags = [*_LIBRARY, *(_ALL_DECLARED if kernel.lacks_headers and language == "c" else ["-w"]), *_FLAGS[variant]]
        flags += ["-std=gnu++17"] if clang and language == "cpp" else []
        flags += ["-o", "out", *map(str, objects), *own, *self._objects.linking_flags(), "-lm"]
        if clang:
            flags += ["-lstdc++"] if language == "cpp" else []
            return run_compiler(clang, source, code, flags, self.settings, objects).output
        flags += quick_linker(self._compiler)
        plain = variant is Variant.PLAIN and all(flag[:2] in ("-l", "-L") for flag in own)
        if plain and (header := precompiled_intrinsics(self._compiler, language, (*OPTIMISED, *_CODE), code)):
            flags += ["-include", str(header)]
            return run_compiler(self._compiler, source, code, flags, self.settings, [header.parent, *objects]).output
        return run_compiler(self._compiler, source, code, flags, self.settings, objects).output

    def _expand_macros(self, source: Source, code: str) -> str:
        """Without system headers: they are slow to read, and we know their types by name."""
        texts, defines = [without_includes(code)], macro_flags(self.settings)
        if self.settings.headers:  # a library's header may count on the system's in its conditions
            texts.insert(0, without_includes(with_project_headers(code, self.settings)))
        for text in texts:
            if not defines and not re.search(r"(?m)^[ \t]*#", text):
                return text
            with suppress(CandidateError):
                flags = ["-E", "-P", "-w", NATIVE, "-fopenmp", "-o", "out", *defines]
                return self._compile(self._compiler, source, text, flags).output.decode(errors="replace")
        return texts[-1]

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
