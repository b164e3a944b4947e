"""What each sweep of a run starts from, and what it may spend."""

from __future__ import annotations

import math
from collections.abc import Iterator, MutableMapping
from dataclasses import replace

from kernelwright.common.deadline import Deadline
from kernelwright.kernel.results import ORIGINAL, Candidate, Measurement, Sweep
from kernelwright.kernel.workloads import at_shape
from kernelwright.sweep.cache_file import read_cache
from kernelwright.sweep.exploration import DEFAULT_BUDGET, SweepSettings
from kernelwright.sweep.kernel_tuner_adapter import BRUTE_FORCE, require_search
from kernelwright.sweep.untimed import UNTIMED_BUDGET
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.timed_shapes import TimedShapes

_HINTS = 3
_MODULE_BUDGET = 24
"""Each configuration of PyTorch code takes a new process, and often a build of seconds."""
_FURTHER_BUILDS = 1.2
"""What all further shapes together may build, as a multiple of what the first did."""


class Sweeps:
    """Those of one run so far."""

    def __init__(
        self, problem: Problem, seed: int, deadline: Deadline, finished: MutableMapping[str, Measurement]
    ) -> None:
        self._problem, self._deadline, self._finished, self._seed = problem, deadline, finished, seed
        self._done: dict[str | None, dict[int | None, Sweep]] = {}
        """By candidate and shape."""

    def require_usable(self) -> None:
        """Raises InputError for a search or a warm start that the first sweep would fail on."""
        require_search(self._problem.search or BRUTE_FORCE)
        for path in self._problem.warm_start:
            read_cache(path)

    def add(self, candidate: Candidate, shape: int | None, sweep: Sweep) -> None:
        self._done.setdefault(candidate.name, {})[shape] = sweep

    def untimed(self, candidate: Candidate, share: float) -> SweepSettings:
        problem = self._problem
        is_listed = bool(problem.knobs) and candidate.name == ORIGINAL
        return self._settings(
            None, problem.max_configs or (None if is_listed or problem.search else UNTIMED_BUDGET), share
        )

    def of_module(self, candidate: Candidate, share: float, can_time: bool) -> SweepSettings:
        problem = self._problem
        if not can_time:
            return self.untimed(candidate, share)
        start = self._done.get(candidate.name, {}).get(None) or self._done.get(candidate.parent, {}).get(None)
        is_listed = bool(problem.knobs) and candidate.name == ORIGINAL
        budget = problem.max_configs or (None if is_listed or problem.search == BRUTE_FORCE else _MODULE_BUDGET)
        return self._settings(start, budget, share)

    def timed(self, candidate: Candidate, share: float, shapes: TimedShapes, shape: int | None) -> SweepSettings:
        """It starts from the candidate's nearest shape that is done, or else from its parent."""
        own, inherited = self._done.get(candidate.name, {}), self._done.get(candidate.parent, {})
        start = own[shapes.nearest(shape, own)] if own else inherited.get(shape)
        settings = self._settings(start, self._problem.max_configs, share)
        if shape is None:
            return settings
        timed = [row for row in start.measurements if row.status == "ok"] if start else []
        leaders = [row.values for row in sorted(timed, key=lambda row: row.time_ms or math.inf)[:_HINTS]]
        hints = (*settings.hints, *(values for values in leaders if values not in settings.hints))
        # The first shape pays for the builds, so it gets a double share of the time.
        left = len(shapes.workloads) - len(own) or len(shapes.workloads)
        deadline = self._deadline.share(1 / left if own else 2 / (left + 1))
        settings = replace(settings, hints=hints, deadline=deadline, finished=_FirstLooks(self._finished, shape))
        if not own or shape in own:
            return settings
        built = tuple(row.values for sweep in own.values() for row in sweep.measurements)
        builds = math.ceil(_FURTHER_BUILDS * len(next(iter(own.values())).measurements) / (len(shapes.workloads) - 1))
        accepted = tuple(sweep.winner.values for sweep in own.values() if sweep.winner)
        return replace(settings, built=built, max_new_builds=builds, accepted=accepted)

    def _settings(self, start: Sweep | None, budget: int | None, share: float) -> SweepSettings:
        problem = self._problem
        if share != 1 and problem.search != BRUTE_FORCE:
            budget = max(1, round(share * (budget or DEFAULT_BUDGET)))
        earlier = start.measurements if start else ()
        earlier = earlier or tuple(row for path in problem.warm_start for row in read_cache(path).measurements)
        hints = (start.winner.values,) if start and start.winner else ()
        return SweepSettings(problem.search, budget, hints, earlier, self._seed, self._deadline, self._finished)


class _FirstLooks(MutableMapping[str, Measurement]):
    """One shape's part of the measurements that a run keeps by binary."""

    def __init__(self, kept: MutableMapping[str, Measurement], shape: int) -> None:
        self._kept, self._suffix = kept, at_shape(shape)

    def __getitem__(self, digest: str) -> Measurement:
        return self._kept[digest + self._suffix]

    def __setitem__(self, digest: str, row: Measurement) -> None:
        self._kept[digest + self._suffix] = row

    def __delitem__(self, digest: str) -> None:
        del self._kept[digest + self._suffix]

    def __iter__(self) -> Iterator[str]:
        return (key.removesuffix(self._suffix) for key in self._kept if key.endswith(self._suffix))

    def __len__(self) -> int:
        return sum(1 for _ in self)
