"""The bytes that a CUDA call gets for each argument, inside the sandbox."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from kernelwright.devices.driver import WORKING

Locate = Callable[[str, int, int, str], int]
"""From a buffer, an offset, a size and a parameter's name to that array's address on the device."""
Read = Callable[[str, int, int], bytes]
"""From a buffer, an offset and a size to the bytes there."""
Write = Callable[[str, int, bytes], None]
"""Puts bytes at an offset of a buffer."""
_ELSEWHERE = 2**64 - 1
_Range = tuple[int, int, int]
"""Its start before a move, its size, and its start after it."""


@contextmanager
def passed_values(call: dict[str, Any], locate: Locate, read: Read, write: Write) -> Iterator[list[bytes]]:
    """Inside it, pointers within the arguments are addresses; before and after, offsets. Leave it on an idle device."""
    if not (pointers := call.get("pointers")):
        yield _values(call, locate, [])
        return
    known: dict[tuple[str, int], int] = {}

    def locate_once(buffer: str, offset: int, size: int, name: str) -> int:
        if (buffer, offset) not in known:
            known[buffer, offset] = locate(buffer, offset, size, name)
        return known[buffer, offset]

    # A row's own address, where it has one, takes the place of that within the array of all rows.
    there = [
        [(at, n, locate_once(WORKING, at, n, name)) for at, n, name in pointers[key]] for key in ("arrays", "rows")
    ]
    back = [[(address, size, at) for at, size, address in ranges] for ranges in there]
    _move_tables(pointers["tables"], there, read, write)
    yield _values(call, locate_once, there)
    _move_tables(pointers["tables"], back, read, write)


def _values(call: dict[str, Any], locate: Locate, moves: Sequence[list[_Range]]) -> list[bytes]:
    names = call.get("names") or ["" for _ in call["arguments"]]
    return [_value(locate, moves, name, *argument) for name, argument in zip(names, call["arguments"], strict=True)]


def _value(locate: Locate, moves: Sequence[list[_Range]], name: str, kind: str, what: str, *where: Any) -> bytes:
    if kind == "array":
        return locate(what, where[0], where[1], name).to_bytes(8, sys.byteorder)
    return _moved(bytes.fromhex(what), np.array(where[0]), moves) if kind == "struct" else bytes.fromhex(what)


def _move_tables(tables: list[Any], moves: Sequence[list[_Range]], read: Read, write: Write) -> None:
    for offset, size, runs in tables:
        places = np.concatenate([np.arange(first, first + count * stride, stride) for first, count, stride in runs])
        write(WORKING, offset, _moved(read(WORKING, offset, size), places, moves))


def _moved(data: bytes, places: Any, moves: Sequence[list[_Range]]) -> bytes:
    """With the pointer at each of `places` moved as the range that it leads into."""
    changed, at = np.frombuffer(data, np.uint8).copy(), places[:, np.newaxis] + np.arange(8)
    before = changed[at].view(np.uint64)
    after = np.where(before == 0, before, np.uint64(_ELSEWHERE))
    for ranges in filter(None, moves):
        starts, sizes, targets = np.array(sorted(ranges), np.uint64).T
        nearest = np.searchsorted(starts, before, "right") - 1
        within = before - starts[nearest]
        after = np.where((nearest >= 0) & (within <= sizes[nearest]), targets[nearest] + within, after)
    changed[at] = after.view(np.uint8)
    return changed.tobytes()
