"""Sweeps one candidate's knobs, and puts the best configuration through the whole gate."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError
from kernelwright.kernel.figures import time_of
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration
from kernelwright.kernel.results import Measurement, Sweep, Verdict
from kernelwright.kernel.scorer import UNRANKED, Rank, Scorer
from kernelwright.languages.toolchain import Built
from kernelwright.sweep.exploration import SweepSettings, built, explore, failed_row, scored
from kernelwright.sweep.stopwatch import Stopwatch
from kernelwright.verify.gate import Gate

log = logging.getLogger(__name__)

_CUTOFF_FACTOR, _CUTOFF_SLACK_SECONDS = 1.25, 0.01
_SETTLED_MS = 20.0
"""A launch this long is not much changed by threads that have yet to wake."""
_CONTENDER_FACTOR, _CONTENDER_LAUNCHES = 1.3, 2
_FINALISTS, _BUILT_ALONE, _FINAL_ROUNDS, _FINAL_SECONDS = 8, 3, 9, 2.0
_BATCH_PER_CORE = 4
_MAX_REJECTED_WINNERS = 5
_LEVEL = 1.02


class Sweeper:
    """One sweep: a first look at each binary, more launches of the leaders, and acceptance of the best."""

    def __init__(
        self,
        kernel: Kernel,
        gate: Gate,
        stopwatch: Stopwatch,
        settings: SweepSettings,
        save: Callable[[Configuration], str],
    ) -> None:
        """`save` stores one configuration's source, and returns its path."""
        self._kernel, self._gate, self._stopwatch, self._settings, self._save = kernel, gate, stopwatch, settings, save
        self._compiler = gate.toolchain.compiler_for(kernel.source)
        self._worker = gate.worker()
        self._rows: list[tuple[Configuration, str | Measurement]] = []
        """A configuration with its binary's digest, or with its failure to build."""
        self._binaries: dict[str, tuple[Program, Measurement]] = {}
        """Identical binaries share one measurement."""
        self._scorer = settings.scorer or Scorer()
        self._best = UNRANKED

    def run(self) -> Sweep:
        started = time.perf_counter()
        with closing(self._worker):
            cut_short_by = explore(
                self._kernel, self._settings, _BATCH_PER_CORE * self._gate.device.cores, self._measure
            )
            winner, verdict = self._choose_winner()
        rows = tuple(self._row(*row) for row in self._rows)
        return Sweep(rows, winner, verdict, time.perf_counter() - started, cut_short_by, self._settings.scorer)

    def _measure(self, configurations: Sequence[Configuration]) -> list[Measurement]:
        measured: dict[int, Measurement] = {}
        deadline, hints = self._settings.deadline, self._settings.hints
        for n, program in built(self._kernel, self._gate.toolchain, configurations, deadline, hints):
            measured[n] = self._add_row(configurations[n], program)
            best = f", best {time_of(self._best[1])}" if math.isfinite(self._best[1]) else ""
            log.debug("%d configurations%s", len(self._rows), best, extra={"transient": True})
        return [measured[n] for n in range(len(configurations))]

    def _add_row(self, values: Configuration, program: Built) -> Measurement:
        if isinstance(program, CandidateError):
            self._rows.append((values, Measurement(values, program.reason, detail=program.message)))
            return self._row(*self._rows[-1])
        if program.digest not in self._binaries:
            row = self._settings.finished.get(program.digest)
            if row is None:
                row = self._first_look(values, program)
                if row.failed and program.is_draft:  # no configuration is blamed for what joining did to it
                    (program,) = self._built_alone([(program, row)])
                    row = self._first_look(values, program)
                self._settings.finished[program.digest] = row
            self._keep(program, replace(row, values=values))
        elif not self._scorer.follows_time:  # a binary stands for the best of the configurations that give it
            known, row = self._binaries[program.digest]
            self._keep(known, min(row, replace(row, values=values), key=self._quickest))
        self._rows.append((values, program.digest))
        return self._row(*self._rows[-1])

    def _built_alone(self, drafts: list[tuple[Program, Measurement]]) -> list[Program]:
        """Each under its draft's digest, by which the rows know it."""
        codes = [self._kernel.code_with(row.values) for _, row in drafts]
        pairs = zip(drafts, self._gate.toolchain.build_all(self._kernel, codes), strict=True)
        return [replace(new, digest=old.digest) if isinstance(new, Program) else old for (old, _), new in pairs]

    def _keep(self, program: Program, row: Measurement) -> None:
        row = replace(row, build=dict(program.details))
        self._binaries[program.digest] = program, row
        if row.status == "ok":
            self._best = min(self._best, self._quickest(row))

    def _row(self, values: Configuration, outcome: str | Measurement) -> Measurement:
        if not isinstance(outcome, str):
            return outcome
        return scored(replace(self._binaries[outcome][1], values=values), self._settings.scorer)

    def _first_look(self, values: Configuration, program: Program) -> Measurement:
        facts = {**program.details, **values}
        par = self._scorer.par_ms(facts, self._best) / 1e3
        cutoff = max(_CUTOFF_FACTOR * par, par + _CUTOFF_SLACK_SECONDS)
        times: list[float] = []
        try:
            self._gate.screen(self._worker, program)
            while len(times) < _CONTENDER_LAUNCHES and (not times or self._contends(facts, min(times))):
                try:
                    times.append(1e3 * self._stopwatch.time(self._worker, program, cutoff).seconds)
                    if times[0] > _SETTLED_MS:
                        break
                except CandidateError as error:
                    if error.reason != "timeout" or cutoff >= self._stopwatch.timeout:
                        raise
                    if times:
                        break
                    return Measurement(values, "cut_off", (1e3 * cutoff,), "Stopped: far slower than the best so far.")
        except CandidateError as error:
            return failed_row(values, self._gate.rejection(error, self._save(values)))
        return Measurement(values, "ok", tuple(times))

    def _contends(self, facts: Configuration, ms: float) -> bool:
        return self._scorer.is_close(facts, ms, self._best, _CONTENDER_FACTOR)

    def _quickest(self, row: Measurement) -> Rank:
        return self._scorer.rank(row.facts, min(row.times_ms)) if row.times_ms else UNRANKED

    def _typical(self, row: Measurement) -> Rank:
        return self._scorer.rank(row.facts, row.time_ms) if row.time_ms else UNRANKED

    def _ranking(self, key: Callable[[Measurement], Rank]) -> list[str]:
        timed = [digest for digest, (_, row) in self._binaries.items() if row.status == "ok"]
        return sorted(timed, key=lambda digest: key(self._binaries[digest][1]))

    def _choose_winner(self) -> tuple[Measurement | None, Verdict | None]:
        verdict = None
        for _ in range(_MAX_REJECTED_WINNERS):
            self._revive_cut_off()
            digest = self._final()
            if digest is None:
                break
            program, row = self._binaries[digest]
            row = self._row(row.values, digest)
            if digest == self._gate.oracle.program.digest:
                return row, Verdict(None, "It is the original's own binary.")
            self._worker.close()
            log.debug("checking the best configuration on new seeds", extra={"transient": True})
            code = self._kernel.code_with(row.values)
            verdict = self._gate.check(self._kernel, code, self._save(row.values), fresh_seeds=True)
            if verdict.accepted:
                return row, verdict
            self._keep(program, failed_row(row.values, verdict, row.times_ms))
        return None, verdict

    def _revive_cut_off(self) -> None:
        """A configuration may have been cut off by one that turned out wrong."""
        timed = [self._quickest(row) for _, row in self._binaries.values() if row.status == "ok"]
        self._best = min(timed, default=UNRANKED)
        for program, row in self._binaries.values():
            if row.status == "cut_off" and self._quickest(row) < self._best:
                self._keep(program, self._first_look(row.values, program))

    def _final(self) -> str | None:
        """Times the leaders in turns, so that a drift in the machine's speed favours none."""
        finalists = {digest: self._binaries[digest][1] for digest in self._ranking(self._quickest)[:_FINALISTS]}
        accepted = [own for values, own in self._rows if isinstance(own, str) and values in self._settings.accepted]
        finalists |= {digest: row for digest in accepted if (row := self._binaries[digest][1]).status == "ok"}
        leaders = [digest for digest, row in finalists.items() if self._contends(row.facts, min(row.times_ms))]
        deadline = time.monotonic() + _FINAL_SECONDS
        for turn in range(_FINAL_ROUNDS):
            is_late = self._settings.deadline.remaining_to_search < -_FINAL_SECONDS
            if len(leaders) < 2 or is_late or (turn >= 3 and time.monotonic() > deadline):
                break
            if len(leaders) <= _BUILT_ALONE and not self._compiler.drafts_know_their_code:
                deadline += self._replace_drafts(leaders)
            for digest in leaders:
                self._time_again(digest)
            leaders = [d for d in self._ranking(self._typical) if d in leaders]
            leaders = self._accepted_first(leaders, accepted)[: max(2, len(leaders) - min(turn, 2))]
        return leaders[0] if leaders else next(iter(self._ranking(self._typical)), None)

    def _accepted_first(self, ranked: list[str], accepted: Sequence[str]) -> list[str]:
        """Those that are level with the fastest."""
        times = {digest: self._binaries[digest][1].time_ms or math.inf for digest in ranked}
        return sorted(ranked, key=lambda d: not (d in accepted and times[d] <= _LEVEL * min(times.values())))

    def _replace_drafts(self, digests: list[str]) -> float:
        """The last few are timed as they would ship. Gives the seconds that building took."""
        started = time.monotonic()
        drafts = [self._binaries[digest] for digest in digests if self._binaries[digest][0].is_draft]
        for program, (_, row) in zip(self._built_alone(drafts), drafts, strict=True):
            self._keep(program, row)
        return time.monotonic() - started

    def _time_again(self, digest: str) -> None:
        program, row = self._binaries[digest]
        try:
            row = replace(row, times_ms=(*row.times_ms, 1e3 * self._stopwatch.time(self._worker, program).seconds))
        except CandidateError as error:
            row = failed_row(row.values, self._gate.rejection(error, self._save(row.values)), row.times_ms)
        self._keep(program, row)
