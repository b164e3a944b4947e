import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kernelwright.verify.compare import describe, differs
from kernelwright.verify.tolerance import allowance_from, distance, outside

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
floats = arrays(np.float32, st.integers(1, 40))


@quick
@given(floats)
def test_an_array_equals_itself_with_nan_and_infinity(values):
    assert not differs(values, values.copy()).any()
    assert not outside(values.copy(), values, values.astype(np.float64), 0.0, 0.0).size


@quick
@given(floats, st.sampled_from([np.nan, np.inf, -np.inf]))
def test_no_allowance_lets_a_new_nan_or_infinity_through(values, special):
    values[0] = 1
    got = values.copy()
    got[0] = special
    assert list(outside(got, values, values.astype(np.float64), 1e30, np.inf)) == [0]


@quick
@given(st.integers(0, 2**32), st.integers(-20, 20))
def test_reordered_sums_pass_and_a_dropped_term_fails_at_any_scale(seed, exponent):
    terms = (np.random.default_rng(seed).uniform(0.5, 1, (64, 100)) * 10.0**exponent).astype(np.float32)
    original, truth = terms.cumsum(1)[:, -1].copy(), terms.sum(1, dtype=np.float64)
    allowance = allowance_from([original], [(original, truth)])

    assert not outside(terms.sum(1), original, truth, allowance.absolute, allowance.relative).size
    assert outside(terms[:, 1:].sum(1), original, truth, allowance.absolute, allowance.relative).size == 64


@quick
@given(*[st.integers(-(2**63), 2**63 - 1)] * 2)
def test_the_distance_of_integers_is_exact(one, other):
    assert int(distance(np.array([one]), np.array([other]))[0]) == abs(one - other)


@pytest.mark.parametrize(
    ("spoil", "pattern"),
    [
        (np.s_[:, 8:], "only the tail, from column 8 of 10"),
        (np.s_[::9, :], "only the border"),
        (np.s_[:], "all of them"),
    ],
)
def test_a_pattern_is_named(spoil, pattern):
    wanted, got = np.ones((10, 10)), np.ones((10, 10))
    got[spoil] = 2
    assert describe("out", np.flatnonzero(got != wanted), got, wanted, wanted).pattern == pattern
