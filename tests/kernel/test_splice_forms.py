"""Files and replies as people and models write them. A patched program must build strictly, and print what it did."""

import subprocess
from pathlib import Path

import pytest

from kernelwright.errors import CandidateError
from kernelwright.kernel.listing import listing_of
from kernelwright.kernel.results import Candidate
from kernelwright.kernel.splice import code_in_file, made_to_fit, spliced
from kernelwright.workbench.loading import load_original
from kernelwright.workbench.problem import Problem

IO = "#include <stdio.h>\n"
LOOP = "void k(float *y, int n) {\n    for (int i = 0; i < n; i++) y[i] = %s;\n}\n"
MAIN = 'int main(void) { float y[3] = {1, 2, 3}; %s k(y, 3); printf("%%g\\n", y[2]); %s return 0; }\n'
BLOCKED = """#ifndef BLOCK
#define BLOCK 64
#endif
void k(float *y, int n) {
    for (int b = 0; b < n; b += BLOCK)
        for (int i = b; i < n && i < b + BLOCK; i++) y[i] *= 2;
}
"""


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(text, file, *flags):
    Path(file).write_text(text)
    compiler = "gcc" if file.endswith(".c") else "g++"
    subprocess.run([compiler, "-Wall", "-Werror", *flags, file, "-o", "program", "-lm"], check=True)
    return subprocess.run(["./program"], capture_output=True, check=True, text=True).stdout


def load(text, file="p.c", name="k"):
    Path(file).write_text(text)
    kernel, toolchain = load_original(Problem(Path(file), name))
    toolchain.close()
    return kernel


def splice(text, rewrite, file="p.c", knobs=(), name="k"):
    """As a model's reply is taken in."""
    kernel = load(text, file, name)
    return code_in_file(kernel, made_to_fit(Candidate("rewrite", rewrite, dict.fromkeys(knobs, ())), None, kernel))


def same(text, rewrite, file="p.c", knobs=(), flags=()):
    patched = splice(text, rewrite, file, knobs)
    assert patched != text
    assert printed(patched, file, *flags) == printed(text, file, *flags)


def test_a_variable_that_main_fills_stays_one():
    text = IO + "static float bias[4];\n" + LOOP % "2 * y[i] + bias[i % 4]" + MAIN % ("bias[2] = 100;", "")
    same(text, "static float bias[4] __attribute__((aligned(64)));\n" + LOOP % "y[i] + y[i] + bias[i & 3]")


@pytest.mark.parametrize("order", [1, -1])
def test_a_new_knob_leaves_a_macro_of_other_code_alone(order):
    parts = ["#define BLOCK 8\nstatic int blocks_in(int bytes) { return bytes / BLOCK; }\n", LOOP % "2 * y[i]"]
    text = IO + "".join(parts[::order]) + MAIN % ("", 'printf("%d", blocks_in(640));')
    kernel = load(text)
    fitted = made_to_fit(Candidate("rewrite", BLOCKED, {"BLOCK": (8, 16)}, ("BLOCK > 8",)), None, kernel)

    assert (fitted.knobs, fitted.restrictions) == ({"BLOCK_TUNED": (8, 16)}, ("BLOCK_TUNED > 8",))
    same(text, BLOCKED, knobs=["BLOCK"])
    with pytest.raises(CandidateError, match="Choose another name"):
        spliced(kernel, BLOCKED)


@pytest.mark.parametrize(
    "form",
    ["#ifdef INVERSE\n%s#else\n%s#endif\n", "#if 0\n%s#endif\n%s", "namespace ref {\n%s}\nnamespace fast {\n%s}\n"],
)
def test_only_the_definition_that_is_built_is_replaced(form):
    text, name = form % (LOOP % "y[i] / 2", LOOP % "y[i] * 2"), "fast::k" if "fast" in form else "k"
    assert splice(text, LOOP % "-777", "p.cpp", name=name) == form % (LOOP % "y[i] / 2", LOOP % "-777")


def test_an_old_style_helper_does_not_hide_the_kernel():
    helper = "static int old(a, b)\nint a, b;\n{\n    int c = a + b;\n    return c;\n}\n\n"
    same(IO + helper + LOOP % "2 * y[i]" + MAIN % ("", 'printf("%d", old(1, 2));'), LOOP % "y[i] + y[i]")


def test_a_template_is_not_replaced_by_one_of_its_instances():
    with pytest.raises(CandidateError, match="must stay a template"):
        splice("template <typename T>\n" + LOOP.replace("float", "T") % "1", LOOP % "1", "p.cpp", name="k<float>")


