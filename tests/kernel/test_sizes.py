import pytest

from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.sizes import extent_macros, signature_macros
from kernelwright.kernel.source import Source

MACROS = "#define N 64\n#define T 8\n"


@pytest.mark.parametrize(
    "code",
    [
        "void k(float a[N][N]) { float own[T]; }",
        "#define WIDE (N + 2)\n#define GRID(x) x[WIDE][WIDE]\nvoid k(float GRID(a)) { T; }",
        "typedef float row[N]; typedef float lanes[T]; void k(row *a) { lanes v; }",
        "struct in { float v[N]; }; typedef struct { struct in x; } out; struct own { int v[T]; }; void k(out *a) {}",
        "struct __attribute__((aligned(16))) p { float v[N]; }; static float v[T]; void k(struct p *a) {}",
        "enum { WIDTH = N }; static float helper(float x[T]) { return 0; } void k(float a[][WIDTH]) {}",
        "#if N > 1\ntypedef double real;\n#else\ntypedef float real;\n#endif\nvoid k(real *a) {\n#if T\n#endif\n}",
        'namespace n { constexpr int W = N; using row = float[W]; extern "C" { void k(row *a) { T; } } }',
        "__constant__ float w[N]; __global__ void __launch_bounds__(T) k(float *a) { __shared__ float s[T]; }",
    ],
)
def test_only_what_can_reach_the_signature_is_suspected(code):
    assert signature_macros(MACROS + code, "k") & {"N", "T"} == {"N"}


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("for (int i = 0; i < N; i++) a[i] *= 2;", "N"),
        ("for (int i = N - 1; i >= 0; i--) a[i] *= 2;", "N"),
        ("for (int i = 1; i < N - 1; i++) for (int j = 0; j < N; j++) a[i * N + j] /= N;", "N"),
        ("for (int b = 0; b < N; b += T) for (int i = b; i < b + T && i < N; i++) a[i] *= 2;", "N"),
        ("for (int b = 0; b < N / T; b++) for (int i = 0; i < T; i++) a[b * T + i] *= 2;", "N"),
        ("int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= N) return; a[i] *= 2;", "N"),
        ("for (int r = 0; r < T; r++) for (int i = 0; i < N; i++) a[i] = 2;", "N"),
        ("for (int b = 0; b < n / T; b++) for (int i = 0; i < T; i++) a[b * T + i] *= 2;", ""),
        ("for (int i = 0; i < T; i++) a[i] = 0; for (int j = T; j < n; j++) a[j] = 0;", ""),
        ("while (n--) { for (int i = 0; i < T; i++) a[i] = 0; a++; }", ""),
    ],
)
def test_a_macro_that_alone_bounds_an_array_states_the_problem(body, wanted):
    source = Source(f"{MACROS}void k(float *a, int n) {{ {body} }}", "c", "k.c")
    assert extent_macros(source.text, parse_signature(source)) & {"N", "T"} == set(wanted)
