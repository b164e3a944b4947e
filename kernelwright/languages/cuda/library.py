"""Declares what device code takes from the host's libraries and NVIDIA's. It gets only what it names, to save time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernelwright.languages.cuda.host_code import DeviceCode
from kernelwright.languages.cuda.stand_ins import INTEGER_TYPES, in_std
from kernelwright.languages.cuda.std_names import HEADER_OF

_ALWAYS_DIGESTED = re.compile(
    r"cuda_(?:fp\d+|bf16|pipeline\w*|awbarrier\w*)\.h|cooperative_groups.*|nv/target"
    r"|(?:mma|cuComplex|math_constants|library_types)\.h"
)
"""NVRTC has the rest of the runtime's headers built in, or they are for the host."""
_CUB_FOR_THE_HOST = re.compile(r"cub/(?:device/.*|util_allocator\.cuh|grid/grid_queue\.cuh)")
_THRUST_FOR_THE_DEVICE = ("thrust/functional.h", "thrust/pair.h", "thrust/tuple.h")
_OF_GROUPS = {"plus", "less", "greater", "bit_and", "bit_or", "bit_xor", "reduce", "inclusive_scan", "exclusive_scan"}

_TYPES = {
    **INTEGER_TYPES,
    **{f"u_int{bits}_t": INTEGER_TYPES[f"uint{bits}_t"] for bits in (8, 16, 32, 64)},
    **{prefix + kind: f"unsigned {kind}" for prefix in ("u", "u_") for kind in ("short", "int", "long")},
    **dict.fromkeys(("ssize_t", "off_t", "time_t"), "long"),
    "u_char": "unsigned char",
    "float_t": "float",
    "double_t": "double",
    "max_align_t": "longlong2",
    "FILE": "struct _IO_FILE",
}
_OF_ONE_REAL = """
acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor ilogb isfinite isinf isnan lgamma
llrint llround log log10 log1p log2 logb lrint lround nearbyint rint round signbit sin sinh sqrt tan tanh tgamma trunc
""".split()  # noqa: SIM905
_OF_TWO_REALS = ("atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot", "nextafter", "pow", "remainder")
_OF_OTHERS = ("fma", "frexp", "ldexp", "modf", "nan", "remquo", "scalbln", "scalbn")
_MATHEMATICS = {*_OF_ONE_REAL, *_OF_TWO_REALS, *_OF_OTHERS}
_OF_COMPLEX = {"abs", "exp", "log", "log10", "pow", "sqrt"}
_OF_COMPLEX |= {f"{a}{name}{h}" for name in ("sin", "cos", "tan") for a in ("", "a") for h in ("", "h")}
_BUILT_IN = {*_MATHEMATICS, *(f"{name}f" for name in _MATHEMATICS), "abs", "labs", "llabs", "size_t", "ptrdiff_t"}
_BUILT_IN |= {"printf", "malloc", "free", "memcpy", "memset", "clock", "clock_t"}

_FUNCTIONS = {
    "isnormal": """
        inline bool isnormal(float x) { return isfinite(x) && fabsf(x) >= 0x1p-126f; }
        inline bool isnormal(double x) { return isfinite(x) && fabs(x) >= 0x1p-1022; }""",
    "fpclassify": """template <class T> int fpclassify(T x) {
        return isnan(x) ? 0 : isinf(x) ? 1 : x == 0 ? 2 : fabs(x) < (sizeof x == 4 ? 0x1p-126 : 0x1p-1022) ? 3 : 4;
    }""",
    **{
        f"is{name}": f"template <class A, class B> bool is{name}(A a, B b) {{ return {test}; }}"
        for name, test in {
            "greater": "a > b",
            "greaterequal": "a >= b",
            "less": "a < b",
            "lessequal": "a <= b",
            "lessgreater": "a < b || a > b",
            "unordered": "a != a || b != b",
        }.items()
    },
}
_EXTREME = """
    template <class T> constexpr const T &NAME(const T &a, const T &b) { return LEFT < RIGHT ? b : a; }
    template <class T, class F> constexpr const T &NAME(const T &a, const T &b, F f) { return f(LEFT, RIGHT) ? b : a; }
    template <class T> constexpr T NAME(initializer_list<T> all) {
        T a = *all.begin();
        for (const T &b : all) a = LEFT < RIGHT ? b : a;
        return a;
    }"""
