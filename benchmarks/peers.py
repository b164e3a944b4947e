"""The sweeps that we and plain Kernel Tuner are both given. It needs only the engine's dependencies."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import scipy.special  # noqa: F401 (neither side's imports are timed)

from kernelwright import suite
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
_SCRIPTS = {
    "matmul": """n = dim({})
a, b = rng.standard_normal((2, n, n), dtype=np.float32)
input, problem_size = [np.zeros((n, n), np.float32), a, b, n], (n, n)
""",
    "triad": """n = dim({})
x, y = rng.random((2, n), dtype=np.float32)
input, problem_size = [np.zeros(n, np.float32), x, y, 1.5, n], n
""",
}


@dataclass(frozen=True)
class Sweep:
    source: Path
    kernel: str
    """`matmul` or `triad`."""
    size: str
    """The arguments of `dim`."""
    knobs: dict[str, tuple[int, ...]]
    grid_div: dict[str, list[str]] = field(default_factory=dict)
    """For Kernel Tuner, which does not read it from the source."""

    @property
    def test(self) -> Test:
        return Test("user", _SCRIPTS[self.kernel].format(self.size), "user")

    def problem(self, **options: Any) -> Problem:
        return Problem(self.source, knobs=self.knobs, **{"search": "brute_force", **options})

    def arguments(self) -> tuple[list[Any], Any]:
        """And the problem size."""
        scope = {"np": np, "rng": np.random.default_rng(0), "dim": lambda nominal, **_: nominal}
        exec(self.test.script, scope)
        plain = {int: np.int32, float: np.float32}
        return [plain.get(type(value), np.asarray)(value) for value in scope["input"]], scope["problem_size"]


_TILES = {"TILE_I": (1, 4, 16, 64), "TILE_J": (8, 16, 32, 64, 256, 1024), "TILE_K": (2, 8, 32, 128)}
_BLOCKS = {"block_size_x": (1, 2, 4, 8, 16, 32, 64, 128), "block_size_y": (1, 2, 4, 8, 16, 32)}
_ITEMS = {"block_size_x": (32, 64, 128, 256, 512, 1024), "ITEMS": (1, 2, 4, 8)}
_PATCHES = {"block_size_x": (16, 32), "block_size_y": (8, 16), "TILE_X": (1, 2, 4, 8), "TILE_Y": (2, 4, 8)}
_TRIAD_GRID = {"grid_div_x": ["block_size_x", "ITEMS"]}
SWEEPS = {
    "c1024": Sweep(KERNELS / "tiled_matmul.c", "matmul", "1024", _TILES),
    "c256": Sweep(KERNELS / "tiled_matmul.c", "matmul", "256", _TILES),
    "opencl": Sweep(suite.locate("opencl_matmul")[0], "matmul", "512", _BLOCKS),
    "triad": Sweep(KERNELS / "triad.cl", "triad", "2**26", _ITEMS, _TRIAD_GRID),
    "gpu_triad": Sweep(KERNELS / "gpu_triad.cu", "triad", "2**26", _ITEMS, _TRIAD_GRID),
    "gpu_matmul": Sweep(
        KERNELS / "gpu_matmul.cu",
        "matmul",
        "4096, multiple_of=256, at_least=256",
        {**_PATCHES, "DEPTH": (8, 16)},
        {"grid_div_x": ["block_size_x", "TILE_X"], "grid_div_y": ["block_size_y", "TILE_Y"]},
    ),
}


@contextlib.contextmanager
def cold_start() -> Iterator[Path]:
    """An empty home and working folder, and empty compiler caches."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ.update(dict.fromkeys(("KERNELWRIGHT_HOME", "POCL_CACHE_DIR", "CUPY_CACHE_DIR"), folder))
        os.environ.update(PYOPENCL_NO_CACHE="1", CUDA_CACHE_DISABLE="1")
        yield Path(folder)


@contextlib.contextmanager
def tournament_for(problem: Problem, test: Test, **options: Any) -> Iterator[Tournament]:
    with LocalWorkbench(problem, Path.cwd(), **options) as workbench:
        tournament = Tournament(workbench)
        tournament.add_test(test)
        yield tournament


def ours(sweep: Sweep, **options: Any) -> tuple[float, Configuration]:
    """Seconds, with making the tests, every check, acceptance on new seeds and the confirmation; and the winner."""
    with cold_start() as folder:
        started = time.perf_counter()
        with tournament_for(sweep.problem(**options), sweep.test) as tournament:
            trial = tournament.tune_original(listed=True)
            if trial.choice is None:
                raise SystemExit(f"No configuration of {sweep.source.name} passed. {trial.verdict}")
            tournament.finish(sweep.kernel, folder)
        return time.perf_counter() - started, trial.choice.values


def theirs(sweep: Sweep) -> tuple[float, Configuration]:
    """Seconds in `tune_kernel` alone, and the winner. In a process of its own, which takes its threads with it."""
    with cold_start(), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, rows = pool.submit(plain_kernel_tuner, sweep).result()
    best = min(rows, key=lambda row: row["time"])
    return seconds, {knob: best[knob] for knob in sweep.knobs}


def plain_kernel_tuner(sweep: Sweep, **options: Any) -> tuple[float, list[dict[str, Any]]]:
    """With its defaults and an answer check."""
    import kernel_tuner

    warnings.filterwarnings("ignore", module="kernel_tuner")
    (out, x, y, *scalars), size = sweep.arguments()
    answer, atol = (x @ y, 1e-2) if sweep.kernel == "matmul" else (x + scalars[0] * y, 1e-5)
    name, lines = sweep.kernel, sweep.source.read_text().splitlines(keepends=True)
    code = "".join(line for line in lines if not line.startswith("#define grid_div"))
    options |= {"lang": {".c": "C", ".cl": "OpenCL", ".cu": "cupy"}[sweep.source.suffix], **sweep.grid_div}
    if options["lang"] == "C":
        name, code = "timed", code + _TIMER
        options["compiler_options"] = ["-O3", "-march=native", "-fopenmp"]
    arguments, space = [out, x, y, *scalars], {knob: list(values) for knob, values in sweep.knobs.items()}
    answers, started = [answer, *(None for _ in arguments[1:])], time.perf_counter()
    rows, _ = kernel_tuner.tune_kernel(
        name, code, size, arguments, space, answer=answers, atol=atol, quiet=True, **options
    )
    return time.perf_counter() - started, [row for row in rows if isinstance(row.get("time"), float)]


def side_by_side(sweep: Sweep, configurations: Sequence[Configuration], turns: int, **options: Any) -> list[float]:
    """Median milliseconds, timed in turns so that drift favours none."""
    with cold_start(), LocalWorkbench(sweep.problem(**options), Path.cwd()) as workbench:
        workbench.run_test(sweep.test)
        kernel, stopwatch = workbench.kernel, workbench.stopwatch
        programs = [workbench.toolchain.build(kernel, kernel.code_with(values)) for values in configurations]
        with contextlib.closing(workbench.gate.worker()) as worker:
            times = [[stopwatch.time(worker, program).seconds for program in programs] for _ in range(turns)]
    return [1e3 * statistics.median(column) for column in zip(*times, strict=True)]