def test_where_a_macro_defines_the_kernel_a_rewrite_must_be_the_whole_file():
    text = "#define DEFINE(name) void name(float *y, int n) { y[0] = n; }\nDEFINE(k)\nint main(void) { return 0; }\n"
    with pytest.raises(CandidateError, match="lacks main"):
        splice(text, LOOP % "n")


def test_an_index_macro_may_be_named_as_its_array():
    text = IO + LOOP.replace("y", "A") % "2 * A[i]" + (MAIN % ("", "")).replace("y", "A")
    same(text, "#define A(i) A[(i)]\nvoid k(float *A, int n) {\n    for (int i = 0; i < n; i++) A(i) += A(i);\n}\n")


def test_a_new_overload_stands_beside_the_users_helper():
    text = IO + "static inline float sq(float x) { return x * x; }\n" + LOOP % "sq(y[i])" + MAIN % ("", "")
    rewrite = (
        "struct P { float a, b; };\nstatic inline P sq(P p) { return {sq(p.a), sq(p.b)}; }\n"
        + LOOP % "sq(P{y[i], 0}).a"
    )
    same(text, rewrite, "p.cpp")


def test_renaming_leaves_the_standard_librarys_names():
    text = (
        IO
        + "#include <algorithm>\nint min(int a, int b) { return a < b ? a : b; }\n"
        + LOOP % "y[i] * min(n, 2)"
        + MAIN % ("", "")
    )
    same(text, "static inline int min(int a, int b) { return std::min(a, b); }\n" + LOOP % "y[i] * min(2, n)", "p.cpp")


def test_an_include_goes_above_a_guard_for_cpp():
    text = (
        '#ifdef __cplusplus\nextern "C" {\n#endif\n\n'
        + LOOP % "y[i] < 0 ? -y[i] : y[i]"
        + "\n#ifdef __cplusplus\n}\n#endif\n"
    )
    same(text + IO + MAIN % ("", ""), "#include <math.h>\n" + LOOP % "fabsf(y[i])")


def test_a_rewrite_may_repeat_the_guard_for_cpp():
    guard = '#ifdef __cplusplus\nextern "C" {\n#endif\n\n%s\n#ifdef __cplusplus\n}\n#endif\n'
    same(
        IO + guard % (LOOP % "2 * y[i]") + MAIN % ("", ""),
        guard % ("static float t(float x) { return x + x; }\n" + LOOP % "t(y[i])"),
    )


def test_a_rewrite_may_declare_the_users_helper():
    text = IO + "float sq(float x) { return x * x; }\n" + LOOP % "sq(y[i])" + MAIN % ("", "")
    same(text, "float sq(float x);\n" + LOOP % "sq(y[i]) + 0")


def test_a_rewrite_may_declare_the_users_variable():
    text = IO + "float gain = 3;\n" + LOOP % "gain * y[i]" + MAIN % ("", "")
    same(text, "extern float gain;\n" + LOOP % "y[i] * gain")


@pytest.mark.parametrize(
    "use", ['const int BLOCK = 3; printf("%d", BLOCK);', 'enum { BLOCK = 3 }; printf("%d", BLOCK);']
)
def test_a_new_knob_may_be_named_as_a_variable_in_main(use):
    same(IO + LOOP % "2 * y[i]" + MAIN % ("", use), BLOCKED, knobs=["BLOCK"])


def test_a_new_knob_may_be_named_as_a_constant():
    same(
        IO + "static const int BLOCK = 3;\n" + LOOP % "2 * y[i]" + MAIN % ("", 'printf("%d", BLOCK);'),
        BLOCKED,
        knobs=["BLOCK"],
    )


def test_a_fallback_macro_gives_way_to_the_users_own_below():
    text = (
        IO
        + LOOP % "y[i] < 2 ? y[i] : 2"
        + "#define MIN(x, y) ((x) < (y) ? (x) : (y))\n"
        + MAIN % ("", 'printf("%d", MIN(1, 2));')
    )
    same(text, "#ifndef MIN\n#define MIN(a, b) ((a) < (b) ? (a) : (b))\n#endif\n" + LOOP % "MIN(y[i], 2)")


def test_a_macro_may_be_undefined_after_the_kernel():
    body = "#define Y(i) y[i]\n%s#undef Y\n"
    same(IO + body % (LOOP % "2 * Y(i)") + MAIN % ("", ""), body.replace("y[i]", "(y[(i)])") % (LOOP % "Y(i) + Y(i)"))


def test_a_helper_in_an_anonymous_namespace_may_become_unused():
    same(
        IO + "namespace {\nfloat sq(float x) { return x * x; }\n}\n" + LOOP % "sq(y[i])" + MAIN % ("", ""),
        LOOP % "y[i] * y[i]",
        "p.cpp",
    )


