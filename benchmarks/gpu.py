"""Sweeps a CUDA triad and a CUDA matmul on this machine's GPU, beside plain Kernel Tuner on cupy and plain events.

    python benchmarks/gpu.py [--backend NAME] [gpu_triad] [gpu_matmul]

Both sides start with empty caches and try every configuration. Our time includes making the tests, every check,
acceptance on new seeds and the confirmation. Choose the GPU with CUDA_VISIBLE_DEVICES. It needs only the engine's
dependencies and cupy.
"""

import argparse
import importlib.util
import json
import os
import statistics
import sys
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from peers import SWEEPS, Sweep, ours, side_by_side, theirs

from kernelwright.devices.base import UnavailableError
from kernelwright.kernel.knobs import Configuration
from kernelwright.languages.registry import BY_NAME
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings

NAMES, LAUNCHES = ("gpu_triad", "gpu_matmul"), 41


def by_plain_events(sweep: Sweep, values: Configuration) -> float:
    """Median milliseconds, of launches back to back with an event between each two."""
    import cupy

    host, size = sweep.arguments()
    arguments = tuple(cupy.asarray(value) if np.ndim(value) else value for value in host)
    kernel = cupy.RawKernel(sweep.source.read_text(), sweep.kernel, tuple(f"-D{k}={v}" for k, v in values.items()))
    shares = [int(np.prod([values[knob] for knob in knobs])) for knobs in sweep.grid_div.values()]
    grid = tuple(-(-int(extent) // share) for extent, share in zip(np.atleast_1d(size), shares, strict=True))
    events = [cupy.cuda.Event() for _ in range(LAUNCHES + 1)]
    for event in events:
        kernel(grid, (values["block_size_x"], values.get("block_size_y", 1)), arguments)
        event.record()
    events[-1].synchronize()
    return statistics.median(map(cupy.cuda.get_elapsed_time, events, events[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sweeps", nargs="*", help=f"from: {', '.join(NAMES)}")
    parser.add_argument("--backend", choices=("cuda", "pycuda", "cupy"), default="cuda")
    options = parser.parse_args()
    if unknown := set(options.sweeps) - set(NAMES):
        parser.error(f"unknown sweep {unknown.pop()}")
    try:
        with closing(Toolchain(BY_NAME["cuda"], BuildSettings(backend=options.backend))) as toolchain:
            print(json.dumps(toolchain.environment()), flush=True)
            can_time = toolchain.device.can_time
    except UnavailableError as error:
        print(f"{options.backend}: skipped. {error.message}")
        return
    if not can_time:
        print(f"{options.backend}: skipped. The virtual GPU gives no times.")
        return
    if importlib.util.find_spec("cupy") is None:
        sys.exit("The peers need cupy. Run: pip install cupy-cuda13x")
    for name in options.sweeps or NAMES:
        sweep = SWEEPS[name]
        (seconds, winner), (peer, their_winner) = ours(sweep, backend=options.backend), theirs(sweep)
        our_ms, their_ms = side_by_side(sweep, [winner, their_winner], LAUNCHES, backend=options.backend)
        figures = {"seconds": seconds, "kernel_tuner_seconds": peer, "times_sooner": peer / seconds, "best_ms": our_ms}
        figures |= {
            "over_their_winner": our_ms / their_ms,
            "over_plain_events": our_ms / by_plain_events(sweep, winner),
        }
        print(json.dumps({"sweep": name, "winner": winner} | {k: round(v, 3) for k, v in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
