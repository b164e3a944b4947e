"""The guided search on our own runner, over made-up times."""

import math
import statistics

import numpy as np
import pytest

from kernelwright.kernel.results import Measurement
from kernelwright.sweep.guided import guide
from kernelwright.sweep.guided.scores import MAX_LESSONS
from kernelwright.sweep.space import Space

KNOBS = {
    "BLOCK": tuple(range(16, 257, 16)),
    "TILE": (1, 2, 4, 8, 16, 32),
    "UNROLL": (5, 1, 3, 2, 4, 6),
    "LAYOUT": ("rows", "columns", "tiles", "morton"),
    "PREFETCH": (0, 1),
    "FIXED": (7,),
}
SPACE = Space.restricted(KNOBS, ["BLOCK * TILE <= 4096"])
BEST = {"BLOCK": 96, "TILE": 8, "UNROLL": 3, "LAYOUT": "tiles", "PREFETCH": 1, "FIXED": 7}
SEEDS = range(5)


def time_of(values):
    """1 at BEST, whose block is no power of two."""
    work = 0.3 * math.log2(values["BLOCK"] * values["TILE"] / 768) ** 2 + 0.2 * abs(math.log2(values["TILE"] / 8))
    layout = {"rows": 1.5, "columns": 3, "tiles": 1, "morton": 1.3}[values["LAYOUT"]]
    return (1 + work) * layout * (1 + 0.1 * abs(values["UNROLL"] - 3)) * (1.2 - 0.2 * values["PREFETCH"])


def exact(values):
    return Measurement(values, "ok", (time_of(values),))


def batches(budget, measure=exact, space=SPACE, seed=0, **options):
    asked = []

    def record(configurations):
        asked.append(configurations)
        return [measure(values) for values in configurations]

    space.search("guided", budget, record, seed=seed, **options)
    return asked


def tried(*arguments, **options):
    return [values for batch in batches(*arguments, **options) for values in batch]


def mean_best(budget, **options):
    return statistics.mean(min(map(time_of, tried(budget, seed=seed, **options))) for seed in SEEDS)


def measured(count, time):
    sample = np.random.default_rng(0).choice(SPACE.configurations(), count, replace=False)
    return [Measurement(values, "ok", (time(values),)) for values in sample]


@pytest.mark.parametrize("batch", [1, 8])
def test_it_finds_the_best_of_thousands_in_eighty_tries(batch):
    assert SPACE.size > 4000
    assert mean_best(80, batch=batch) < 1.02


def test_it_copes_with_noise_and_cut_offs():
    def best_of_live_run(seed):
        rng, times, bounds = np.random.default_rng(seed), [math.inf], []

        def race(values):
            time, cutoff = time_of(values) * rng.lognormal(0, 0.03), 1.3 * min(times)
            (bounds if time > cutoff else times).append(time)
            return Measurement(values, "cut_off" if time > cutoff else "ok", (min(time, cutoff),))

        best = min(map(time_of, tried(80, race, seed=seed, batch=4)))
        assert len(bounds) > 25
        return best

    assert statistics.mean(map(best_of_live_run, SEEDS)) < 1.05


def test_it_learns_where_configurations_fail():
    def fails(values):
        return values["BLOCK"] * values["TILE"] > 768 or values["UNROLL"] > 3 or values["LAYOUT"] == "morton"

    def measure(values):
        return Measurement(values, "crash") if fails(values) else exact(values)

    runs = [tried(80, measure, seed=seed) for seed in SEEDS]
    assert statistics.mean(map(fails, SPACE.configurations())) > 0.7
    assert statistics.mean(fails(values) for run in runs for values in run) < 0.4
    bests = [min(time_of(values) for values in run if not fails(values)) for run in runs]
    working = [time_of(values) for values in SPACE.configurations() if not fails(values)]
    assert min(bests) == 1
    assert max(bests) < np.quantile(working, 0.05)


@pytest.mark.parametrize("row", [("crash",), ("ok", (0.0,)), ("cut_off", (5.0,))])
def test_it_spends_its_budget_when_every_outcome_is_the_same(row):
    run = tried(30, lambda values: Measurement(values, *row), batch=2)
    assert len({str(values) for values in run}) == 30


@pytest.mark.parametrize(
    "knobs",
    [
        {"A": (1,)},
        {"A": (1, 2)},
        {"A": (-4, 0, 0.5, 10**30), "B": ("auto", 2, 4)},
        {"A": tuple(range(50))},
        {"A": tuple(f"method{n}" for n in range(50))},
    ],
)
@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_it_takes_knobs_of_any_kind_to_the_last_configuration(knobs, batch):
    space = Space.restricted(knobs)
    run = tried(99, lambda values: Measurement(values, "ok", (len(str(values)),)), space, batch=batch)
    assert sorted(run, key=str) == sorted(space.configurations(), key=str)


def test_batches_are_full_until_the_budget_ends():
    assert [len(batch) for batch in batches(30, batch=8)] == [8, 8, 8, 6]


def test_a_seed_repeats_a_search():
    assert tried(20, seed=3) == tried(20, seed=3) != tried(20, seed=4)


def test_it_ends_one_knob_away_from_the_best():
    run = tried(30)
    for count in (28, 29):
        best = min(run[:count], key=time_of)
        assert sum(run[count][name] != best[name] for name in KNOBS) == 1


def test_hints_come_first_moved_to_the_nearest_allowed_configuration():
    hints = [BEST, BEST, {"GONE": 1}, {"TILE": 2, "GONE": 1}, BEST | {"BLOCK": 1000, "TILE": 1}, BEST | {"TILE": 64}]
    first, partial, too_large, unlisted = tried(4, hints=hints, batch=3)
    assert (first, partial["TILE"]) == (BEST, 2)
    assert (too_large, unlisted) == (BEST | {"BLOCK": 256, "TILE": 1}, BEST | {"TILE": 32})


def test_a_warm_start_helps_though_its_scale_knobs_and_values_differ():
    earlier = [
        Measurement({**row.values, "BLOCK": row.values["BLOCK"] + 1, "GONE": 3, "FIXED": 0}, "ok", row.times_ms)
        for row in measured(300, lambda values: 1000 * time_of(values))
    ]
    for row in earlier:
        del row.values["PREFETCH"]
    assert mean_best(15, earlier=earlier) < 1.05 < 1.2 < mean_best(15)


def test_a_warm_start_that_is_wrong_costs_little():
    assert mean_best(80, earlier=measured(100, lambda values: 1 / time_of(values))) < 1.02


@pytest.mark.parametrize("row", [Measurement({"GONE": 1}, "ok", (1.0,)), Measurement({"LAYOUT": "new"}, "crash")])
def test_a_warm_start_may_say_nothing(row):
    assert len(tried(12, earlier=[row])) == 12


def test_it_stops_early_once_it_has_the_best_but_not_while_everything_fails():
    run = tried(1000, stop_early=True)
    assert BEST in run
    assert len(run) < 200
    assert len(tried(130, lambda values: Measurement(values, "crash"), stop_early=True, batch=16)) == 130


def test_the_model_stays_the_same_size_however_long_the_search(monkeypatch):
    sizes = []

    class Watched(guide.Forecast):
        def __init__(self, covariance, points, *rest):
            sizes.append(len(points))
            super().__init__(covariance, points, *rest)

    monkeypatch.setattr(guide, "Forecast", Watched)
    assert len({str(values) for values in tried(600, batch=32)}) == 600
    assert max(sizes) == MAX_LESSONS
