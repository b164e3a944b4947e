"""Scores the tests by the share of mutants that they catch."""

from __future__ import annotations

from contextlib import closing

from kernelwright.backends.base import Build
from kernelwright.backends.parallel import build_all
from kernelwright.errors import CandidateError
from kernelwright.kernel.test import MutationScore
from kernelwright.verify.gate import Gate
from kernelwright.verify.mutants import mutants

MOST_MUTANTS = 40


class MutationScorer:
    """Remembers its work: after a new test is added, only the survivors meet it."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._survivors: dict[str, tuple[str, Build]] | None = None
        self._caught = self._tests_used = 0

    def score(self) -> MutationScore:
        if self._survivors is None:
            self._survivors = self._distinct_mutants()
        judges, self._tests_used = self._gate.judges[self._tests_used :], len(self._gate.judges)
        for digest, (_, build) in list(self._survivors.items()) if judges else ():
            with closing(self._gate.backend.worker(self._gate.arena)) as worker:
                try:
                    self._gate.run_all(worker, build, judges, lambda case: 0.5 + 20 * case.seconds)
                except CandidateError:
                    self._caught += 1
                    del self._survivors[digest]
        return MutationScore(self._caught, tuple(description for description, _ in self._survivors.values()))

    def _distinct_mutants(self) -> dict[str, tuple[str, Build]]:
        """Those that compile, and whose binary is neither the original's nor another mutant's."""
        original = self._gate.original
        pending, found = mutants(original.kernel)[: 3 * MOST_MUTANTS], dict[str, tuple[str, Build]]()
        while pending and (missing := MOST_MUTANTS - len(found)):
            batch, pending = pending[:missing], pending[missing:]
            builds = build_all(self._gate.backend, original.kernel, [mutant.code for mutant in batch])
            for mutant, build in zip(batch, builds, strict=True):
                if isinstance(build, Build) and build.digest != original.build.digest:
                    found.setdefault(build.digest, (mutant.description, build))
        return found
