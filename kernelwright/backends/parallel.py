"""Compiles on every core."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from kernelwright.backends.base import Backend, Build, Drafter
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel

_FEWEST_DRAFTS = 4
"""Per compiler call."""


def build_all(
    backend: Backend, kernel: Kernel, codes: Sequence[str], drafts: bool = False
) -> list[Build | CandidateError]:
    """Returns only when every compiler has ended, so none overlaps the timing that follows."""

    def build(code: str) -> Build | CandidateError:
        try:
            return backend.build(kernel, code)
        except CandidateError as error:
            return error

    pool = ThreadPoolExecutor(backend.cores)
    try:
        found: dict[str, Build | CandidateError] = {}
        if drafts and isinstance(backend, Drafter) and len(codes) >= _FEWEST_DRAFTS * backend.cores:
            shares = [codes[first :: backend.cores] for first in range(backend.cores)]
            for share, builds in zip(shares, pool.map(functools.partial(backend.drafts, kernel), shares), strict=True):
                found.update(zip(share, builds or (), strict=False))
        rest = [code for code in codes if code not in found]
        found.update(zip(rest, pool.map(build, rest), strict=True))
        return [found[code] for code in codes]
    finally:
        pool.shutdown(cancel_futures=True)