_IN_STD = {
    "min": _EXTREME.replace("NAME", "min").replace("LEFT", "b").replace("RIGHT", "a"),
    "max": _EXTREME.replace("NAME", "max").replace("LEFT", "a").replace("RIGHT", "b"),
    "clamp": """template <class T> constexpr const T &clamp(const T &x, const T &low, const T &high) {
        return x < low ? low : high < x ? high : x;
    }""",
    "lerp": "template <class T> constexpr T lerp(T a, T b, T t) { return t == 1 ? b : a + t * (b - a); }",
    "nullptr_t": "typedef decltype(nullptr) nullptr_t;",
}
"""libcu++ takes a second to compile, and lacks some of these."""
_HOST_TEMPLATES = {"vector": 24, "list": 24, "deque": 80, "map": 48, "set": 48, "unordered_map": 56}
_HOST_TEMPLATES |= {"unordered_set": 56, "unique_ptr": 8, "shared_ptr": 16, "weak_ptr": 16}
_HOST_CLASSES = {"string": 32, "string_view": 16, "mutex": 40, "thread": 8, "mt19937": 5000, "ofstream": 512}
_HOST_CLASSES |= {"ifstream": 520, "ostream": 272, "istream": 280}
"""A struct that device code uses may hold these for the host. They have libstdc++'s sizes, and nothing else."""
_OPAQUE = "class {0} {{ void *host_only[{1} / 8]; public: template <class... A> {0}(const A &...); }};"
_IN_STD |= {name: "template <class...> " + _OPAQUE.format(name, size) for name, size in _HOST_TEMPLATES.items()}
_IN_STD |= {name: _OPAQUE.format(name, size) for name, size in _HOST_CLASSES.items()}

_GNU = {
    "typeof": "typeof decltype",
    "__typeof__": "__typeof__ decltype",
    "__builtin_offsetof": "__builtin_offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))",
    **{
        f"__builtin_{name}": f"__builtin_{name}(...) {value}"
        for name, value in {
            **dict.fromkeys(("inff", "huge_valf"), "INFINITY"),
            **dict.fromkeys(("inf", "huge_val"), "HUGE_VAL"),
            "nanf": "NAN",
            "nan": "((double)NAN)",
            "trap": "__trap()",
            "popcount": "__popc(__VA_ARGS__)",
            "clz": "__clz(__VA_ARGS__)",
            "ffs": "__ffs(__VA_ARGS__)",
            "ctz": "(__ffs(__VA_ARGS__) - 1)",
            "bswap32": "__byte_perm(__VA_ARGS__, 0, 0x123)",
            **{f"popcount{size}": "__popcll(__VA_ARGS__)" for size in ("l", "ll")},
            **{f"clz{size}": "__clzll(__VA_ARGS__)" for size in ("l", "ll")},
            **{f"ffs{size}": "__ffsll(__VA_ARGS__)" for size in ("l", "ll")},
            **{f"ctz{size}": "(__ffsll(__VA_ARGS__) - 1)" for size in ("l", "ll")},
            **{name: f"{name}(__VA_ARGS__)" for name in _BUILT_IN},
        }.items()
    },
}

_QUALIFIED = re.compile(r"(?<!cuda::)\bstd::(\w+)")
_UNQUALIFIED = re.compile(r"(?<![\w.])(?<!::)(?<!->)(\w+_t\b|\w+_type\b|string\b|byte\b|\w+(?= ?(?:[(<{]|::)))")
_SPECIALISATION = re.compile(r"\b(namespace\s+(?=std\s*\{\s*(?:#.*\s*)?template)|>\s*(?:struct|class)\s+(?=std\s*::))")


def with_library(code: DeviceCode, headers: Sequence[str]) -> str:
    """`code`'s text after all that it needs. `headers` are those of NVIDIA's that its source included."""
    plain = re.sub(r" ?:: ?", "::", code.plain)
    words, std = set(re.findall(r"\w+", plain)), set(_QUALIFIED.findall(plain))
    if re.search(r"\busing namespace(?: |::)std ?;", plain):
        taken = _OF_GROUPS if "using namespace cooperative_groups" in plain else set()
        std |= set(_UNQUALIFIED.findall(plain)) - code.declared - taken
    own = (words - code.declared) | std
    includes = "".join([*(f"#include <{name}>\n" for name in _toolkit(headers, words, plain)), *_libcudacxx(std)])
    parts = [
        '#line 1 "<library>"',
        # For NVRTC, libcu++ makes int64_t a long long. With glibc, and so for nvcc, it is a long.
        *(f"#define {name} cccl_{name}" for name in INTEGER_TYPES),
        includes,
        *(f"#undef {name}" for name in INTEGER_TYPES),
        *(f"typedef {kind} {name};" for name, kind in _TYPES.items() if name in own or name in INTEGER_TYPES),
        *(f"namespace cuda {{ {in_std(name)} }}" for name in INTEGER_TYPES if f"cuda::std::{name}" in plain),
        *(f"namespace {name} {{}}" for name in ("cub", "thrust", "nvcuda") if f"using namespace {name}" in plain),
        *(f"#define {macro}" for name, macro in _GNU.items() if name in own),
        *(text for name, text in _FUNCTIONS.items() if name in own),
        *_promotions(own),
        in_std(" ".join(sorted(std & {*_BUILT_IN, *_TYPES, *_FUNCTIONS}))),
        "namespace std {",
        *_std(std),
        "}",
    ]
    # A template is specialised in the namespace that it really lies in.
    text = _SPECIALISATION.sub(r"\1cuda::", code.text) if std & HEADER_OF.keys() else code.text
    return "\n".join([*parts, text])


