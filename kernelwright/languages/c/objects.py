"""The files of --source, each compiled once for each kind of build."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from kernelwright.errors import CandidateError
from kernelwright.kernel.source import Source
from kernelwright.sandbox.compiler import run_compiler
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.sandbox.tools import find_compiler


def flags_for(language: str, flags: Sequence[str]) -> tuple[str, ...]:
    """C and C++ may be mixed, and a standard is for one of them."""
    return tuple(flag for flag in flags if not flag.startswith("-std=") or ("++" in flag) == (language == "cpp"))


class Objects:
    """Thread-safe."""

    def __init__(self, settings: BuildSettings, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._built: dict[tuple[tuple[str, ...], Path | None], list[Path]] = {}
        self._building = threading.Lock()

    def paths(self, flags: Sequence[str], compiler: Path | None = None) -> list[Path]:
        """By default each language has its own compiler."""
        key = tuple(flags), compiler
        with self._building:
            if key not in self._built:
                self._built[key] = [self._object(source, flags, compiler) for source in self._settings.sources]
            return self._built[key]

    def linking_flags(self) -> list[str]:
        """The kernel's file comes first, so its own `main`, or a candidate's own copy of a helper, is the one."""
        if not self._settings.sources:
            return []
        has_cpp = any(source.language == "cpp" for source in self._settings.sources)
        return ["-Wl,-z,muldefs", *(["-lstdc++"] if has_cpp else [])]

    def _object(self, source: Source, flags: Sequence[str], compiler: Path | None) -> Path:
        standard = ["-std=gnu++17"] if compiler and source.language == "cpp" else []
        flags = ["-c", *flags, *standard, "-o", "out", *flags_for(source.language, self._settings.flags)]
        try:
            compiled = run_compiler(
                compiler or find_compiler(source.language), source, source.text, flags, self._settings
            )
        except CandidateError as error:
            raise CandidateError(error.reason, f"{source.path}, given with --source, cannot be used. {error}") from None
        with tempfile.NamedTemporaryFile(dir=self._folder, suffix=".o", delete=False) as file:
            file.write(compiled.output)
        return Path(file.name)
