"""A kernel must leave the floating-point mode as it found it: its caller's arithmetic depends on that."""

from __future__ import annotations

from collections.abc import Collection

from kernelwright.devices.base import Timing
from kernelwright.errors import CandidateError


def require_same_float_mode(timing: Timing, excused: Collection[str]) -> None:
    """`excused` are the fields that the original changes too."""
    if changed := [f"{name} in {where}" for name, where in timing.float_mode.items() if name not in excused]:
        raise CandidateError(
            "float_mode",
            f"It leaves the floating-point mode changed: {', '.join(changed)}. "
            "Set a mode only within the call, and restore it in every thread before returning.",
        )
