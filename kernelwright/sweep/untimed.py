"""A sweep on a device that cannot time: it only says which configurations are right."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration
from kernelwright.kernel.results import Measurement, Sweep, Verdict
from kernelwright.languages.toolchain import Built
from kernelwright.sweep.exploration import SweepSettings, built, explore, failed_row, scored
from kernelwright.verify.gate import Gate

log = logging.getLogger(__name__)

UNTIMED_BUDGET = 3
"""Configurations of each candidate, unless the user says which or how many. No search can find a faster one here."""


def check_each(kernel: Kernel, gate: Gate, settings: SweepSettings, save: Callable[[Configuration], str]) -> Sweep:
    """No winner follows, so each configuration meets every case."""
    started, rows = time.perf_counter(), list[Measurement]()

    def check(values: Configuration, program: Built) -> Measurement:
        try:
            if isinstance(program, CandidateError):
                raise program
            with closing(gate.worker()) as worker:
                account = gate.run_all(worker, kernel, program, gate.judges)
            counts = gate.counts(program)
        except CandidateError as error:
            return failed_row(values, gate.rejection(error, save(values)))
        detail = f"{account} {gate.tolerance_of(program, gate.judges)}"
        return scored(Measurement(values, "ok", detail=detail, build={**program.details, **counts}), settings.scorer)

    def measure(configurations: Sequence[Configuration]) -> list[Measurement]:
        found = {}
        for n, program in built(kernel, gate.toolchain, configurations, settings.deadline):
            rows.append(check(configurations[n], program))
            # To the search, every right configuration is as good as another.
            found[n] = replace(rows[-1], times_ms=(1.0,))
            log.debug("%d configurations checked", len(rows), extra={"transient": True})
        return [found[n] for n in range(len(configurations))]

    explore(kernel, settings, gate.device.cores, measure)
    right = sum(not row.failed for row in rows)
    verdict = Verdict(None, f"{right} of {len(rows)} configurations are right.") if right else None
    return Sweep(tuple(rows), None, verdict, time.perf_counter() - started, scorer=settings.scorer)
