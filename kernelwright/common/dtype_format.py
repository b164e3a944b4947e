"""numpy's types to and from plain values, for files and for a worker's replies."""

from __future__ import annotations

from typing import Any

import numpy as np

from kernelwright.errors import SetupError

ML_FLOATS = ("bfloat16", "float8_e4m3fn", "float8_e5m2")
"""The floats that come from ml_dtypes. Their `kind` and `str` pass them off as raw bytes, or as no type at all."""


def named_dtype(name: str) -> np.dtype[Any]:
    """ml_dtypes is imported only for a type of its own: that takes time, and a bare node may lack it."""
    if name not in ML_FLOATS:
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise SetupError(f"{name} needs the package ml_dtypes.", "Run: pip install ml_dtypes") from None
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def dtype_to_plain(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return [dtype_to_plain(dtype.base), dtype.shape]
    if dtype.names and dtype.fields:
        members = [dtype.fields[name] for name in dtype.names]
        formats, offsets = [dtype_to_plain(member[0]) for member in members], [member[1] for member in members]
        layout = {"offsets": offsets, "itemsize": dtype.itemsize, "aligned": dtype.isalignedstruct}
        return {"names": dtype.names, "formats": formats, **layout}
    if dtype.type.__name__ in ML_FLOATS:
        return dtype.type.__name__
    if dtype.type.__module__.startswith("ml_dtypes"):
        raise TypeError(f"{dtype} is not supported; of ml_dtypes' types, use {', '.join(ML_FLOATS)}")
    return dtype.str


def dtype_from_plain(plain: Any) -> np.dtype[Any]:
    if isinstance(plain, str):
        return named_dtype(plain)
    if isinstance(plain, list):
        return np.dtype((dtype_from_plain(plain[0]), tuple(plain[1])))
    layout: Any = {**plain, "formats": [dtype_from_plain(entry) for entry in plain["formats"]]}
    dtype: np.dtype[Any] = np.dtype(layout)
    return dtype
