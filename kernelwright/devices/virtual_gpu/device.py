"""The emulator as a device, and the supervisor's side of a launch on its runtime."""

from __future__ import annotations

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kernelwright.devices.arena import Arena
from kernelwright.devices.arguments import Arguments
from kernelwright.devices.base import CPU, Device, Launch, Memory, Worker, require_within
from kernelwright.devices.cpu.facts import describe_cpu
from kernelwright.devices.cpu.worker import NativeWorker
from kernelwright.devices.cuda.limits import require_cuda_grid
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import HostProgram, Program, Variant
from kernelwright.errors import CandidateError
from kernelwright.kernel.geometry import Geometry

RUNTIME = Path(__file__).with_name("runtime")
STATIC_SHARED_BYTES = 48 * 1024
SHARED_BYTES = 227 * 1024
"""The most that any device gives a block."""
_REQUEST = np.dtype([("grid", "u8", 3), ("block", "u8", 3), ("bytes", "u8", 3), ("seed", "u8")])
"""As in runtime.h."""
_WIDEST_ACCESS = 16
_FAULT = re.compile(r"kernelwright-fault (divergent_barrier|resource_limit|out_of_bounds|memory_limit|crash): (.*)\Z")


@dataclass(frozen=True, eq=False, kw_only=True)
class EmulatedProgram(HostProgram):
    """A host function that runs a whole grid."""

    geometry: Geometry


class VirtualGpu(Device):
    """Runs CUDA kernels on the processor."""

    can_time = False
    caveats = ("CUDA was emulated on the processor, not run on a GPU.",)

    def __init__(self) -> None:
        super().__init__(CPU)

    def worker(self, memory: Memory, threads: int | None = None) -> Worker:
        assert isinstance(memory, Arena)
        # Two at least, so that blocks overlap even on one core.
        return _GridWorker(memory, {"KERNELWRIGHT_THREADS": str(max(2, self.cores))})

    def environment(self) -> dict[str, str]:
        device = f"host emulation of CUDA on {describe_cpu()['device']}"
        return {"backend": "cuda_host", "device": device, "threads": str(self.cores)}

    def _new_memory(self) -> Memory:
        return Arena(self, _WIDEST_ACCESS)


class _GridWorker(NativeWorker):
    def launch(
        self,
        program: Program,
        sets: Sequence[Arguments],
        placement: Placement,
        timeout: float,
        *,
        warm_ups: int = 0,
        cold: bool = False,
        resident: bool = False,
    ) -> Launch:
        assert isinstance(program, EmulatedProgram)
        try:
            launch = super().launch(program, [_with_request(program, one) for one in sets], placement, timeout)
        except CandidateError as error:
            if fault := _FAULT.search(error.message):
                raise CandidateError(fault[1], fault[2]) from None
            raise
        pairs = zip(launch.outputs, sets, strict=True)
        return replace(launch, outputs=[replace(outputs, arguments=arguments) for outputs, arguments in pairs])


def _with_request(program: EmulatedProgram, arguments: Arguments) -> Arguments:
    dimensions = program.geometry.dimensions(arguments.arrays)
    require_cuda_grid(dimensions)
    # A variant of the original only measures noise, and may hold wider numbers than a device has room for.
    room = 1 if program.variant is Variant.PLAIN else 2
    limits = (room * STATIC_SHARED_BYTES, room * SHARED_BYTES)
    require_within("bytes of dynamic shared memory", dimensions.shared_bytes, limits[1], "Use smaller tiles.")
    sizes = (dimensions.shared_bytes, *limits)
    request = np.array((dimensions.grid, dimensions.block, sizes, secrets.randbits(64)), _REQUEST)
    return Arguments([*arguments.arrays, request], [*arguments.dtypes, _REQUEST])
