"""How long a launch takes on the CUDA host backend, beside numpy in the same run: python benchmarks/cuda_host.py"""

from __future__ import annotations

import statistics
import sys
import time
import timeit
from collections.abc import Callable
from contextlib import closing

import numpy as np

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.layout import Placement
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.source import Source
from kernelwright.languages.registry import BY_NAME
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings

TARGET_SECONDS = 2.0
LAUNCHES = 7
VECTOR_ADD = """
__global__ void add(float *c, const float *a, const float *b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}"""
REDUCTION = """
__global__ void sum(int *total, const int *x, int n) {
    __shared__ int part[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? x[i] : 0;
    for (int step = 128; step > 0; step /= 2) {
        __syncthreads();
        if (t < step) part[t] += part[t + step];
    }
    if (t == 0) atomicAdd(total, part[0]);
}"""


def measure(toolchain: Toolchain, label: str, text: str, inputs: list[Array], in_numpy: Callable[[], Array]) -> bool:
    """Prints one row, and says whether every launch met the target. A launch includes copying its arguments in."""
    source = Source(text, "cuda", "benchmark.cu")
    kernel = toolchain.describe(source)
    program = toolchain.build(kernel, text)
    wanted, size = in_numpy(), len(inputs[0])
    arguments = kernel.signature.bind([np.zeros_like(wanted), *inputs, np.array(size)], [size])
    times = []
    with closing(toolchain.device.worker(toolchain.device.memory())) as worker:
        for _ in range(LAUNCHES):
            started = time.perf_counter()
            launch = worker.launch(program, [Arguments(arguments)], Placement.END_GUARDED, 60)
            times.append(time.perf_counter() - started)
            np.testing.assert_array_equal(launch.outputs[0][0], wanted)
    median, numpy_seconds = statistics.median(times), statistics.median(timeit.repeat(in_numpy, number=1))
    print(
        f"{label}: median {median:.3f} s a launch, slowest {max(times):.3f} s (target {TARGET_SECONDS:g} s); "
        f"numpy {1e3 * numpy_seconds:.2f} ms, ratio {median / numpy_seconds:.0f}"
    )
    return max(times) < TARGET_SECONDS


def main() -> int:
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 10_000_000), np.float32)
    x = rng.integers(-100, 101, 1_000_000, np.int32)
    with closing(Toolchain(BY_NAME["cuda"], BuildSettings(backend="cuda_host"))) as toolchain:
        print("{device}, {threads} threads, {compiler}".format(**toolchain.environment()))
        met = [
            measure(toolchain, "vector add of 10,000,000", VECTOR_ADD, [a, b], lambda: a + b),
            measure(toolchain, "reduction of 1,000,000", REDUCTION, [x], lambda: x.sum(dtype=np.int32, keepdims=True)),
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