def _toolkit(headers: Sequence[str], words: set[str], plain: str) -> Iterator[str]:
    for name in headers:
        if _ALWAYS_DIGESTED.fullmatch(name) or (name.startswith("cuda/") and "cuda" in words):
            yield name
        elif name.startswith("cub/") and any(word == "cub" or word.startswith("CUB_") for word in words):
            yield "cub/cub.cuh" if _CUB_FOR_THE_HOST.fullmatch(name) else name
        elif name.startswith("thrust/") and "thrust::" in plain:
            yield from _THRUST_FOR_THE_DEVICE
    if "cooperative_groups.h" in headers:
        yield from ["cooperative_groups/reduce.h"] * ("reduce" in words)
        yield from ["cooperative_groups/scan.h"] * bool(words & {"inclusive_scan", "exclusive_scan"})


def _libcudacxx(std: set[str]) -> Iterator[str]:
    headers = {HEADER_OF[name] for name in std & HEADER_OF.keys()}
    headers |= {"tuple"} if std & {"tuple_size", "tuple_element"} else set()  # which it declares in std itself
    for name in sorted(headers | (std & {"numbers"})):
        if name == "algorithm":  # older releases keep it under another name
            yield "#if __has_include(<cuda/std/algorithm>)\n#include <cuda/std/algorithm>\n"
            yield "#else\n#include <cuda/std/__algorithm_>\n#endif\n"
        else:
            yield f"#include <cuda/std/{name}>\n"


def _promotions(names: set[str]) -> Iterator[str]:
    """<cmath> takes an integer for a double, and two different types for two doubles. For NVRTC they are ambiguous."""
    yield "template <class T> struct kernelwright_number;"
    for kind in ("bool", "char", "signed char", "unsigned char"):
        yield f"template <> struct kernelwright_number<{kind}> {{ typedef int whole, any; }};"
    for kind in ("short", "int", "long", "long long"):
        for sign in ("signed", "unsigned"):
            yield f"template <> struct kernelwright_number<{sign} {kind}> {{ typedef int whole, any; }};"
    for kind in ("float", "double"):
        yield f"template <> struct kernelwright_number<{kind}> {{ typedef int any; }};"
    for name in (name for name in _OF_ONE_REAL if name in names):
        yield f"template <class T, typename kernelwright_number<T>::whole = 0> auto {name}(T x)"
        yield f"{{ return {name}(double(x)); }}"
    for name, count in (*((name, 2) for name in _OF_TWO_REALS), ("fma", 3)):
        if name in names:
            types = "ABC"[:count]
            head = [*(f"class {t}" for t in types), *(f"typename kernelwright_number<{t}>::any = 0" for t in types)]
            yield f"template <{', '.join(head)}> double {name}({', '.join(f'{t} {t.lower()}' for t in types)})"
            yield f"{{ return {name}({', '.join(f'double({t.lower()})' for t in types)}); }}"


def _std(names: set[str]) -> Iterator[str]:
    yield from (text for name, text in _IN_STD.items() if name in names)
    yield from (f"using ::cuda::std::{name};" for name in sorted(names & HEADER_OF.keys()))
    if "numbers" in names:
        yield "namespace numbers = ::cuda::std::numbers;"
    # libcu++'s overloads for real numbers would be ambiguous beside the device's own, so only the complex ones join.
    for name in sorted(names & _OF_COMPLEX) if "complex" in names else ():
        yield "template <class... A, ::cuda::std::enable_if_t<(::cuda::std::is_class_v<A> || ...), int> = 0>"
        yield f"auto {name}(const A &...a) {{ return ::cuda::std::{name}(a...); }}"
