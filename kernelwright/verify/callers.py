"""What a host function may do to its caller, or need of it. It is right as it was called here, so each is a warning."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import closing

from kernelwright.devices.base import Memory
from kernelwright.devices.elf import read_elf
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program
from kernelwright.kernel.source import without_comments
from kernelwright.verify.cases import Case
from kernelwright.verify.judge import CaseError, Judge
from kernelwright.verify.oracle import Oracle

_PROCESS_STATE = {
    *("rand", "srand", "random", "srandom", "drand48", "lrand48", "srand48"),
    *("omp_set_num_threads", "omp_set_schedule", "omp_set_dynamic", "omp_set_nested", "omp_set_max_active_levels"),
    *("sched_setaffinity", "pthread_setaffinity_np", "setenv", "mallopt", "signal", "sigaction"),
}
_DIRECTIVE = re.compile(r"\bomp\s+(\w+)")
_OWN_BYTES = 8
"""A lock for a critical section, or a header's flag."""
_LARGEST_SECONDS = 0.1


def habits(program: Program, code: str, oracle: Oracle) -> Iterator[str]:
    """Those that the original does not have too."""
    ours, theirs = read_elf(program.path), read_elf(oracle.program.path)
    if ours.static_bytes > theirs.static_bytes + _OWN_BYTES:
        yield (
            f"It has {ours.static_bytes - theirs.static_bytes:,} more bytes of static variables than the original. "
            "Calls may affect later ones, and calls from several threads at once were not checked."
        )
    if calls := sorted((ours.imports - theirs.imports) & _PROCESS_STATE):
        yield f"It calls {', '.join(calls)}, which changes state that its caller shares."
    if _shares_work_with_caller(code) and not _shares_work_with_caller(oracle.kernel.code):
        yield "It shares out a loop with no parallel region of its own, so called from within one it does only a part."


def _shares_work_with_caller(code: str) -> bool:
    directives = set(_DIRECTIVE.findall(without_comments(code)))
    return "for" in directives and "parallel" not in directives


def failures_on_other_teams(
    judge: Judge, memory: Memory, program: Program, timeout: Callable[[Case], float]
) -> Iterator[str]:
    groups = [group for group in judge.reference.groups() if group.cases[0].seconds <= _LARGEST_SECONDS]
    groups = [group for group in groups if not group.cases[0].is_large]
    for team, worker in memory.device.unusual_workers(memory).items():
        with closing(worker):
            try:
                for group in dict.fromkeys((*groups[:1], *groups[-1:])):
                    case = group.at_hand()
                    judge.run(worker, program, group, [case], Placement.END_GUARDED, timeout(case))
            except CaseError as error:
                if error.reason in ("wrong_output", "crash", "out_of_bounds"):
                    yield f"With {team}, it fails. {error.message.splitlines()[0]}"
