"""Makes PoCL generate code when a kernel is built, and only once.

Left alone, it generates code at the first launch, again for a small grid, and a third time, for any
block size, when asked for a binary. Each costs as much as the rest of a build.
"""

import base64
import hashlib
import os
import shutil
from pathlib import Path

CACHE = Path("pocl")
_ANY_BLOCK = "0-0-0"


def empty_cache() -> None:
    for entry in CACHE.glob("*/"):
        shutil.rmtree(entry)


def specialise(block: list[int], wide: bool) -> None:
    """The next binary will hold code for this block size."""
    os.environ["POCL_BINARY_SPECIALIZE_WG"] = f"{'-'.join(map(str, block))}-goffs0{'' if wide else '-smallgrid'}"


def skip_generic_code(entry: str, placeholder: str) -> None:
    """PoCL takes the placeholder for the code that serves any block size, which we never launch."""
    for program in CACHE.glob("*/*/program.bc"):
        folder = program.parent / entry / _ANY_BLOCK
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{entry}.so").write_bytes(base64.b64decode(placeholder))


def code_digest(entry: str) -> str | None:
    """Of the machine code alone: the rest of a binary names temporary files."""
    found = sorted(CACHE.glob(f"*/*/{entry}/*-goffs0*/{entry}.so"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in found)).hexdigest() if found else None


def serve_small_grids_too(entry: str) -> None:
    """Code for a wide grid is right for a small one."""
    for wide in CACHE.glob(f"*/*/{entry}/*-goffs0"):
        if not (small := wide.with_name(f"{wide.name}-smallgrid")).exists():
            small.symlink_to(wide.name)
