"""GuidedSearch inside the real `tune_kernel`."""

import json

import kernel_tuner
import numpy as np
import pytest

from kernelwright.kernel.results import Measurement
from kernelwright.sweep.cache_file import read_cache, write_cache
from kernelwright.sweep.guided import GuidedSearch
from kernelwright.sweep.space import Space

pytestmark = pytest.mark.filterwarnings("ignore:None of the tunable parameters")
KNOBS = {"X": list(range(1, 21)), "Y": list(range(1, 21)), "TYPE": ["float", "double"]}
RESTRICTIONS = ["X + Y <= 32"]
BEST = {"X": 7, "Y": 12, "TYPE": "float"}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    def measure(values):
        time = 1.0 + (values["X"] - 7) ** 2 + abs(values["Y"] - 12) + 3 * (values["TYPE"] == "double")
        return Measurement(values, "compile_error") if values["Y"] > 15 else Measurement(values, "ok", (time,))

    path = tmp_path_factory.mktemp("caches") / "made_up.json"
    write_cache(path, "made_up", "GPU", KNOBS, map(measure, Space.restricted(KNOBS, RESTRICTIONS).configurations()))
    contents = json.loads(path.read_text())
    for row in contents["cache"].values():
        row.update(compile_time=100_000, verification_time=0, benchmark_time=0)
    path.write_text(json.dumps(contents))
    return path


@pytest.fixture
def tune(cache):
    def run(strategy=None, seed=0, objective=None, **strategy_options):
        results, environment = kernel_tuner.tune_kernel(
            "made_up", "__global__ void made_up(int n) {}", 64, [np.int32(64)], KNOBS, restrictions=RESTRICTIONS,
            lang="CUDA", cache=str(cache), simulation_mode=True, quiet=True, seed=seed, **(objective or {}),
            strategy=strategy or GuidedSearch(), strategy_options=strategy_options,
        )  # fmt: skip
        *tried, best = ({name: row[name] for name in KNOBS} for row in [*results, environment["best_config"]])
        return tried, best

    return run


@pytest.mark.parametrize("batch", [1, 7])
def test_it_finds_the_best_within_max_fevals(tune, batch):
    tried, best = tune(GuidedSearch(batch=batch), max_fevals=50)
    assert (len({str(values) for values in tried}), len(tried), best) == (50, 50, BEST)


def test_with_no_budget_it_stops_by_itself(tune):
    tried, best = tune()
    assert best == BEST
    assert len(tried) < 150


def test_it_keeps_to_a_limit_on_simulated_time(tune):
    assert len(tune(GuidedSearch(batch=4), time_limit=990)[0]) == 10


def test_it_climbs_an_objective_where_higher_is_better(tune):
    objective = {"metrics": {"rate": lambda row: 1 / row["time"]}, "objective": "rate"}
    assert tune(objective=objective | {"objective_higher_is_better": True}, max_fevals=50)[1] == BEST


def test_it_follows_kernel_tuners_seed_or_else_numpys(tune):
    assert tune(seed=1, max_fevals=8) == tune(seed=1, max_fevals=8) != tune(seed=2, max_fevals=8)
    runs = []
    for seed in (1, 1, 2):
        np.random.seed(seed)  # noqa: NPY002
        runs.append(tune(seed=None, max_fevals=8))
    assert runs[0] == runs[1] != runs[2]


def test_it_starts_from_x0_and_from_a_cache_file(tune, cache):
    tried, _ = tune(GuidedSearch(earlier=read_cache(cache).measurements), x0=[3, 4, "double"], max_fevals=2)
    assert tried == [{"X": 3, "Y": 4, "TYPE": "double"}, BEST]


def test_it_refuses_what_it_would_ignore(tune):
    with pytest.raises(ValueError, match="Unrecognized option popsize"):
        tune(popsize=3)
    with pytest.raises(ValueError, match="one objective"):
        tune(objective={"objectives": {"time": False, "compile_time": False}})


def test_it_tunes_a_real_kernel_on_kernel_tuners_runner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = 'extern "C" float claim(int n) { return 1 + (X - 3) * (X - 3); }'
    results, environment = kernel_tuner.tune_kernel(
        "claim", source, 1, [np.int32(1)], {"X": list(range(8))}, lang="C", quiet=True, iterations=1,
        strategy=GuidedSearch(hints=[{"X": 3}]), strategy_options={"max_fevals": 6}, seed=0,
    )  # fmt: skip
    assert (len(results), environment["best_config"]["X"]) == (6, 3)
