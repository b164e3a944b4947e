"""What no CUDA launch may exceed."""

from __future__ import annotations

from kernelwright.devices.base import require_within
from kernelwright.kernel.geometry import AXES, Dimensions, Geometry

# The same for every compute capability since 3.0.
_MAX_THREADS = 1024
_MAX_BLOCK = (1024, 1024, 64)
_MAX_GRID = (2**31 - 1, 65535, 65535)


def require_cuda_block(geometry: Geometry) -> None:
    require_within("threads in a block", geometry.threads, _MAX_THREADS, "Use a smaller block.")
    for axis, size, limit in zip(AXES, geometry.block, _MAX_BLOCK, strict=True):
        require_within(f"threads along {axis}", size, limit, f"Lower block_size_{axis}.")


def require_cuda_grid(dimensions: Dimensions) -> None:
    for axis, size, limit in zip(AXES, dimensions.grid, _MAX_GRID, strict=True):
        require_within(f"blocks along {axis}", size, limit, "Give each block more work.")
