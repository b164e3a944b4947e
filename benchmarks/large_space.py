"""What a search itself costs on a million configurations, beside Kernel Tuner.

Times are made up and take no time to measure. Each line is a new process, and includes its
imports and building the space. Kernel Tuner builds its own space from the same restrictions.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import resource
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

KNOBS = {
    "X": list(range(16, 321, 16)),
    "Y": [1, 2, 4, 8, 16, 32],
    "TILE_X": list(range(1, 11)),
    "TILE_Y": list(range(1, 11)),
    "UNROLL": list(range(1, 9)),
    "VECTOR": [1, 2, 4, 8],
    "LAYOUT": [0, 1, 2],
    "SHARED": [0, 1],
}
RESTRICTIONS = ["X * Y <= 1024", "TILE_X * TILE_Y * VECTOR <= 256"]
Clock = Callable[[Mapping[str, Any]], float]


def made_up_time(values: Mapping[str, Any]) -> float:
    threads, work = values["X"] * values["Y"], values["TILE_X"] * values["TILE_Y"] * values["VECTOR"]
    misfit = math.log2(threads / 384) ** 2 + math.log2(work / 24) ** 2 + abs(values["UNROLL"] - 3)
    return 1 + 0.1 * (misfit + (values["X"] % 32 > 0) + values["LAYOUT"] % 2 + values["SHARED"] * values["TILE_X"])


def ours(evaluations: int, clock: Clock) -> int:
    from kernelwright.kernel.results import Measurement
    from kernelwright.sweep.space import Space

    space = Space.restricted(KNOBS, RESTRICTIONS)
    space.search("guided", evaluations, lambda rows: [Measurement(row, "ok", (clock(row),)) for row in rows], seed=0)
    return space.size


def theirs(evaluations: int, clock: Clock) -> int:
    from kernel_tuner.interface import Options, strategy_map
    from kernel_tuner.searchspace import Searchspace
    from kernel_tuner.util import TuningBudget

    class Runner:
        def add_strategy_time(self, seconds: float) -> None:
            """Kernel Tuner's accounting, which this benchmark does for itself."""

        def run(self, rows: Iterable[Sequence[Any]], options: Any) -> list[dict[str, Any]]:
            results = [dict(zip(KNOBS, row, strict=True)) for row in rows]
            options.budget.add_evaluations(len(results))
            return [values | {"time": clock(values)} for values in results]

    space = Searchspace(KNOBS, RESTRICTIONS, max_threads=1024)
    options = Options(strategy_options={}, max_fevals=evaluations, budget=TuningBudget(None, evaluations))
    options.update(objective=["time"], objective_higher_is_better=[False], verbose=False)
    strategy_map["random_sample"].tune(space, Runner(), options)
    return int(space.size)


def report(label: str, search: Callable[[int, Clock], int], evaluations: int) -> str:
    moments, times = [], []

    def clock(values: Mapping[str, Any]) -> float:
        moments.append(time.process_time())
        times.append(made_up_time(values))
        return times[-1]

    size = search(evaluations, clock)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    start, rest = moments[0], moments[-1] - moments[0]
    return f"{label:28}{size:15,}{len(times):13,}{start:9.2f}{rest:10.2f}{peak:10.0f}{min(times):11.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", nargs="+", type=int, default=[1_000, 10_000])
    counts = parser.parse_args().evaluations
    print(f"{'CPU seconds':28} configurations  evaluations    start    search  peak MiB  best time")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for label, search in {"guided": ours, "Kernel Tuner, random_sample": theirs}.items():
            for count in counts:
                print(pool.submit(report, label, search, count).result(), flush=True)


if __name__ == "__main__":
    main()
