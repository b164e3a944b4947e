import pytest

from kernelwright.errors import SourceError
from kernelwright.kernel.entry_points import Entry, EntryNameError, split_name
from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.source import Source, read_source, stated_language

FIRST = "__global__ void first(float *y, const float *x, int n) {}\n"
SECOND = "__global__ void second(float *y, int n) {}\n"
ONE = "void one(float *y, const float *x, int n) { first<<<1, 1>>>(y, x, n); }\n"
BOTH = "void both(float *y, const float *x, int n) { first<<<1, 1>>>(y, x, n); second<<<1, 1>>>(y, n); }\n"
HARNESS = "void test(int argc, char **argv) { both(0, 0, 0); }\nint main() { test(0, 0); }\n"


def parse(text, wanted=None, language="cuda"):
    return parse_signature(Source(text, language, "k"), wanted)


KERNEL = parse("__global__ void old(float *y, const float *x, int n) {}")
LAUNCHER = parse("void old(float *y, const float *x, int n) {}", "old")


@pytest.mark.parametrize(
    ("text", "like", "name"),
    [
        (FIRST + ONE, None, "first"),
        (FIRST + SECOND + BOTH + HARNESS, None, "both"),
        (FIRST + SECOND + ONE + BOTH, None, "both"),
        ("void gemm(float *c, int n) { cublasSgemm(handle, c); }", None, "gemm"),
        (FIRST + ONE, KERNEL, "first"),
        (FIRST + ONE, LAUNCHER, "one"),
        (FIRST, LAUNCHER, "first"),
        (FIRST + SECOND, KERNEL, "first"),
        (FIRST + SECOND + BOTH + HARNESS, KERNEL, "both"),
        (FIRST + FIRST.replace("first", "old"), KERNEL, "old"),
        (SECOND.replace("second", "old") + ONE.replace("first", "old"), KERNEL, "one"),
        (FIRST + SECOND + BOTH.replace("both", "old"), KERNEL, "old"),
        ("template <class T, int U = 2> __global__ void t(T *y, const T *x, int n) {}", KERNEL, "t<float>"),
        ("template <int U = 2, class T = int> __global__ void t(T *y, const T *x, int n) {}", KERNEL, "t<2, float>"),
    ],
)
def test_the_entry_point_that_needs_no_name(text, like, name):
    assert parse(text, Entry(like=like)).name == name


def test_a_private_helper_does_not_stand_in_for_a_wrong_signature():
    like = parse("void old(float *y, int n) {}", language="c")
    text = "static void part(float *y, int n) {}\nvoid whole(double *y, int n) { part(0, n); }"
    assert parse(text, Entry(like=like), "c").name == "whole"


def test_a_name_within_a_string_is_no_call():
    with pytest.raises(EntryNameError, match=r"It also has the launchers one\."):
        parse(FIRST + SECOND + ONE + 'void show(float *y) { puts("one.cu"); }')


def test_an_error_lists_kernels_and_launchers():
    with pytest.raises(EntryNameError, match=r"several entry points: first, second\. It also has the launchers one"):
        parse(FIRST + SECOND + ONE)
    with pytest.raises(EntryNameError, match="--candidate-kernel first"):
        parse(FIRST + FIRST.replace("first", "third"), Entry(like=KERNEL))
    with pytest.raises(SourceError, match="None takes the original's") as raised:
        parse(SECOND + SECOND.replace("second", "third"), Entry(like=KERNEL))
    assert not isinstance(raised.value, EntryNameError)
    with pytest.raises(EntryNameError, match="--candidate-kernel 't<4>'"):
        parse("template <int N> " + FIRST.replace("first", "t"), Entry(like=KERNEL))


def test_overloads_are_told_apart_by_the_original_or_by_their_types():
    text = FIRST.replace("float", "double") + FIRST
    assert parse(text, Entry(like=KERNEL)).overload == "void (*)(float *y, const float *x, int n)"
    assert parse(text, "first(double*, const double *, int)").parameters[0].type_name == "double"
    with pytest.raises(EntryNameError, match=r"--kernel 'first\(double \*, const double \*, int\)'"):
        parse(text, "first")


def test_a_typedef_of_the_original_is_spelled_out_for_a_template():
    like = parse("typedef double real; __global__ void old(real *y) {}")
    assert parse("template <class T> __global__ void t(T *y) {}", Entry(like=like)).name == "t<double>"


@pytest.mark.parametrize(("theirs", "ours"), [("Box<double> b", "Box<T> b"), ("Z *z", "thrust::complex<T> *z")])
def test_a_type_argument_follows_from_within_another_template(theirs, ours):
    box = "template <class T> struct Box { T *p; }; using Z = thrust::complex<double>;\n"
    like = parse(f"{box}__global__ void old({theirs}) {{}}")
    assert parse(f"{box}template <class T> __global__ void t({ours}) {{}}", Entry(like=like)).name == "t<double>"


