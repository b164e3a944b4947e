"""The rules of a confirmation, on made-up times."""

import itertools
import random
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from kernelwright.devices.base import Timing
from kernelwright.errors import CandidateError
from kernelwright.kernel.metrics import Metrics
from kernelwright.kernel.scorer import Scorer
from kernelwright.sweep.confirm import confirm


class Stopwatch:
    """A program is its seconds in a fresh worker, and its seconds once it has been reloaded."""

    def __init__(self, runs_host_code=False, noise=0.02, seed=0):
        device = SimpleNamespace(lock=nullcontext(), runs_host_code=runs_host_code)
        self.gate = SimpleNamespace(device=device, worker=lambda: SimpleNamespace(close=lambda: None))
        self.fresh, self._noise, self._random = [], noise, random.Random(seed)

    def time_afresh(self, program):
        return self._timing(program[0], fresh=True)

    def time_reloaded(self, worker, program):
        return self._timing(program[1], fresh=False)

    def _timing(self, seconds, fresh):
        self.fresh.append(fresh)
        return Timing(seconds * self._random.lognormvariate(0, self._noise), 0.0, 1.0)


def test_a_gain_that_fresh_workers_do_not_show_is_not_confirmed():
    assert confirm(Stopwatch(), (1, 1), (0.2, 0.2), 1, 30).confirmed
    assert not confirm(Stopwatch(), (1, 1), (1, 0.2), 1, 30).confirmed


def test_host_code_is_only_ever_timed_in_a_new_process():
    stopwatch = Stopwatch(runs_host_code=True)
    assert confirm(stopwatch, (1, 1), (0.5, 0.5), 1, 30).confirmed
    assert all(stopwatch.fresh)


@pytest.mark.parametrize(("seconds", "confirmed"), [(1.0, False), (0.9, True)])
def test_noise_is_no_gain_a_tenth_is_one_and_both_ends_are_fresh(seconds, confirmed):
    for seed in range(50):
        stopwatch = Stopwatch(noise=0.08, seed=seed)
        random.seed(seed)
        assert confirm(stopwatch, (1, 1), (seconds, seconds), 1, 30).confirmed == confirmed
        assert all(stopwatch.fresh[:2] + stopwatch.fresh[-2:])


def test_with_no_time_left_only_the_first_look_is_taken():
    assert len(confirm(Stopwatch(noise=0.5), (1, 1), (0.9, 0.9), 1, 0).baseline_times_ms) == 6


def test_the_two_times_are_exactly_in_the_speedups_ratio():
    for seed in range(200):
        speedup = confirm(Stopwatch(noise=0.2, seed=seed), (1, 1), (0.3, 0.3), 1, 0)
        assert speedup.baseline_ms / speedup.challenger_ms == speedup.ratio
        assert speedup.interval[0] <= speedup.ratio <= speedup.interval[1]


@pytest.mark.parametrize(("seconds", "pairs"), [(30, 2), (0, 1)])
def test_a_plainly_slower_challenger_is_not_timed_to_the_end(seconds, pairs):
    speedup = confirm(Stopwatch(), (1, 1), (5, 5), 1, seconds)
    assert (len(speedup.baseline_times_ms), speedup.confirmed) == (pairs, False)


def test_a_confirmation_says_whether_time_ended_it():
    assert confirm(Stopwatch(noise=0.3), (1, 1), (1, 1), 1, 0).ran_out_of_time
    assert not confirm(Stopwatch(noise=0.001), (1, 1), (1, 1), 1, 0).ran_out_of_time


class Built(tuple):
    @property
    def details(self):
        return {"registers": self[2]}


@pytest.mark.parametrize(
    ("cost", "seconds", "registers", "confirmed"),
    [
        ("time * registers", 3, 16, True),
        ("time * registers", 2, 32, False),
        ("time * registers", 0.5, 256, False),
        ("-1 / time / registers", 3, 16, True),
        ("registers", 3, 63, True),
        ("registers", 0.5, 65, False),
        ("registers", 0.5, 64, True),
        ("registers", 1, 64, False),
        ("registers - 32", 1, 32, True),
        ("time / (registers - 32)", 0.5, 32, False),
    ],
)
def test_the_objective_decides_and_the_speedup_stays_one_of_time(cost, seconds, registers, confirmed):
    scorer = Scorer(Metrics((f"cost={cost}",), "cost"), follows_time=False)
    speedup = confirm(Stopwatch(), Built((1, 1, 64)), Built((seconds, seconds, registers)), 1, 30, [scorer, scorer])
    assert (speedup.confirmed, speedup.ratio) == (confirmed, pytest.approx(1 / seconds, rel=0.1))


class TwoClocks(Stopwatch):
    """A program gives what its worker claims, and how much more our clock saw."""

    def time_afresh(self, program):
        return Timing(*next(program), 1.0)


@pytest.mark.parametrize(
    "launches", [[(0.001, 0.4)], [(0.001, 0.999)] * 2 + [(1.0, 0.0)]], ids=["beside a real gain", "now and then"]
)
def test_a_lie_is_caught(launches):
    with pytest.raises(CandidateError) as caught:
        confirm(TwoClocks(runs_host_code=True), itertools.repeat((1.0, 0.0)), itertools.cycle(launches), 1, 30)
    assert caught.value.reason == "clock_mismatch"


def test_a_run_of_late_wakings_is_no_lie():
    late = itertools.chain([(0.0003, 0.0015)] * 12, itertools.repeat((0.0003, 0.0)))
    assert confirm(TwoClocks(runs_host_code=True), itertools.repeat((0.00055, 0.0)), late, 1, 30).confirmed


def test_waking_late_is_no_lie():
    late = itertools.cycle([(0.001, 0.008), (0.001, 0.2), (0.001, 0.004)])
    assert confirm(TwoClocks(runs_host_code=True), itertools.repeat((0.1, 0.0)), late, 1, 30).confirmed
