"""How much input we accept. Each limit lies well above real use, and a variable raises it."""

from __future__ import annotations

import os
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
    try:
        return Limit(int(os.environ.get(variable) or default), unit, variable)
    except ValueError:
        raise SetupError(f"{variable} must be a whole number of {unit}.") from None
