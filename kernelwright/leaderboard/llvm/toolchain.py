"""Finds LLVM, and runs its clang in the sandbox."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelwright.errors import CandidateError, SetupError
from kernelwright.sandbox.compiler import COMPILE_SECONDS, trim
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import Policy, software_under

_OLDEST = 14
_INSTALL = (
    f"Install the packages llvm and clang, version {_OLDEST} or later (Debian, Ubuntu: apt install llvm clang), "
    "or set LLVM_CONFIG to their llvm-config."
)


@dataclass(frozen=True)
class Toolchain:
    """This machine's Clang and LLVM."""

    version: str
    bin: Path
    library: Path

    @property
    def readable(self) -> list[Path]:
        return [*software_under(self.bin.parent), self.library]

    def clang(self, source: Path, flags: Sequence[str]) -> bytes:
        """What clang makes of `source`, which may include the files in its folder. Raises CandidateError."""
        command: list[str | Path] = [self.bin / "clang", source, *flags, "-o", "out"]
        with Job(command, Policy(readable=[*self.readable, source.parent])) as job:
            if job.wait(COMPILE_SECONDS):
                raise CandidateError("compile_error", f"It does not compile:\n{trim(job.output)}")
            return (job.scratch / "out").read_bytes()


def find_toolchain() -> Toolchain:
    if chosen := os.environ.get("LLVM_CONFIG"):
        if not (found := shutil.which(chosen)):
            raise SetupError(f"LLVM_CONFIG is '{chosen}', which is not a program.", _INSTALL)
        return _described_by(found)
    for name in ("llvm-config", *(f"llvm-config-{major}" for major in range(_OLDEST, 40))):
        if found := shutil.which(name):
            return _described_by(found)
    raise SetupError("LLVM is not installed.", _INSTALL)


@functools.cache
def _described_by(llvm_config: str) -> Toolchain:
    try:
        answer = subprocess.check_output([llvm_config, "--version", "--bindir", "--libdir"], text=True)
        version, programs, libraries = answer.splitlines()
        major = int(version.partition(".")[0])
    except (OSError, ValueError, subprocess.CalledProcessError):
        raise SetupError(f"{llvm_config} does not answer as llvm-config does.", _INSTALL) from None
    if major < _OLDEST:
        raise SetupError(f"LLVM {version} is too old.", _INSTALL)
    # Debian keeps the library among the system's, and only its development package links it from LLVM's folder.
    folders = [Path(libraries), *Path("/usr/lib").glob("*-linux-gnu")]
    names = (f"libLLVM-{major}.so*", f"libLLVM.so.{major}*")
    library = next((path for folder in folders for name in names for path in folder.glob(name) if path.exists()), None)
    if library is None:
        raise SetupError(f"LLVM {version} has no libLLVM.", f"Install the package libllvm{major}.")
    if not Path(programs, "clang").exists():
        raise SetupError(f"LLVM {version} has no clang in {programs}.", f"Install the package clang-{major}.")
    return Toolchain(version, Path(programs), library.resolve())
