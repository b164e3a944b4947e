"""Makes the virtual GPU's "cubin" of some PTX: a shared object that calls the machine.

The driver runs this module for PTX that it is handed:  python -m ...assembler IN.ptx OUT LIBCUDA
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from kernelwright.common.files import home
from kernelwright.devices.base import UnsupportedError
from kernelwright.devices.virtual_gpu.library import MACHINE, MACHINE_FLAGS
from kernelwright.devices.virtual_gpu.ptx.syntax import PtxError, UnsupportedPtxError
from kernelwright.devices.virtual_gpu.ptx.translation import translate
from kernelwright.errors import CandidateError, SetupError
from kernelwright.kernel.source import Source
from kernelwright.sandbox.compiler import run_compiler
from kernelwright.sandbox.policy import MIB, BuildSettings, Limits
from kernelwright.sandbox.tools import find_compiler

_CACHE_BYTES = 256 * MIB
# The PTX is optimised already. Little is left to do but to keep its registers in the processor's.
_FLAGS = (*MACHINE_FLAGS, "-Og", "-fwrapv", "-w", "-pipe", "-fno-plt", "-fno-asynchronous-unwind-tables")
_LINKING = ("-shared", "-nostdlib", "-s", "-Wl,--build-id=none,-z,noseparate-code,--no-as-needed")
_INVALID, _UNSUPPORTED, _FAILED = 1, 2, 3


def unsupported(feature: str) -> UnsupportedError:
    return UnsupportedError(feature, "The virtual GPU", "Check it on a machine with a GPU.")


def assemble(ptx: str, entry: str | None, marks_returns: bool, library: Path, limits: Limits) -> bytes:
    """Of one kernel or all, compiled in the sandbox or found in the cache. Raises CandidateError."""
    return _compiled(_translated(ptx, entry, marks_returns, defers=False), library, limits)


def assemble_unit(ptx: str, marks_returns: bool, library: Path, limits: Limits) -> bytes:
    """Of a translation unit of host code, whose unsupported kernels matter only if it launches them."""
    return _compiled(_translated(ptx, None, marks_returns, defers=True), library, limits)


def assemble_unrolled(ptx: str, library: Path, limits: Limits) -> bytes:
    """Of Triton's long, straight code, which takes three times as long to optimise and then runs little faster."""
    return _compiled(_translated(ptx, None, marks_returns=False, defers=False), library, limits, "-O0")


def _translated(ptx: str, entry: str | None, marks_returns: bool, defers: bool) -> str:
    try:
        return translate(ptx, entry, marks_returns, defers)
    except UnsupportedPtxError as error:
        raise unsupported(str(error)) from None
    except PtxError as error:
        # NVIDIA's assembler has passed it, so the fault is more likely ours than the kernel's.
        raise unsupported(f"this PTX ({error})") from None


def _compiled(code: str, library: Path, limits: Limits, *more_flags: str) -> bytes:
    flags = [*_flags(library, Path("out")), *more_flags]
    # The library's path stands for its headers, its compiler and this processor.
    cached = home("cache", "virtual-gpu") / hashlib.sha256(repr((code, flags)).encode()).hexdigest()
    with suppress(OSError):
        os.utime(cached)
        return cached.read_bytes()
    source, readable = Source(code, "cpp", "translated.cpp"), [MACHINE, library.parent]
    try:
        image = run_compiler(find_compiler("cpp"), source, code, flags, BuildSettings(limits), readable).output
    except CandidateError as error:
        raise unsupported(f"this kernel, as the host's compiler fails on its translation ({error})") from None
    with suppress(OSError):
        keep(cached, image)
    return image


def _flags(library: Path, output: Path) -> list[str]:
    return [*_FLAGS, f"-I{MACHINE}", *_LINKING, "-o", str(output), f"-Wl,{library}", "-lgcc"]


def keep(path: Path, image: bytes) -> None:
    """Those that were used longest ago make room."""
    draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    try:
        draft.write_bytes(image)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    room = _CACHE_BYTES
    for status, other in sorted(((p.stat(), p) for p in path.parent.iterdir()), key=lambda pair: -pair[0].st_mtime):
        if (room := room - status.st_size) < 0:
            other.unlink()


def main(ptx: Path, output: Path, library: Path) -> int:
    """It is as confined as the driver that runs it. No text of the PTX reaches the compiler but inside strings."""
    try:
        code = translate(ptx.read_text(errors="replace"))
        command = [str(find_compiler("cpp")), "-xc++", "-", *_flags(library, output)]
        return _FAILED if subprocess.run(command, input=code, text=True, check=False).returncode else 0
    except (PtxError, SetupError) as error:
        print(error, file=sys.stderr)
        return _INVALID if isinstance(error, PtxError) else _FAILED
    except UnsupportedPtxError as error:
        print(f"The virtual GPU does not support {error}.", file=sys.stderr)
        return _UNSUPPORTED


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:4])))
