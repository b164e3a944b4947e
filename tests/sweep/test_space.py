import itertools

import pytest

from kernelwright.errors import KnobError
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.space import Space

KNOBS = {"A": (0, 1, 2, 4), "FIXED": (3,), "AB": (8, 2, 6), "TYPE": ("float", "double")}


@pytest.mark.parametrize(
    "restrictions",
    [[], ["A * AB <= 8"], ["AB > FIXED", "TYPE == 'float' or A > 1"], ["FIXED == 3"], ["1 < 2"], ["A < 4", "A < AB"]],
)
def test_the_space_is_what_the_restrictions_allow(restrictions):
    combinations = [dict(zip(KNOBS, values, strict=True)) for values in itertools.product(*KNOBS.values())]
    wanted = [values for values in combinations if all(eval(text, {}, values) for text in restrictions)]
    space = Space.restricted(KNOBS, restrictions)
    assert (space.size, space.configurations()) == (len(wanted), wanted)


def test_knobs_with_one_value_each_make_one_configuration():
    knobs = {f"K{n}": (n,) for n in range(100)}
    assert Space.restricted(knobs, ["K1 < K2"]).configurations() == [{f"K{n}": n for n in range(100)}]


@pytest.mark.parametrize("off", ["false", "FALSE", False, "0x0", "0u", "0.0f", "00", "(1 - 1)", "1 / 2"])
@pytest.mark.parametrize("rule", ["not FAST", "!FAST", "FAST == false", "FAST != true", "FAST == 'false'", "FAST < 1u"])
def test_what_is_false_in_c_is_false_in_a_restriction(off, rule):
    assert Space.restricted({"FAST": ("true", off)}, [rule]).configurations() == [{"FAST": off}]


@pytest.mark.parametrize(
    ("rule", "allowed"),
    [
        ("A * 2 == 0x20", "0x10"),
        ("A == 010", "8u"),
        ("A < 0.75f && A", "0.5f"),
        ("!A + 1 == 2", 0),
        ("A > 1e+2", "1e3"),
    ],
)
def test_numbers_and_negation_are_read_as_c_reads_them(rule, allowed):
    assert Space.restricted({"A": ("0x10", "8u", "0.5f", 0, "1e3")}, [rule]).configurations() == [{"A": allowed}]


@pytest.mark.parametrize("name", ["guided", "brute_force", "pso", "random_sample"])
def test_no_search_meets_what_a_boolean_rules_out(name):
    space, seen = Space.restricted({"FAST": ("true", "false"), "STEP": range(1, 40)}, ["!FAST || STEP == 1"]), []

    def measure(configurations):
        seen.extend(configurations)
        return [Measurement(values, "ok", (1.0 * values["STEP"],)) for values in configurations]

    space.search(name, 25, measure, seed=0)
    assert space.size == 40
    assert {values["STEP"] for values in seen if values["FAST"] == "true"} <= {1} < {v["STEP"] for v in seen} | {1}


def test_dividing_by_zero_excludes_a_configuration():
    assert {values["A"] for values in Space.restricted(KNOBS, ["AB % A == 0"]).configurations()} == {1, 2, 4}


def test_a_restriction_guards_the_ones_after_it():
    knobs = {"WIDTH": ("auto", 2, 8)}
    assert Space.restricted(knobs, ["WIDTH != 'auto'", "WIDTH > 4"]).configurations() == [{"WIDTH": 8}]
    with pytest.raises(KnobError, match=r"fails for \{'WIDTH': 'auto'\}"):
        Space.restricted(knobs, ["WIDTH > 4"])


@pytest.mark.parametrize(
    ("knobs", "restrictions", "message"),
    [
        (KNOBS, ["A > 100"], "No configuration meets"),
        (KNOBS, ["TYP == 1"], "Did you mean 'TYPE'"),
        ({f"K{n}": range(10) for n in range(8)}, [], "100,000,000, over the limit of 10,000,000"),
    ],
)
def test_a_space_that_cannot_be_searched_says_why(knobs, restrictions, message):
    with pytest.raises(KnobError, match=message):
        Space.restricted(knobs, restrictions)


@pytest.mark.parametrize("name", ["guided", "brute_force", "pso"])
def test_a_budget_beyond_the_space_tries_everything_once(name):
    space, seen = Space.restricted(KNOBS, ["A < AB"]), []

    def measure(configurations):
        seen.extend(configurations)
        return [Measurement(values, "ok", (1.0 + values["A"],)) for values in configurations]

    space.search(name, 1000, measure, seed=0)
    assert sorted(seen, key=str) == sorted(space.configurations(), key=str)
