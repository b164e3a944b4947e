"""Lets NVRTC compile a file that was written for nvcc. It has no host headers, and refuses host functions."""

from __future__ import annotations

import re

from kernelwright.kernel.source import without_comments
from kernelwright.kernel.syntax import parse, statement_start, walk, without_directives


def _defines(**values: object) -> str:
    return "".join(f"#ifndef {name}\n#define {name} {value}\n#endif\n" for name, value in values.items())


def _in_std(names: str) -> str:
    return f"namespace std {{ {' '.join(f'using ::{name};' for name in names.split())} }}\n"


PRELUDE = _defines(
    INFINITY="__builtin_bit_cast(float, 0x7f800000)",
    NAN="__builtin_bit_cast(float, 0x7fc00000)",
    HUGE_VALF="INFINITY",
    HUGE_VAL="((double)INFINITY)",
    M_E=2.718281828459045,
    M_LOG2E=1.4426950408889634,
    M_LOG10E=0.4342944819032518,
    M_LN2=0.6931471805599453,
    M_LN10=2.302585092994046,
    M_PI=3.141592653589793,
    M_PI_2=1.5707963267948966,
    M_PI_4=0.7853981633974483,
    M_1_PI=0.3183098861837907,
    M_2_PI=0.6366197723675814,
    M_2_SQRTPI=1.1283791670955126,
    M_SQRT2=1.4142135623730951,
    M_SQRT1_2=0.7071067811865476,
    CHAR_BIT=8,
    SHRT_MAX=2**15 - 1,
    SHRT_MIN="(-SHRT_MAX - 1)",
    INT_MAX=2**31 - 1,
    INT_MIN="(-INT_MAX - 1)",
    UINT_MAX=f"{2**32 - 1}u",
    LLONG_MAX=f"{2**63 - 1}ll",
    LLONG_MIN="(-LLONG_MAX - 1)",
    ULLONG_MAX=f"{2**64 - 1}ull",
)
"""What nvcc's own headers bring in without being asked."""

_FLOAT = _defines(
    FLT_MAX="3.402823466e+38f",
    FLT_MIN="1.175494351e-38f",
    FLT_EPSILON="1.192092896e-7f",
    DBL_MAX="1.7976931348623157e+308",
    DBL_MIN="2.2250738585072014e-308",
    DBL_EPSILON="2.220446049250313e-16",
)
_INTEGERS = {"int8_t": "char", "int16_t": "short", "int32_t": "int", "int64_t": "long long", "intptr_t": "long long"}
_STDINT = "".join(
    f"typedef signed {kind} {name}; typedef unsigned {kind} u{name};\n" for name, kind in _INTEGERS.items()
)
_STDINT += _in_std(" ".join(f"{name} u{name}" for name in _INTEGERS))
_STDINT += _defines(INT32_MAX="INT_MAX", INT32_MIN="INT_MIN", UINT32_MAX="UINT_MAX", UINT64_MAX="ULLONG_MAX")
_CMATH = _in_std("abs fabs sqrt exp exp2 log log2 pow sin cos tan tanh erf floor ceil fma fmin fmax isnan isinf")
_EMPTY = """
assert.h limits.h math.h stddef.h stdio.h stdlib.h string.h time.h unistd.h sys/time.h cassert climits cstdio cstdlib
cstring ctime chrono fstream iomanip iostream random string vector cuda.h cuda_runtime.h cuda_runtime_api.h
device_launch_parameters.h
"""
HEADERS = {
    **dict.fromkeys(_EMPTY.split(), ""),
    **dict.fromkeys(("float.h", "cfloat"), _FLOAT),
    **dict.fromkeys(("stdint.h", "cstdint"), _STDINT),
    "cmath": _CMATH,
    "cstddef": _in_std("size_t ptrdiff_t"),
}
"""What device code commonly takes from the host's headers. Anything more fails to compile, and goes to nvcc."""

_FOR_THE_DEVICE = frozenset({"__global__", "__device__", "constexpr", "consteval"})


def without_host_functions(code: str) -> str:
    """Every line keeps its number, and every directive stays."""
    # Blanking keeps offsets in characters; the parser counts bytes, so it gets one byte for each.
    plain = without_directives(code).encode("ascii", "replace").decode()
    macros = set(re.findall(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)", without_comments(code)))
    kept = list(code)
    for node in walk(parse(plain, "cuda"), skip=("compound_statement", "field_declaration_list")):
        body = node.child_by_field_name("body") if node.type == "function_definition" else None
        if body is None:
            continue
        start = statement_start(plain, node.start_byte)
        before_parameters = set(re.findall(r"\w+", plain[start : body.start_byte].rpartition("(")[0]))
        # A macro may stand for __device__.
        if before_parameters.isdisjoint(_FOR_THE_DEVICE | macros):
            for at in range(start, node.end_byte):
                if not plain[at].isspace():
                    kept[at] = " "
    return "".join(kept)
