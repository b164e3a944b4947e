import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.errors import KnobError
from kernelwright.kernel.expressions import compile_expression, constant_value

ARITHMETIC = st.recursive(
    st.sampled_from(["A", "B", "2", "7"]),
    lambda inner: st.tuples(inner, st.sampled_from(["+", "-", "*", "<=", "==", "and", "or"]), inner).map(
        lambda parts: f"({' '.join(parts)})"
    ),
    max_leaves=12,
)


@settings(derandomize=True, database=None, deadline=None)
@given(ARITHMETIC, st.integers(-99, 99), st.integers(-99, 99))
def test_arithmetic_means_what_it_does_in_python_in_either_spelling(text, a, b):
    values = {"A": a, "B": b}
    as_c = text.replace("and", "&&").replace("or", "||")
    assert compile_expression(as_c, values)(values) == eval(text, {}, values)


@pytest.mark.parametrize("text", ["open('x')", "A.real", "A[0]", "(lambda: 1)()", "[x for x in (1,)]", "A +", "C > 1"])
def test_anything_but_arithmetic_on_knobs_is_refused(text):
    with pytest.raises(KnobError):
        compile_expression(text, ["A"])


@pytest.mark.parametrize("text", ["9 ** 9 ** 9", "1 << 10 ** 12", "'x' * 10 ** 12"])
def test_huge_results_are_never_computed(text):
    with pytest.raises((OverflowError, TypeError)):
        compile_expression(text, [])({})


def test_c_constants():
    assert [constant_value(text) for text in ("(64u + 2)", "7 / 2", "n", "1 / 0", "1.5")] == [66, 3, None, None, None]
