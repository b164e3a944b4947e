"""What device code takes from the C library's headers, which NVRTC does not have."""

from __future__ import annotations

import math


def _defines(**values: object) -> str:
    return "".join(
        f"#ifndef {name.partition('(')[0]}\n#define {name} {value}\n#endif\n" for name, value in values.items()
    )


def in_std(names: str) -> str:
    return f"namespace std {{ {' '.join(f'using ::{name};' for name in names.split())} }}\n"


def _limits(name: str, bits: int, suffix: str = "") -> str:
    """Of a signed type and its unsigned twin. What is narrower than int is promoted to it."""
    most = 2 ** (bits - 1) - 1
    unsigned = f"{2 * most + 1}{'u' * (bits >= 32)}{suffix}"
    return _defines(
        **{f"{name}_MAX": f"{most}{suffix}", f"{name}_MIN": f"(-{most}{suffix} - 1)", f"U{name}_MAX": unsigned}
    )


_CONSTANTS = {
    "M_E": math.e,
    "M_LOG2E": 1.4426950408889634,
    "M_LOG10E": 0.4342944819032518,
    "M_LN2": 0.6931471805599453,
    "M_LN10": 2.302585092994046,
    "M_PI": math.pi,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 0.3183098861837907,
    "M_2_PI": 0.6366197723675814,
    "M_2_SQRTPI": 1.1283791670955126,
    "M_SQRT2": 1.4142135623730951,
    "M_SQRT1_2": 0.7071067811865476,
}
PRELUDE = (
    _defines(
        INFINITY="__builtin_bit_cast(float, 0x7f800000)",
        NAN="__builtin_bit_cast(float, 0x7fc00000)",
        HUGE_VALF="INFINITY",
        HUGE_VAL="((double)INFINITY)",
        **_CONSTANTS,
        CHAR_BIT=8,
    )
    + _limits("SHRT", 16)
    + _limits("INT", 32)
    + _limits("LONG", 64, "l")
    + _limits("LLONG", 64, "ll")
)
"""The commonest of what nvcc's own headers bring in without being asked."""

_FLOAT = _defines(
    FLT_MAX="3.402823466e+38f",
    FLT_MIN="1.175494351e-38f",
    FLT_TRUE_MIN="1.401298464e-45f",
    FLT_EPSILON="1.192092896e-7f",
    DBL_MAX="1.7976931348623157e+308",
    DBL_MIN="2.2250738585072014e-308",
    DBL_TRUE_MIN="4.9406564584124654e-324",
    DBL_EPSILON="2.220446049250313e-16",
    FLT_RADIX=2,
    FLT_EVAL_METHOD=0,
    **{
        f"{kind}_{name}": f"({value})"
        for kind, values in (("FLT", (24, 6, 9, -125, 128, -37, 38)), ("DBL", (53, 15, 17, -1021, 1024, -307, 308)))
        for name, value in zip(
            ("MANT_DIG", "DIG", "DECIMAL_DIG", "MIN_EXP", "MAX_EXP", "MIN_10_EXP", "MAX_10_EXP"), values, strict=True
        )
    },
)

_WIDTHS = (8, 16, 32, 64)
_KINDS = {8: "char", 16: "short", 32: "int", 64: "long"}
_INTEGERS = {
    **{f"int{kind}{bits}": bits for kind in ("", "_least") for bits in _WIDTHS},
    **{f"int_fast{bits}": 8 if bits == 8 else 64 for bits in _WIDTHS},
    "intptr": 64,
    "intmax": 64,
}
"""Their widths in glibc."""
INTEGER_TYPES = {
    f"{prefix}{name}_t": f"{sign} {_KINDS[bits]}"
    for name, bits in _INTEGERS.items()
    for prefix, sign in (("", "signed"), ("u", "unsigned"))
}
_INTEGER_LIMITS = "".join(_limits(name.upper(), bits, "l" * (bits == 64)) for name, bits in _INTEGERS.items())
_INTEGER_LIMITS += _defines(SIZE_MAX="UINT64_MAX", PTRDIFF_MAX="INT64_MAX", PTRDIFF_MIN="INT64_MIN")
_SUFFIXES = {"INT32": "", "UINT32": "##u", "INT64": "##l", "UINT64": "##ul", "INTMAX": "##l", "UINTMAX": "##ul"}
_SUFFIXES |= dict.fromkeys(("INT8", "UINT8", "INT16", "UINT16"), "")
_FORMATS = _defines(
    **{
        f"PRI{letter}{name[3:].strip('_').upper()}": f'"{"l" * (bits == 64)}{letter}"'
        for name, bits in _INTEGERS.items()
        for letter in "diouxX"
    }
)

_EXACT = [name for name in INTEGER_TYPES if not any(w in name for w in ("least", "fast", "max"))]
# libcu++ declares these too, and takes long long for 64 bits.
_STDINT = "".join(f"typedef {INTEGER_TYPES[name].replace('long', 'long long')} {name};\n" for name in _EXACT)
_STDINT += in_std(" ".join(_EXACT)) + _INTEGER_LIMITS
_CMATH = in_std("abs fabs sqrt exp exp2 log log2 pow sin cos tan tanh erf floor ceil fma fmin fmax isnan isinf")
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
    "cstddef": in_std("size_t ptrdiff_t"),
}
"""For a source that is compiled as it is written. They hold only what is common, and costs no time."""

ALL_MACROS = (
    PRELUDE
    + _INTEGER_LIMITS
    + _defines(
        **{name + suffix: f"{value}{suffix}" for name, value in _CONSTANTS.items() for suffix in "fl"},
        **{f"{name}_C(value)": f"value{suffix}" for name, suffix in _SUFFIXES.items()},
        **{"offsetof(type, member)": "((size_t)__INTADDR__(&((type *)0)->member))"},
        **{f"FP_{kind}": n for n, kind in enumerate(("NAN", "INFINITE", "ZERO", "SUBNORMAL", "NORMAL"))},
        MAXFLOAT="3.402823466e+38f",
        SCHAR_MAX=127,
        SCHAR_MIN="(-128)",
        UCHAR_MAX=255,
        CHAR_MAX="((char)-1 < 0 ? SCHAR_MAX : UCHAR_MAX)",
        CHAR_MIN="((char)-1 < 0 ? SCHAR_MIN : 0)",
        SSIZE_MAX="LONG_MAX",
        PATH_MAX=4096,
        RAND_MAX="INT_MAX",
        EXIT_SUCCESS=0,
        EXIT_FAILURE=1,
        EOF="(-1)",
        BUFSIZ=8192,
    )
)
"""All that a source may count on with no #include."""
_LONG_DOUBLE = _defines(**{f"LDBL_{name}": f"__LDBL_{name}__" for name in ("MAX", "MIN", "EPSILON", "MANT_DIG", "DIG")})
MACRO_HEADERS = {
    **dict.fromkeys(("assert.h", "limits.h", "math.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h"), ""),
    **dict.fromkeys(("float.h", "cfloat"), _FLOAT + _LONG_DOUBLE),
    **dict.fromkeys(("inttypes.h", "cinttypes"), _FORMATS),
    **{f"c{name}": f"#include <{name}.h>\n" for name in ("errno", "fenv", "signal", "time")},
}
"""For the host's preprocessor: what each adds to ALL_MACROS."""
