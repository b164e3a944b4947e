"""Lays the rows of one slot apart, with guard bytes between them. A device then treats the whole as one array."""

from __future__ import annotations

import functools
import mmap
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kernelwright.kernel.dtypes import Array

PAGE = mmap.PAGESIZE
GUARD_BYTE = b"\x7b"  # huge as an integer and as any float, so a stray read shows in the output too
_FENCED_AT_EACH_END, _FENCED_BETWEEN = 16, 32
_LONG_ROW_BYTES = 512
Fence = Literal["start", "end", None]


@dataclass(frozen=True, eq=False)
class Spread:
    """In bytes, from the start of the whole."""

    starts: Array
    sizes: Array
    nbytes: int
    holes: tuple[int, ...]
    """The pages that must be inaccessible."""

    def scattered(self, rows: Array) -> Array:
        """`rows` holds their bytes, end to end."""
        whole = np.full(self.nbytes, ord(GUARD_BYTE), np.uint8)
        if not self._has_long_rows:
            whole[self._mask()] = rows
            return whole
        for start, size, end in zip(
            self.starts.tolist(), self.sizes.tolist(), np.cumsum(self.sizes).tolist(), strict=True
        ):
            whole[start : start + size] = rows[end - size : end]
        return whole

    def gathered(self, whole: Array) -> Array:
        return _joined(whole, self.starts, self.sizes) if self._has_long_rows else np.asarray(whole[self._mask()])

    def overrun(self, whole: Array) -> tuple[int, str] | None:
        """The row nearest to the first guard byte that has changed, and on which side that lies."""
        guards = _joined(whole, *self.gaps.T) if self._has_long_rows else whole[~self._mask()]
        if (guards == ord(GUARD_BYTE)).all():
            return None
        at = int(np.argmax((whole != ord(GUARD_BYTE)) & ~self._mask()))
        row = int(np.searchsorted(self.starts, at, "right")) - 1
        if row < 0 or (row + 1 < len(self.starts) and self.starts[row + 1] - at < at - self.ends[row]):
            return row + 1, "before the start"
        return row, "past the end"

    @property
    def ends(self) -> Array:
        return np.asarray(self.starts + self.sizes)

    @property
    def gaps(self) -> Array:
        """The offset and length of each run of guard bytes."""
        firsts = np.concatenate([[0], self.ends])
        return np.stack([firsts, np.concatenate([self.starts, [self.nbytes]]) - firsts], axis=1)

    @property
    def _has_long_rows(self) -> bool:
        """A step in Python for each is then cheaper than a mask with an entry for each byte."""
        return self.nbytes > _LONG_ROW_BYTES * len(self.sizes) > 0

    def _mask(self) -> Array:
        lengths = np.empty(2 * len(self.sizes) + 1, np.int64)
        lengths[::2], lengths[1::2] = self.gaps[:, 1], self.sizes
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def _joined(whole: Array, starts: Array, sizes: Array) -> Array:
    return np.concatenate(
        [whole[start : start + size] for start, size in zip(starts.tolist(), sizes.tolist(), strict=True)]
    )


def fenced_rows(count: int) -> list[int]:
    """Those that get exact bounds. Each costs system calls in every launch, so a long list has only a sample."""
    between = range(0, count, count // _FENCED_BETWEEN | 1)
    ends = (*range(min(count, _FENCED_AT_EACH_END)), *range(max(0, count - _FENCED_AT_EACH_END), count))
    return sorted({*ends, *between})


@functools.lru_cache(maxsize=64)
def spread(row_sizes: bytes, unit: int, fence: Fence, skew: int) -> Spread:
    """`row_sizes` is an array of int64. A row starts at a multiple of `unit`, plus an odd one of `skew`.

    The gaps are uneven, so that no row can be found from the distance between two others.
    """
    sizes = np.frombuffer(row_sizes, np.int64)
    rows = np.arange(len(sizes))
    skews, is_wide = (2 * rows + 1) * skew % unit, rows % 3 == 1
    strides = -(-(sizes + skews) // unit) * unit + unit * (1 + is_wide)
    packed = np.concatenate([[0], np.cumsum(strides)])
    starts, holes, end, done = np.empty(len(sizes), np.int64), [], 0, 0
    for row in [*(fenced_rows(len(sizes)) if fence else ()), len(sizes)]:
        if done < row:
            starts[done:row] = end + unit + packed[done:row] - packed[done] + skews[done:row]
            end += unit + int(packed[row] - packed[done])
        if row < len(sizes):
            size, hole = int(sizes[row]), -(-end // PAGE) * PAGE - (PAGE if row and done == row else 0)
            end = hole + PAGE + (size // PAGE + 1 + int(skews[row] > 0) + int(is_wide[row])) * PAGE
            starts[row] = end - size if fence == "end" and not skew else hole + PAGE + skews[row]
            holes += [hole, end]
            end, done = end + PAGE, row + 1
    return Spread(starts, sizes, end, tuple(dict.fromkeys(holes)))
