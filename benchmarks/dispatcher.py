"""A dispatcher at sizes that it was not tuned for, beside every shape's winner and the original.

    dispatcher.py [--largest SIDE] [KERNEL ...]

The bundled replies are replayed. Compiling, checking and timing are live. The last column is the winner at the
kernel's bundled size, shipped alone.
"""

import argparse
import contextlib
import re
import statistics
import time

from peers import cold_start, tournament_for

from kernelwright import suite
from kernelwright.kernel.test import Test
from kernelwright.models.replay import ReplayModel
from kernelwright.strategies import registry
from kernelwright.strategies.stages import write_rewrites
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.timed_shapes import TimedShapes
from kernelwright.workbench.tunable import TunableKernel

TIMED = (6, 24, 96, 360, 1400, 5600)
UNTIMED = (9, 17, 37, 66, 150, 250, 560, 900, 2200, 3500, 7000)
USUAL = 1400
MAX_CONFIGS, MIN_TURNS, MAX_TURNS, SECONDS = 16, 9, 201, 4.0


def medians(stopwatch, programs):
    """Seconds, timed in turns so that drift favours none. The first launch after another program's is not counted."""
    times, end = [], time.monotonic() + SECONDS
    with contextlib.closing(stopwatch.gate.worker()) as worker:
        while len(times) < MIN_TURNS or (len(times) < MAX_TURNS and time.monotonic() < end):
            times.append([[stopwatch.time(worker, program) for _ in range(2)][1].seconds for program in programs])
    return [statistics.median(column) for column in zip(*times, strict=True)]


def measure(name, largest, folder):
    source, inputs = suite.locate(name)
    timed = tuple(side for side in TIMED if side <= largest)
    script = re.sub(r"dim\(\d+\)", f"dim({timed})", inputs.read_text())
    with tournament_for(Problem(source, max_configs=MAX_CONFIGS), Test("user", script, "user")) as tournament:
        workbench = tournament.workbench
        tournament.tune_original(listed=False)
        model, strategy = ReplayModel(suite.RECORDINGS, strict=False), registry.tuning_strategy("one_prompt")
        write_rewrites(TunableKernel.of(tournament, workbench.arrays), name, model, strategy, registry.DEFAULT_REWRITES)
        winners = [tournament.code_of(contest.best) for contest in tournament.contests]
        result = tournament.finish(name, folder / name)
        print(f"{name}: {result.speedup:.2f}x over {len(timed)} shapes, in {result.sweep_seconds:.0f} s")
        for branch in result.dispatch:
            print(f"  {branch.when}: {branch.candidate} {branch.params}")
        codes = list(dict.fromkeys([workbench.kernel.code, tournament.best_code, *winners]))
        programs = [workbench.toolchain.build(workbench.kernel, code) for code in codes]
        shapes = TimedShapes(workbench.gate, cold=False)
        print("   side   original   dispatcher/original   dispatcher/best winner   one winner/best winner")
        for side in (side for side in UNTIMED if side <= 1.25 * largest):
            with shapes.between((side, side)) as (_, stopwatch):
                times = dict(zip(codes, medians(stopwatch, programs), strict=True))
            original, shipped, best = times[codes[0]], times[tournament.best_code], min(times[w] for w in winners)
            alone = times[winners[timed.index(min(USUAL, timed[-1]))]]
            ratios = f"{shipped / original:21.2f} {shipped / best:24.2f} {alone / best:24.2f}"
            print(f"{side:7} {1e3 * original:7.3g} ms {ratios}", flush=True)


parser = argparse.ArgumentParser()
parser.add_argument("kernels", nargs="*", default=["transpose", "softmax", "reduction"])
parser.add_argument("--largest", type=int, default=TIMED[-1])
options = parser.parse_args()
with cold_start() as home:
    for kernel in options.kernels:
        measure(kernel, options.largest, home)
