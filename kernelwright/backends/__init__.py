"""One file per way to build and launch a kernel."""

from __future__ import annotations

from collections.abc import Callable

from kernelwright.backends.base import Backend, BuildSettings
from kernelwright.backends.c import CBackend

BACKENDS: dict[str, Callable[[BuildSettings], Backend]] = {
    "c": CBackend,
    "cpp": CBackend,
}
"""By language."""
