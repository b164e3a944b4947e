"""What a script's values become, for each kind of parameter, and what they are told when they do not fit."""

import re

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.devices.arguments import Arguments, Outputs
from kernelwright.devices.layout import Placement, lay_out
from kernelwright.devices.spreading import PAGE
from kernelwright.devices.staging import RowOverrunError, Staged
from kernelwright.errors import ScriptError, SourceError
from kernelwright.kernel.binding import Binder
from kernelwright.kernel.derive import derive_script
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.places import Places
from kernelwright.kernel.source import Source
from kernelwright.kernel.unbinding import Unbinder
from kernelwright.sandbox.script_values import flattened, rebuilt

FLOATS, COMPLEX = np.arange(8, dtype=np.float32), (np.arange(4) + 1j).astype(np.complex64)
TYPES = """
typedef struct { float re, im; } Pair;
typedef struct { uint16_t d; int8_t qs[32]; } Block;
typedef struct { union { struct { half d, m; }; half2 dm; }; uint8_t qs[4]; } Affine;
typedef struct { struct { float x, y; } at; int id; } Body;
typedef union { float f; int i; } Word;
typedef struct { const float *v; int n; short shape[2]; } Vec;
"""
BLOCK = np.dtype([("scale", np.float16), ("codes", np.int8, 32)])


def signature_of(parameters, types=TYPES):
    return parse_signature(Source(f"{types}__global__ void k({parameters}) {{}}", "cuda", "kernel"))


def received(values):
    """As they come from a script's process."""
    ends = []
    forms = [flattened(value, ends) for value in values]
    return rebuilt(forms, list(map(np.asarray, ends)))


def bound(parameter, value):
    return signature_of(parameter).bind(received([value]))[0]


@pytest.mark.parametrize(
    ("parameter", "value", "shape"),
    [
        *((f"{kind} *x", COMPLEX, (4, 2)) for kind in ("float2", "cuComplex", "cuFloatComplex")),
        *((f"{kind} *x", COMPLEX.astype(complex), (4, 2)) for kind in ("double2", "cuDoubleComplex")),
        *((f"{kind} *x", COMPLEX, (4,)) for kind in ("Pair", "thrust::complex<float>", "cuda::std::complex<float>")),
        ("std::complex<float> *x", FLOATS.reshape(4, 2), (4,)),
        ("Pair *x", FLOATS.reshape(2, 2, 2), (2, 2)),
        ("float *x", FLOATS.view("f,f"), (4, 2)),
        ("Body *x", np.ones(3, "f,f,i"), (3,)),
        ("Block *x", np.ones(3, BLOCK), (3,)),
        ("Block *x", np.ones((3, 34), np.uint8), (3,)),
        ("Block *x", np.ones(68, np.uint8), (2,)),
        ("Block *x", np.ones(68, np.uint8).view("V34"), (2,)),
        ("Affine *x", np.ones(3, "2e,I"), (3,)),
        ("Word *x", FLOATS, (8,)),
        ("const void *x", np.ones(3, BLOCK), (3,)),
        ("const uint8_t *x", np.ones(3, BLOCK), (3,)),
        ("float2 x", COMPLEX[1], ()),
        ("Word x", np.float32(2), ()),
        ("float *x", [FLOATS, FLOATS], (2, 8)),
        ("double *x", [[1.0, 2.0], [3.0, 4.0]], (2, 2)),
    ],
)
def test_the_same_bytes_are_passed_as_they_are(parameter, value, shape):
    got = bound(parameter, value)
    assert (got.shape, got.tobytes()) == (shape, np.asarray(value).tobytes())


@pytest.mark.parametrize(("kind", "value"), [("float2", 1 + 2j), ("Pair", (1, 2)), ("Pair", {"im": 2, "re": 1})])
def test_numbers_are_converted_for_a_struct_by_value(kind, value):
    assert bound(f"{kind} x", value).item() == (1, 2)


@pytest.mark.parametrize(
    ("parameter", "value", "hint"),
    [
        ("float *x", COMPLEX, r"\.view\(np.float32\)"),
        ("float2 *x", COMPLEX.astype(complex), r"\.astype\(np.complex64\)"),
        ("Pair *x", COMPLEX.astype(complex), r"\.astype\(np.complex64\)"),
        ("int *x", FLOATS, r"\.astype\(np.int32\)"),
        ("int *x", FLOATS / 3, "Not all of its values fit"),
        ("uint8_t *x", np.array([-1, 300]), "Not all of its values fit"),
        ("half *x", np.array([1e9]), "Not all of its values fit"),
        ("uint8_t *x", np.array([0.5], ml_dtypes.float8_e5m2), r"Not all.*\.view\(np.uint8\)"),
        ("double *x", COMPLEX, "It is complex"),
        ("float x", 1 + 2j, "It is complex"),
        ("int x", 1.5, "Not all of its values fit"),
        ("Body *x", np.ones(3, "i,f,f"), "Create it with"),
        ("Block *x", np.ones(35, np.uint8), "Create it with"),
    ],
)
def test_a_hint_loses_no_data(parameter, value, hint):
    with pytest.raises(ScriptError) as raised:
        bound(parameter, value)
    assert re.search(hint, raised.value.hint)
    for name in re.findall(r"\.astype\(np\.(\w+)\)", raised.value.hint):
        np.testing.assert_array_equal(np.asarray(value).astype(name), value)


