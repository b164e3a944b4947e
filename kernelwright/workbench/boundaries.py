"""Measures which variant should run at which size: at the timed shapes, and between them."""

from __future__ import annotations

import logging
import math
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from kernelwright.common.deadline import Deadline
from kernelwright.devices.base import Worker
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError
from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.results import Choice, Dispatch, Field, Verdict
from kernelwright.kernel.workloads import Limit, Rule, Sizes, Workload
from kernelwright.sweep.stopwatch import Stopwatch
from kernelwright.workbench.timed_shapes import TimedShapes
from kernelwright.workbench.variants import BASELINE, Split, Tree, grow_tree, leaf_for, leaves_of, product, serving

log = logging.getLogger(__name__)

_MIN_ROUNDS, _MAX_ROUNDS, _SHAPE_SECONDS, _PROBE_SECONDS = 3, 31, 1.0, 0.4
_CONTENDER_FACTOR = 1.3
_SETTLED_SECONDS, _CUTOFF_SLACK_SECONDS = 0.02, 0.05
_LEVEL = 1.015
"""Two variants this near each other are at their boundary."""
_NARROW, _MAX_PROBES = 1.12, 6
_MIDDLE = 0.48
"""Exactly between two powers of two is a third, which behaves unlike the sizes around it."""


class _WrongError(Exception):
    def __init__(self, contender: int, detail: str) -> None:
        self.contender, self.detail = contender, detail


