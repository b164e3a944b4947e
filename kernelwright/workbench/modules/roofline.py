"""The least time that a problem's bytes and operations allow."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace

from kernelwright.devices.torch.worker import Call
from kernelwright.kernel.appraisal import Roofline
from kernelwright.verify.modules.gate import ModuleGate

_MIN_BYTES, _MAX_BYTES = 2**20, 2**28
_MATRIX_TYPES = ("float64", "float32", "bfloat16", "float16")


def measure_roofline(gate: ModuleGate, original: Call) -> Roofline | None:
    """For an observed call of the original, with the share left at 0. None where it moves no bytes."""
    nbytes, flops, device = original.bytes_moved, original.flops or 0, gate.device
    if not nbytes:
        return None
    types = [array.dtype.name for array in original.outputs.arrays]
    dtype = next((name for name in types if name in _MATRIX_TYPES), "float32")
    with device.lock, closing(device.worker(original=True, switches=gate.switches)) as worker:
        size = min(max(nbytes, _MIN_BYTES), _MAX_BYTES)
        peaks, _ = worker.ask("peaks.measure", device=device.kind, nbytes=size, dtype=dtype if flops else None)
    moving, computing = nbytes / peaks["bytes_per_second"], flops / peaks["flops_per_second"] if flops else 0.0
    found = Roofline(nbytes, flops, "compute" if computing > moving else "memory", 1e3 * max(moving, computing), 0.0)
    flops_per_second = peaks["flops_per_second"] if flops else None
    return replace(found, bytes_per_second=peaks["bytes_per_second"], flops_per_second=flops_per_second)
