"""What the sweep benchmarks share: one matrix product, for us and for plain Kernel Tuner."""

from __future__ import annotations

import contextlib
import os
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
import scipy.special  # noqa: F401 (neither side's imports are timed)

from kernelwright.kernel.knobs import Configuration
from kernelwright.kernel.test import Test
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tournament import Tournament

KERNELS = Path(__file__).with_name("kernels")
# Kernel Tuner's C backend takes the function's return value as its time in milliseconds.
_TIMER = """
#include <omp.h>
extern "C" float timed(float *c, float *a, float *b, int n) {
    double start = omp_get_wtime();
    matmul(c, a, b, n);
    return 1e3 * (omp_get_wtime() - start);
}
"""


@contextlib.contextmanager
def cold_start() -> Iterator[Path]:
    """An empty home, working folder and OpenCL cache."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ.update(KERNELWRIGHT_HOME=folder, POCL_CACHE_DIR=folder, PYOPENCL_NO_CACHE="1")
        yield Path(folder)


def matmul_test(n: int) -> Test:
    script = f"""
n = dim({n})
a, b = rng.standard_normal((2, n, n), dtype=np.float32)
input, problem_size = [np.zeros_like(a), a, b, n], (n, n)
"""
    return Test("user", script, "user")


@contextlib.contextmanager
def tournament_for(problem: Problem, test: Test, **options: Any) -> Iterator[Tournament]:
    with LocalWorkbench(problem, Path.cwd(), **options) as workbench:
        tournament = Tournament(workbench)
        tournament.add_test(test)
        yield tournament


def plain_kernel_tuner(source: Path, n: int, knobs: dict[str, Any], **options: Any) -> list[dict[str, Any]]:
    """With its defaults and an answer check."""
    a, b = np.random.default_rng(0).standard_normal((2, n, n), dtype=np.float32)
    arguments, answer = [np.zeros_like(a), a, b, np.int32(n)], [a @ b, None, None, None]
    if source.suffix == ".cl":
        name, code, size, how = "matmul", source.read_text(), (n, n), {"lang": "OpenCL"}
    else:
        name, code, size = "timed", source.read_text() + _TIMER, n
        how = {"lang": "C", "compiler_options": ["-O3", "-march=native", "-fopenmp"]}
    space = {knob: list(values) for knob, values in knobs.items()}
    rows, _ = kernel_tuner.tune_kernel(
        name, code, size, arguments, space, answer=answer, atol=1e-2, quiet=True, **how, **options
    )
    return [row for row in rows if isinstance(row.get("time"), float)]


def side_by_side(source: Path, n: int, configurations: Sequence[Configuration], turns: int) -> list[float]:
    """Median milliseconds, timed in turns so that drift favours none."""
    with LocalWorkbench(Problem(source), Path.cwd()) as workbench:
        workbench.run_test(matmul_test(n))
        backend, kernel, stopwatch = workbench._backend, workbench.kernel, workbench._stopwatch
        builds = [backend.build(kernel, kernel.code_with(values)) for values in configurations]
        with contextlib.closing(backend.worker(workbench._gate.arena)) as worker:
            times = [[stopwatch.time(worker, build).seconds for build in builds] for _ in range(turns)]
    return [1e3 * statistics.median(column) for column in zip(*times, strict=True)]
