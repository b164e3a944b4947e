"""Sources and their variants. Each variant computes another number, so that a mix of two would show.

`CALL(n)` runs the entry point, and `rest()` is the user's other code.
"""

KNOB = "#ifndef TILE\n#define TILE 4\n#endif\n"
REST = "int rest(void) { return 1; }\n"
PLAIN = f"int f(int n) {{ return n; }}\n{REST}"


def form(original, *variants, call="f(n)", suffix=".c", kernel="f", headers=None, flags=()):
    """A variant is a rewrite, knob values for the original, or a pair of a rewrite and its values."""
    pairs = [(None, v) if isinstance(v, dict) else (v, {}) if isinstance(v, str) else v for v in variants]
    return original, pairs, call, suffix, kernel, headers or {}, flags


def both(template, **options):
    """Two rewrites that differ wherever there is an @."""
    return form(options.pop("original", PLAIN), template.replace("@", "2"), template.replace("@", "3"), {}, **options)


def tiles(original, **options):
    return form(original, {"TILE": 2}, {}, {"TILE": 8}, **options)


FORMS = {
    "a knob that the user's other code reads": tiles(
        f"{KNOB}#define TWICE (2 * TILE)\nstatic int help(int n) {{ return n * TWICE; }}\n"
        "/* Mine. */\nint f(int n) { return help(n) + TILE; }\nint rest(void) { return help(TILE); }\n"
    ),
    "a knob in conditions, pragmas and a struct": tiles(
        f"{KNOB}#if TILE > 4\n#define BIG 1\nstatic int help(int n) {{ return n + 1; }}\n#else\n"
        "static int help(int n) { return n + 2; }\n#endif\ntypedef struct { int cells[TILE]; } tile;\n"
        "int f(int n) {\n    int sum = sizeof(tile);\n"
        "    for (int i = 0; i < n; i++) sum += help(i);\n#ifdef BIG\n    sum += 100;\n#endif\n"
        '    _Pragma("omp parallel for schedule(static, TILE) reduction(+: sum)")\n'
        f"    for (int i = 0; i < n; i++) sum++;\n    return sum;\n}}\n{REST}"
    ),
    "a knob that chooses the definition": tiles(
        f"{KNOB}#if TILE == 4\nint f(int n) {{ return n; }}\n#elif TILE == 2\n"
        f"static int help(int n) {{ return 2 * n; }}\n"
        f"int f(int n) {{ return help(n); }}\n#else\nint f(int n) {{ return n * TILE; }}\n#endif\n{REST}"
    ),
    "a knob in a header that is included twice": tiles(
        f'#include "a.h"\n#include "b.h"\nint f(int n) {{ return help(n); }}\n{REST}',
        headers={
            "a.h": f"#pragma once\n{KNOB}static inline int help(int n) {{ return n * TILE; }}\n",
            "b.h": '#ifndef B_H\n#define B_H\n#include "a.h"\n#endif\n',
        },
    ),
    "a knob that a flag sets": tiles(f"{KNOB}int f(int n) {{ return n * TILE; }}\n{REST}", flags=("-DTILE=5",)),
    "a knob that only a library's header reads": tiles(
        f"{KNOB}#include <lib.h>\nint f(int n) {{ return help(n) + SCALED(n); }}\n"
        "int rest(void) { return help(1); }\n",
        headers={
            "include/lib.h": "#ifndef LIB_H\n#define LIB_H\n#define SCALED(n) (n * TILE)\n"
            "static inline int help(int n) { return n + TILE; }\n#endif\n"
        },
        flags=("-Iinclude",),
    ),
    "fields and variables that have a function's name": tiles(
        f"{KNOB}struct pair {{ int f, help; }};\nstatic struct pair own = {{1, 2}};\n"
        "static int help(int n) { return n * TILE; }\nstatic int first(struct pair *p) { return p->help + p->f; }\n"
        "int f(int n) {\n    int f = first(&own) + own.help;\n#pragma omp simd reduction(+: f)\n"
        "    for (int i = 0; i < n; i++) f += help(i);\n    return f;\n}\nint rest(void) { return own.help = 5; }\n"
    ),
    "a knob inside the body": tiles(
        f"int f(int n) {{\n{KNOB}    return n * TILE;\n}}\nint rest(void) {{ return TILE; }}\n"
    ),
    "a helper below the entry point": tiles(
        f"{KNOB}static int help(int n);\nint f(int n) {{ return help(n); }}\ntypedef int late;\nenum {{ LATE = 7 }};\n"
        f"static int help(int n) {{ return (late)n * TILE + LATE; }}\n{REST}"
    ),
    "a helper that other files may call": tiles(
        f"{KNOB}int help(int n) {{ return n * TILE; }}\nint f(int n) {{ return help(n); }}\n{REST}"
    ),
    "recursion through a helper": tiles(
        f"{KNOB}int f(int n);\nstatic int half(int n) {{ return f(n / 2); }}\n"
        f"int f(int n) {{ return n < 2 ? TILE : half(n) + f(n / 3); }}\n{REST}"
    ),
    "a table with a flag": tiles(
        f"{KNOB}static int table[TILE];\nstatic int ready;\nint f(int n) {{\n"
        "    for (int i = 0; i < TILE && !ready; i++) table[i] = i + 1;\n    ready = 1;\n"
        f"    return n * table[TILE - 1];\n}}\n{REST}"
    ),
    "a variable that the user fills": tiles(
        f"{KNOB}static int gain;\nint f(int n) {{ return n * TILE * gain; }}\nint rest(void) {{ return gain = 3; }}\n"
    ),
    "pasted names": tiles(
        f"{KNOB}#define JOIN_(a, b) a##b\n#define JOIN(a, b) JOIN_(a, b)\n"
        "#define STEP(k) static inline __attribute__((unused)) int step_##k(int n) { return n * k + TILE; }\n"
        "STEP(2)\nSTEP(4)\nSTEP(8)\n#define ADD_2 (TILE + 1)\n#define ADD_4 1\n#define ADD_8 (TILE + 2)\n"
        "int f(int n) { return JOIN(step_, TILE)(n) + JOIN(ADD_, TILE); }\nint rest(void) { return step_2(ADD_2); }\n"
    ),
    "a helper with a target of its own": tiles(
        f"#include <immintrin.h>\n{KNOB}#ifdef __clang__\n"
        '#pragma clang attribute push(__attribute__((target("sse4.2"))), apply_to = function)\n#else\n'
        '#pragma GCC push_options\n#pragma GCC target("sse4.2")\n#endif\n'
        "static int help(int n) { return _mm_crc32_u32(TILE, n) % 1000; }\n"
        "#ifdef __clang__\n#pragma clang attribute pop\n#else\n#pragma GCC pop_options\n#endif\n"
        f"int f(int n) {{ return help(n); }}\n{REST}"
    ),
    "an export mark and a prototype": tiles(
        f'{KNOB}#define API extern __attribute__((visibility("default")))\nAPI int f(int n);\n'
        f"API int\nf(int n)\n{{\n    return n * TILE;\n}}\n{REST}"
    ),
    "static inline": tiles(
        f"{KNOB}static inline __attribute__((always_inline)) int f(int n) {{ return n * TILE; }}\n{REST}"
    ),
    "arrays of variable length": tiles(
        f"{KNOB}void f(int n, int a[restrict n][n + 1]) {{ a[0][0] = n * TILE; }}\n"
        f"static int call(int n) {{ int a[n][n + 1]; f(n, a); return a[0][0]; }}\n{REST}",
        call="call(n)",
    ),
    "clashing definitions of every kind": both(
        "#include <stdlib.h>\n#include <string.h>\n#define STEP @\n#define MUL(a, b) ((a) * (b) + @)\n"
        "typedef int vec[@];\nstruct pair { vec first; int help; };\nenum mode { SLOW = @, FAST };\n"
        "static const int table[] = {@, 1};\nstatic int calls;\nint shared[@];\n"
        "static int help(struct pair *p) { return p->help + sizeof *p + sizeof shared; }\n"
        "int f(int n) {\n#define LOCAL @\n    struct pair p = {.help = abs(n)};\n    calls = @;\n"
        "    return MUL(help(&p), STEP) + FAST + table[0] + calls + LOCAL;\n}\n"
    ),
    "target pragmas": both(
        '#pragma GCC optimize("O@")\n#pragma GCC target("sse4.2")\nstatic int help(int n) { return n * @; }\n'
        "int f(int n) { return help(n); }\n",
        flags=("-Wno-unknown-pragmas",),
    ),
    "attributes": both('__attribute__((target_clones("avx2", "default"))) int f(int n) { return n * @; }\n'),
    "directives among the parameters": tiles(
        f"{KNOB}int f(\n#ifdef WIDE\n    long n\n#else\n    int n\n#endif\n) {{ return n * TILE; }}\n{REST}"
    ),
    "a helper with a prototype below a rewrite's entry point": both(
        "static int help(int n);\nint f(int n) { return help(n); }\nstatic int help(int n) { return n * @; }\n"
    ),
    "a buffer for each thread": both(
        "static int cells[@];\n#pragma omp threadprivate(cells)\nstatic _Thread_local int last;\n"
        '_Static_assert(sizeof cells == @ * sizeof(int), "");\n'
        "int f(int n) { last = cells[0] = n; return last * sizeof cells; }\n"
    ),
    "pointers to functions": both(
        "typedef int row[@];\ntypedef int (*step)(row *);\ntypedef int plain(row *);\nstatic plain *chosen;\n"
        "static int size(row *r) { return sizeof *r; }\nstatic int (*const steps[1])(row *) = {size};\n"
        "int f(int n) { step own = chosen = steps[0]; return n * own(0); }\n"
    ),
    "an earlier dispatcher": tiles(
        f"{KNOB}#define F_VARIANT __attribute__((noinline))\n#define TILE_V1 3\n"
        "static F_VARIANT int f_v1(int n) { return n * TILE * TILE_V1; }\n"
        f"static F_VARIANT int f_v2(int n) {{ return n + TILE; }}\n"
        f"int f(int n) {{ return n < 15 ? f_v1(n) : f_v2(n); }}\n{REST}"
    ),
    "one rewrite's macro is another's variable": form(
        PLAIN,
        "#define width 5\nint f(int n) { return n * width; }",
        "int f(int n) { int width = 6; return n * width; }",
        {},
    ),
    "a helper that has a clause's name": both(
        "static int max(int a, int b) { return a > b ? a : b + @; }\nint f(int n) {\n    int top = 0;\n"
        "#pragma omp simd reduction(max: top)\n    for (int i = 0; i < n; i++) top = i > top ? i : top;\n"
        "    return max(0, top);\n}\n"
    ),
    "stand-ins for a library": both(
        "#include <math.h>\n#ifdef _OPENMP\n#include <omp.h>\n#else\n"
        "static int omp_get_thread_num(void) { return 0; }\n#endif\n#ifndef M_PI\n#define M_PI 4\n#endif\n"
        "int f(int n) { return n * @ * M_PI + omp_get_thread_num(); }\n"
    ),
    "declared reductions": both(
        "#pragma omp declare reduction(merge : int : omp_out += omp_in) initializer(omp_priv = @ - @)\n"
        "int f(int n) {\n    int sum = @;\n#pragma omp parallel for reduction(merge: sum)\n"
        "    for (int i = 0; i < n; i++) sum++;\n    return sum;\n}\n"
    ),
    "helpers that no variant calls": form(
        "static const int bias = 1;\nstatic int help(int n) { return n + bias; }\n#define HELP(n) help(n)\n"
        "int f(int n) {\n#define LATER 9\n    return HELP(n);\n}\nint rest(void) { return LATER; }\n",
        "int f(int n) { return 2 * n; }",
        "static int help(int n) { return 3 * n; }\nint f(int count) { return help(count); }",
        "int f(int n) { return 4 * n; }",
    ),
    "one rewrite with two settings": form(
        PLAIN,
        *(
            (f"{KNOB}static int help(int n) {{ return n + 1; }}\nint f(int n) {{ return help(n) * TILE; }}", values)
            for values in ({"TILE": 2}, {"TILE": 4}, {"TILE": 8})
        ),
    ),
    "namespaces": tiles(
        f"{KNOB}namespace detail {{\ninline int one() {{ return 1; }}\n"
        f"inline int help(int n) {{ return n * TILE + one(); }}\n}}\n"
        "namespace {\nconstexpr int twice = 2 * TILE;\n}\n"
        f"namespace ops {{\nint f(int n) {{ return ::detail::help(n) + twice + detail::one(); }}\n}}\n{REST}",
        call="ops::f(n)",
        suffix=".cpp",
    ),
    "a qualified definition": tiles(
        f"{KNOB}namespace ops {{\nconst int bias = 2;\nint f(int n);\n}}\n"
        f"int ops::f(int n) {{ return n * TILE + bias; }}\n{REST}",
        call="ops::f(n)",
        suffix=".cpp",
    ),
    "C linkage": both(
        "template <int K> static int help(int n) { return n * K * @; }\n"
        'extern "C" int f(int n) { return help<2>(n); }\n',
        original=f'extern "C" int f(int n) noexcept {{ return n; }}\n{REST}',
        suffix=".cpp",
    ),
    "a block of C linkage": tiles(
        f"{KNOB}template <class T> T help(T n) {{ return n * TILE; }}\n#ifdef __cplusplus\n"
        f'extern "C" {{\n#endif\nint f(int n) {{ return help(n); }}\n#ifdef __cplusplus\n}}\n#endif\n{REST}',
        suffix=".cpp",
    ),
    "classes and operators": both(
        "#include <algorithm>\nstruct Box {\n    int value;\n    Box(int n) : value(n * @) {}\n"
        "    int size() const;\n};\n"
        "int Box::size() const { return value + @; }\n"
        "inline Box operator+(Box a, Box b) { return a.value + b.value; }\n"
        "static int min(int n) { return std::min(n, @); }\nint f(int n) { return (Box(n) + Box(min(n))).size(); }\n",
        suffix=".cpp",
    ),
    "overloads of a library's function": form(
        f"#include <cmath>\n{PLAIN}",
        *(
            "struct Two { float a, b; };\nstatic Two sqrt(Two t) { return {sqrtf(t.a), sqrtf(t.b)}; }\n"
            f"int f(int n) {{ return sqrt(Two{{4, 9}}).b * sqrt(1.0 * n) * {gain}; }}\n"
            for gain in (10, 20)
        ),
        {},
        suffix=".cpp",
    ),
    "templates, lambdas and aliases": both(
        "#include <array>\nusing namespace std;\nnamespace {\nconstexpr int rows = @;\nusing Row = array<int, rows>;\n"
        "enum class Side { left = @, right };\ntemplate <int K> struct Unroll { static constexpr int k = K * @; };\n"
        "template <> struct Unroll<0> { static constexpr int k = @; };\n"
        "template <class F> int each(F call) { return call(Unroll<2>::k + Unroll<0>::k); }\n}\n"
        "auto f(int n) -> int { return each([&](int k) { return n * k + Row{}.size() + int(Side::right); }); }\n",
        suffix=".cpp",
    ),
    "the user's class with a knob": tiles(
        f"{KNOB}struct Box {{\n    int cells[TILE];\n    int size() const;\n}};\n"
        f"int Box::size() const {{ return sizeof cells; }}\n"
        "inline int operator*(Box a, int n) { return a.size() * n; }\n"
        "int f(int n) { return Box{} * n; }\nint rest() { return Box{}.size(); }\n",
        suffix=".cpp",
    ),
    "overloads": tiles(
        f"{KNOB}int f(double n) {{ return n * 10; }}\nint f(int n) {{ return n * TILE; }}\n"
        f"int rest() {{ return f(1.5); }}\n",
        kernel="f(int)",
        suffix=".cpp",
    ),
    "an overload that it calls": tiles(
        f"{KNOB}int f(int n, int m) {{ return n * m; }}\nint f(int n) {{ return f(n, TILE); }}\n"
        f"int rest() {{ return f(2, 3); }}\n",
        kernel="f(int)",
        suffix=".cpp",
    ),
    "an unnamed parameter and a default": tiles(
        f"{KNOB}[[nodiscard]] int f(int n, float /* unused */ = 0) {{ return n * TILE; }}\n{REST}", suffix=".cpp"
    ),
    "a template": tiles(
        f"{KNOB}template <typename T>\nT f(T n) {{ return n * TILE; }}\ntemplate long f<long>(long);\n{REST}",
        kernel="f<int>",
        suffix=".cpp",
    ),
    "a template's knob": form(
        f"template <typename T, int TILE>\nT f(T n) {{ return n * TILE; }}\n{REST}",
        *({"TILE": tile} for tile in (2, 4, 8)),
        call="(f<int, 1>(n))",
        kernel="f<int, TILE>",
        suffix=".cpp",
    ),
}
