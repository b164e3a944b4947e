"""Only what the kernel can reach is given to NVRTC."""

import pytest

from kernelwright.languages.cuda.expansion import Line
from kernelwright.languages.cuda.host_code import DeviceCode


def kept(code, uses):
    text = DeviceCode([Line(code, '"k.cu"', 1, False)], [uses]).text
    return " ".join(text.removeprefix('#line 1 "k.cu"').split())


@pytest.mark.parametrize(
    "code",
    [
        "__device__ float wanted(float x) { return x; }",
        "template <class T, int N = (3 > 2)> __device__ enable_if_t<ok(N), T> wanted(T x = T{}) { return x; }",
        "template <> __device__ int wanted<int>(int x) { return x; }",
        "__device__ __attribute__((noinline)) auto wanted() -> decltype(1) { return 1; }",
        "template <class T> struct alignas(16) wanted : Base<T> { T x; };",
        "template <> struct wanted<float> { static constexpr int size = 4; };",
        "typedef struct { float x; } other, *wanted;",
        "typedef float (*wanted)(float);",
        "template <class T> using wanted = Pair<T, T>;",
        "enum class Mode : short { other = 1 << 2, wanted };",
        "__constant__ float other[2] = {1, 2}, wanted[4];",
        "constexpr int other = 1 < 2, wanted = 3;",
        "static const int wanted(4);",
        "namespace wanted = cooperative_groups;",
        "using std::wanted;",
        "struct wanted final : last { int x; };",
        "enum wanted : int { other };",
        "__device__ int (*wanted)(int) = nullptr;",
        "__global__ void __launch_bounds__(64) wanted(int *a) { *a = '}' + 1'000; }",
        "__device__ wanted::wanted(int n) : a{n}, b(n) { c = n; }",
    ],
)
def test_a_declaration_stays_exactly_when_it_is_used(code):
    beside = "namespace a::b { const int last = 1; }"
    assert kept(f"{code} {beside}", "wanted, last") == f"{code} {beside}"
    assert kept(f"{code} {beside}", "last") == beside


def test_what_has_no_name_to_be_used_by_stays():
    code = "using namespace a; static_assert(1 < 2); __device__ bool operator<(P a, P b) { return a.x < b.x; }"
    assert kept(code, "") == code


def test_host_code_goes_even_where_its_name_is_used():
    code = "cudaEvent_t start; const char *sum(const int *x) { k<<<1, 1>>>(x); } extern { int main() { } }"
    assert kept(code, "start, sum, main") == "extern { }"


def test_host_methods_go_and_take_their_needs_with_them():
    code = "struct Log {}; class P { int n; public: P() : n{Log()} {} __device__ int get() const { return n; } };"
    assert kept(code, "P") == "class P { int n; public: __device__ int get() const { return n; } };"


def test_a_source_with_no_lines_has_no_device_code():
    assert DeviceCode([], ["k"]).text == ""
