"""Most of these replay a cache file, so that nothing is compiled."""

import json
import os
import platform
import random
from pathlib import Path

import kernel_tuner
import numpy as np
import pytest
from constraint import MaxProdConstraint
from kernel_tuner.interface import strategy_map

from kernelwright import GuidedSearch, KernelwrightError, LowerBound, tune_kernel
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.cache_file import write_cache

SPACE = {"block_size_x": [1, 2, 4, 8, 16, 32], "tile": [1, 2, 3, 4, 5, 6, 7, 8]}
LIMIT = 4


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    """A cache file of the whole space, which Kernel Tuner takes for one of this machine's."""
    monkeypatch.chdir(tmp_path)
    spent = {"compile_time": 1.0, "verification_time": 0, "benchmark_time": 1.0}
    rows = {
        f"{block},{tile}": {
            "block_size_x": block,
            "tile": tile,
            "time": 1.0 + abs(block - 8) + (tile - 3) ** 2,
            **spent,
        }
        for block in SPACE["block_size_x"]
        for tile in SPACE["tile"]
    }
    header = {"device_name": platform.processor(), "kernel_name": "f", "problem_size": 1}
    lines = ",".join(f"\n{json.dumps(key)}: {json.dumps(row)}" for key, row in rows.items())
    text = json.dumps(header | {"tune_params_keys": list(SPACE), "tune_params": SPACE, "cache": {}}, indent="")
    Path("cache.json").write_text(f"{text[:-3]}{lines}}}\n}}")

    def run(function=tune_kernel, **more):
        random.seed(1)
        np.random.seed(1)  # noqa: NPY002 (its strategies draw from it)
        source = "float f(int n) { return 1 + __builtin_abs(block_size_x - 8) + (tile - 3) * (tile - 3); }"
        given = {"kernel_name": "f", "problem_size": 1, "tune_params": SPACE, "cache": "cache.json", "quiet": True}
        return function(arguments=[np.int32(0)], **given | {"kernel_source": source} | more)

    return run


def trace(rows):
    return [(row["block_size_x"], row["tile"]) for row in rows]


SLOW_TO_IMPORT = ("bayes_opt", "diff_evo", "nsga2", "nsga3", "skopt", "pyatf_strategies")
STRATEGIES = [pytest.param(name, marks=[pytest.mark.soak] if name in SLOW_TO_IMPORT else []) for name in strategy_map]


@pytest.mark.parametrize(
    "strategy", [*STRATEGIES, GuidedSearch(seed=1)], ids=lambda s: s if isinstance(s, str) else "guided"
)
def test_a_strategy_visits_what_it_visits_on_kernel_tuners_runner(recorded, strategy):
    more = {"strategy": strategy, "restrictions": ["block_size_x * tile <= 128"], "seed": 1}
    if strategy != "brute_force":
        more["strategy_options"] = {"max_fevals": 30}
    if strategy in ("nsga2", "nsga3"):
        more |= {"metrics": {"size": "1.0 * tile"}, "objectives": {"time": False, "size": False}}
    try:
        theirs, _ = recorded(kernel_tuner.tune_kernel, **more)
    except ImportError as error:
        pytest.skip(str(error))
    ours, _ = recorded(**more)
    assert ours
    if strategy in ("diff_evo", "bayes_opt"):  # nothing seeds their first sample
        assert 1 < len(ours) <= 30
    else:
        assert trace(ours) == trace(theirs)


def test_a_strategy_that_asks_one_at_a_time_measures_each_once_within_its_budget(recorded, capsys):
    rows, env = recorded(cache=None, quiet=False, strategy="greedy_ils", strategy_options={"max_fevals": 5})
    assert len(rows) == 5
    assert all(row["time"] == 1 + abs(row["block_size_x"] - 8) + (row["tile"] - 3) ** 2 for row in rows)
    assert capsys.readouterr().out.count("time=") == len(set(trace(rows))) + 1
    assert env.confirmation["winner"] == {name: env["best_config"][name] for name in SPACE}


def test_a_time_limit_is_not_spent_on_builds_that_never_run(tune):
    generated = []

    def generator(configuration):
        generated.append(configuration)
        return tune.source

    limits = {"fraction": 1, "time_limit": 0.2}
    rows, _ = tune(kernel_source=generator, sizes=range(1, 1000), strategy="random_sample", strategy_options=limits)
    assert len(generated) <= 1 + 2 * len(rows) + len(os.sched_getaffinity(0))


