"""What the recorded replies gain on this machine.

    suite_speedup.py suite        every C kernel under one_prompt, and the best matmul at n=1024 beside OpenBLAS
    suite_speedup.py strategies   the four strategies, each with four model calls, on three kernels
    suite_speedup.py KERNEL       that one, under one_prompt

The replies are replayed. Compiling, checking and timing are live, on up to 16 configurations a rewrite.
"""

import functools
import statistics
import sys
import time

import numpy as np
from peers import Sweep, cold_start, side_by_side, tournament_for

from kernelwright import suite
from kernelwright.kernel.results import Result
from kernelwright.kernel.test import read_test
from kernelwright.models.replay import ReplayModel
from kernelwright.strategies import registry
from kernelwright.strategies.stages import write_rewrites
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tunable import TunableKernel

MAX_CONFIGS = 16
COMPARED = ("matmul", "stencil", "convolution")


def optimise(name, strategy, folder) -> Result:
    source, inputs = suite.locate(name)
    with tournament_for(Problem(source, max_configs=MAX_CONFIGS), read_test(inputs)) as tournament:
        tournament.tune_original(listed=False)
        kernel = TunableKernel.of(tournament, tournament.workbench.arrays)
        model = ReplayModel(suite.RECORDINGS, strict=False)
        write_rewrites(kernel, name, model, registry.tuning_strategy(strategy), registry.DEFAULT_REWRITES)
        return tournament.finish(name, folder / name / strategy)


def openblas_ms(n):
    a, b, c = np.random.default_rng(0).standard_normal((3, n, n), dtype=np.float32)
    times = []
    for _ in range(41):
        started = time.perf_counter()
        np.matmul(a, b, out=c)
        times.append(time.perf_counter() - started)
    time.sleep(0.5)  # its threads spin for a while
    return 1e3 * statistics.median(times)


def one_kernel(folder, name):
    result = optimise(name, "one_prompt", folder)
    low, high = result.speedup_interval
    print(f"{name:12} {result.speedup:7.2f}x ({low:.2f} to {high:.2f}) in {result.sweep_seconds:.0f} s", flush=True)
    return result


def whole_suite(folder):
    results = {}
    for name in (name for name, path in suite.sources().items() if path.suffix == ".c"):
        results[name] = one_kernel(folder, name)
    for part in ("speedup", "tuning_speedup", "rewriting_speedup"):
        print(f"geometric mean of {part}: {statistics.geometric_mean(getattr(r, part) for r in results.values()):.2f}x")
    theirs, (ours,) = (
        openblas_ms(1024),
        side_by_side(Sweep(folder / results["matmul"].best_source, "matmul", "1024", {}), [{}], turns=41),
    )
    print(
        f"matmul at n=1024: {ours:.1f} ms against numpy's OpenBLAS at {theirs:.1f} ms: {theirs / ours:.0%} of its speed"
    )


def strategies(folder):
    for strategy in registry.TUNING:
        results = [optimise(name, strategy, folder) for name in COMPARED]
        cells = ", ".join(f"{result.kernel} {result.speedup:.1f}x" for result in results)
        mean, seconds = statistics.geometric_mean(r.speedup for r in results), sum(r.sweep_seconds for r in results)
        print(f"{strategy:11} {mean:.1f}x in {seconds:.0f} s ({cells})", flush=True)


with cold_start() as home:
    for part in sys.argv[1:] or ["suite", "strategies"]:
        {"suite": whole_suite, "strategies": strategies}.get(part, functools.partial(one_kernel, name=part))(home)
