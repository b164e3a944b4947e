"""C's types as numpy's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_NAMED: dict[str, Any] = {
    "bool": np.bool_,
    "_Bool": np.bool_,
    "_Float16": np.float16,
    "__fp16": np.float16,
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


def builtin_dtype(words: list[str]) -> DType | None:
    """The dtype of a type such as `unsigned long int` or `float complex`, if it is built in."""
    plain = [word for word in words if word not in ("complex", "_Complex", "__complex__")]
    if len(plain) < len(words):
        real = builtin_dtype(plain or ["double"])
        return np.dtype(real.char.upper()) if real is not None and real.char in "fdg" else None
    if sorted(words) == ["double", "long"]:
        return np.dtype(np.longdouble)
    if len(words) == 1 and words[0] in _NAMED:
        named: DType = np.dtype(_NAMED[words[0]])
        return named
    if words and set(words) <= {"signed", "unsigned", "char", "short", "int", "long"}:
        size = 1 if "char" in words else 2 if "short" in words else 8 if "long" in words else 4
        return np.dtype(f"{'u' if 'unsigned' in words else 'i'}{size}")
    return None


def device_dtype(name: str, language: str) -> DType | None:
    """The dtype of a type that CUDA or OpenCL adds. A vector such as `float4` is a struct of its lanes."""
    spelled = _DEVICE_TYPE.fullmatch(name)
    if language not in ("cuda", "opencl") or not spelled:
        return None
    element, lanes = np.dtype(_DEVICE_ELEMENTS[spelled[1]]), int(spelled[2] or 0)
    if language == "opencl" and lanes == 3:
        lanes = 4  # it is stored as four
    names = "xyzw"[:lanes] if lanes <= 4 else [f"s{lane:x}" for lane in range(lanes)]
    return np.dtype([(lane, element) for lane in names]) if lanes else element


def same_layout(one: DType, other: DType) -> bool:
    """Whether bytes of one type mean the same as the other. Fields go by position, not name."""
    if one.shape != other.shape or one.itemsize != other.itemsize:
        return False
    ours, theirs = fields(one.base), fields(other.base)
    if not ours or not theirs:
        return one.base == other.base
    return len(ours) == len(theirs) and all(
        at == other_at and same_layout(field, other_field)
        for (_, field, at), (_, other_field, other_at) in zip(ours, theirs, strict=True)
    )


def fields(dtype: DType) -> list[tuple[str, DType, int]]:
    """A struct's fields as (name, dtype, offset); none for any other type."""
    found: Mapping[str, tuple[Any, ...]] = dtype.fields or {}
    return [(name, found[name][0], found[name][1]) for name in dtype.names or ()]


def leaves(array: Array, name: str = "") -> Iterator[tuple[str, Array]]:
    """Writable views of plain numbers: one per struct field, so that padding never counts.

    A complex number's parts lie along one more axis.
    """
    if array.dtype.names:
        for field in array.dtype.names:
            yield from leaves(array[field], f"{name}.{field}")
    elif array.dtype.kind == "c":
        yield name, array[..., np.newaxis].view(array.real.dtype)
    elif array.dtype.kind == "b":
        yield name, array.view(np.uint8)
    else:
        yield name, array