class DispatchPlanner:
    """For one field. Its times are kept for a second plan."""

    def __init__(
        self,
        shapes: TimedShapes,
        contenders: Sequence[Choice],
        build: Callable[[Choice], Program],
        accept: Callable[[Choice], Verdict],
        deadline: Deadline,
    ) -> None:
        """The first contender is the original. `accept` is the whole gate."""
        self._shapes, self.contenders, self._accept, self._deadline = shapes, contenders, accept, deadline
        self._programs = dict(enumerate(map(build, contenders)))
        self._times: dict[int, dict[int, float]] = {}
        self._warnings: list[str] = []

    def plan(self, field: Field) -> Dispatch:
        while True:
            try:
                return self._plan(field)
            except _WrongError as error:
                del self._programs[error.contender]
                choice = self.contenders[error.contender]
                name = " with ".join(filter(None, (choice.candidate.name, spelled(choice.values))))
                self._warnings.append(f"{name} was dropped: {error.detail.splitlines()[0]}")

    def _plan(self, field: Field) -> Dispatch:
        workloads = self._shapes.workloads
        times = [self._times_at(shape, shape in field.pinned) for shape in range(len(workloads))]
        allowed = [serving(each, winner) for each, winner in zip(times, field.winners, strict=True)]
        told_apart = workloads if field.may_dispatch else [replace(workload, scalars={}) for workload in workloads]
        tree = grow_tree(told_apart, times, allowed)
        variants = leaves_of(tree)
        for contender in set(variants) - {BASELINE, *field.winners}:
            if not (verdict := self._accept(self.contenders[contender])).accepted:
                raise _WrongError(contender, verdict.detail)
        edges: list[Workload] = []
        rules = [Rule(limits, variants.index(leaf)) for limits, leaf in self._rules(tree, {}, edges)]
        warnings = list(self._warnings)
        if field.may_dispatch and any(leaf_for(tree, w) not in own for w, own in zip(workloads, allowed, strict=True)):
            warnings.append(
                "Some shapes have different winners, but no integer argument tells them apart, so they share a "
                "variant that slows none of them. Pass the size to the kernel."
            )
        return Dispatch(tuple(self.contenders[n] for n in variants), tuple(rules), tuple(edges), tuple(warnings))

    def _times_at(self, shape: int, is_pinned: bool) -> dict[int, float]:
        if shape not in self._times:
            log.debug("timing the winners at shape %d", shape + 1, extra={"transient": True})
            self._times[shape] = self._race(self._shapes.stopwatch(shape), self._programs, _SHAPE_SECONDS)
        running = [BASELINE] if is_pinned else self._programs
        return {contender: self._times[shape][contender] for contender in running}

    def _rules(
        self, tree: Tree, limits: Mapping[tuple[str, ...], int], edges: list[Workload]
    ) -> Iterator[tuple[tuple[Limit, ...], int]]:
        if not isinstance(tree, Split):
            yield tuple(Limit(*limit) for limit in limits.items()), tree
            return
        sides = self._boundary(tree)
        edges += sides
        yield from self._rules(tree.below, {**limits, tree.factors: product(tree.factors, sides[1])}, edges)
        yield from self._rules(tree.above, limits, edges)

    def _boundary(self, split: Split) -> tuple[Workload, Workload]:
        """The last size for the lower variant, and the first for the upper, by bisection."""
        low, high = split.low, split.high
        lower, upper = leaf_for(split, low), leaf_for(split, high)
        programs = {contender: self._programs[contender] for contender in (lower, upper)}
        for probes in range(_MAX_PROBES + 1):
            with self._probe(split, _middle(low.sizes, high.sizes), low, high) as (middle, stopwatch):
                if middle is None or stopwatch is None:
                    break
                is_narrow = product(split.factors, high) < _NARROW * product(split.factors, low)
                if is_narrow or lower == upper or probes == _MAX_PROBES or self._deadline.remaining <= 0:
                    high = middle
                    break
                log.debug("placing a boundary: %s", middle.name, extra={"transient": True})
                times = self._race(stopwatch, programs, _PROBE_SECONDS)
            is_level = max(times.values()) < _LEVEL * min(times.values())
            low, high = (middle, high) if times[lower] < times[upper] and not is_level else (low, middle)
            if is_level:
                break
        before = tuple(size - (size > other) for size, other in zip(high.sizes, low.sizes, strict=True))
        with self._probe(split, before, low, high) as (nearest, _):
            return nearest or low, high

    @contextmanager
    def _probe(
        self, split: Split, sizes: Sizes, low: Workload, high: Workload
    ) -> Iterator[tuple[Workload | None, Stopwatch | None]]:
        """Nothing, unless the script makes of these sizes a shape between `low` and `high`."""
        with self._shapes.between(sizes) as found:
            least, most = (product(split.factors, end) for end in (low, high))
            yield found if found and least < product(split.factors, found[0]) < most else (None, None)

    def _race(self, stopwatch: Stopwatch, programs: Mapping[int, Program], seconds: float) -> dict[int, float]:
        """Median seconds, from launches in turns. One that is plainly slower gets few."""
        times: dict[int, list[float]] = {contender: [] for contender in programs}
        running, end = list(programs), time.monotonic() + min(seconds, self._deadline.remaining)
        with stopwatch.gate.device.lock, closing(stopwatch.gate.worker()) as worker:
            for turn in range(_MAX_ROUNDS):
                for contender in running[:: -1 if turn % 2 else 1]:
                    times[contender].append(_launch(stopwatch, worker, contender, programs[contender]))
                best = min(map(min, times.values()))
                if turn or best > _SETTLED_SECONDS:
                    running = [contender for contender in running if min(times[contender]) <= _CONTENDER_FACTOR * best]
                if len(running) < 2 or (turn + 1 >= _MIN_ROUNDS and time.monotonic() > end):
                    break
        # Those that left early are held to their best, so that one interruption makes no other look harmless.
        return {one: statistics.median(own) if one in running else min(own) for one, own in times.items()}


def _launch(stopwatch: Stopwatch, worker: Worker, contender: int, program: Program) -> float:
    """Infinite for one that is far slower than the original."""
    cutoff = None if contender == BASELINE else 2 * stopwatch.group.cases[0].seconds + _CUTOFF_SLACK_SECONDS
    try:
        seconds = stopwatch.time(worker, program, cutoff).seconds
        # The first launch after another program's wakes its threads and fills the caches.
        return seconds if seconds > _SETTLED_SECONDS else stopwatch.time(worker, program, cutoff).seconds
    except CandidateError as error:
        if contender == BASELINE:
            raise
        if error.reason == "timeout":
            return math.inf
        raise _WrongError(contender, error.message) from None


def _middle(low: Sizes, high: Sizes) -> Sizes:
    return tuple(round(max(a, 0.5) ** (1 - _MIDDLE) * max(b, 0.5) ** _MIDDLE) for a, b in zip(low, high, strict=True))
