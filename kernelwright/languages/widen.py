"""Rewrites a kernel to compute in wider precision. Its answers serve as the truth."""

from __future__ import annotations

import re

from kernelwright.kernel.dtypes import UNION, DType, fields
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.source import without_comments

_MATH_NAMES = """
acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 expm1 fabs fdim
floor fma fmax fmin fmod frexp hypot ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf
nearbyint pow remainder rint round scalbn sin sincos sinh sqrt tan tanh tgamma trunc cabs cacos carg casin
catan ccos ccosh cexp cimag clog conj cpow creal csin csinh csqrt ctan ctanh
"""
_MATH = frozenset(_MATH_NAMES.split())
_HALF = ("_Float16", "__fp16", "__bf16")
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
_SINGLE_COMPLEX = re.compile(r"(make_)?cu(?:Float|fft)?Complex|(cuC(?:real|imag|onj|add|sub|mul|div|abs|fma))f")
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
# Narrow floats: half, bfloat16 and float8. Without a header or an argument of such a type, `half` is any name.
_NARROW_CHARS = frozenset("eE45")
_NARROW_HEADER = re.compile(r"\b(?:cuda_(?:fp16|bf16|fp8)\.h|cl_khr_fp16)\b")
_NARROW_TYPE = re.compile(r"(?:__)?(?:(?:nv_)?half|nv_bfloat16|nv_fp8_e4m3|nv_fp8_e5m2)(\d*)")
_NARROW_NAME = re.compile(
    r"(?:__|make_)\w*(?:half|halves|bfloat16|fp8)\w*|__h(?!ost__|iloint)\w+|__(?:low|high)\w+|CUDART_\w+_[BF][FP]16"
    r"|h2?(?:r?sqrt|rcp|exp(?:2|10)?|log(?:2|10)?|sin|cos|tanh|floor|ceil|rint|trunc)(?:_approx)?"
)
_POINTER_CAST = re.compile(
    r"[(<]\s*(?:(?:const|volatile|(?:__)?global|(?:__)?local)\s+)*(\w[\w ]*?)(?:\s+const)?\s*\*\s*[)>]"
)
_NARROW_OPERATIONS = {
    **{"add": "a + b", "sub": "a - b", "mul": "a * b", "div": "a / b", "fma": "a * b + c", "neg": "-a"},
    **{"abs": "fabs(a)", "max": "fmax(a, b)", "min": "fmin(a, b)"},
}
_NARROW_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_NARROW_CONVERSIONS = {
    r"__(?:float|double|u?int|u?short|u?ll)2@(?:_rn)?|__@2float": "double {}(double a) {{ return a; }}",
    r"__@22float2|__float22@2_rn": "double2 {}(double2 a) {{ return a; }}",
    r"__float2@2_rn|__@2@2": "double2 {}(double a) {{ return make_double2(a, a); }}",
    r"__floats2@2_rn|__halves2@2|make_@2": "double2 {}(double a, double b) {{ return make_double2(a, b); }}",
    r"__low2(?:float|@)": "double {}(double2 a) {{ return a.x; }}",
    r"__high2(?:float|@)": "double {}(double2 a) {{ return a.y; }}",
}
"""By a pattern of their names, in which @ is the type."""


