"""How much input we accept. Each limit lies well above real use, and a variable raises it."""

from __future__ import annotations

import os
import resource
from contextlib import suppress
from dataclasses import dataclass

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
_LARGEST = 2**40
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
        if 0 < int(given) <= _LARGEST:
            return Limit(int(given), unit, variable)
    raise SetupError(
        f"{variable} must be a whole number of {unit}, from 1 to {_LARGEST:,}, and is '{given[:40]}'.",
        f"Correct it, or unset it for the default of {default:,}.",
    )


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
