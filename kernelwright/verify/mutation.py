"""Scores the tests by the share of mutants that they catch."""

from __future__ import annotations

import logging
import math
import time
from contextlib import closing
from dataclasses import dataclass

from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError
from kernelwright.kernel.test import MutationScore
from kernelwright.languages.registry import language_of
from kernelwright.verify.gate import Gate

log = logging.getLogger(__name__)

MAX_MUTANTS = 40
_BATCH_PER_CORE = 4
_BENEFIT_OF_DOUBT = 3
"""A low score makes a warning, so it is given this many times as long to rise."""


@dataclass
class _Survivor:
    description: str
    program: Program
    tests_met: int = 0
    """On their small shapes."""
    tests_finished: int = 0


class MutationScorer:
    """Remembers its work: after a new test is added, only the survivors meet it."""

    def __init__(self, gate: Gate) -> None:
        self._gate, self._kernel = gate, gate.oracle.kernel
        self._unbuilt = language_of(self._kernel.source).mutants(self._kernel)[: 3 * MAX_MUTANTS]
        self._digests = {gate.oracle.program.digest}
        self._survivors: list[_Survivor] = []
        self._caught = 0

    def score(self, seconds: float = math.inf, hard_limit: float = math.inf) -> MutationScore:
        """Of as many as fit into `seconds`. A mutant that has not met the largest shapes by then has survived."""
        started = time.monotonic()

        def has_time() -> bool:
            is_low = not self._so_far().total or self._so_far().fraction < MutationScore.LOW
            return time.monotonic() - started < min(seconds * _BENEFIT_OF_DOUBT if is_low else seconds, hard_limit)

        self._meet_small_shapes()
        while has_time() and self._build_more():
            self._meet_small_shapes()
        for survivor in self._survivors.copy():
            if has_time():
                self._meet(survivor, survivor.tests_finished, costly=True)
                survivor.tests_finished = len(self._gate.judges)
        return self._so_far()

    def _so_far(self) -> MutationScore:
        return MutationScore(self._caught, tuple(survivor.description for survivor in self._survivors))

    def _build_more(self) -> bool:
        """Keeps those that compile, and whose binary is neither the original's nor another mutant's."""
        per_core = 1 if self._kernel.signature.is_launcher else _BATCH_PER_CORE  # nvcc takes seconds for each
        count = min(MAX_MUTANTS - self._so_far().total, per_core * self._gate.device.cores)
        batch, self._unbuilt = self._unbuilt[:count], self._unbuilt[count:]
        log.debug("scoring the tests: %d mutants so far", self._so_far().total, extra={"transient": True})
        drafts = self._gate.toolchain.compiler_for(self._kernel.source).drafts_know_their_code
        programs = self._gate.toolchain.build_all(self._kernel, [mutant.code for mutant in batch], drafts)
        for mutant, program in zip(batch, programs, strict=True):
            if isinstance(program, Program) and program.digest not in self._digests:
                self._digests.add(program.digest)
                self._survivors.append(_Survivor(mutant.description, program))
        return bool(batch)

    def _meet_small_shapes(self) -> None:
        for survivor in self._survivors.copy():
            self._meet(survivor, survivor.tests_met, costly=False)
            survivor.tests_met = len(self._gate.judges)

    def _meet(self, survivor: _Survivor, first_test: int, costly: bool) -> None:
        gate = self._gate
        with closing(gate.worker()) as worker:
            try:
                for judge in gate.judges[first_test:]:
                    small = set(judge.groups(costly=False))
                    for group in judge.groups(costly):
                        if not costly or group not in small:
                            gate.run_group(worker, survivor.program, judge, group, lambda c: 0.5 + 20 * c.seconds)
            except CandidateError:
                self._caught += 1
                self._survivors.remove(survivor)