def widen(code: str, signature: Signature) -> str | None:
    """None where the kernel has no floats, or cannot be widened safely."""
    text = without_comments(code)
    passed = {char for parameter in signature.slots for char in _type_chars(parameter.dtype)}
    if passed & set("gG?") or _DEPENDS_ON_BITS.search(text):
        return None
    # `long double` is slow, so doubles stay as they are where only floats come out.
    doubles_too = bool(passed & set("dD")) or not re.search(r"\b(?:float|_Float16|__fp16|__bf16)\b", text)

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
    """Floats become doubles, which are the widest that a device has. So do half, bfloat16 and float8."""
    text = without_comments(code)
    passed = {char for parameter in signature.slots for char in _type_chars(parameter.dtype)}
    if passed & set("dD?") or _DEPENDS_ON_BITS.search(text) or _DEVICE_DEPENDS_ON_BITS.search(text):
        return None
    # OpenCL's vload_half only stores halves: the arithmetic is in floats, and widening those is enough.
    has_narrow = passed & _NARROW_CHARS or _NARROW_HEADER.search(text)
    original = text
    if has_narrow and not re.search(r"\bv(?:load|store)a?_half", text):
        if (without_narrow := _widen_narrow(text)) is None:
            return None
        text = without_narrow

    def wider(match: re.Match[str]) -> str:
        token = match[0]
        literal = _FLOAT_LITERAL.fullmatch(token)
        if (literal and literal[1]) or _FLOAT_CONSTANT.fullmatch(token):
            return f"((double){token})"
        if single := _SINGLE_COMPLEX.fullmatch(token):
            return single[2] or f"{single[1] or ''}cuDoubleComplex"
        if _FLOAT_TYPE.fullmatch(token):
            return token.replace("float", "double")
        if not text[match.end() : match.end() + 20].lstrip().startswith("("):
            return token
        if token in ("__fdividef", "native_divide", "half_divide"):
            return "kernelwright_divide"
        name = re.sub(r"^(?:native_|half_|__)", "", token)
        return next((plain for plain in (name, name.removesuffix("f")) if plain in _DEVICE_MATH), token)

    widened = _TOKEN.sub(wider, text)
    return _DEVICE_PRELUDE + widened if widened != original else None


def widen_name(name: str) -> str:
    """A template's instance, such as `sum<float, 4>`, is widened with its source."""
    return re.sub(rf"(?<=[<, ])(?:float(\d*)|{_NARROW_TYPE.pattern})\b", r"double\1\2", name)


def _widen_narrow(text: str) -> str | None:
    """With doubles for narrow floats, and stand-ins for their functions. None if one has no stand-in."""
    # Eight halves may be loaded as one float4, but eight doubles are not one double4.
    if not all(_NARROW_TYPE.fullmatch(target) for target in _POINTER_CAST.findall(text)):
        return None
    stand_ins: dict[str, str | None] = {}

    def wider(match: re.Match[str]) -> str:
        token = match[0]
        if narrow := _NARROW_TYPE.fullmatch(token):
            return f"double{narrow[1]}"
        if not _NARROW_NAME.fullmatch(token):
            return token
        stand_ins[token] = _stand_in(token, f"kernelwright_{token}")
        return f"kernelwright_{token}"

    widened = _TOKEN.sub(wider, text)
    if None in stand_ins.values():
        return None
    return "".join(f"__device__ inline {function}\n" for function in stand_ins.values()) + widened


def _stand_in(function: str, name: str) -> str | None:
    """One of CUDA's functions of narrow floats, defined for doubles as `name`."""
    for pattern, definition in _NARROW_CONVERSIONS.items():
        if re.fullmatch(pattern.replace("@", "(?:half|bfloat16)"), function):
            return definition.format(name)
    if operator := _NARROW_COMPARISONS.get(function.removeprefix("__h")):
        return f"bool {name}(double a, double b) {{ return a {operator} b; }}"
    if (call := re.fullmatch(r"__h(2?)([a-z]+)(2?)(?:_rn)?", function)) and call[2] in _NARROW_OPERATIONS:
        formula, is_pair = _NARROW_OPERATIONS[call[2]], bool(call[1] or call[3])
    elif call := re.fullmatch(r"h(2?)([a-z]+\d*)", function):
        formula, is_pair = "1 / a" if call[2] == "rcp" else f"{call[2]}(a)", bool(call[1])
    else:
        return None
    kind = "double2" if is_pair else "double"
    parameters = ", ".join(f"{kind} {operand}" for operand in re.findall(r"\b[abc]\b", formula))
    if is_pair:
        lanes = (re.sub(r"\b[abc]\b", rf"\g<0>.{lane}", formula) for lane in "xy")
        formula = f"make_double2({', '.join(lanes)})"
    return f"{kind} {name}({parameters}) {{ return {formula}; }}"


def _type_chars(dtype: DType | None) -> set[str]:
    """'?' stands for untyped memory."""
    if dtype is None or dtype.base.names == (UNION,):
        return {"?"}
    members = fields(dtype.base)
    own = {str(dtype.base.char)} - {"?"}
    return {char for _, field, _ in members for char in _type_chars(field)} if members else own
