from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.kernel.figures import factors, factors_of, times_in_ratio, times_of

GAINS, TIMES = st.integers(50_000, 300_000_000).map(lambda n: n / 1e5), st.floats(1e-5, 1e5)


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(GAINS, GAINS, TIMES)
def test_figures_agree_as_numbers_and_in_print(speedup, tuning, ms):
    before, after = times_in_ratio(speedup, ms)
    first, second = factors(speedup, tuning)
    assert before / after == first * second == speedup
    assert abs(after / ms - 1) < 1e-7 > abs(first / tuning - 1)

    before, after = (float(text[:-3].replace(",", "")) for text in times_of(before, after))
    first, second = map(float, factors_of(first, second))
    assert f"{before / after:.2f}" == f"{first * second:.2f}" == f"{speedup:.2f}"


def test_digits_are_added_only_where_they_are_needed():
    assert times_of(4.0001, 1.0) == ("4 ms", "1 ms")
    assert times_of(10.04, 1.004) == ("10 ms", "1 ms")
    assert times_of(10.04, 0.996) == ("10.04 ms", "0.996 ms")
    assert times_of(None, None) == ("", "")