def test_a_generator_is_not_asked_for_what_the_cache_holds(recorded):
    rows, _ = recorded(kernel_source=lambda p: pytest.fail(f"asked for {p}"), lang="C")
    assert len(rows) == 48


def test_restrictions_may_use_the_variables_around_them(recorded):
    least = 16

    def is_odd(p):
        return p["tile"] % 2

    rules = [lambda p: p["block_size_x"] >= least, lambda tile: tile < LIMIT, is_odd, "tile > 0", MaxProdConstraint(50)]
    assert trace(recorded(restrictions=rules, simulation_mode=True)[0]) == [(16, 1), (16, 3), (32, 1)]


def test_restrictions_that_leave_nothing_give_no_rows(recorded, capsys):
    assert recorded(restrictions=["tile > 8"], strategy="pso", simulation_mode=True)[0] == []
    assert "leave no configuration" in capsys.readouterr().err


def test_the_winner_of_a_rate_is_confirmed_but_not_that_of_an_objective_which_time_does_not_decide(tune):
    rate = tune(sizes=[2, 1], metrics={"GB/s": "8 / time"}, objective="GB/s")[1]
    assert rate.confirmation["winner"] == {"block_size_x": 1, "FAULT": 0}
    other = tune(sizes=[2, 1], metrics={"GB/s": "block_size_x ** 2 / time"}, objective="GB/s")[1]
    assert (other.confirmation, other["best_config"]["block_size_x"]) == (None, 2)


def test_a_launch_that_the_command_line_stopped_stays_a_lower_bound(recorded, capsys):
    rows = [Measurement({"tile": 1}, "cut_off", (1.0,)), Measurement({"tile": 2}, "ok", (2.0,))]
    write_cache(Path("cache.json"), "f", "device", {"tile": (1, 2)}, rows)
    with pytest.warns(UserWarning, match="thread block"):
        rows, env = recorded(tune_params={"tile": [1, 2]}, simulation_mode=True, quiet=False)
    assert "tile=1, time>1.000\ntile=2, time=2.000\n" in capsys.readouterr().out
    assert isinstance(rows[0]["time"], LowerBound)
    assert env["best_config"] is rows[1]


def test_an_objective_may_be_an_integer(recorded):
    more = {"objective": "area", "objective_higher_is_better": True, "metrics": {"area": "block_size_x * tile"}}
    assert recorded(simulation_mode=True, **more)[1]["best_config"]["area"] == 256


def test_a_file_that_is_cut_anywhere_after_its_header_keeps_its_whole_rows(recorded):
    path, first = Path("cache.json"), {"block_size_x": [1], "tile": [1, 2]}
    text = path.read_text()
    third, last = text.index('\n"1,3"'), text.index('\n"32,8"')
    for end in [*range(third - 1, text.index('\n"1,4"')), *range(last, len(text))]:
        path.write_text(text[:end])
        assert trace(recorded(tune_params=first, simulation_mode=True)[0]) == [(1, 1), (1, 2)]
        assert path.read_text() == text[:end]


def test_kernel_tuner_resumes_a_cut_file_once_we_have(recorded):
    path = Path("cache.json")
    path.write_text(path.read_text()[:-40])
    rows, _ = recorded()
    assert [row["compile_time"] > 0 for row in rows] == [False] * 47 + [True]
    assert [row["time"] for row in recorded(kernel_tuner.tune_kernel)[0]] == [row["time"] for row in rows]


@pytest.mark.parametrize(
    ("changed", "what"),
    [
        ({"kernel_name": "g"}, "different kernel"),
        ({"problem_size": (1, 2)}, "different problem_size"),
        ({"tune_params": dict(reversed(SPACE.items()))}, "different tunable parameters"),
    ],
)
def test_a_file_of_another_call_is_refused_and_left_as_it_is(recorded, changed, what):
    before = Path("cache.json").read_text()
    with pytest.raises(ValueError, match=what):
        recorded(**changed)
    assert Path("cache.json").read_text() == before


def test_another_kind_of_file_is_not_overwritten(recorded):
    Path("cache.json").write_text('{"notes": 1}')
    with pytest.raises(KernelwrightError, match="is not a cache file"):
        recorded()
    assert Path("cache.json").read_text() == '{"notes": 1}'
