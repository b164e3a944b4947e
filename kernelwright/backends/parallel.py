"""Compiles on every core."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from kernelwright.backends.base import Backend, Build
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel


def build_all(backend: Backend, kernel: Kernel, codes: Sequence[str]) -> list[Build | CandidateError]:
    """Returns only when every compiler has ended, so none overlaps the timing that follows."""

    def build(code: str) -> Build | CandidateError:
        try:
            return backend.build(kernel, code)
        except CandidateError as error:
            return error

    pool = ThreadPoolExecutor(backend.cores)
    try:
        return list(pool.map(build, codes))
    finally:
        pool.shutdown(cancel_futures=True)
