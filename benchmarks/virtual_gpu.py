"""How long a launch and a check take on the virtual GPU, beside peers: python benchmarks/virtual_gpu.py"""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.layout import Placement
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.source import Source
from kernelwright.languages.registry import BY_NAME
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings

LAUNCHES, CHECKS = 7, 5
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
MATMUL = EXAMPLES.parent / "tests/gauntlet/gpu_half_matmul/right/tensor_cores.cu"
STAGED_MATMUL = EXAMPLES.parent / "tests/gauntlet/gpu_tiled_half_matmul/right/swizzled_ldmatrix.cu"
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


def measure(
    toolchain: Toolchain, label: str, text: str, given: list[Array], in_numpy: Callable[[], Array], target: float
) -> None:
    """Prints one row. A launch includes copying its arguments in."""
    kernel = toolchain.describe(Source(text, "cuda", "benchmark.cu"))
    program, wanted = toolchain.build(kernel, text), in_numpy()
    arguments = kernel.signature.bind([np.zeros_like(wanted), *given], given[0].shape)
    times = []
    with closing(toolchain.device.memory()) as memory, closing(toolchain.device.worker(memory)) as worker:
        for _ in range(1 + LAUNCHES):  # the first starts the driver's process
            started = time.perf_counter()
            launch = worker.launch(program, [Arguments(arguments)], Placement.END_GUARDED, 60)
            times.append(time.perf_counter() - started)
            np.testing.assert_allclose(launch.outputs[0][0], wanted, rtol=0, atol=1e-3 * (wanted.ndim - 1))
    report(label, times[1:], "numpy", statistics.median(timeit.repeat(in_numpy, number=1)), target)


def report(label: str, times: list[float], peer: str, peer_seconds: float, target: float) -> None:
    median, verdict = statistics.median(times), "met" if max(times) < target else "missed"
    print(
        f"{label}: {median:.2f} s ({min(times):.2f} to {max(times):.2f}; target {target:g} s, {verdict}); "
        f"{peer} {1e3 * peer_seconds:.3g} ms, ratio {median / peer_seconds:.3g}"
    )


def measure_check() -> None:
    """The whole command, beside that for a C kernel. No translation is in the cache."""

    def seconds(folder: str, suffix: str, home: str) -> float:
        shutil.rmtree(Path(home, "cache"), ignore_errors=True)
        files = [EXAMPLES / folder / f"{name}{suffix}" for name in (folder, "rewrite")]
        command = [sys.executable, "-m", "kernelwright", "check", *files, "--inputs", EXAMPLES / folder / "inputs.py"]
        started, environment = time.perf_counter(), {**os.environ, "KERNELWRIGHT_HOME": home}
        subprocess.run([*command, "--device", "virtual"], env=environment, capture_output=True, check=True)
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as home:
        print(f"the first check in a new home, which builds the driver: {seconds('scale', '.cu', home):.2f} s")
        pairs = [(seconds("scale", ".cu", home), seconds("blur", ".c", home)) for _ in range(CHECKS)]
    report("check", [cuda for cuda, _ in pairs], "C", statistics.median(c for _, c in pairs), 3)


def main() -> None:
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 10_000_000), np.float32)
    x = rng.integers(-100, 101, 1_000_000, np.int32)
    left, right = rng.standard_normal((2, 512, 512)).astype(np.float16)
    product = [left, right, *(np.array(512) for _ in "mnk")], lambda: left.astype("f") @ right.astype("f"), 2
    rows = [
        ("vector add of 10,000,000", VECTOR_ADD, [a, b, np.array(a.size)], lambda: a + b, 0.5),
        ("reduction of 1,000,000", REDUCTION, [x, np.array(x.size)], lambda: x.sum(dtype="i", keepdims=True), 0.5),
        ("512-cubed matmul with wmma", MATMUL.read_text(), *product),
        ("512-cubed matmul with ldmatrix and mma", STAGED_MATMUL.read_text(), *product),
    ]
    with closing(Toolchain(BY_NAME["cuda"], BuildSettings(device="virtual"))) as toolchain:
        print(f"{toolchain.environment()['device']}, {toolchain.device.cores} cores")
        for row in rows:
            measure(toolchain, *row)
    measure_check()


if __name__ == "__main__":
    main()
