"""The supervisor's side of a launch on the host runtime."""

from __future__ import annotations

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelwright.backends.arena import Placement
from kernelwright.backends.base import Build, Flavour, Launch, OutOfBoundsError, require_within
from kernelwright.backends.cuda_source import require_cuda_grid
from kernelwright.backends.native_worker import NativeWorker
from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.geometry import Geometry

STATIC_SHARED_BYTES = 48 * 1024
SHARED_BYTES = 227 * 1024
"""The most that any device gives a block."""
_REQUEST = np.dtype([("grid", "u8", 3), ("block", "u8", 3), ("bytes", "u8", 3), ("seed", "u8")])
"""As in runtime.h."""
_WIDEST_ACCESS = 16
_PADDING = 0x7B
_FAULT = re.compile(r"kernelwright-fault (divergent_barrier|resource_limit|out_of_bounds|memory_limit|crash): (.*)\Z")


@dataclass(frozen=True, kw_only=True)
class HostBuild(Build):
    geometry: Geometry


class CudaHostWorker:
    def __init__(self, native: NativeWorker) -> None:
        self._native = native

    def launch(
        self,
        build: Build,
        argument_sets: Sequence[Sequence[Array]],
        placement: Placement,
        seconds: float,
        untimed: int = 0,
        cold: bool = False,
    ) -> Launch:
        assert isinstance(build, HostBuild)
        sent = [[*map(_padded, arguments), _request(build, arguments)] for arguments in argument_sets]
        try:
            launch = self._native.launch(build, sent, placement, seconds, untimed, cold)
        except CandidateError as error:
            if fault := _FAULT.search(error.message):
                raise CandidateError(fault[1], fault[2]) from None
            raise
        outputs = [
            [_unpadded(got[slot], argument, slot) for slot, argument in enumerate(arguments)]
            for got, arguments in zip(launch.outputs, argument_sets, strict=True)
        ]
        return replace(launch, outputs=outputs)

    @property
    def threads(self) -> int:
        return self._native.threads

    def close(self) -> None:
        self._native.close()


def _request(build: HostBuild, arguments: Sequence[Array]) -> Array:
    dimensions = build.geometry.dimensions(arguments)
    require_cuda_grid(dimensions)
    # A variant of the original only measures noise, and may hold wider numbers than a device has room for.
    room = 1 if build.flavour is Flavour.PLAIN else 2
    limits = (room * STATIC_SHARED_BYTES, room * SHARED_BYTES)
    require_within("bytes of dynamic shared memory", dimensions.shared_bytes, limits[1], "Use smaller tiles.")
    sizes = (dimensions.shared_bytes, *limits)
    return np.array((dimensions.grid, dimensions.block, sizes, secrets.randbits(64)), _REQUEST)


def _padded(argument: Array) -> Array:
    """An array may be placed by its end, but on a device its start is aligned, and vector loads rely on that."""
    missing = -argument.nbytes % _WIDEST_ACCESS
    if not argument.ndim or not missing:
        return argument
    return np.concatenate([argument.reshape(-1).view(np.uint8), np.full(missing, _PADDING, np.uint8)])


def _unpadded(got: Array, argument: Array, slot: int) -> Array:
    if got.nbytes == argument.nbytes:
        return got
    if (got[argument.nbytes :] != _PADDING).any():
        raise OutOfBoundsError(slot, "past the end")
    return got[: argument.nbytes].view(argument.dtype).reshape(argument.shape)
