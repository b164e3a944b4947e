"""Keeps numpy's linear algebra on one thread while the model works.

Its matrices are small, so more threads only slow it, severalfold on a busy machine. They also
spin for a while afterwards, on the cores where a kernel is about to be timed.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numpy.linalg import _umath_linalg


@contextmanager
def one_thread() -> Iterator[None]:
    """Does nothing unless numpy uses OpenBLAS, as its Linux wheels do."""
    get_count, set_count = _openblas("get_num_threads"), _openblas("set_num_threads")
    if get_count is None or set_count is None:
        yield
        return
    before = get_count()
    set_count(1)
    try:
        yield
    finally:
        set_count(before)


@functools.cache
def _openblas(name: str) -> Any:
    library = ctypes.CDLL(_umath_linalg.__file__)
    spellings = (
        f"{prefix}openblas_{name}{suffix}" for prefix, suffix in itertools.product(("scipy_", ""), ("64_", ""))
    )
    return next((getattr(library, spelling) for spelling in spellings if hasattr(library, spelling)), None)
