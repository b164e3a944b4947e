"""Builds instances on every core, ahead of their turn."""

from __future__ import annotations

import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError
from kernelwright.tuner.bench.backend import Backend
from kernelwright.tuner.bench.values import Instance

_SPELL_SECONDS = 2.0
"""No build starts later in a spell, so that rows keep coming and a time limit wastes little."""
_CALLS_A_CORE = 32
_MIN_JOINED = 3


@dataclass(frozen=True)
class Built:
    program: Program | CandidateError
    milliseconds: float


def build_each(backend: Backend, instances: Sequence[Instance]) -> Generator[Built, None, None]:
    """In order. Compilers work while the caller has the turn, unless it times on their cores."""
    cores, done = backend.device.cores, 0
    pool = ThreadPoolExecutor(cores)
    try:
        while done < len(instances):
            size = min(backend.max_joined, -(-(len(instances) - done) // cores))
            size = size if size >= _MIN_JOINED else 1
            starts = range(done, len(instances), size)[: cores * _CALLS_A_CORE]
            calls = [pool.submit(_build_together, backend, instances[first : first + size]) for first in starts]
            if backend.device.is_processor:
                wait(calls, _SPELL_SECONDS)
                while len(calls) > 1 and calls[-1].cancel():
                    calls.pop()
                wait(calls)
            for call in calls:
                for built in call.result():
                    done += 1
                    yield built
    finally:
        pool.shutdown(cancel_futures=True)


def build_alone(backend: Backend, instance: Instance) -> Built:
    started = time.perf_counter()
    program: Program | CandidateError
    try:
        program = backend.build(instance)
    except CandidateError as error:
        program = error
    return Built(program, 1e3 * (time.perf_counter() - started))


def _build_together(backend: Backend, instances: Sequence[Instance]) -> list[Built]:
    started = time.perf_counter()
    if len(instances) > 1 and (drafts := backend.drafts(instances)):
        return [Built(draft, 1e3 * (time.perf_counter() - started) / len(drafts)) for draft in drafts]
    return [build_alone(backend, instance) for instance in instances]
