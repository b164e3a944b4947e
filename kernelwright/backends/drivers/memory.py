"""A driver's view of the arena."""

import ctypes
import mmap
from typing import Any

import numpy as np

_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def map_arena(fd: int, size: int) -> Any:
    """Its first `size` bytes as an array. Every page is present, so that no launch pays for a fault."""
    return np.frombuffer(mmap.mmap(fd, size, mmap.MAP_SHARED | mmap.MAP_POPULATE), np.uint8)


def allow_only(arena: Any, accessible: list[list[int]]) -> None:
    """A kernel that runs on the processor faults outside these (offset, length) pairs."""
    _mprotect(arena.ctypes.data, arena.size, 0)
    for offset, length in accessible:
        _mprotect(arena.ctypes.data + offset, length, mmap.PROT_READ | mmap.PROT_WRITE)
