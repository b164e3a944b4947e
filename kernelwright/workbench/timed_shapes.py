"""The first test's timed shapes, each with its stopwatch."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kernelwright.kernel.workloads import Sizes, Workload, scalars_of
from kernelwright.sweep.stopwatch import Stopwatch
from kernelwright.verify.cases import Group
from kernelwright.verify.gate import Gate


class TimedShapes:
    """A shape is known by its position in the script's tuples. None is the nominal one."""

    def __init__(self, gate: Gate, cold: bool) -> None:
        self._gate, self._cold, self._reference = gate, cold, gate.judges[0].reference
        self._groups = self._reference.timed_groups() if gate.device.can_time else []
        self._stopwatches: dict[Group, Stopwatch] = {}

    @functools.cached_property
    def workloads(self) -> tuple[Workload, ...]:
        """Empty unless there are several."""
        return tuple(map(self._workload, self._groups))

    def group(self, shape: int | None) -> Group:
        return self._reference.nominal if shape is None else self._groups[shape]

    def nearest(self, shape: int | None, others: Iterable[int | None]) -> int | None:
        def distance(other: int | None) -> float:
            pairs = zip(self.group(shape).sizes, self.group(other).sizes, strict=False)
            return sum(abs(math.log((1 + ours) / (1 + theirs))) for ours, theirs in pairs)

        return min(others, key=distance)

    def stopwatch(self, shape: int | None) -> Stopwatch:
        group = self.group(shape)
        if group not in self._stopwatches:
            self._stopwatches[group] = Stopwatch(self._gate, self._cold, group)
        self._gate.oracle.store.timed = group.cases[0]
        return self._stopwatches[group]

    @contextmanager
    def between(self, sizes: Sizes) -> Iterator[tuple[Workload, Stopwatch] | None]:
        """A shape that is not listed. None if the script or the original cannot handle it."""
        with self._reference.between(sizes) as group:
            if group is None or not self._scalars(group).keys() >= set(self._size_names):
                yield None
            else:
                yield self._workload(group), self._stopwatches.get(group) or Stopwatch(self._gate, self._cold, group)

    def _workload(self, group: Group) -> Workload:
        case, scalars = group.cases[0], self._scalars(group)
        sizes, milliseconds = tuple(map(int, group.sizes)), 1e3 * min(case.seconds for case in group.cases)
        named = {name: scalars[name] for name in self._size_names}
        return Workload(case.label, sizes, named, case.nbytes, milliseconds, group is self._reference.nominal)

    @functools.cached_property
    def _size_names(self) -> list[str]:
        """Of the integers that every shape has. One that the script draws, such as a seed, says nothing of a size."""
        timed = list(map(self._scalars, self._groups))
        names = [name for name in timed[0] if all(name in each for each in timed)]
        for group in self._reference.groups(costly=False):
            drawn = [self._scalars(group, index) for index in range(len(group.cases))]
            names = [name for name in names if len({each.get(name) for each in drawn}) == 1]
        return names

    def _scalars(self, group: Group, index: int = 0) -> dict[str, int]:
        found = scalars_of(self._gate.oracle.kernel.signature, group.cases[index].inputs)
        return {name: value for name, value in found.items() if isinstance(value, int)}
