"""Finds compilers, and builds our own small C programs once per machine."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kernelwright.common.disk import cannot_write, disk_errors, require_room, said_to_be_full
from kernelwright.common.files import home
from kernelwright.errors import SetupError

_COMPILERS = {"c": ("CC", "gcc", "cc", "clang"), "cpp": ("CXX", "g++", "c++", "clang++")}


def find_compiler(language: str = "c") -> Path:
    variable, *names = _COMPILERS[language]
    if chosen := os.environ.get(variable):
        if not (found := shutil.which(chosen)):
            raise SetupError(f"{variable} is '{chosen}', which is not a program: unset it, or install it.")
        return Path(found).absolute()
    for name in names:
        if found := shutil.which(name):
            return Path(found).absolute()
    raise SetupError(f"No compiler found: install {names[0]} (Debian, Ubuntu: apt install build-essential).")


def build_tool(
    source: Path, flags: Sequence[str] = (), compiler: Path | None = None, headers: Sequence[Path] = ()
) -> Path:
    """The executable of one of our own sources, which includes `headers`. C may be given to a compiler for C++."""
    if not sys.platform.startswith("linux"):
        raise SetupError("kernelwright needs Linux: use WSL 2, a container or a virtual machine.")
    compiler = compiler or find_compiler()
    identity = repr(([path.read_bytes() for path in (source, *headers)], flags, *identity_of(compiler)))
    tool = home("tools") / f"{source.stem}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    if not tool.exists():
        with disk_errors(tool.parent), tempfile.TemporaryDirectory(dir=tool.parent) as folder:
            built, language = Path(folder, source.stem), "c++" if source.suffix == ".cpp" else "c"
            compile_own(compiler, [source], built, ("-x", "none", *flags), first=("-x", language))
            built.replace(tool)
    return tool


def identity_of(compiler: Path) -> tuple[Path, int, str]:
    """What a cache of its output depends on."""
    return compiler, compiler.stat().st_mtime_ns, os.uname().machine


def compile_own(
    compiler: Path, inputs: Sequence[Path], output: Path, flags: Sequence[str], first: Sequence[str] = ()
) -> None:
    """Runs the compiler unconfined, so nothing generated is ever compiled here. `first` goes before the inputs."""
    command: list[str | Path] = [compiler, *first, *inputs, "-o", output, *flags]
    # Its temporary files lie beside the output, so that only one disk can be to blame.
    environment = {**os.environ, "TMPDIR": str(output.parent), "LC_ALL": "C"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        require_room(home("tools"))
        if full := said_to_be_full(done.stderr):
            raise cannot_write(home("tools"), full)
        subject = inputs[0] if len(inputs) == 1 else output
        raise SetupError(
            f"{compiler} cannot build {subject.name}:\n{done.stderr.strip()[-1000:]}",
            "Install the C library's headers (Debian, Ubuntu: apt install build-essential).",
        )
