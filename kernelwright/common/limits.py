"""How much input we accept. Each limit lies well above real use, and a variable raises it."""

from __future__ import annotations

import os
import resource
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from kernelwright.errors import SetupError

DEFAULTS = {
    "SOURCE_BYTES": (4 * 2**20, "bytes"),
    "YAML_BYTES": (256 * 2**10, "bytes"),
    "YAML_DEPTH": (30, "levels of nesting"),
    "YAML_VALUES": (100_000, "values, with aliases expanded"),
    "REPLY_BYTES": (2**20, "bytes"),
    "RESULTS_BYTES": (64 * 2**20, "bytes"),
    "CACHE_BYTES": (256 * 2**20, "bytes, uncompressed"),
    "PROMPT_CHARACTERS": (60_000, "characters"),
    "COMBINATIONS": (10_000_000, "combinations"),
    "LAUNCH_SECONDS": (60, "seconds"),
}
_CHUNK_BYTES = 2**20
# Each has its option, the shell's unit for it, the least with which a small kernel can be checked, and its subject.
_ULIMITS = {
    resource.RLIMIT_NOFILE: ("-n", 1, 128, "open files"),
    resource.RLIMIT_FSIZE: ("-f", 1024, 16 * 2**20, "the size of files, and of a kernel's arguments"),
    resource.RLIMIT_AS: ("-v", 1024, 2**28, "address space"),
    resource.RLIMIT_DATA: ("-d", 1024, 2**27, "memory"),
    resource.RLIMIT_NPROC: ("-u", 1, 32, "processes and threads"),
}


@dataclass(frozen=True)
class Limit:
    """A limit, and the variable that raises it."""

    value: int
    unit: str
    variable: str

    def __str__(self) -> str:
        return f"the limit of {self.value:,} {self.unit}"

    @property
    def hint(self) -> str:
        return f"To raise it, set {self.variable}."


def limit(name: str) -> Limit:
    default, unit = DEFAULTS[name]
    variable = f"KERNELWRIGHT_MAX_{name}"
    given = os.environ.get(variable) or str(default)
    with suppress(ValueError):
        if int(given) > 0:
            return Limit(min(int(given), sys.maxsize - 1), unit, variable)
    raise SetupError(
        f"{variable} must be a whole number of {unit}, at least 1, and is '{given[:40]}'.",
        f"Correct it, or unset it for the default of {default:,}.",
    )


def read_within(file: BinaryIO, most: Limit) -> bytes:
    """All of it, or more than `most`. One `read` would first allocate the whole limit, however high that is set."""
    data = bytearray()
    while len(data) <= most.value and (chunk := file.read(_CHUNK_BYTES)):
        data += chunk
    return bytes(data)


def require_sound_limits() -> None:
    """Called first, since most limits are met only late in a run, when a model may have been paid."""
    for name in DEFAULTS:
        limit(name)
    for kind, (option, step, least, what) in _ULIMITS.items():
        allowed, _ = resource.getrlimit(kind)
        if 0 <= allowed < least:
            raise SetupError(
                f"`ulimit {option}` is {allowed // step:,}, which is too low: it limits {what}.",
                f"Raise it, as with: ulimit {option} {least // step}",
            )
