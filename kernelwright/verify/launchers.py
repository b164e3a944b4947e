"""What a launcher may do as the original, but not as a candidate."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import closing, suppress

from kernelwright.devices.layout import Placement
from kernelwright.devices.program import LauncherProgram, Program
from kernelwright.errors import CandidateError
from kernelwright.languages.cuda.linking import library_name
from kernelwright.verify.cases import Case
from kernelwright.verify.oracle import Oracle

_REACHES = {"dl": "which can load any library", "cuda": "which reaches the driver's own calls"}


def require_own_work(program: Program, allowed: Collection[str]) -> None:
    """It must call no library but those that are `allowed`, and start nothing that cannot be waited for."""
    if not isinstance(program, LauncherProgram):
        return
    for library, symbol in program.libraries.items():
        if error := library_call(library, allowed, symbol):
            raise error
    if program.unwatched:
        raise CandidateError(
            "hidden_work",
            f"It calls {', '.join(program.unwatched)}, whose work could go on after it returns, and so go untimed. "
            "Do the work in kernels, or in a std::thread that it joins.",
        )


def library_call(library: str, allowed: Collection[str], symbol: str = "") -> CandidateError | None:
    """None if the user allows it."""
    if library in map(library_name, allowed):
        return None
    what = f"{symbol}, {_REACHES.get(library, f'of the library {library}')}" if symbol else f"the library {library}"
    return CandidateError(
        "library_call",
        f"It calls {what}. A candidate must do the work in its own kernels, where CUB and Thrust may help, "
        f"unless the user passes --allow-library {library}.",
    )


def reads_unwritten(oracle: Oracle, case: Case, timeout: float) -> bool:
    """Whether the original reads scratch that it never wrote, on a device that can tell."""
    with closing(oracle.device.memory()) as memory, suppress(CandidateError):
        launch = oracle.device.worker(memory).launch(oracle.program, [case.arguments], Placement.END_GUARDED, timeout)
        return bool(launch.timing.unwritten_scratch)
    return False
