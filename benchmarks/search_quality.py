"""Scores the guided search beside Kernel Tuner's strategies, on a folder of complete cache files.

A score is the optimum's time over the best time found within the budget, averaged over seeds:
1 is the optimum. Failed configurations cost budget too. No GPU is needed.
"""

from __future__ import annotations

import argparse
import math
import random
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from kernelwright.errors import KernelwrightError
from kernelwright.kernel.knobs import Configuration
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.cache_file import RecordedSpace, read_cache

SEARCHES = ("guided", "random_sample", "genetic_algorithm", "dual_annealing", "bayes_opt")
NOISE, CUTOFF_FACTOR = 0.03, 2.0


def best_time(rows: Sequence[Measurement]) -> float:
    return min((row.time_ms or math.inf for row in rows if row.status == "ok"), default=math.inf)


def search_once(
    recorded: RecordedSpace, name: str, budget: int, seed: int, batch: int, live: bool
) -> list[Measurement]:
    """The recorded rows that a search asks for. If `live`, it is shown them as a sweep would see them."""
    asked: list[Measurement] = []
    shown: list[Measurement] = []
    rng = random.Random(seed)

    def race(row: Measurement) -> Measurement:
        if row.status != "ok":
            return row
        sample, cutoff = best_time([row]) * rng.lognormvariate(0, NOISE), CUTOFF_FACTOR * best_time(shown)
        shown.append(Measurement(row.values, "cut_off" if sample > cutoff else "ok", (min(sample, cutoff),)))
        return shown[-1]

    def measure(configurations: Sequence[Configuration]) -> list[Measurement]:
        rows = recorded.measure(configurations)
        asked.extend(rows)
        return [race(row) for row in rows] if live else rows

    recorded.space.search(name, budget, measure, batch=batch, seed=seed)
    return asked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--searches", nargs="+", default=SEARCHES)
    parser.add_argument("--budgets", nargs="+", type=int, default=[50, 100, 200])
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--live", action="store_true", help="add noise, and cut off at twice the best so far")
    options = parser.parse_args()
    paths = sorted(path for path in options.folder.glob("*") if path.name.lower().endswith((".json", ".json.gz")))
    if not paths:
        parser.error(f"{options.folder} holds no .json or .json.gz file")
    spaces = [read_cache(path) for path in paths]
    seeds = range(options.first_seed, options.first_seed + options.repeats)
    for number, (path, recorded) in enumerate(zip(paths, spaces, strict=True), 1):
        print(f"{number}: {path.name}, {recorded.space.size:,} configurations")
    print(f"{'search':20}budget", *(f"{n + 1:5}" for n in range(len(paths))), " mean  CPU ms a choice, set-up included")
    for budget in options.budgets:
        for name in options.searches:
            started, scores, choices = time.process_time(), [], 0
            for recorded in spaces:
                runs = [search_once(recorded, name, budget, seed, options.batch, options.live) for seed in seeds]
                scores.append(best_time(recorded.measurements) * statistics.mean(1 / best_time(run) for run in runs))
                choices += sum(map(len, runs))
            cost = 1e3 * (time.process_time() - started) / choices
            columns = (f"{score:.3f}" for score in [*scores, statistics.mean(scores)])
            print(f"{name:20}{budget:6}", *columns, f"{cost:7.2f}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except KernelwrightError as error:
        raise SystemExit(str(error)) from None
