"""Measures which variant should run at which size: at the timed shapes, and between them."""

from __future__ import annotations

import functools
import itertools
import logging
import math
import statistics
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from kernelwright.common.deadline import Deadline
from kernelwright.devices.base import Worker
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError, OriginalError
from kernelwright.kernel.results import Choice, Dispatch, Field, Verdict
from kernelwright.kernel.workloads import Limit, Rule, Sizes, Workload
from kernelwright.sweep.stopwatch import Stopwatch
from kernelwright.workbench.timed_shapes import TimedShapes
from kernelwright.workbench.variants import BASELINE, Split, Tree, grow_tree, leaf_for, leaves_of, product, serving

log = logging.getLogger(__name__)

T = TypeVar("T")
_MIN_ROUNDS, _MAX_ROUNDS, _SHAPE_SECONDS, _PROBE_SECONDS = 3, 31, 1.0, 0.4
_CONTENDER_FACTOR = 1.3
_SETTLED_SECONDS, _CUTOFF_SLACK_SECONDS = 0.02, 0.05
_LEVEL = 1.015
"""Two variants this near each other are at their boundary."""
_NARROW, _MAX_PROBES = 1.12, 6
_MIDDLE = 0.48
"""Exactly between two powers of two is a third, which behaves unlike the sizes around it."""
_BEATEN, _MAX_DIPS = 1.07, 6
"""Where a variant beats the planned one between the shapes by this much, it gets sizes of its own."""


class _WrongError(Exception):
    def __init__(self, contender: int, verdict: Verdict) -> None:
        self.contender, self.verdict = contender, verdict


class _DipError(Exception):
    pass


