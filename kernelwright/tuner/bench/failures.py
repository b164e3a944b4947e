"""The engine's errors as outcomes, in a script's own terms."""

from __future__ import annotations

import re
from dataclasses import replace

from kernelwright.common.limits import limit
from kernelwright.devices.base import OutOfBoundsError
from kernelwright.errors import CandidateError
from kernelwright.tuner.bench.values import Failure, Outcome

_REFUSED = re.compile(r"OUT_OF_RESOURCES|INVALID_WORK_GROUP_SIZE|too many resources requested")
_NOT_LINKED = re.compile(r"(?s)\(status 3\).*?(undefined symbol: \S+|\S+: cannot open shared object file)")
_MISMATCH = re.compile(r"INVALID_(?:ARG_\w+|KERNEL_ARGS|MEM_OBJECT)")


def not_built(error: CandidateError, outcome: Outcome) -> Outcome:
    """Kernel Tuner meets too much shared memory when it compiles, and a block that does not fit when it launches."""
    is_of_launch = error.reason in ("resource_limit", "bad_knobs") and " bytes of " not in error.message
    return replace(outcome, failure="refused" if is_of_launch else "compile_error", message=error.message)


def failed(error: CandidateError, outcome: Outcome) -> Outcome:
    """`outcome`, after a launch that has failed so."""
    failure, message = _explained(error)
    return replace(outcome, times=(), is_lower_bound=False, failure=failure, message=message)


def _explained(error: CandidateError) -> tuple[Failure, str]:
    message = error.message.replace(" (--memory-mb)", "")
    if error.reason == "wrong":
        return "wrong", message
    if error.reason == "timeout":
        return "timeout", f"{message} If it needs longer, set {limit('LAUNCH_SECONDS').variable}."
    if isinstance(error, OutOfBoundsError):  # counted from 0, as a script does
        return "crash", message.replace(f"argument {error.slot + 1}", f"argument {error.slot}")
    if missing := _NOT_LINKED.search(message):
        return "compile_error", f"It does not link: {missing[1]}. Add what it needs to compiler_options."
    if mismatch := _MISMATCH.search(message):
        return "compile_error", f"The arguments do not fit its parameters in number, kind or size ({mismatch[0]})."
    return "refused" if error.reason == "resource_limit" or _REFUSED.search(message) else "crash", message
