import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.errors import SourceError
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.signature import LocalArgument
from kernelwright.kernel.source import Source

TYPES = {
    **{"float": "f4", "double": "f8", "int": "i4", "unsigned": "u4", "unsigned char": "u1", "short int": "i2"},
    **{"long long": "i8", "long unsigned int": "u8", "size_t": "u8", "int16_t": "i2", "uint8_t": "u1"},
}
FORMS = {"c": ("", ""), "cpp": ("", ""), "cuda": ('extern "C" __global__ ', ""), "opencl": ("__kernel ", "__global ")}


def parse(text, language="c", name=None):
    return parse_signature(Source(text, language, "kernel"), name)


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.sampled_from(sorted(FORMS)),
    st.lists(st.tuples(st.sampled_from(sorted(TYPES)), st.booleans(), st.booleans()), min_size=1, max_size=6),
    st.sampled_from([" ", "\n\t", " /* a, b) */ "]),
)
def test_both_parsers_read_back_any_plain_signature(language, parameters, gap):
    mark, space = FORMS[language]
    spelled = [
        f"{space * is_array}{'const ' * is_const}{kind}{gap}{'*' * is_array}p{n}"
        for n, (kind, is_array, is_const) in enumerate(parameters)
    ]
    source = Source(f"{mark}void k({f',{gap}'.join(spelled)}) {{}}", language, "kernel")
    signature = parse_signature(source)
    read = [(p.dtype, p.is_array, p.is_const) for p in signature.parameters]
    assert read == [(np.dtype(TYPES[kind]), is_array, is_const) for kind, is_array, is_const in parameters]


def test_the_entry_point_is_the_function_that_nothing_calls():
    text = "static int helper(int a) { return a; }\nvoid top(int *a) { *a = helper(1); }\nint main() { top(0); }"
    assert parse(text).name == "top"
    assert parse(text, name="helper").returns.dtype == np.int32


def test_typedefs_structs_and_declared_shapes_are_resolved():
    text = "typedef double real; typedef struct { char tag; real at[2]; } body;\nvoid k(int n, body b[n][4]) {}"
    bodies = parse(text).parameters[1]
    assert bodies.dtype == np.dtype([("tag", "i1"), ("at", "f8", (2,))], align=True)
    assert bodies.extents == ("n", 4)


def test_cpp_namespaces_references_and_complex_numbers():
    signature = parse("namespace a { void k(float &out, const std::complex<double> *z) {} }", "cpp", "k")
    assert signature.name == "a::k"
    assert [(p.dtype, p.is_array) for p in signature.parameters] == [(np.float32, True), (np.complex128, True)]


REAL_CUDA = """\
// naïve
__constant__ float weights[3][2], unused[4];
__constant__ float table[2] = {1, 2};
struct __align__(16) Body { float mass; float2 at; };
namespace maths {
__device__ __forceinline__ float weight(int i) { return weights[i][0] * table[1]; }
template <typename T, int UNROLL = 2>
__global__ void __launch_bounds__(256, (2)) scale(T *__restrict__ out, const float4 *x, __half h, int2 size) {
    out[0] = weight(0);
}
}
extern "C" __global__ void move(Body *bodies) {}
int main() { move<<<dim3(1, 2), 32>>>(0); maths::scale<float><<<1, 1>>>(0, 0, {}, {}); }
"""


def test_a_cuda_template_is_read_with_its_arguments_and_the_constants_that_it_reaches():
    signature = parse(REAL_CUDA, "cuda", "scale< double,4 >")
    assert signature.name == "maths::scale<double, 4>"
    out, x, h, size = signature.parameters
    assert (out.dtype, x.dtype, x.lanes, h.dtype, size.dtype.itemsize) == (np.float64, np.float32, 4, np.float16, 8)
    assert [(p.name, p.extents) for p in signature.constants] == [("weights", (3, 2))]
    assert parse(REAL_CUDA, "cuda", signature.name) == signature


def test_a_cuda_struct_keeps_the_alignment_of_its_vectors():
    signature = parse(REAL_CUDA, "cuda", "move")
    body = signature.parameters[0].dtype
    assert (body.fields["at"][1], body.itemsize, signature.constants) == (8, 16, ())


def test_opencl_address_spaces():
    text = """float twice(float x) { return 2 * x; }
    kernel __attribute__((reqd_work_group_size(8, 1, 1)))
    void k(global float3 *points, local float2 *tile, __constant ushort *table, ulong n) {}"""
    signature = parse(text, "opencl")
    assert [(p.name, p.lanes, p.is_const) for p in signature.parameters] == [
        ("points", 4, False),
        ("table", 1, True),
        ("n", 1, False),
    ]
    assert signature.local_arguments == (LocalArgument("tile", 1, 8),)


@pytest.mark.parametrize(
    ("text", "language", "name", "message"),
    [
        ("void a(int *x) {} void b(int *x) {}", "c", None, "several entry points: a, b"),
        ("void scale(int *x) {}", "c", "scael", "Did you mean 'scale'"),
        ("void k(float (*f)(float)) {}", "c", None, "a function pointer"),
        ("__device__ void k(int *x) {}", "cuda", None, "no __global__ function"),
        (REAL_CUDA, "cuda", None, "several entry points: maths::scale, move"),
        (REAL_CUDA, "cuda", "scale", "Name an instance"),
        (REAL_CUDA, "cuda", "scale<float, 1, 2>", "got 3 arguments"),
        (REAL_CUDA, "cuda", "move<int>", "is not a template"),
        ("__kernel void k(read_only image2d_t image) {}", "opencl", None, "image2d_t"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_explained(text, language, name, message):
    with pytest.raises(SourceError, match=message):
        parse(text, language, name)
