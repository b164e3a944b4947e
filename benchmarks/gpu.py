"""Sweeps bundled CUDA and OpenCL kernels on this machine's devices, and then has plain Kernel Tuner do the same.

    python benchmarks/gpu.py [--backend NAME] [--device D] [KERNEL...]

Both sides start with empty caches and try every configuration. Our time runs from opening the
backend to the checked winner; Kernel Tuner's is one call of `tune_kernel` with an answer to check.
It needs only the engine's dependencies and a device's binding.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import kernel_tuner
import numpy as np
from kernelwright.backends import BACKENDS, open_backend

from kernelwright import suite
from kernelwright.devices.base import BuildSettings, UnavailableError
from kernelwright.kernel.results import ORIGINAL, Candidate, Choice
from kernelwright.kernel.test import read_test
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem

KERNEL_TUNER_NAMES = {"opencl": "OpenCL", "pycuda": "CUDA", "cupy": "cupy"}
KERNELS = ("matmul", "transpose")
KNOBS = {"block_size_x": (1, 2, 4, 8, 16, 32, 64, 128), "block_size_y": (1, 2, 3, 4, 5, 6, 7, 8)}


def ours(name, backend, device):
    source, inputs = suite.locate(name)
    problem = Problem(source, knobs=KNOBS, search="brute_force", backend=backend, device=device)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, LocalWorkbench(problem, Path(folder)) as workbench:
        if error := workbench.run_test(read_test(inputs)).error:
            sys.exit(error)
        candidate = Candidate(ORIGINAL, workbench.kernel.code, KNOBS)
        sweep = workbench.sweep(candidate)
        swept = time.perf_counter()
        if sweep.winner is None:
            sys.exit(f"No configuration of {name} passed. {sweep.verdict or sweep.measurements[0].detail}")
        speedup = workbench.confirm(Choice(candidate), Choice(candidate, sweep.winner.values), 1).speedup
        return {
            "device": workbench.environment["device"],
            "configurations": len(sweep.measurements),
            "seconds": round(swept - started, 2),
            "confirmation_seconds": round(time.perf_counter() - swept, 2),
            "best_ms": round(sweep.winner.time_ms, 4),
            "speedup": str(speedup),
        }


def theirs(name, backend):
    """In a process of its own, on the first device."""
    source, inputs = suite.locate(name)
    scope = {"np": np, "rng": np.random.default_rng(0), "dim": lambda nominal: nominal}
    exec(inputs.read_text(), scope)
    arguments = [value if isinstance(value, np.ndarray) else np.int32(value) for value in scope["input"]]
    answer = [None if value is None else np.ascontiguousarray(value, np.float32) for value in scope["expected"]]
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(POCL_CACHE_DIR=cache, XDG_CACHE_HOME=cache, CUPY_CACHE_DIR=cache)
        started = time.perf_counter()
        rows, _ = kernel_tuner.tune_kernel(
            name.partition("_")[2],
            source.read_text(),
            scope["problem_size"],
            arguments,
            {knob: list(values) for knob, values in KNOBS.items()},
            answer=answer,
            atol=1e-3,
            lang=KERNEL_TUNER_NAMES[backend],
            quiet=True,
        )
        seconds = time.perf_counter() - started
    best = min(row["time"] for row in rows if isinstance(row.get("time"), float))
    return {"seconds": round(seconds, 2), "best_ms": round(best, 4)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kernels", nargs="*", help=f"from: {', '.join(KERNELS)}")
    parser.add_argument("--backend", choices=KERNEL_TUNER_NAMES)
    parser.add_argument("--device")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(KERNELS):
        parser.error(f"unknown kernel {unknown.pop()}")
    for backend in [options.backend] if options.backend else KERNEL_TUNER_NAMES:
        (language,) = BACKENDS[backend][1]
        try:
            with closing(open_backend(BuildSettings(language, backend=backend, device=options.device))):
                pass
        except UnavailableError as error:
            print(f"{backend}: skipped. {error.message}")
            continue
        for name in (f"{language}_{kernel}" for kernel in options.kernels or KERNELS):
            row = {"backend": backend, "kernel": name, **ours(name, backend, options.device)}
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                row["kernel_tuner"] = pool.submit(theirs, name, backend).result()
            row["times_faster"] = round(row["kernel_tuner"]["seconds"] / row["seconds"], 2)
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
