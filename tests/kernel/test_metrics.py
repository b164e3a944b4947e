"""Metrics as users write them."""

import pytest
from kernel_tuner.util import objective_default_map

from kernelwright.errors import InputError
from kernelwright.kernel.metrics import Metrics


def test_a_metric_may_name_an_earlier_one_whatever_its_name():
    metrics = Metrics(("GFLOP/s=2*n**3/time/1e6", "% of peak = 100 * GFLOP/s / 8", "fft=5*n*log2(n)"))

    assert metrics.evaluate({"n": 128, "time": 2.0}) == (
        pytest.approx({"GFLOP/s": 2.097152, "% of peak": 26.2144, "fft": 4480}),
        {},
    )
    assert metrics.inputs_of("% of peak") == {"n", "time"}


@pytest.mark.parametrize("text", ["1/(A-1)", "9**9**9", "(-A)**0.5", "'x'*10**12", "(A, A)", "1e308*10", "log(A-1)"])
def test_a_failure_costs_only_that_metric_and_those_that_use_it(text):
    values, failures = Metrics((f"bad={text}", "next=bad+1", "good=A")).evaluate({"A": 1})

    assert (values, list(failures), failures["next"]) == ({"good": 1}, ["bad", "next"], "it needs bad")


@pytest.mark.parametrize(
    ("definition", "said"),
    [
        ("2*n/time", "needs a name and an expression"),
        ("=1", "needs a name"),
        ("x=", "needs a name"),
        ("x=2*n**/time", "The metric 'x' cannot be used. Cannot read"),
        ("x=n^3/time", r"Write n\*\*3"),
        ("x=__import__('os').getpid()", "not allowed"),
        ("x=(time).real", "not allowed"),
        ("x=math.sqrt(time)", "math.sqrt.*not allowed"),
        ("x=p->n +", "'p->n \\+'"),
        ("x=lambda p: 1", "not allowed"),
        ("x=p['time']", "not allowed"),
        ("x=round(time)", "not allowed"),
        ("time=1", "already"),
        ("x=" + "1+" * 600 + "1", "over the limit"),
    ],
)
def test_what_is_no_plain_arithmetic_is_refused(definition, said):
    with pytest.raises(InputError, match=said):
        Metrics((definition,))


def test_an_objective_must_be_a_metric_with_a_direction():
    with pytest.raises(InputError, match="Did you mean 'GFLOP/s'"):
        Metrics(("GFLOP/s=1/time",), "gflops")
    with pytest.raises(InputError, match="--higher-is-better"):
        Metrics(("area=A*B",), "area").require_known({"A", "B"})


@pytest.mark.parametrize(("name", "higher"), objective_default_map.items())
def test_a_well_known_name_has_kernel_tuners_direction(name, higher):
    definitions = () if name == "time" else (f"{name}=A",)
    assert Metrics(definitions, name).direction is higher
    assert Metrics(definitions, name, not higher).direction is not higher
