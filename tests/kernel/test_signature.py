import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.errors import ScriptError
from kernelwright.kernel.derive import derive_script
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.source import Source

FLOATS = np.zeros(8, np.float32)
FILTER = "__constant__ float w[4]; __global__ void k(float4 *out, const float *x) { out->x = w[0]; }"


def signature_of(text):
    return parse_signature(Source(text, "cuda" if "__global__" in text else "c", "kernel"))


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.sampled_from(["int8_t", "uint8_t", "int16_t", "uint32_t"]), st.integers(-(2**33), 2**33) | st.integers(-300, 300)
)
def test_an_integer_is_passed_exactly_or_refused(kind, value):
    signature, limits = signature_of(f"void k({kind} n) {{}}"), np.iinfo(kind.removesuffix("_t"))
    if limits.min <= value <= limits.max:
        (bound,) = signature.bind([np.array(value)])
        assert (bound.dtype, int(bound)) == (limits.dtype, value)
    else:
        with pytest.raises(ScriptError, match="does not fit"):
            signature.bind([np.array(value)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([FLOATS], "there is none for 'n'"),
        ([np.zeros(8), np.array(8)], "needs float32, but got float64"),
        ([np.array(8), FLOATS], "needs an array"),
        ([FLOATS, FLOATS], "needs a scalar"),
        ([FLOATS, np.array(1.5)], "needs int32"),
    ],
)
def test_arguments_that_do_not_fit_are_explained(arguments, message):
    with pytest.raises(ScriptError, match=message):
        signature_of("void k(float *a, int n) {}").bind(arguments)


def test_a_returned_value_is_the_last_slot():
    assert signature_of("double k(float *a) { return 0; }").bind([FLOATS])[-1].dtype == np.float64


def test_a_device_kernel_carries_its_constants_and_problem_size():
    signature, constants = signature_of(FILTER), {"w": np.ones(3, np.float32)}
    *_, weights, size = signature.bind([FLOATS, np.zeros(99, np.float32)], constants=constants)
    assert (weights.tolist(), size.item()) == ([1, 1, 1, 0], (2, 1, 1))
    assert signature.bind([FLOATS, FLOATS], (5, 6), constants)[-1].item() == (5, 6, 1)


@pytest.mark.parametrize(
    ("out", "constants", "message"),
    [
        (FLOATS, {}, "gives it no value"),
        (FLOATS, {"w": FLOATS}, "holds 4 values, but got 8"),
        (FLOATS, {"ww": FLOATS}, "Did you mean 'w'"),
        (FLOATS[:7], {"w": FLOATS[:4]}, "vectors of 4"),
    ],
)
def test_bad_device_arguments_are_explained(out, constants, message):
    with pytest.raises(ScriptError, match=message):
        signature_of(FILTER).bind([out, FLOATS], constants=constants)


def test_a_rewrite_may_rename_and_vectorise_but_not_retype():
    original = signature_of("__global__ void k(float *a, int n) {}")
    assert original.takes_same_as(signature_of("__global__ void k(float4 *__restrict__ b, const int m) {}"))
    assert not original.takes_same_as(signature_of("__global__ void k(float *a, long n) {}"))
    assert not signature_of(FILTER).takes_same_as(signature_of(FILTER.replace("[4]", "[2]")))


@pytest.mark.parametrize(
    "text",
    [
        "void k(float *out, const float *in, float lambda, int n) {}",
        "long k(int rows, int cols, const double a[rows][cols], unsigned char flags[rows]) { return 0; }",
        "__global__ void k(float2 *out, const int *x, unsigned count) {}",
    ],
)
def test_a_derived_script_fits_its_signature(text):
    signature = signature_of(text)
    script, doubts = derive_script(signature, elements=100)
    scope = {"np": np, "rng": np.random.default_rng(0), "dim": lambda nominal: nominal}
    exec(script, scope)
    assert not doubts
    assert len(signature.bind([np.asarray(value) for value in scope["input"]])) == len(signature.slots)
    assert scope.get("problem_size") == (100 if signature.on_device else None)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("void k(float *a, int rows, int cols) {}", "how the sizes of 'a' follow"),
        ("void k(float *a, const int *indices, int n) {}", "the indices in 'indices'"),
        (FILTER, "the __constant__ 'w'"),
    ],
)
def test_what_a_signature_leaves_open_is_a_doubt(text, doubt):
    assert any(doubt in found for found in derive_script(signature_of(text))[1])
