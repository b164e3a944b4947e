from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.kernel.figures import factors, factors_of, number_of, time_of, times_in_ratio, times_of

GAINS, TIMES = st.integers(50_000, 300_000_000).map(lambda n: n / 1e5), st.floats(1e-5, 1e5)


def milliseconds(text):
    number, unit = text.split()
    assert "e" not in number
    return float(number.replace(",", "")) * {"ms": 1, "s": 1000}[unit]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(GAINS, GAINS, TIMES)
def test_figures_agree_as_numbers_and_in_print(speedup, tuning, ms):
    before, after = times_in_ratio(speedup, ms)
    first, second = factors(speedup, tuning)
    assert before / after == first * second == speedup
    assert abs(after / ms - 1) < 1e-7 > abs(first / tuning - 1)

    before, after = map(milliseconds, times_of(before, after))
    first, second = map(float, factors_of(first, second))
    assert f"{before / after:.2f}" == f"{first * second:.2f}" == f"{speedup:.2f}"


def test_digits_are_added_only_where_they_are_needed():
    assert times_of(4.0001, 1.0) == ("4 ms", "1 ms")
    assert times_of(10.04, 1.004) == ("10 ms", "1 ms")
    assert times_of(10.04, 0.996) == ("10.04 ms", "0.996 ms")
    assert times_of(None, None) == ("", "")


def test_long_times_are_in_seconds_and_nothing_has_an_exponent():
    times = [time_of(ms) for ms in (0.0000125, 100, 999.4, 999.6, 1060, 61_000, 4_321_000)]
    assert times == ["0.0000125 ms", "100 ms", "999 ms", "1 s", "1.06 s", "61 s", "4,321 s"]
    assert times_of(1060, 10) == ("1.06 s", "10 ms")
    assert [number_of(n) for n in (0, -1234.5, 9.999, float("inf"))] == ["0", "-1,234", "10", "inf"]
