import random
import subprocess
import sys

import pytest
from kernel_tuner.interface import strategy_map
from support import ROOT

from kernelwright.errors import KnobError
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.kernel_tuner_adapter import require_search
from kernelwright.sweep.space import Space

KNOBS = {"time": (1, 2, 4, 8, 16, 32), "TYPE": ("float", "a + b", 0.5), "UNROLL": (1, 2, 3, 4, 5), "FIXED": (7,)}
SPACE = Space.restricted(KNOBS, ["time * UNROLL <= 64"])


def tried(name, budget, space=SPACE, seed=1, fails=lambda values: values.get("UNROLL") == 3):
    seen = []

    def measure(configurations):
        seen.extend(configurations)
        return [
            Measurement(values, "crash") if fails(values) else Measurement(values, "ok", (1 + abs(values["time"] - 8),))
            for values in configurations
        ]

    try:
        space.search(name, budget, measure, seed=seed)
    except KnobError as error:
        if "not installed" not in error.message:
            raise
        pytest.skip(error.message)
    return seen


@pytest.mark.parametrize("name", strategy_map)
def test_every_strategy_tries_distinct_allowed_configurations_within_the_budget(name):
    seen = tried(name, 30)
    assert 1 <= len(seen) <= 30
    assert len({tuple(values.items()) for values in seen}) == len(seen)
    assert all(values in SPACE.configurations() for values in seen)


@pytest.mark.parametrize("name", strategy_map)
def test_every_strategy_copes_with_one_small_knob(name):
    assert 1 <= len(tried(name, 3, Space.restricted({"time": (1, 2, 4, 8, 16)}))) <= 3


@pytest.mark.parametrize("name", strategy_map)
def test_every_strategy_copes_when_everything_fails(name):
    assert 1 <= len(tried(name, 25, fails=lambda values: True)) <= 25


def test_a_seed_repeats_a_strategy_and_leaves_the_global_generator_alone():
    state = random.getstate()
    assert tried("genetic_algorithm", 30) == tried("genetic_algorithm", 30) != tried("genetic_algorithm", 30, seed=2)
    assert random.getstate() == state


def test_an_unknown_search_gets_the_nearest_name():
    with pytest.raises(KnobError, match="Did you mean 'guided'"):
        require_search("guide")


def test_our_own_searches_do_not_import_kernel_tuner():
    script = """
import sys
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.space import Space
for name in ("guided", "brute_force"):
    space = Space.restricted({"A": range(9), "B": range(9)}, ["A != B"])
    space.search(name, 20, lambda rows: [Measurement(row, "ok", (1 + row["A"],)) for row in rows])
assert "kernel_tuner" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
