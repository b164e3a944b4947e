"""A rewrite goes into the user's own source, and leaves the rest of it alone."""

import subprocess

import pytest

from kernelwright.errors import CandidateError
from kernelwright.kernel.results import Candidate
from kernelwright.kernel.splice import made_to_fit, spliced
from kernelwright.workbench.loading import load_original
from kernelwright.workbench.problem import Problem

PROGRAM = """\
#include <stdio.h>

#ifndef COLS
#define COLS 5
#endif
#ifndef STEP
#define STEP 1
#endif
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
typedef double real;

static real shared(real x) { return x + 1; }

/* Only the kernel calls this. */
static real own(real x) { return 2 * x; }

// Adds to every cell.
static void bump(int n, real g[COLS][COLS]) {
    for (int i = 0; i < n; i += STEP)
        for (int j = 0; j < n; j++) g[i][j] += own(shared(LARGER(i, j)));
}

int main(void) {
    static real g[COLS][COLS];
    int WIDTH = LARGER(COLS, 2);
    bump(COLS, g);
    printf("%g %g %d\\n", g[COLS - 1][1], shared(1), WIDTH);
}
"""
BODY = "{\n    for (int i = 0; i < n; i++)\n        for (int j = 0; j < n; j++) g[i][j] += %s;\n}\n"


@pytest.fixture
def load(write):
    def kernel(text, name=None, file="kernel.c", **options):
        found, toolchain = load_original(Problem(write(file, text), name, **options))
        toolchain.close()
        return found

    return kernel


@pytest.fixture
def output(write, tmp_path):
    def run(text, *flags, file="program.c"):
        compiler = "gcc" if file.endswith(".c") else "g++"
        subprocess.run([compiler, "-Wall", "-Werror", *flags, write(file, text), "-o", tmp_path / "a"], check=True)
        return subprocess.run([tmp_path / "a"], capture_output=True, text=True, check=True).stdout

    return run


REWRITES = {
    "only the entry point": "void bump(int n, real g[COLS][COLS]) " + BODY % "2 * (1 + (i > j ? i : j))",
    "with the size and the type of one build": "#define COLS 5\ntypedef float real;\n"
    "void bump(int n, double g[5][5]) " + BODY % "2 * (1 + LARGER(i, j))",
    "with a helper that main uses too": "static real shared(real x) { return 2 * x + 2; }\n"
    "void bump(int n, real g[COLS][COLS]) " + BODY % "shared(LARGER(i, j))",
    "with its own helper anew": "#include <math.h>\nstatic real own(real x) { return ldexp(x + 1, 1); }\n"
    "void bump(int n, real g[COLS][COLS]) " + BODY % "own(LARGER(i, j))",
    "with macros that would change main": "#define WIDTH 2\n#define LARGER(a, b) (1 + ((a) > (b) ? (a) : (b)))\n"
    "void bump(int n, real g[COLS][COLS]) " + BODY % "WIDTH * LARGER(i, j)",
    "under another name, with a main": "void bump_fast(int n, real g[COLS][COLS]) "
    + BODY % "2 * (1 + LARGER(i, j))"
    + "int main(void) { return 1; }\n",
    "with functions that a macro makes": "#define TIMES(k) static real times##k(real x) { return k * x; }\nTIMES(2)\n"
    "void bump(int n, real g[COLS][COLS]) " + BODY % "times2(1 + LARGER(i, j))",
    "with an include under its own macro": "#define EXACT 1\n#if EXACT\n#include <math.h>\n#endif\n"
    "void bump(int n, real g[COLS][COLS]) " + BODY % "ldexp(1 + LARGER(i, j), 1)",
    "as a whole file": PROGRAM.replace("own(shared(LARGER(i, j)))", "own(LARGER(i, j) + 1)").replace("%d", "%i!"),
}


@pytest.mark.parametrize("rewrite", REWRITES.values(), ids=REWRITES)
def test_the_program_still_builds_without_warnings_and_prints_the_same_at_any_size(rewrite, load, output):
    kernel = load(PROGRAM, "bump")
    text = spliced(kernel, rewrite)

    assert "own(shared(LARGER(i, j)))" not in text
    assert "// Adds to every cell.\nstatic void bump(int n, real g[COLS][COLS]) {" in text
    assert text.endswith(PROGRAM[PROGRAM.index("int main") :])
    assert [output(text, f"-DCOLS={n}", "-lm") for n in (5, 9)] == ["10 2 5\n", "18 2 9\n"]
    assert spliced(kernel, text) == text


