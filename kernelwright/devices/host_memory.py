"""Copies, compares and digests contiguous arrays, with no temporaries, and on every core where they are large."""

from __future__ import annotations

import ctypes
import functools
import operator
import secrets
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from kernelwright.devices.cpu.facts import NATIVE, describe_cpu, usable_cores
from kernelwright.kernel.dtypes import Array
from kernelwright.sandbox.tools import build_tool

T = TypeVar("T")

DIGEST_KEY = secrets.randbits(64) | 1
"""New in each process, so that no kernel can be written to collide."""
_PIECE_BYTES = 4 * 2**20
_MAX_THREADS = 8
_MADV_POPULATE_WRITE = 23
_ADDRESS, _SIZE, _WORD = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint64

_libc = ctypes.CDLL(None)
_libc.memcmp.argtypes = (_ADDRESS, _ADDRESS, _SIZE)
_libc.madvise.argtypes = (_ADDRESS, _SIZE, ctypes.c_int)


def bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def same_bytes(one: Array, other: Array) -> bool:
    if one.nbytes != other.nbytes:
        return False
    ours, theirs = one.ctypes.data, other.ctypes.data
    return not any(_in_pieces(one.nbytes, lambda at, size: _libc.memcmp(ours + at, theirs + at, size)))


def copy_into(target: Array, source: Array) -> None:
    """Over the start of `target`."""
    assert target.nbytes >= source.nbytes
    to, origin = target.ctypes.data, source.ctypes.data
    _in_pieces(source.nbytes, lambda at, size: ctypes.memmove(to + at, origin + at, size))


def copy_of(array: Array) -> Array:
    """numpy's own copy leaves out a struct's padding, which would spoil comparisons of bytes."""
    made = np.empty(array.shape, array.dtype)
    copy_into(made, array)
    return made


def clear(array: Array) -> None:
    start = array.ctypes.data
    _in_pieces(array.nbytes, lambda at, size: ctypes.memset(start + at, 0, size))


def populate(pages: Array) -> None:
    """Only saves time: before Linux 5.14, each page comes with its first use."""
    _libc.madvise(pages.ctypes.data, pages.nbytes, _MADV_POPULATE_WRITE)


def digest(array: Array) -> int:
    """What a device's digest kernel gives for the same bytes."""
    start, of_piece = array.ctypes.data, _library().digest
    pieces = _in_pieces(array.nbytes, lambda at, size: int(of_piece(start + at, size, at // 8, DIGEST_KEY)))
    return functools.reduce(operator.xor, pieces)


def evict_from_caches(array: Array) -> None:
    _library().evict(array.ctypes.data, array.nbytes)


def _in_pieces(size: int, work: Callable[[int, int], T]) -> list[T]:
    """`work` takes an offset and a length, and must release the interpreter's lock."""
    if size < 2 * _PIECE_BYTES:
        return [work(0, size)]
    threads = min(usable_cores(), _MAX_THREADS)
    step = -(-size // (threads * _PIECE_BYTES)) * _PIECE_BYTES
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda at: work(at, min(step, size - at)), range(0, size, step)))


@functools.cache
def _library() -> ctypes.CDLL:
    # Machines may share a home, and a tool is known by its flags.
    processor = describe_cpu()
    flags = ["-O3", NATIVE, f"-DPROCESSOR={zlib.crc32(repr(processor).encode())}", "-shared", "-fPIC", "-nostdlib"]
    if "avx512f" in processor["instruction_sets"]:
        flags.append("-mprefer-vector-width=512")  # or else multiplying, not memory, sets the pace
    library = ctypes.CDLL(str(build_tool(Path(__file__).with_suffix(".c"), flags)))
    library.digest.argtypes, library.digest.restype = (_ADDRESS, _SIZE, _WORD, _WORD), _WORD
    library.evict.argtypes = (_ADDRESS, _SIZE)
    return library
