"""A whole sweep, from a cold start, beside plain Kernel Tuner's.

    sweep_speed.py [c1024] [c256] [opencl]

Our time includes making the tests, every check, acceptance on new seeds and the confirmation.
"""

import sys
import time

from peers import KERNELS, cold_start, matmul_test, plain_kernel_tuner, side_by_side, tournament_for

from kernelwright import suite
from kernelwright.workbench.problem import Problem

TILES = {"TILE_I": (1, 4, 16, 64), "TILE_J": (8, 16, 32, 64, 256, 1024), "TILE_K": (2, 8, 32, 128)}
BLOCKS = {"block_size_x": (1, 2, 4, 8, 16, 32, 64, 128), "block_size_y": (1, 2, 4, 8, 16, 32)}
CASES = {
    "c1024": (KERNELS / "tiled_matmul.c", 1024, TILES),
    "c256": (KERNELS / "tiled_matmul.c", 256, TILES),
    "opencl": (suite.locate("opencl_matmul")[0], 512, BLOCKS),
}

for name in sys.argv[1:] or CASES:
    source, n, knobs = CASES[name]
    with cold_start() as folder:
        started = time.perf_counter()
        with tournament_for(Problem(source, knobs=knobs, search="brute_force"), matmul_test(n)) as tournament:
            winner = tournament.tune_original(listed=True).sweep.winner.values
            result = tournament.finish(name, folder)
        tried, ours = result.configs_tried, time.perf_counter() - started
    with cold_start():
        started = time.perf_counter()
        best = min(plain_kernel_tuner(source, n, knobs), key=lambda row: row["time"])
        theirs = time.perf_counter() - started
        their_winner = {knob: best[knob] for knob in knobs}
        our_ms, their_ms = side_by_side(source, n, [winner, their_winner], turns=41)
    print(f"{name}: {tried} configurations in {ours:.1f} s against {theirs:.1f} s: {theirs / ours:.2f}x sooner")
    print(f"  our winner {winner} takes {our_ms / their_ms:.3f} of the time of theirs, {their_winner}")