def test_a_knob_gets_its_default_in_place_and_goes_when_nothing_uses_it(load):
    kernel, head = load(PROGRAM, "bump"), "void bump(int n, real g[COLS][COLS]) "

    tuned = spliced(kernel, f"#ifndef STEP\n#define STEP 4\n#endif\n{head}{BODY % 'STEP'}")
    assert (tuned.count("#define STEP"), tuned.index("#define STEP 4")) == (1, PROGRAM.index("#define STEP"))
    assert "STEP" not in spliced(kernel, head + BODY % "1")


def test_a_pragma_of_the_rewrite_does_not_reach_main(load):
    rewrite = '#pragma GCC optimize("fast-math")\nvoid bump(int n, real g[COLS][COLS]) ' + BODY % "1"
    text = spliced(load(PROGRAM, "bump"), rewrite)

    assert text.index("push_options") < text.index("fast-math") < text.index("pop_options") < text.index("int main")


def test_a_rewrite_with_no_entry_point_is_told_the_declaration(load):
    with pytest.raises(CandidateError, match=r"must define: static void bump\(int n, real g\[COLS\]\[COLS\]\)"):
        spliced(load(PROGRAM, "bump"), "void a(void) {}\nvoid b(void) {}\n")


def test_namespaces_linkage_and_overloads_stay(load, output):
    program = """\
#include <cstdio>
namespace dsp {
inline int gain(int x) { return 3 * x; }
extern "C" void scale(float *y, int n) {
    for (int i = 0; i < n; i++) y[i] *= gain(1);
}
}
int main() { float y[] = {2}; dsp::scale(y, 1); std::printf("%g %d", y[0], dsp::gain(5)); }
"""
    rewrite = """\
#include <algorithm>
namespace dsp {
namespace { float triple(float x) { return x * 3; } }
void scale(float *__restrict out, int count) { std::transform(out, out + count, out, triple); }
}
"""
    text = spliced(load(program, "dsp::scale", "kernel.cpp"), rewrite)

    assert 'extern "C" void scale(float *__restrict out, int count)' in text
    assert text.startswith("#include <cstdio>\n#include <algorithm>\nnamespace dsp {")
    assert (text.count("namespace dsp"), output(text, file="program.cpp")) == (1, "6 15")


CUDA = """\
#define block_size_x 16
#define block_size_y 16
__global__ void fill(float *y, int n);
__global__ void __launch_bounds__(256) fill(float *y, int n) { y[threadIdx.x] = n; }
void run(float *y) { fill<<<1, 32>>>(y, 3); }
"""


def test_a_kernel_states_its_own_geometry_or_none(load):
    kernel, entry = load(CUDA, "fill", "kernel.cu"), "__global__ void fill(float *y, int n) { y[0] = n; }\n"

    assert spliced(kernel, entry).startswith("#define block_size_x 16\n#define block_size_y 16\n")
    own = spliced(kernel, "#define block_size_x 1024\n" + entry)
    assert own.startswith("#define block_size_x 1024\n__global__")
    assert "__launch_bounds__" not in own


def test_a_launcher_is_called_where_the_kernel_was_launched(load):
    rewrite = "__global__ void k(float *y) { *y = 1; }\nvoid fill(float *y, int n) { k<<<1, 1>>>(y); }\n"

    assert spliced(load(CUDA, "fill", "kernel.cu"), rewrite) == (
        f"void fill(float *y, int n);\n{rewrite}void run(float *y) {{ fill(y, 3); }}\n"
    )


def test_a_launcher_is_not_replaced_by_a_kernel(load):
    with pytest.raises(CandidateError, match="must stay a host function"):
        spliced(load(CUDA, "run", "kernel.cu"), "__global__ void run(float *y) { *y = 3; }\n")


def test_a_rewrite_may_lean_on_the_helpers_of_the_one_that_it_improves(load, output):
    kernel, head = load(PROGRAM, "bump"), "void bump(int n, real g[COLS][COLS]) "
    helper = "#define TWO 2\nstatic real cell(int i, int j) { return TWO * (1 + LARGER(i, j)); }\n"
    parent, alone = Candidate("first", helper + head + BODY % "cell(i, j)"), head + "{ int cell = 0; g[cell][0] = n; }"

    assert (
        output(spliced(kernel, made_to_fit(Candidate("second", head + BODY % "cell(j, i)"), parent, kernel).code))
        == "10 2 5\n"
    )
    assert made_to_fit(Candidate("second", alone), parent, kernel).code == alone
