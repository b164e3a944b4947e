"""C's types as numpy's."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kernelwright.common.dtype_format import ML_FLOATS, named_dtype

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

POINTER: DType = np.dtype([("<pointer>", np.uint64)], align=True)
"""See nesting.py for what one holds. No C name begins with `<`, and a field whose name does holds no plain number."""
UNION = "bytes of a union"
"""The one field of a union whose members differ in type."""

_NAMED: dict[str, Any] = {
    "bool": np.bool_,
    "_Bool": np.bool_,
    "_Float16": np.float16,
    "__fp16": np.float16,
    "float16_t": np.float16,
    **dict.fromkeys(["__bf16", "bfloat16_t"], "bfloat16"),
    "_Float32": np.float32,
    "_Float64": np.float64,
    "float": np.float32,
    "double": np.float64,
    "uint": np.uint32,
    "byte": np.uint8,
    **dict.fromkeys(["size_t", "uintptr_t", "uintmax_t"], np.uint64),
    **dict.fromkeys(["ssize_t", "ptrdiff_t", "intptr_t", "intmax_t", "off_t"], np.int64),
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
_DEVICE_ELEMENTS = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8"},
    **{"ulong": "u8", "longlong": "i8", "ulonglong": "u8", "half": "f2", "__half": "f2", "float": "f4", "double": "f8"},
}
_DEVICE_TYPE = re.compile(rf"({'|'.join(_DEVICE_ELEMENTS)})(1|2|3|4|8|16)?")
_CUDA_TYPES = {
    **dict.fromkeys(["cuComplex", "cuFloatComplex", "cufftComplex"], ("f4", 2)),
    **dict.fromkeys(["cuDoubleComplex", "cufftDoubleComplex"], ("f8", 2)),
    **dict.fromkeys(["cudaError_t", "cudaError", "CUresult", "cublasStatus_t"], ("i4", 0)),
    **{"cufftReal": ("f4", 0), "cufftDoubleReal": ("f8", 0), "nv_half": ("f2", 0), "nv_half2": ("f2", 2)},
    **dict.fromkeys(["__nv_bfloat16", "nv_bfloat16"], ("bfloat16", 0)),
    **dict.fromkeys(["__nv_bfloat162", "nv_bfloat162"], ("bfloat16", 2)),
    **{
        f"__nv_fp8{suffix}_{layout}": (element, lanes)
        for layout, element in (("e4m3", "float8_e4m3fn"), ("e5m2", "float8_e5m2"))
        for suffix, lanes in (("", 0), ("x2", 2), ("x4", 4))
    },
}
"""Each with its element and its lanes."""
_BARE_ML_FLOAT = re.compile(rf"(?<!')\b(?:{'|'.join(ML_FLOATS)})\b")


def is_float(dtype: DType) -> bool:
    """Use this and not `kind`, by which bfloat16 is raw bytes."""
    return dtype.kind == "f" or dtype.type.__name__ in ML_FLOATS


def float_info(dtype: DType) -> np.finfo[Any]:
    """`np.finfo`, for every type that `is_float`."""
    if dtype.type.__name__ not in ML_FLOATS:
        return np.finfo(dtype)
    import ml_dtypes

    info: np.finfo[Any] = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    return info


def promoted(values: Array) -> Array:
    """Floats as float32 at least. Arithmetic in a narrower type would round, or overflow, as much as it measures."""
    return values.astype(np.float32) if is_float(values.dtype) and values.itemsize < 4 else values


def saturated(values: Array, dtype: DType) -> Array:
    """Within the range of `dtype`, if that is a float8. CUDA's conversions stop there; numpy's give NaN or infinity."""
    if not is_float(dtype) or dtype.itemsize > 1:
        return values
    largest = float(float_info(dtype).max)
    return np.asarray(np.clip(values, -largest, largest))


def needs_ml_dtypes(dtype: DType) -> bool:
    return dtype.base.type.__name__ in ML_FLOATS or any(needs_ml_dtypes(field) for _, field, _ in fields(dtype.base))


def as_python(dtype: DType) -> str:
    """The type as a script writes it."""
    if dtype.names:
        return "np.dtype({})".format(_BARE_ML_FLOAT.sub(r"ml_dtypes.\g<0>", str(dtype)))
    return f"{'ml_dtypes' if needs_ml_dtypes(dtype) else 'np'}.{dtype.type.__name__}"


def builtin_dtype(words: list[str]) -> DType | None:
    """The dtype of a type such as `unsigned long int` or `float complex`, if it is built in."""
    plain = [word for word in words if word not in ("complex", "_Complex", "__complex__")]
    if len(plain) < len(words):
        real = builtin_dtype(plain or ["double"])
        return np.dtype(real.char.upper()) if real is not None and real.char in "fdg" else None
    if sorted(words) == ["double", "long"]:
        return np.dtype(np.longdouble)
    if len(words) == 1 and words[0] in _NAMED:
        named = _NAMED[words[0]]
        return named_dtype(named if isinstance(named, str) else np.dtype(named).name)
    if words and set(words) <= {"signed", "unsigned", "char", "short", "int", "long"}:
        size = 1 if "char" in words else 2 if "short" in words else 8 if "long" in words else 4
        return np.dtype(f"{'u' if 'unsigned' in words else 'i'}{size}")
    return None


def device_dtype(name: str, language: str) -> DType | None:
    """The dtype of a type that CUDA or OpenCL adds. A vector such as `float4` is a struct of its lanes."""
    if language == "cuda" and name in _CUDA_TYPES:
        element_name, lanes = _CUDA_TYPES[name]
    elif language in ("cuda", "opencl") and (spelled := _DEVICE_TYPE.fullmatch(name)):
        element_name, lanes = _DEVICE_ELEMENTS[spelled[1]], int(spelled[2] or 0)
    else:
        return None
    element = named_dtype(element_name)
    if language == "opencl" and lanes == 3:
        lanes = 4  # it is stored as four
    names = "xyzw"[:lanes] if lanes <= 4 else [f"s{lane:x}" for lane in range(lanes)]
    return np.dtype([(lane, element) for lane in names]) if lanes else element


def same_layout(one: DType, other: DType) -> bool:
    """Whether bytes of one type mean the same as the other. Fields go by position, not name."""
    if one.shape != other.shape or one.itemsize != other.itemsize:
        return False
    ours, theirs = fields(one.base), fields(other.base)
    if not ours or not theirs or POINTER in (one.base, other.base):
        return one.base == other.base
    return len(ours) == len(theirs) and all(
        at == other_at and same_layout(field, other_field)
        for (_, field, at), (_, other_field, other_at) in zip(ours, theirs, strict=True)
    )


def fields(dtype: DType) -> list[tuple[str, DType, int]]:
    """A struct's fields as (name, dtype, offset); none for any other type."""
    found: Mapping[str, tuple[Any, ...]] = dtype.fields or {}
    return [(name, found[name][0], found[name][1]) for name in dtype.names or ()]