VEC = {"v": FLOATS, "n": 8, "shape": [2, 4]}


@pytest.mark.parametrize(
    ("parameter", "value", "message"),
    [
        ("int n", None, "only a pointer can be null"),
        ("Vec &p", None, "is a reference"),
        ("Vec p", None, "needs a dict"),
        ("Vec *p", FLOATS, 'Write it as {"v": ...'),
        ("Vec *p", {"v": FLOATS}, "lacks 'n', 'shape'"),
        ("Vec *p", VEC | {"vv": 1}, "Did you mean 'v'"),
        ("Vec *p", VEC | {"v": np.zeros(3)}, "'p->v' .* needs float32, but got float64"),
        ("Vec *p", [VEC, VEC | {"n": 2**40}], r"does not fit the parameter 'p\[1\].n'"),
        ("Vec p", VEC | {"shape": [1, 2, 3]}, r"'p.shape' is declared \[2\]"),
        ("Vec p", VEC | {"n": {}}, "'p.n' needs a number"),
        ("float **m", FLOATS, "is an array of pointers"),
        ("float **m", [FLOATS, 3], r"'m\[1\]' .* needs an array"),
        ("void **m", [FLOATS, COMPLEX], "must be of one type"),
        ("float *x", [FLOATS, FLOATS[:3]], "its rows differ"),
        ("float *x", VEC, "got a dict"),
        ("void *x", np.zeros(2, [("<pointer>", "u8")]), "begins with '<'"),
        ("cudaStream_t s", FLOATS, "Pass None"),
    ],
)
def test_a_value_of_the_wrong_form_is_explained(parameter, value, message):
    with pytest.raises(ScriptError, match=message):
        bound(parameter, value)


@pytest.mark.parametrize(
    ("types", "parameter", "name"),
    [
        ("", "float (*f)(float)", "a function pointer"),
        ("struct Op { float (*f)(float); };", "Op *op", "a function pointer, in the field 'f'"),
        ("typedef struct N N; struct N { N *next; };", "N *list", "a linked structure, through 'next'"),
        ("struct Bits { int a : 3; };", "Bits *b", "the bit-field 'a'"),
        ("union U { int *p; long n; };", "U u", "a union that holds a pointer"),
        ("struct Tail { int n; float v[]; };", "Tail *t", "an array of no fixed size, in the field 'v'"),
        ("", "std::vector<float> &v", "std::vector<float>"),
        ("struct Shape { virtual float area(); float side; };", "Shape *s", "a class with virtual members"),
        ("struct Own : Unknown { int n; };", "Own o", "the base class Unknown"),
        ("", "FILE *log", "FILE"),
        ("", "cublasHandle_t handle", "cublasHandle_t"),
    ],
)
def test_what_cannot_be_passed_is_refused_by_name(types, parameter, name):
    with pytest.raises(SourceError, match=re.escape(f"({name})")) as raised:
        signature_of(parameter, types)
    assert "docs/inputs.md#wrappers" in raised.value.hint


@pytest.mark.parametrize("parameter", ["global struct S *s", "global float *global *rows"])
def test_opencl_takes_no_pointer_within_an_argument(parameter):
    with pytest.raises(SourceError, match="OpenCL has no way"):
        parse_signature(Source(f"struct S {{ global float *v; }}; kernel void k({parameter}) {{}}", "opencl", "k"))


@pytest.mark.parametrize(
    ("parameters", "is_sound"),
    [
        ("float **m, int n, cudaStream_t stream", True),
        ("Pair *out, const Pair *x, cuComplex w, int n", True),
        ("Span out, const Span *x", True),
        ("Vec *p", False),
        ("const Block *x, float *out, int n", False),
        ("float **points, int *labels, int n, int dims", False),
    ],
)
def test_a_derived_script_fits_and_says_when_it_only_guesses(parameters, is_sound):
    signature = signature_of(parameters, TYPES + "struct Span { double *data; size_t size; };")
    script, doubts = derive_script(signature, elements=50)
    exec(script, scope := {"np": np, "rng": np.random.default_rng(0), "dim": lambda nominal: nominal})
    assert len(signature.bind(received(scope["input"]))) == len(signature.slots)
    assert bool(doubts) != is_sound


# A type is a number's name, or ("pointer", type), ("array", type, length) or ("struct", types).
NUMBERS = {"float": np.float32, "double": np.float64, "int8_t": np.int8, "short": np.int16}
ANY_TYPE = st.recursive(
    st.sampled_from(sorted(NUMBERS)),
    lambda inner: (
        st.tuples(st.just("pointer"), inner)
        | st.tuples(
            st.just("struct"),
            st.lists(inner | st.tuples(st.just("array"), inner, st.integers(1, 3)), min_size=1, max_size=3),
        )
    ),
    max_leaves=6,
)