class DispatchPlanner:
    """For one field. What it has learnt is kept for a second plan."""

    def __init__(
        self,
        shapes: TimedShapes,
        contenders: Sequence[Choice],
        build: Callable[[Choice], Program],
        check: Callable[[Choice, Collection[Sizes]], Verdict],
        deadline: Deadline,
    ) -> None:
        """The first contender is the original. `check` is the whole gate, and further sizes."""
        self._shapes, self.contenders, self._check, self._deadline = shapes, contenders, check, deadline
        self._programs = dict(enumerate(map(build, contenders)))
        self._times: dict[int, dict[int, float]] = {}
        self._dips: list[tuple[Workload, dict[int, float]]] = []
        self._probes: dict[object, tuple[Workload | None, dict[int, float]]] = {}
        self._dropped: dict[int, Verdict] = {}
        self._doubtful_sizes: set[Sizes] = set()

    def plan(self, field: Field) -> Dispatch:
        self._doubtful_sizes.update(field.doubtful_sizes)
        accused = [contender for contender in field.accused if contender not in (BASELINE, *self._dropped)]
        guilty = {contender: verdict for contender in accused if (verdict := self._rejection(contender))}
        unproven = Verdict("wrong_output", "What it was to ship in failed, and no other variant is to blame.")
        self._dropped |= guilty or dict.fromkeys(accused, unproven)
        while True:
            try:
                return replace(self._plan(field), dropped=dict(self._dropped))
            except _WrongError as error:
                self._dropped[error.contender] = error.verdict
            except _DipError:
                pass

    def _plan(self, field: Field) -> Dispatch:
        workloads = list(self._shapes.workloads)
        times = [self._times_at(shape, shape in field.pinned) for shape in range(len(workloads))]
        allowed = [serving(each, winner) for each, winner in zip(times, field.winners, strict=True)]
        for workload, raced in self._dips if field.may_dispatch else ():
            workloads.append(workload)
            times.append(self._standing(raced))
            allowed.append(serving(times[-1], None))
        told_apart = workloads if field.may_dispatch else [replace(workload, scalars={}) for workload in workloads]
        tree = grow_tree(told_apart, times, allowed)
        variants = leaves_of(tree)
        for contender in variants:
            if contender != BASELINE and (verdict := self._rejection(contender)):
                raise _WrongError(contender, verdict)
        if field.may_dispatch:
            self._look_between(tree, variants)
        edges: list[Workload] = []
        rules = [Rule(limits, variants.index(leaf)) for limits, leaf in self._rules(tree, {}, edges, variants)]
        warnings = []
        if field.may_dispatch and any(leaf_for(tree, w) not in own for w, own in zip(workloads, allowed, strict=True)):
            warnings.append(
                "Some shapes have different winners, but no integer argument tells them apart, so they share a "
                "variant that slows none of them. Pass the size to the kernel."
            )
        return Dispatch(tuple(self.contenders[n] for n in variants), tuple(rules), tuple(edges), tuple(warnings))

    def _rejection(self, contender: int) -> Verdict | None:
        verdict = self._check(self.contenders[contender], self._doubtful_sizes)
        return None if verdict.accepted else verdict

    def _standing(self, by_contender: Mapping[int, T]) -> dict[int, T]:
        return {contender: value for contender, value in by_contender.items() if contender not in self._dropped}

    def _times_at(self, shape: int, is_pinned: bool) -> dict[int, float]:
        if shape not in self._times:
            log.debug("timing the winners at shape %d", shape + 1, extra={"transient": True})
            self._times[shape] = self._race(
                self._shapes.stopwatch(shape), self._standing(self._programs), _SHAPE_SECONDS
            )
        return {BASELINE: self._times[shape][BASELINE]} if is_pinned else self._standing(self._times[shape])

    def _rules(
        self, tree: Tree, limits: Mapping[tuple[str, ...], int], edges: list[Workload], variants: list[int]
    ) -> Iterator[tuple[tuple[Limit, ...], int]]:
        if not isinstance(tree, Split):
            yield tuple(Limit(*limit) for limit in limits.items()), tree
            return
        sides = self._boundary(tree, variants)
        edges += sides
        yield from self._rules(tree.below, {**limits, tree.factors: product(tree.factors, sides[1])}, edges, variants)
        yield from self._rules(tree.above, limits, edges, variants)

    def _look_between(self, tree: Tree, variants: list[int]) -> None:
        """One variant may serve two shapes, and yet not the sizes between them. Other gaps are bisected anyway."""
        ordered = sorted(self._shapes.workloads, key=lambda workload: math.prod(workload.sizes))
        for low, high in itertools.pairwise(ordered):
            if leaf_for(tree, low) == leaf_for(tree, high) and self._deadline.remaining > 0:
                middle, times = self._probe(_middle(low.sizes, high.sizes), {*variants, BASELINE})
                if middle and all(middle.scalars != workload.scalars for workload in ordered):
                    self._require_no_dip(middle, times, times[leaf_for(tree, middle)])

    def _boundary(self, split: Split, variants: list[int]) -> tuple[Workload, Workload]:
        """The last size for the lower variant, and the first for the upper, by bisection."""
        low, high = split.low, split.high
        lower, upper = leaf_for(split, low), leaf_for(split, high)
        size = functools.partial(product, split.factors)
        for probes in range(_MAX_PROBES + 1):
            is_last = size(high) < _NARROW * size(low) or probes == _MAX_PROBES or self._deadline.remaining <= 0
            racing = set() if is_last or lower == upper else {*variants, BASELINE}
            middle, times = self._probe(_middle(low.sizes, high.sizes), racing)
            if middle is None or not size(low) < size(middle) < size(high):
                break
            if racing:
                self._require_no_dip(middle, times, min(times[lower], times[upper]))
            if not racing or 1 / _LEVEL < times[lower] / times[upper] < _LEVEL:
                high = middle
                break
            low, high = (middle, high) if times[lower] < times[upper] else (low, middle)
        before = tuple(ours - (ours > theirs) for ours, theirs in zip(high.sizes, low.sizes, strict=True))
        nearest, _ = self._probe(before, set())
        return nearest if nearest and size(low) < size(nearest) < size(high) else low, high

    def _require_no_dip(self, workload: Workload, times: dict[int, float], planned: float) -> None:
        is_new = all(workload != other for other, _ in self._dips)
        if planned > _BEATEN * min(times.values()) and is_new and len(self._dips) < _MAX_DIPS:
            self._dips.append((workload, times))
            raise _DipError

    def _probe(self, sizes: Sizes, racing: set[int]) -> tuple[Workload | None, dict[int, float]]:
        """What the script makes of these sizes, if anything; and the times there."""
        if (key := (sizes, frozenset(racing))) not in self._probes:
            log.debug("trying the sizes %s", sizes, extra={"transient": True})
            with self._shapes.between(sizes) as found:
                times = self._race(found[1], racing, _PROBE_SECONDS) if found and racing else {}
                self._probes[key] = found and found[0], times
        return self._probes[key]

    def _race(self, stopwatch: Stopwatch, contenders: Collection[int], seconds: float) -> dict[int, float]:
        """Median seconds, from launches in turns. One that is plainly slower gets few."""
        times: dict[int, list[float]] = {contender: [] for contender in contenders}
        running, end = list(times), time.monotonic() + min(seconds, self._deadline.remaining)
        with stopwatch.gate.device.lock, closing(stopwatch.gate.worker()) as worker:
            for turn in range(_MAX_ROUNDS):
                for contender in running[:: -1 if turn % 2 else 1]:
                    times[contender].append(self._launch(stopwatch, worker, contender))
                best = min(map(min, times.values()))
                if turn or best > _SETTLED_SECONDS:
                    running = [contender for contender in running if min(times[contender]) <= _CONTENDER_FACTOR * best]
                if len(running) < 2 or (turn + 1 >= _MIN_ROUNDS and time.monotonic() > end):
                    break
        # Those that left early are held to their best, so that one interruption makes no other look harmless.
        return {one: statistics.median(own) if one in running else min(own) for one, own in times.items()}

    def _launch(self, stopwatch: Stopwatch, worker: Worker, contender: int) -> float:
        """Infinite for one that is far slower than the original."""
        program = self._programs[contender]
        cutoff = None if contender == BASELINE else 2 * stopwatch.group.cases[0].seconds + _CUTOFF_SLACK_SECONDS
        try:
            seconds = stopwatch.time(worker, program, cutoff).seconds
            # The first launch after another program's wakes its threads and fills the caches.
            return seconds if seconds > _SETTLED_SECONDS else stopwatch.time(worker, program, cutoff).seconds
        except CandidateError as error:
            if contender == BASELINE:
                raise OriginalError(f"The original fails ({error.reason}) this time. {error}") from None
            if error.reason == "timeout":
                return math.inf
            self._doubtful_sizes.add(stopwatch.group.sizes)
            where = f"{error.message}\nCase: {stopwatch.group.cases[0].label}."
            raise _WrongError(contender, Verdict(error.reason, where)) from None


def _middle(low: Sizes, high: Sizes) -> Sizes:
    return tuple(round(max(a, 0.5) ** (1 - _MIDDLE) * max(b, 0.5) ** _MIDDLE) for a, b in zip(low, high, strict=True))
