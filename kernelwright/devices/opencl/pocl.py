"""Makes PoCL generate code when a kernel is built, and only once.

Left alone, it generates code at the first launch, again for a small grid, and a third time, for any
block size, when asked for a binary. Each costs as much as the rest of a build. A binary holds
whatever lies in the program's cache folder, so that is where we step in.
"""

import base64
import hashlib
import os
import shutil
import struct
from collections.abc import Callable, Mapping
from pathlib import Path

CACHE = Path("pocl")
_ANY_BLOCK = "0-0-0"
_SHT_PROGBITS, _SHF_ALLOC = 1, 2


def variant_name(block: list[int], wide: bool) -> str:
    return f"{'-'.join(map(str, block))}-goffs0{'' if wide else '-smallgrid'}"


def binary_of(variants: Mapping[str, str], placeholder: str, read_binary: Callable[[], bytes]) -> bytes:
    """A binary that holds one variant of each kernel. The placeholder takes the place of every other."""
    for program in _programs():
        for entry, own in variants.items():
            shutil.rmtree(program / entry, ignore_errors=True)
            for other in {_ANY_BLOCK, *variants.values()} - {own}:
                _write(program, entry, other, base64.b64decode(placeholder))
    # In a child, because PoCL reads the variable only once in a process.
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.environ["POCL_BINARY_SPECIALIZE_WG"] = ",".join(set(variants.values()))
            with open(writing, "wb") as pipe:
                pipe.write(read_binary())
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as pipe:
        binary = pipe.read()
    if os.waitpid(child, 0)[1]:
        raise RuntimeError("PoCL could not generate the kernel's code")
    return binary


def code_digests(variants: Mapping[str, str], binary: bytes) -> dict[str, str]:
    """By kernel, of the machine code alone: the rest of a binary names temporary files.

    Only this program stays in the cache. The next configuration often differs in nothing but its block.
    """
    digests = {}
    for program in _programs():
        libraries = {entry: program / entry / variant / f"{entry}.so" for entry, variant in variants.items()}
        if program.name.encode() in binary and all(map(Path.exists, libraries.values())):
            digests = {
                entry: hashlib.sha256(_code_and_data(path.read_bytes())).hexdigest()
                for entry, path in libraries.items()
            }
        else:
            shutil.rmtree(program)
    return digests


def serve_small_grids_too(entry: str) -> None:
    """Code for a wide grid is right for a small one."""
    for wide in CACHE.glob(f"*/*/{entry}/*-goffs0"):
        if not (small := wide.with_name(f"{wide.name}-smallgrid")).exists():
            small.symlink_to(wide.name)


def _code_and_data(library: bytes) -> bytes:
    """An ELF file's sections that are loaded and that the compiler filled."""
    (table,), (step, count) = struct.unpack_from("Q", library, 0x28), struct.unpack_from("HH", library, 0x3A)
    sections = (struct.unpack_from("IIQQQQ", library, table + step * number) for number in range(count))
    return b"".join(
        library[start : start + size]
        for _, kind, flags, _, start, size in sections
        if kind == _SHT_PROGBITS and flags & _SHF_ALLOC
    )


def _programs() -> list[Path]:
    return [bitcode.parent for bitcode in CACHE.glob("*/*/program.bc")]


def _write(program: Path, entry: str, variant: str, library: bytes) -> None:
    (program / entry / variant).mkdir(parents=True)
    (program / entry / variant / f"{entry}.so").write_bytes(library)
