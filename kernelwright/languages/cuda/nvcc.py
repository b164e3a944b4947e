"""Runs nvcc in the sandbox."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelwright.errors import CandidateError
from kernelwright.kernel.source import Source
from kernelwright.languages.cuda.cubin import Output
from kernelwright.languages.cuda.target import Target
from kernelwright.sandbox.compiler import run_compiler
from kernelwright.sandbox.policy import BuildSettings, software_under

_HOST_COMPILER_FLAG = re.compile(r"(?:-ccbin|--compiler-bindir)[= ](\S+)")


@dataclass(frozen=True)
class Nvcc:
    """The toolkit's compiler, which needs a host compiler too."""

    path: Path
    toolkit: Path

    @functools.cached_property
    def version(self) -> str:
        said = subprocess.run([self.path, "--version"], capture_output=True, text=True, check=False).stdout
        return next(iter(re.findall(r"release [\d.]+", said)), "unknown release")

    def compile(
        self,
        source: Source,
        code: str,
        names: Sequence[str],
        target: Target,
        flags: Sequence[str],
        settings: BuildSettings,
    ) -> Output:
        """`flags` must name no architecture."""
        # An address tells a symbol's mangled name, whatever its linkage, and makes a template's instance compile.
        code += '\n#line 1 "<call to the kernel>"\n'
        code += "".join(
            f"__device__ void *kernelwright_symbol_{n} = (void *)&{name};\n" for n, name in enumerate(names)
        )
        readable = [*software_under(self.toolkit), self.toolkit / "nvvm", self.toolkit / "targets"]
        readable.append((self.toolkit / "bin" / "nvcc.profile").resolve())  # Debian's lies in /etc
        environment = {name: os.environ[name] for name in ("NVCC_CCBIN",) if name in os.environ}
        hosts = _host_compilers([*_HOST_COMPILER_FLAG.findall(" ".join(flags)), *environment.values(), "gcc"])
        for host in hosts:
            readable += [host, *software_under(host.resolve().parent.parent)]
        folders = [*(host.parent for host in hosts), self.path.parent, "/usr/bin", "/bin"]
        environment["PATH"] = ":".join(map(str, folders))
        flags = ["-cubin", "--keep", "-w", "-Xptxas", "-v", "-o", "out", target.nvcc_flag, *flags]
        try:
            compiled = run_compiler(self.path, source, code, flags, settings, readable, "kernel.ptx", environment)
        except CandidateError as error:
            raise CandidateError(error.reason, error.message.replace("compile:", "compile with nvcc:", 1)) from None
        ptx = compiled.also.decode(errors="replace")
        found = dict(re.findall(r"\bkernelwright_symbol_(\d+) = (?:generic\()?([\w$]+)", ptx))
        return Output(compiled.output, compiled.messages, ptx, [found.get(str(n), "") for n in range(len(names))])


def find_nvcc() -> Nvcc | None:
    found = shutil.which("nvcc")
    if found is None:
        return None
    # The program on the path is often a script that starts the real one.
    plan = subprocess.run([found, "--dryrun", "-cubin", "x.cu"], capture_output=True, text=True, check=False).stderr
    real_folder = re.search(r"_HERE_=(.+)", plan)
    folder = Path(real_folder[1]) if real_folder else Path(found).parent
    return Nvcc(Path(found).absolute(), folder.resolve().parent)


def _host_compilers(names: Sequence[str]) -> list[Path]:
    """Each is a program or its folder, found as the user's own shell would find it."""
    found = (shutil.which(name) or shutil.which("gcc", path=name) for name in names)
    return [Path(path).absolute() for path in found if path]
