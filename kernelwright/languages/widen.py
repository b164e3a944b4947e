"""Rewrites a kernel to compute in wider precision. Its answers serve as the truth."""

from __future__ import annotations

import re

from kernelwright.kernel.dtypes import DType, fields
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import without_comments

_MATH_NAMES = """
acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1 fabs fdim
floor fma fmax fmin fmod frexp hypot ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf
nearbyint pow remainder rint round scalbn sin sincos sinh sqrt tan tanh tgamma trunc cabs cacos carg casin
catan ccos ccosh cexp cimag clog conj cpow creal csin csinh csqrt ctan ctanh
"""
_MATH = frozenset(_MATH_NAMES.split())
_HALF = ("_Float16", "__fp16")
# Code that depends on a float's size or bits would compile, and compute nonsense.
_DEPENDS_ON_BITS = re.compile(
    r"\b(?:union|vector_size|ext_vector_type|reinterpret_cast|bit_cast|asm|__asm__|nextafterf?|__m\d+\w*"
    r"|_mm\w+|float\d+x\d+_t)\b|\*\s*\)\s*&"
)
_TOKEN = re.compile(
    r"""^[ \t]*\#[ \t]*(?:include|line)[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'"""
    r"|\blong\s+double\b|[A-Za-z_]\w*|\.?\d(?:[eEpP][+-]|[\w.])*",
    re.MULTILINE,
)
_FLOAT_LITERAL = re.compile(r"(?:\d*\.\d*(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+|0[xX][\w.]+[pP][+-]?\d+)([fF]?)")
_DEVICE_MATH = _MATH | {"rsqrt", "rcbrt", "powr", "sinpi", "cospi", "erfinv", "normcdf"}
_FLOAT_TYPE = re.compile(r"(?:convert_|make_)?float\d*(?:_rt[ezpn])?")
_FLOAT_CONSTANT = re.compile(r"FLT_(?:MAX|MIN|EPSILON)|MAXFLOAT|INFINITY|NAN|HUGE_VALF|M_\w+_F")
# The last is memory whose size is given in bytes, and so would not grow.
_DEVICE_DEPENDS_ON_BITS = re.compile(
    r"\b(?:as_float\d*|as_u?int\d*|__\w+_as_\w+|atomic_(?:cmp)?xchg|atomicCAS|wmma)\b"
    r"|\bdefine\s+(?:shared_memory_bytes|local_bytes_\w+)\b(?!.*sizeof)"
)
_DEVICE_PRELUDE = """\
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define kernelwright_divide(a, b) ((a) / (b))
"""


def widen(code: str, signature: Signature) -> str | None:
    """None where the kernel has no floats, or cannot be widened safely."""
    text = without_comments(code)
    passed = {char for parameter in signature.slots for char in _type_chars(parameter.dtype)}
    if passed & set("gG?") or _DEPENDS_ON_BITS.search(text):
        return None
    # `long double` is slow, so doubles stay as they are where only floats come out.
    doubles_too = bool(passed & set("dD")) or not re.search(r"\b(?:float|_Float16|__fp16)\b", text)

    def wider(match: re.Match[str]) -> str:
        token = match[0]
        if token in ("float", *_HALF):
            return "double"
        if literal := _FLOAT_LITERAL.fullmatch(token):
            # The constant keeps its value, which is part of the specification.
            return f"((double){token})" if literal[1] else f"((long double){token})" if doubles_too else token
        if token == "double" and doubles_too:
            return "long double"
        if token in ("CMPLXF", "CMPLX"):
            return "CMPLXL" if doubles_too else "CMPLX"
        is_call = text[match.end() : match.end() + 20].lstrip().startswith("(")
        name = token.removeprefix("__builtin_")
        if is_call and name in _MATH:
            qualified = text.endswith(("::", "."), 0, match.start())  # C++ picks the overload itself
            return f"{token}l" if doubles_too and not qualified else token
        return token[:-1] if is_call and name.endswith("f") and name[:-1] in _MATH else token

    widened = _TOKEN.sub(wider, text)
    return widened if widened != text else None


def widen_for_device(code: str, signature: Signature) -> str | None:
    """Floats become doubles, which are the widest that a device has."""
    text = without_comments(code)
    passed = {char for parameter in signature.slots for char in _type_chars(parameter.dtype)}
    if passed & set("dD?") or _DEPENDS_ON_BITS.search(text) or _DEVICE_DEPENDS_ON_BITS.search(text):
        return None

    def wider(match: re.Match[str]) -> str:
        token = match[0]
        literal = _FLOAT_LITERAL.fullmatch(token)
        if (literal and literal[1]) or _FLOAT_CONSTANT.fullmatch(token):
            return f"((double){token})"
        if _FLOAT_TYPE.fullmatch(token):
            return token.replace("float", "double")
        if not text[match.end() : match.end() + 20].lstrip().startswith("("):
            return token
        if token in ("__fdividef", "native_divide", "half_divide"):
            return "kernelwright_divide"
        name = re.sub(r"^(?:native_|half_|__)", "", token)
        return next((plain for plain in (name, name.removesuffix("f")) if plain in _DEVICE_MATH), token)

    widened = _TOKEN.sub(wider, text)
    return _DEVICE_PRELUDE + widened if widened != text else None


def widen_name(name: str) -> str:
    """A template's instance, such as `sum<float, 4>`, is widened with its source."""
    return re.sub(r"(?<=[<, ])float(?=\d*\b)", "double", name)


def _type_chars(dtype: DType | None) -> set[str]:
    """'?' stands for untyped memory."""
    if dtype is None:
        return {"?"}
    members = fields(dtype.base)
    own = {str(dtype.base.char)} - {"?"}
    return {char for _, field, _ in members for char in _type_chars(field)} if members else own