@functools.lru_cache(maxsize=256)
def numbers_in(dtype: DType) -> tuple[tuple[int, DType], ...]:
    """The offset and type of each plain number or pointer, however the fields are grouped and named."""
    base = dtype.base
    if base.names and base != POINTER:
        own = [(at + inner, kind) for _, field, at in fields(base) for inner, kind in numbers_in(field)]
    elif base.kind == "c" or (base.type is np.void and not base.names):
        part = np.dtype(base.char.lower() if base.kind == "c" else np.uint8)
        own = [(at, part) for at in range(0, base.itemsize, part.itemsize)]
    else:
        own = [(0, base)]
    return tuple((start + at, kind) for start in range(0, dtype.itemsize, base.itemsize or 1) for at, kind in own)


def has_field(dtype: DType, name: str) -> bool:
    """At any depth."""
    return any(own == name or has_field(field, name) for own, field, _ in fields(dtype.base))


def leaves(array: Array, name: str = "") -> Iterator[tuple[str, Array]]:
    """Writable views of plain numbers: one per struct field, so that padding never counts.

    A complex number's parts lie along one more axis, and so do raw bytes. Pointers are left out.
    """
    if array.dtype.names:
        for field in array.dtype.names:
            if not field.startswith("<"):
                yield from leaves(array[field], f"{name}.{field}")
    elif array.dtype.type is np.void:
        yield name, array[..., np.newaxis].view(np.uint8)
    elif array.dtype.kind == "c":
        yield name, array[..., np.newaxis].view(array.real.dtype)
    elif array.dtype.kind == "b":
        yield name, array.view(np.uint8)
    else:
        yield name, array
