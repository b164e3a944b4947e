"""Cuts sizes that would fill a GPU down to what the processor can bear. It goes by work, never by a clock."""

from __future__ import annotations

import math
from dataclasses import dataclass

from kernelwright.errors import CandidateError, ScriptError
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.verify.oracle import Oracle

BEARABLE_WORK = 1e9
"""Instructions in a launch of the original: a second or two. Up to here, sizes stay as they are written."""
CUT_WORK = 2e8
"""Sizes that must be cut anyway are cut to this, which leaves time for many more candidates."""
_TELLING_WORK, _TELLING_GROWTH = 1e6, 8
"""With less, a launch's fixed costs hide how its work grows."""
_WORK_OF_A_BYTE = 4
"""Making, moving and comparing it."""
_FIRST_CAP, _STEP, _MAX_STEPS = 16, 4, 16
_PROBE_SECONDS = 20.0


@dataclass(frozen=True)
class _Probe:
    cap: int
    volume: int
    """The product of its sizes."""
    work: float


def cut_to_bearable_sizes(runner: ScriptRunner, oracle: Oracle) -> None:
    """Runs the original on growing sizes, until its work at the written ones can be foreseen."""
    probes: list[_Probe] = []
    for step in range(_MAX_STEPS):
        runner.cap = _FIRST_CAP * _STEP**step
        try:
            output = runner.bound(oracle.kernel.signature, 0)
            if output.sizes == output.written_sizes:
                break
            work = oracle.instructions(output.arguments, _PROBE_SECONDS)
        except (ScriptError, CandidateError):
            continue  # whatever is wrong will be reported with a case of its own
        work += _WORK_OF_A_BYTE * sum(array.nbytes for array in output.arguments)
        probes.append(_Probe(runner.cap, _volume(output.sizes), max(1, work)))
        if len(probes) > 1 and work >= min(CUT_WORK, max(_TELLING_WORK, _TELLING_GROWTH * probes[0].work)):
            runner.cap = _cap_for(output.written_sizes, probes)
            return
    runner.cap = None


def _cap_for(written: tuple[int, ...], probes: list[_Probe]) -> int | None:
    before, last = probes[-2:]
    growth = math.log(last.work / before.work) / math.log(max(2, last.volume / before.volume))

    def work_at(cap: int) -> float:
        return float(last.work * (_volume(written, cap) / last.volume) ** max(1, growth))

    cap = 1 << max(written).bit_length()
    if work_at(cap) <= BEARABLE_WORK:
        return None
    while cap > _FIRST_CAP and work_at(cap) > CUT_WORK:
        cap //= 2
    return cap


def _volume(sizes: tuple[int, ...], cap: int = 2**63) -> int:
    return math.prod(max(1, min(size, cap)) for size in sizes)
