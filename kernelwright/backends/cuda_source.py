"""What every CUDA backend does with a source: describe it, read its geometry, and check it against CUDA's limits."""

from __future__ import annotations

from kernelwright.backends.base import require_within
from kernelwright.backends.device_source import describe, geometry_of
from kernelwright.kernel.geometry import AXES, Dimensions, Geometry

__all__ = ["describe", "geometry_of", "require_cuda_block", "require_cuda_grid"]

# The same for every compute capability since 3.0.
_MOST_THREADS = 1024
_LARGEST_BLOCK = (1024, 1024, 64)
_LARGEST_GRID = (2**31 - 1, 65535, 65535)


def require_cuda_block(geometry: Geometry) -> None:
    require_within("threads in a block", geometry.threads, _MOST_THREADS, "Use a smaller block.")
    for axis, size, most in zip(AXES, geometry.block, _LARGEST_BLOCK, strict=True):
        require_within(f"threads along {axis}", size, most, f"Lower block_size_{axis}.")


def require_cuda_grid(dimensions: Dimensions) -> None:
    for axis, size, most in zip(AXES, dimensions.grid, _LARGEST_GRID, strict=True):
        require_within(f"blocks along {axis}", size, most, "Give each block more work.")
