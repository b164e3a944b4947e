"""Times the leaders again in turns, and holds the winner against the runner-up on new samples."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from kernelwright.devices.arguments import Outputs
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError
from kernelwright.sweep.statistics import ratio_interval
from kernelwright.tuner.bench.failures import failed
from kernelwright.tuner.bench.timer import Sample, Timer
from kernelwright.tuner.bench.values import Final, Instance, Outcome

_CONTENDER_FACTOR = 1.5
_FINALISTS, _MIN_TURNS, _MAX_TURNS, _RACE_SECONDS = 8, 2, 12, 1.5
_LOOKS, _DUEL_SECONDS, _MAX_DUELS = (7, 14, 28), 1.0, 2
_RISK, _MIN_GAIN = 0.025, 1.02
_PLAIN_PAIRS, _PLAIN_GAIN = 3, 2.0
Check = Callable[[Instance, Outputs, Outcome], Outcome]


@dataclass(eq=False)
class Entrant:
    """A program that has run, and the instances that gave it."""

    program: Program
    outcome: Outcome
    instances: list[Instance]
    fresh: list[float] = field(default_factory=list)
    """Its times in the final."""

    @property
    def time(self) -> float:
        return self.outcome.time if self.outcome.times and not math.isnan(self.outcome.time) else math.inf


def hold_final(timer: Timer, entrants: Sequence[Entrant], iterations: int, check: Check) -> Final | None:
    """`check` is for a program that was stopped, if it has to be timed after all."""
    before = {entrant: entrant.outcome for entrant in entrants}
    result = _Final(timer, entrants, iterations, check).hold()
    changed = {one: e.outcome for e in entrants if e.outcome is not before[e] for one in e.instances}
    return result and replace(result, outcomes=changed)


class _Final:
    def __init__(self, timer: Timer, entrants: Sequence[Entrant], iterations: int, check: Check) -> None:
        self._timer, self._entrants, self._iterations, self._check = timer, entrants, iterations, check
        self._earlier = {
            entrant: () if entrant.outcome.is_lower_bound else entrant.outcome.times for entrant in entrants
        }

    def hold(self) -> Final | None:
        ranking = self._ranking()
        if not ranking or ranking[0].time <= 0:  # a C function's score, of which no ratio means anything
            return None
        limit = _CONTENDER_FACTOR * ranking[0].time
        pair = self._race([e for e in ranking[:_FINALISTS] if e.time <= limit and not e.outcome.is_lower_bound])
        samples: dict[Entrant, list[float]] = {}
        for _ in range(_MAX_DUELS):
            others = (e for e in self._ranking() if e not in pair and not e.outcome.is_lower_bound)
            pair = [*pair, *others][:2]
            samples = self._duel(pair)
            winner = self._leader()
            if winner is None or winner in samples:
                break
            pair = [winner, *(e for e in self._ranking() if e in samples)]
        return self._result(winner or ranking[0], samples)

    def _race(self, leaders: list[Entrant]) -> list[Entrant]:
        """In turns, so that a drift in the machine's speed favours none. Gives the best two."""
        started = time.monotonic()
        for turn in range(1, _MAX_TURNS + 1):
            if len(leaders) <= 2 or (turn > _MIN_TURNS and time.monotonic() - started > _RACE_SECONDS):
                break
            leaders = [entrant for entrant in leaders[:: 1 if turn % 2 else -1] if self._time(entrant)]
            leaders.sort(key=lambda entrant: statistics.median_low(entrant.fresh))
            if turn >= _MIN_TURNS:
                leaders = leaders[: max(3, len(leaders) - 2)]
        return leaders[:2]

    def _duel(self, pair: list[Entrant]) -> dict[Entrant, list[float]]:
        """Their new samples, or none if one has failed."""
        started, samples = time.monotonic(), {entrant: list[float]() for entrant in pair}
        for entrant in pair:  # what chose them must not flatter their rows
            self._earlier[entrant], entrant.fresh = (*entrant.fresh, *self._earlier[entrant]), []
        for count in range(1, _LOOKS[-1] + 1):
            for entrant in pair[:: 1 if count % 2 else -1]:
                if not self._time(entrant):
                    return {}
                samples[entrant].append(entrant.fresh[-1])
            if count == _PLAIN_PAIRS and (len(pair) < 2 or _is_plain(*samples.values())):
                break
            if count in _LOOKS:
                _, low, high = _ratio(*samples.values())
                if low > _MIN_GAIN or high < 1 / _MIN_GAIN or time.monotonic() - started > _DUEL_SECONDS / 2:
                    break
        return samples

    def _leader(self) -> Entrant | None:
        """The row with the least time. None stays there by the luck of its first look, or by a lower bound."""
        while ranking := self._ranking():
            if len(ranking[0].fresh) >= _PLAIN_PAIRS:
                return ranking[0]
            self._time(ranking[0])
        return None

    def _result(self, winner: Entrant, samples: dict[Entrant, list[float]]) -> Final:
        final = Final(outcomes={}, winner=winner.instances[0])
        if winner not in samples or len(samples) < 2:
            return final
        (other,) = samples.keys() - {winner}
        ratio, low, high = _ratio(samples[other], samples[winner])
        return replace(
            final, runner_up=other.instances[0], ratio=ratio, interval=(low, high), is_confirmed=low > _MIN_GAIN
        )

    def _ranking(self) -> list[Entrant]:
        return sorted((e for e in self._entrants if e.time < math.inf), key=lambda entrant: entrant.time)

    def _time(self, entrant: Entrant) -> bool:
        """Once more. False if it has failed, or was stopped again."""
        try:
            if entrant.outcome.is_lower_bound:
                best = next((e.time for e in self._ranking() if not e.outcome.is_lower_bound), None)
                first = self._timer.launch_against(entrant.program, best if best and best > 0 else None)
                if not isinstance(first, Sample):
                    entrant.outcome = replace(entrant.outcome, times=(first,))
                    return False
                entrant.outcome = self._check(entrant.instances[0], first.outputs, entrant.outcome)
            elif not entrant.fresh:
                self._timer.warm_up(entrant.program)
            entrant.fresh += self._timer.times(entrant.program, 1)
        except CandidateError as error:
            entrant.outcome = failed(error, entrant.outcome)
            return False
        # The middle samples, so that no interrupted launch decides a mean. Earlier ones only make up the number.
        times = sorted([*entrant.fresh, *self._earlier[entrant]][: max(self._iterations, len(entrant.fresh))])
        middle = times[max(0, len(times) - self._iterations) // 2 :][: self._iterations]
        entrant.outcome = replace(entrant.outcome, times=tuple(middle), is_lower_bound=False)
        return True


def _is_plain(one: list[float], other: list[float]) -> bool:
    return min(one) > _PLAIN_GAIN * max(other) or min(other) > _PLAIN_GAIN * max(one)


def _ratio(one: list[float], other: list[float]) -> tuple[float, float, float]:
    """With its interval, which for a plain case is only the range."""
    if not all(0 < sample < math.inf for sample in (*one, *other)):
        return 1.0, 1.0, 1.0
    if len(one) < _LOOKS[0]:
        low, middle, high = sorted(a / b for a, b in zip(one, other, strict=True))
        return middle, low, high
    return ratio_interval(one, other, _RISK / len(_LOOKS))
