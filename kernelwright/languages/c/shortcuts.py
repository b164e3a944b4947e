"""Flags that make a compile quicker and leave its code as it was."""

from __future__ import annotations

import functools
import hashlib
import re
import shutil
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from kernelwright.common.files import home
from kernelwright.common.locks import locked
from kernelwright.devices.cpu.facts import describe_cpu

_INTRINSICS = re.compile(r"^#[ \t]*include[ \t]*<immintrin\.h>", re.MULTILINE)
# These change what the header declares, so it may not be read ahead of them.
_SHAPES_HEADERS = re.compile(
    r"#\s*(?:define|undef)\s+(?:_[A-Z_]|NDEBUG)|#\s*pragma\s+(?:GCC\s+(?:target|optimize|push)|pack)"
)
_choosing = threading.Lock()


def quick_linker(compiler: Path) -> tuple[str, ...]:
    """GNU ld spends longer reading the C library than a small kernel takes to compile."""
    sandbox_path = f"{compiler.parent}:/usr/bin:/bin"
    return ("-fuse-ld=gold",) if shutil.which("ld.gold", path=sandbox_path) else ()


def precompiled_intrinsics(compiler: Path, language: str, flags: Sequence[str], code: str) -> Path | None:
    """A header to pass with `-include`. Parsing immintrin.h anew is most of such a kernel's compile."""
    found = _INTRINSICS.search(code)
    if not found or _SHAPES_HEADERS.search(code, 0, found.start()) or "clang" in compiler.resolve().name:
        return None
    with _choosing:
        return _precompiled(compiler, language, tuple(flags), home("tools"))


@functools.cache
def _precompiled(compiler: Path, language: str, flags: tuple[str, ...], tools: Path) -> Path | None:
    identity = repr((compiler, compiler.stat().st_mtime_ns, language, flags, describe_cpu()))
    header = tools / f"intrinsics-{hashlib.sha256(identity.encode()).hexdigest()[:16]}" / "intrinsics.h"
    compiled, draft = header.with_suffix(".h.gch"), header.with_suffix(".draft")
    with locked("intrinsics"):
        if not compiled.exists():
            header.parent.mkdir(exist_ok=True)
            header.write_text("#include <immintrin.h>\n")
            command = [compiler, "-x", "c++-header" if language == "cpp" else "c-header", header, "-o", draft, *flags]
            if subprocess.run(list(map(str, command)), capture_output=True, check=False).returncode:
                return None
            draft.replace(compiled)
    return header