def test_a_template_argument_that_nothing_defines_is_bad_input():
    text = "constexpr int WIDE = 4; template <int N> " + FIRST
    assert parse(text, "first<WIDE>").name == "first<WIDE>"
    with pytest.raises(EntryNameError, match="--candidate-param STEP=VALUE"):
        parse(text, Entry("first<STEP>", KERNEL))


def test_a_name_is_split():
    assert split_name("a::k<pair<int, int>, (1 > 0), 1 << 3>") == (
        "a::k",
        ["pair<int, int>", "(1 > 0)", "1 << 3"],
        None,
    )
    assert split_name("k<float> (float *, int)") == ("k", ["float"], ["float *", "int"])


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("k.cuh", "", "cuda"),
        ("k.hpp", "", "cpp"),
        ("k.C", "void k(std::size_t n) {}", "cpp"),
        ("k.C", "void k(int n) {}", "c"),
        ("k.hpp", FIRST, "cuda"),
        ("k.h", FIRST, "cuda"),
        ("k.h", "__kernel void k(__global int *a) {}", "opencl"),
        ("k.h", "template <class T> void k(T *a) {}", "cpp"),
        ("k.h", "// a __global__ template <T>\n#ifdef __cplusplus\n#include <cstdint>\n#endif", None),
    ],
)
def test_a_header_says_its_language(write, name, text, language):
    assert stated_language(write(name, text)) == language


def test_a_source_remembers_where_its_headers_lie(write):
    paths = write("a/same.h", '#include "../b/same.h"\n'), write("b/same.h", FIRST)
    source = read_source(write("k.c", '#include "a/same.h"\n#include "b/same.h"\n'))
    assert (source.language, source.headers) == ("c", (str(paths[0]), str(paths[1]), str(paths[1])))


@pytest.mark.parametrize(
    ("text", "name", "signature"),
    [
        ("auto f(int *y) noexcept -> const int * { return y; }", None, "const int *f(int *y)"),
        ("auto f(int *y) { if (!y) return; }", None, "void f(int *y)"),
        ("template <class T> std::enable_if_t<is_real<T>> f(T *y) {}", "f<int>", "void f<int>(int *y)"),
        ("template <class T> typename enable_if<ok<T>, T>::type f(T *y) {}", "f<int>", "int f<int>(int *y)"),
        (
            "template <class T, int N> struct V { T v[N]; }; template <class T, int N> void f(V<T, N> v) {}",
            "f<int, 3>",
            "void f<int, 3>(V<int, 3> v)",
        ),
        ("template <class T> void f(T *y) {} template <> void f(int *y) {}", "f<int>", "void f<int>(int *y)"),
        ("namespace a { inline namespace v1 { void f(int *y) {} } }", "::a::f", "void a::v1::f(int *y)"),
        ("struct A { A(); ~A(); }; A::A() {} A::~A() {} void f(int *y) {}", None, "void f(int *y)"),
        (
            "void g(int *y) {} struct A { void m(int *y) { g(y); } }; void f(int *y) { A().m(y); }",
            None,
            "void f(int *y)",
        ),
        ("void f(int *y) {} struct Bench { void run() { f(0); } };", None, "void f(int *y)"),
        ("void f(std::size_t n) {} void f(int n) {}", "f(size_t)", "void f(std::size_t n)"),
        (
            "void f(int *y, unsigned n) {} void f() {}",
            "f(int *restrict y, unsigned int n)",
            "void f(int *y, unsigned n)",
        ),
        ("void f(int *y) {} void f(const int *y) {}", "f(const int *)", "void f(const int *y)"),
    ],
)
def test_cpp_is_read_as_it_is_written(text, name, signature):
    assert str(parse(text, name, "cpp")) == signature


@pytest.mark.parametrize("name", [None, "f", "Ops::f"])
@pytest.mark.parametrize("text", ["struct Ops { static void f(int *y) {} };", "class Ops {}; void Ops::f(int *y) {}"])
def test_a_member_function_is_refused_by_name(text, name):
    with pytest.raises(SourceError, match="Ops::f is a member of a class"):
        parse(text, name, "cpp")


def test_a_constant_that_only_a_member_function_reads_is_found():
    functor = "__constant__ int table[4]; struct Look { __device__ int up(int i) { return table[i]; } };"
    assert [c.name for c in parse(functor + "__global__ void k(int *y) { *y = Look().up(1); }").constants] == ["table"]


def test_a_constant_that_a_functor_reads_is_found_through_a_template_argument():
    functor = "__constant__ int table[4]; struct Look { __device__ int operator()(int i) { return table[i]; } };"
    text = functor + "struct Other {}; template <class F> __global__ void k(int *y) { *y = F()(1); }"
    assert [len(parse(text, name).constants) for name in ("k<Look>", "k<Other>")] == [1, 0]
