"""How fast this device can move a kernel's data at all."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.layout import Placement
from kernelwright.errors import CandidateError
from kernelwright.kernel.source import Source
from kernelwright.languages.registry import language_of
from kernelwright.verify.gate import Gate

_MIN_BYTES, _MAX_BYTES = 2**20, 2**28
_LAUNCHES = 7
_TIMEOUT = 20.0
_STEADY = 1.5


def peak_bandwidth(gate: Gate, size: int) -> float | None:
    """Bytes a second, of the best of a few copies of `size` bytes, so that the same caches hold them.

    None where their times show that the device has other work.
    """
    if not gate.device.can_time:
        return None
    count, language = min(max(size, _MIN_BYTES), _MAX_BYTES) // 8, language_of(gate.oracle.kernel.source)
    try:
        kernel = gate.toolchain.describe(Source(language.copy_kernel, language.name, "copy"))
        program = gate.toolchain.build(kernel, kernel.code)
        sets = [Arguments(kernel.signature.bind([*np.zeros((2, count), np.float32), np.array(count)]))]
        with closing(gate.worker()) as worker:
            launches = [
                worker.launch(program, sets, Placement.TIMING, _TIMEOUT, resident=True) for _ in range(_LAUNCHES)
            ]
    except CandidateError:
        return None
    return steady_rate(8 * count, [launch.timing.seconds for launch in launches])


def steady_rate(size: int, seconds: Sequence[float]) -> float | None:
    return size / min(seconds) if statistics.median(seconds) <= _STEADY * min(seconds) else None
