"""What the gate asks of a launcher, beyond its answers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress

from kernelwright.devices.layout import Placement
from kernelwright.devices.program import LauncherProgram, Program
from kernelwright.errors import CandidateError, OriginalError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.macros import words_in
from kernelwright.languages.cuda.linking import library_name
from kernelwright.languages.reach import Reach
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


@contextmanager
def naming_unset_variables(original: Kernel) -> Iterator[None]:
    """They are the likeliest cause of a launcher's failure."""
    try:
        yield
    except OriginalError as error:
        if original.signature.is_launcher and (names := _set_elsewhere(original)):
            error.hint = (
                f"{original.name} uses {', '.join(names)}, which other code sets, and main never runs. Name with "
                f"--kernel a wrapper that does that set-up and then calls it, as docs/launchers.md shows.\n{error.hint}"
            )
        raise


def _set_elsewhere(launcher: Kernel) -> list[str]:
    """The host's variables that both it and code which it does not reach may use."""
    reach = Reach(launcher.code, launcher.name)

    def words(is_reached: bool) -> set[str]:
        functions = (d for d in reach.all if d.is_function and (d.start in reach.needed) == is_reached)
        return words_in(" ".join(reach.plain[d.start : d.end] for d in functions))

    variables = set[str]()
    for declaration in reach.all:
        if declaration.is_for_host and not declaration.is_function:
            without_values = re.sub(r"=[^,]*", "", reach.plain[declaration.start : declaration.end])
            variables |= declaration.names & words_in(without_values)
    return sorted(variables & words(True) & words(False))
