"""Asks nvcc whether a source is valid CUDA: the host's compiler accepts more than it does."""

from __future__ import annotations

import functools
import logging
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from kernelwright.backends.base import BuildSettings
from kernelwright.backends.compiler import run_compiler
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import Source

log = logging.getLogger(__name__)

_ARCHITECTURE = "-arch=sm_80"
_TOO_MUCH = re.compile(r"uses too much (\w[\w ]*) \(0x(\w+) bytes, 0x(\w+) max\)")


@dataclass(frozen=True)
class Nvcc:
    path: Path
    toolkit: Path
    settings: BuildSettings

    def check(self, kernel: Kernel, code: str) -> str | None:
        """What the assembler says of the kernel, or None if nvcc cannot work here. Raises CandidateError."""
        # Taking its address makes a template's instance compile.
        instance = f'\n#line 1 "<call to the kernel>"\nvoid *kernelwright_instance = (void *)&{kernel.name};\n'
        try:
            return self._compile(kernel.source, code + instance)
        except CandidateError as error:
            if excess := _TOO_MUCH.search(error.message):
                need, limit = int(excess[2], 16), int(excess[3], 16)
                message = f"It needs {need:,} bytes of static {excess[1]}; the limit is {limit:,}. Use smaller arrays."
                raise CandidateError("resource_limit", message) from None
            if not self._works:
                return None
            raise CandidateError(error.reason, error.message.replace("compile:", "compile with nvcc:", 1)) from None

    @functools.cached_property
    def version(self) -> str:
        said = subprocess.run([self.path, "--version"], capture_output=True, text=True, check=False).stdout
        return next(iter(re.findall(r"release [\d.]+", said)), "unknown release")

    @functools.cached_property
    def _works(self) -> bool:
        try:
            self._compile(Source("", "cuda", "empty.cu"), "__global__ void empty() {}\n", user_flags=False)
        except CandidateError as error:
            log.warning("Going on without %s, which fails even on an empty kernel. %s", self.path, error.message)
            return False
        return True

    def _compile(self, source: Source, code: str, user_flags: bool = True) -> str:
        given = self.settings.flags if user_flags else ()
        flags = ["-cubin", "-w", "-Xptxas", "-v", "-o", "out", *given]
        if not any(flag.startswith(("-arch", "--gpu-architecture", "-gencode")) for flag in given):
            flags.append(_ARCHITECTURE)
        readable = [self.toolkit / part for part in ("bin", "include", "lib", "lib64", "nvvm", "targets")]
        return run_compiler(self.path, source, code, flags, self.settings, readable).messages


def find_nvcc(settings: BuildSettings) -> Nvcc | None:
    found = shutil.which("nvcc")
    if found is None:
        return None
    # The program on the path is often a script that starts the real one.
    plan = subprocess.run([found, "--dryrun", "-cubin", "x.cu"], capture_output=True, text=True, check=False).stderr
    real_folder = re.search(r"_HERE_=(.+)", plan)
    folder = Path(real_folder[1]) if real_folder else Path(found).parent
    return Nvcc(Path(found).absolute(), folder.resolve().parent, settings)