def declared(kind, typedefs):
    if isinstance(kind, str):
        return kind
    if kind[0] == "struct":
        text = f"struct {{ {' '.join(f'{declared(one, typedefs)} f{n};' for n, one in enumerate(kind[1]))} }} @"
    else:
        text = declared(kind[1], typedefs) + (" *@" if kind[0] == "pointer" else f" @[{kind[2]}]")
    typedefs.append(f"typedef {text.replace('@', f'T{len(typedefs)}')};")
    return f"T{len(typedefs) - 1}"


def made(kind, rng):
    if isinstance(kind, str):
        return NUMBERS[kind](rng.integers(1, 100))
    if kind[0] == "struct":
        return {f"f{n}": made(one, rng) for n, one in enumerate(kind[1])}
    if kind[0] == "pointer" and rng.random() < 0.15:
        return None
    items = [made(kind[1], rng) for _ in range(kind[2] if kind[0] == "array" else rng.integers(1, 5))]
    return np.array(items) if isinstance(kind[1], str) else items


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    if value is not None and value.dtype.names:
        return list(map(plain, value)) if value.ndim else {name: plain(value[name]) for name in value.dtype.names}
    return None if value is None else value.tolist()


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(ANY_TYPE, st.integers(0, 99), st.sampled_from(Placement), st.booleans())
def test_any_nesting_comes_back_from_a_device_as_it_was_given(element, seed, placement, unaligned):
    kind, typedefs = ("pointer", element), []
    signature = signature_of(f"{declared(kind, typedefs)} p", "".join(typedefs))
    value, binder = made(kind, np.random.default_rng(seed)), Binder(signature.inner)
    slots = signature.bind(received([value]), binder=binder)
    arguments = Arguments(slots, unaligned=unaligned)
    staged = Staged(arguments, lay_out([arguments], placement).offsets[0], placement)
    stored = [array.reshape(-1).view(np.uint8) for array in staged.flat.arrays]
    outputs = staged.outputs(arguments, Outputs(staged.flat, stored.__getitem__))
    after = [outputs[slot] for slot in range(len(slots))]
    assert [array.tobytes() for array in after] == [array.tobytes() for array in slots]
    assert plain(Unbinder(signature, after, binder.forms).argument(0)) == plain(value)
    assert Places(signature, slots).label().startswith("p")


@pytest.mark.parametrize("placement", Placement)
@pytest.mark.parametrize("count", [2, 70, 5000])
def test_rows_lie_apart_with_a_guard_or_a_hole_on_each_side(placement, count):
    sizes = np.random.default_rng(count).choice([0, 1, 16, 1024, 1500], count)
    arguments = Arguments(signature_of("float **m").bind([[np.ones(size, np.float32) for size in sizes]]))
    layout = lay_out([arguments], placement)
    staged = Staged(arguments, layout.offsets[0], placement)
    starts = staged.flat.arrays[0].view(np.int64)
    assert (starts[1:] > starts[:-1] + 4 * sizes[:-1]).all()
    pages = {page for at, length in layout.accessible for page in range(at // PAGE, (at + length) // PAGE)}
    assert {*(starts[sizes > 0] // PAGE), *((starts + 4 * sizes - 1)[sizes > 0] // PAGE)} <= pages
    if placement is Placement.END_GUARDED:
        assert not {*((starts + 4 * sizes)[[0, 1, -1]] // PAGE)} & pages
    stored = [array.reshape(-1).view(np.uint8) for array in staged.flat.arrays]
    stored[1][starts[count // 2] + 4 * sizes[count // 2] - layout.offsets[0][1]] = 0
    with pytest.raises(RowOverrunError) as raised:
        staged.outputs(arguments, Outputs(staged.flat, stored.__getitem__))
    assert (raised.value.row, raised.value.side) == (count // 2, "past the end")


def test_a_launchers_block_size_is_no_length():
    text = "__global__ void g() {} void k(float *x, int threads, int n, int sqrt_block_size) { g<<<n, threads>>>(); }"
    script, doubts = derive_script(parse_signature(Source(text, "cuda", "kernel"), "k"))
    assert (doubts, "threads = 128\nsqrt_block_size = 16\n" in script) == ([], True)


SCOPES = """
namespace a { typedef float real; } namespace b { using real = double; }
template <class T> struct Traits { using sum = float; };
template <> struct Traits<double> { using sum = double; };
template <> struct Traits<__half> { typedef int sum; };
"""


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        ("a::real", "f"),
        ("b::real", "d"),
        ("Traits<half>::sum", "i"),
        ("Traits<double>::sum", "d"),
        ("Traits<int>::sum", "f"),
    ],
)
def test_a_qualified_name_has_the_meaning_of_its_scope(kind, dtype):
    assert signature_of(f"{kind} *x", SCOPES).parameters[0].dtype == dtype


def test_a_name_whose_scope_is_unknown_is_not_guessed():
    with pytest.raises(SourceError, match="which has several meanings"):
        signature_of("Traits<Other>::sum *x", SCOPES)