def test_a_replaced_helper_takes_its_pragma_along():
    text = (
        IO
        + "#pragma omp declare simd\nstatic float sq(float x) { return x * x; }\nstatic int count = 1;\n"
        + LOOP % "sq(y[i])"
        + MAIN % ("", 'printf("%d", count);')
    )
    same(
        text,
        "#pragma omp declare simd\nstatic inline float sq(float v) { return v * v; }\n" + LOOP % "sq(y[i])",
        flags=["-fopenmp"],
    )


def test_a_helper_below_its_prototype_may_be_changed():
    text = (
        IO
        + "static float sq(float);\n"
        + LOOP % "sq(y[i])"
        + "static float sq(float x) { return x * x; }\n"
        + MAIN % ("", "")
    )
    same(text, "static inline float sq(float v) { return v * v; }\n" + LOOP % "sq(y[i])")


def test_a_member_outside_its_class_may_be_changed():
    cls = (
        "struct S { float g; S(); float f(float x) const; };\nS::S() : g(2) {}\n"
        "float S::f(float x) const { return %s; }\n"
    )
    same(IO + cls % "g * x" + LOOP % "S().f(y[i])" + MAIN % ("", ""), cls % "x * g" + LOOP % "S().f(y[i])", "p.cpp")


def test_a_rewrite_may_repeat_operators():
    cls = "struct V { float x; };\ninline V operator+(V a, V b) { return {%s}; }\n"
    same(
        IO + cls % "a.x + b.x" + LOOP % "(V{y[i]} + V{1}).x" + MAIN % ("", ""),
        cls % "b.x + a.x" + LOOP % "(V{1} + V{y[i]}).x",
        "p.cpp",
    )


def test_a_rewrite_may_repeat_a_namespace():
    ns = "namespace detail {\ninline float sq(float x) { return %s; }\n}\n"
    same(
        IO + ns % "x * x" + LOOP % "detail::sq(y[i])" + MAIN % ("", ""),
        ns % "x * x + 0" + LOOP % "detail::sq(y[i])",
        "p.cpp",
    )


def test_the_struct_of_an_argument_stays():
    s = (
        "typedef struct { float *%s p; int n; } vec;\n"
        "static inline float at(const vec *v, int i) { return v->p[i]; }\nvoid k(vec *v) {\n"
        "    for (int i = 0; i < v->n; i++) v->p[i] = %s;\n}\n"
    )
    main = 'int main(void) { float y[1] = {2}; vec v = {y, 1}; k(&v); printf("%g", y[0]); }\n'
    same(IO + s % ("", "2 * at(v, i)") + main, s % ("restrict", "at(v, i) * 2"))


def test_a_rewrites_own_main_goes_with_its_helpers():
    rewrite = IO + LOOP % "y[i] + y[i]" + "static double now(void) { return 0; }\nint main(void) { return now(); }\n"
    same(IO + LOOP % "2 * y[i]" + MAIN % ("", ""), rewrite)


def test_an_export_macro_stays():
    text = (
        IO
        + (
            '#define API __attribute__((visibility("default")))\n#define HOT(x)\nHOT(1)\nAPI void\n'
            "k (float *y,\n   int n)\n{\n  for (int i = 0; i < n; i++) y[i] *= 2;\n}\n"
        )
        + MAIN % ("", "")
    )
    same(text, LOOP % "y[i] + y[i]")


def test_a_raw_string_may_hold_a_brace():
    text = IO + 'const char *usage = R"(use {\n "x" )";\n' + LOOP % "2 * y[i]" + MAIN % ("", "")
    same(text, LOOP % "y[i] + y[i]", "p.cpp")


@pytest.mark.parametrize(
    ("needed", "use"),
    [
        ("constexpr int TILE{32};", "TILE"),
        ("static const std::array<float, 2> W{1, 2};", "W[0]"),
        ("static const int dx[] = {1, 0}, dy[] = {0, 1};", "dy[0]"),
        ("static float (*const ops[2])(float) = {0, 0};", "ops[0](1)"),
        ("typedef float (*const op_t)(float);", "op_t(0)(1)"),
        ("struct S { float g; S(); };\nS::S() : g(2) {}", "S().g"),
        ("struct S { float operator()(int) const; };\nfloat S::operator()(int i) const { return 2; }", "S()(1)"),
        ("struct S final { float g; };", "S().g"),
        (
            "template <class T> struct Z { enum { v = 1 }; };\ntemplate <> struct Z<float> { enum { v = 2 }; };",
            "Z<float>::v",
        ),
        ("struct alignas(16) S { float g; };", "S().g"),
        ("struct ALIGN16 S { float g; };", "S().g"),
        ("enum class M : unsigned char { A, B };", "int(M::A)"),
        ("enum { A = 1,\n#ifdef X\n B,\n#endif\n LAST };", "LAST"),
        ("static float table[256] ALIGNED(16);", "table[0]"),
        ("static const float table[2] ALIGNED = {1, 2};", "table[0]"),
        ("constexpr int LO = 1 << 2, HI = 256 >> 1;", "HI"),
        ("auto sq = [](float x) { return x * x; };", "sq(2)"),
        ("inline float2 operator+(float2 a, float2 b) { return a; }", "(float2{} + float2{}).x"),
        ("#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif", "1.0"),
        ("template <int N, bool B = (N > 2)> inline int f() { return N; }", "f<3>()"),
        ("template <class T> using vec = T[4];", "sizeof(vec<int>)"),
        ("static float (sq)(float x) { return x * x; }", "sq(2)"),
        ("static float (*pick(int i))(float) { return 0; }", "pick(1)(2)"),
    ],
)
def test_a_listing_has_what_the_kernel_needs(needed, use):
    assert needed in str(listing_of(f"{needed}\n\n{LOOP % use}", "k"))


