"""What a tournament makes of PyTorch code's appraisal. The workbench's answers are given, so nothing is run."""

from pathlib import Path

import pytest

from kernelwright.kernel.appraisal import COMPILED, EAGER, Appraisal, Gain
from kernelwright.kernel.python.reading import read_original
from kernelwright.kernel.results import Candidate, Confirmation, Judgement, Measurement, Speedup, Sweep, Verdict
from kernelwright.kernel.source import Source
from kernelwright.kernel.test import Test, TestOutcome
from kernelwright.workbench.tournament import Tournament

ORIGINAL = "def twice(x):\n    return x + x\n"
RIGHT = Verdict(None, "It is right.")


class GivenTimes:
    def __init__(self, compiled_ms, caught=(), **times_ms):
        self.kernel = read_original(Source(ORIGINAL, "python", "problem.py"))
        self.environment = {"cache": "warm", "timings": "measured"}
        self.times, self.caught = {"original": 8.0, **times_ms}, caught
        self.baselines = {EAGER: 8.0} | ({COMPILED: compiled_ms} if compiled_ms else {})

    def run_test(self, test):
        return TestOutcome(test, 0, nominal_shape="float32[4]", original_ms=8.0)

    def check(self, candidate):
        return RIGHT

    def sweep(self, candidate, share, shape):
        ms = self.times[candidate.name]
        row = Measurement({}, "ok", (ms,) if ms else ())
        return Sweep((row,), row if ms else None, RIGHT, 0.0)

    def confirm(self, baseline, challenger, attempt, shape):
        old, new = self.times[baseline.candidate.name], self.times[challenger.candidate.name]
        if baseline.candidate.name == challenger.candidate.name:
            return Confirmation()
        return Confirmation(Speedup(old / new, (old / new,) * 2, old > new, (old,), (new,), 0.98, ("Noisy at first.",)))

    def appraise(self, choice, attempt):
        name = choice.candidate.name
        if name in self.caught:
            return Judgement(Verdict("wrong_output", "It was wrong when it was timed."))
        ms = self.times[name]
        gains = [Gain(by, old / ms, (old / ms,) * 2, old > ms, old, ms) for by, old in self.baselines.items() if ms]
        return Judgement(RIGHT, Appraisal(name, tuple(gains), warnings=("Noisy at last.",)))


@pytest.fixture
def result_of(tmp_path):
    def run(compiled_ms, caught=(), **times_ms):
        tournament = Tournament(GivenTimes(compiled_ms, caught, **times_ms))
        tournament.add_test(Test("user", "input = []", "user"))
        tournament.tune_original(listed=False)
        for name in times_ms:
            tournament.enter(Candidate(name, f"def twice(x):\n    return 2 * x  # {name}\n"))
        return tournament.finish("twice", tmp_path)

    return run


@pytest.mark.parametrize(("compiled_ms", "baseline_ms"), [(4.0, 4.0), (16.0, 8.0), (None, 8.0)])
def test_the_speedup_is_over_the_faster_baseline(result_of, compiled_ms, baseline_ms):
    result = result_of(compiled_ms, fused=2.0)
    assert (result.status, result.best_candidate) == ("improved", "fused")
    assert (result.speedup, result.baseline_ms, result.best_ms) == (baseline_ms / 2, baseline_ms, 2.0)
    assert result.appraisal.over(EAGER).speedup == 4.0


def test_only_the_timings_that_are_claimed_warn_of_noise(result_of):
    assert result_of(4.0, fused=2.0).warnings == ("Noisy at last.",)


def test_a_rewrite_that_beats_only_eager_is_no_improvement_but_is_kept(result_of):
    result = result_of(2.0, fused=4.0)
    assert (result.status, result.speedup, result.unchanged_reason) == ("unchanged", 1.0, "no_gain")
    assert "2.00x (2.00 to 2.00) over eager and 0.50x (0.50 to 0.50) over torch.compile" in result.unchanged_detail
    assert Path(result.best_source).read_text() == ORIGINAL
    assert "# fused" in Path(result.right_rewrites[0].source).read_text()


def test_the_nearest_rewrite_is_appraised_where_none_beats_eager(result_of):
    result = result_of(4.0, slow=32.0, near=16.0)
    assert (result.status, result.appraisal.candidate, result.appraisal.gain.speedup) == ("unchanged", "near", 0.25)


def test_a_winner_that_is_caught_while_it_is_appraised_gives_way_to_the_next(result_of):
    result = result_of(4.0, caught=["cheat"], honest=2.0, cheat=0.1)
    assert (result.best_candidate, result.speedup) == ("honest", 2.0)
    assert any("cheat was dropped" in warning for warning in result.warnings)


def test_a_rewrite_that_needs_a_gpu_is_listed_as_right_and_claims_nothing(result_of):
    result = result_of(4.0, triton=None)
    assert (result.status, result.unchanged_reason, result.appraisal.gains) == ("unchanged", "not_timed", ())
    assert [rewrite.candidate for rewrite in result.right_rewrites] == ["triton"]


def test_an_untimed_rewrite_that_is_caught_is_not_listed(result_of):
    result = result_of(4.0, caught=["triton"], triton=None)
    assert (result.appraisal.candidate, result.right_rewrites) == ("original", ())
