"""How fast this device can move a kernel's data at all."""

from __future__ import annotations

from contextlib import closing

import numpy as np

from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import Backend
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.source import Source

_LOOP = """void copy(float *to, const float *from, long n) {
#pragma omp parallel for simd
    for (long i = 0; i < n; i++) to[i] = from[i] + 1;
}"""
_COPY = {
    "c": _LOOP,
    "cpp": _LOOP,
    "cuda": """__global__ void copy(float *to, const float *from, long n) {
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i] + 1;
}""",
    "opencl": """__kernel void copy(__global float *to, __global const float *from, long n) {
    long i = get_global_id(0);
    if (i < n) to[i] = from[i] + 1;
}""",
}
_LEAST_BYTES, _MOST_BYTES = 2**20, 2**28
_LAUNCHES = 7
_SECONDS = 20.0


def peak_bandwidth(backend: Backend, arena: Arena, language: str, size: int) -> float | None:
    """Bytes a second, of the best of a few copies of `size` bytes, so that the same caches hold them."""
    if not backend.can_time or language not in _COPY:
        return None
    count = min(max(size, _LEAST_BYTES), _MOST_BYTES) // 8
    source = Source(_COPY[language], language, "copy")
    try:
        kernel = Kernel(source, backend.describe(source, None))
        build = backend.build(kernel, kernel.code)
        arguments = kernel.signature.bind([*np.zeros((2, count), np.float32), np.array(count)])
        with closing(backend.worker(arena)) as worker:
            launches = [worker.launch(build, [arguments], Placement.TIMING, _SECONDS) for _ in range(_LAUNCHES)]
    except CandidateError:
        return None
    return 8 * count / min(launch.seconds for launch in launches)