def test_a_rewrite_may_rename_an_extent():
    text = IO + (
        "void k(int n, float a[n][n]) { a[n - 1][0] += 1; }\n"
        'int main(void) { float a[2][2] = {{0}}; k(2, a); printf("%g", a[1][0]); }\n'
    )
    same(text, "void k(int size, float a[size][size]) { a[size - 1][0] += 1.0f; }\n")


def test_a_rewrite_may_count_down_a_const_parameter():
    same(
        IO + (LOOP % "2 * y[i]").replace("int n", "const int n") + MAIN % ("", ""),
        "void k(float *y, int n) {\n    for (; n > 0; n--) *y++ *= 2;\n}\n",
    )


def test_a_head_in_two_branches_stays():
    text = (
        IO
        + (
            "#ifdef WIDE\nvoid k(float *y, long n) {\n#else\nvoid k(float *y, int n) {\n#endif\n"
            "    for (int i = 0; i < n; i++) y[i] *= 2;\n}\n"
        )
        + MAIN % ("", "")
    )
    assert "long n" in splice(text, LOOP % "y[i] + y[i]")


def test_conditional_linkage_stays():
    text = IO + '#ifdef __cplusplus\nextern "C"\n#endif\n' + LOOP % "2 * y[i]"
    assert 'extern "C"' in splice(text, LOOP % "y[i] + y[i]", "p.cpp")


def test_a_macro_that_the_old_body_defined_stays():
    text = (
        IO
        + "void k(float *y, int n) {\n#define GAIN 2\n    for (int i = 0; i < n; i++) y[i] *= GAIN;\n}\n"
        + MAIN % ("", 'printf("%d", GAIN);')
    )
    same(text, LOOP % "y[i] + y[i]")


def test_a_headers_helper_stays_for_other_files():
    text = (
        "#ifndef K_H\n#define K_H\nstatic inline float sq(float x) { return x * x; }\nstatic inline "
        + LOOP % "sq(y[i]) * 2"
        + "#endif\n"
    )
    code = splice(text, "static inline float sq(float x) { return 2 * x * x; }\n" + LOOP % "sq(y[i])", "k.h")
    assert "float sq(float x) { return x * x; }" in code


def test_a_device_variable_stays_one():
    text = (
        "__device__ float gain;\n__global__ void k(float *y, int n) { y[0] += gain; }\n"
        "void set(float g) { cudaMemcpyToSymbol(gain, &g, 4); }\n"
    )
    assert "gain_tuned" not in splice(
        text, "static __device__ float gain;\n__global__ void k(float *y, int n) { y[0] = y[0] + gain; }\n", "p.cu"
    )


def test_a_variable_stays_one_when_its_extent_is_redefined():
    head = "#define CAP %d\nstatic float bias[CAP];\n"
    text = IO + head % 3 + LOOP % "2 * y[i] + bias[i % 3]" + MAIN % ("bias[2] = 100;", "")
    same(text, head % 16 + LOOP % "y[i] + y[i] + bias[i % 3]")


def test_a_rewrite_may_rename_a_template_parameter():
    text = (
        "template <typename T>\nvoid k(T *y, int n) {\n    for (int i = 0; i < n; i++) { T v = y[i]; y[i] = %s; }\n}\n"
    )
    code = splice(
        IO + text % "2 * v" + MAIN % ("", ""), (text % "v + v").replace("T", "Real"), "p.cpp", name="k<float>"
    )
    assert printed(code, "p.cpp") == "6\n"


def test_a_listing_keeps_the_guard_for_cpp_whole():
    text = '#ifdef __cplusplus\nextern "C" {\n#endif\n\n' + LOOP % "2 * y[i]" + "\n#ifdef __cplusplus\n}\n#endif\n"
    assert str(listing_of(text, "k")) == text
