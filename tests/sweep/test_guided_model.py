"""The model's algebra, against slower ways to the same numbers."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from threadpoolctl import threadpool_info, threadpool_limits

from kernelwright.kernel.results import Measurement
from kernelwright.sweep.guided.covariance import Covariance
from kernelwright.sweep.guided.features import Features
from kernelwright.sweep.guided.forecast import Forecast
from kernelwright.sweep.guided.grid import Grid
from kernelwright.sweep.guided.outcome import Outcome
from kernelwright.sweep.guided.scores import Scores
from kernelwright.sweep.guided.threads import one_thread
from kernelwright.sweep.guided.warm_start import WarmStart

POINTS = np.random.default_rng(0).uniform(-1, 1, (60, 3)).astype(np.float32)
OUTCOMES = [Outcome(float(np.sin(3 * x) + 0.1 * y)) for x, y, _ in POINTS]


@pytest.fixture
def covariance():
    return Covariance([0.3, 0.3], [1, 2], [0, 1])


def test_the_slope_is_the_likelihoods(covariance):
    points, scores = POINTS.astype(float), Scores(OUTCOMES).values

    def likelihood(deviations):
        covariance._set(deviations)
        among = covariance.among(points)
        return -(len(scores) * np.log(scores @ np.linalg.solve(among, scores)) + np.linalg.slogdet(among)[1]) / 2

    deviations = np.linspace(-1, 1, 6)
    wanted = approx_fprime(deviations, likelihood, 1e-6)
    covariance._set(deviations)
    assert covariance._likelihood_slope(points, scores) @ covariance._mixing == pytest.approx(wanted, abs=1e-3)


def test_it_learns_which_knob_matters(covariance):
    covariance.learn(POINTS, Scores(OUTCOMES).values, 15)
    first, _, last = covariance.between(np.zeros((1, 3)), np.eye(3))[0] - 1
    assert first < 0.5 < 0.9 < last


def test_taking_candidates_one_by_one_equals_starting_afresh(covariance):
    stepwise = Forecast(covariance, POINTS[:10], OUTCOMES[:10], POINTS[10:], room=3)
    for candidate in range(3):
        stepwise.take(candidate)
    stepwise.tell(OUTCOMES[10:13])
    afresh = Forecast(covariance, POINTS[:13], OUTCOMES[:13], POINTS[10:], room=0)
    assert stepwise.means == pytest.approx(afresh.means, abs=1e-3)
    assert stepwise.gains(1) == pytest.approx(afresh.gains(1), abs=1e-3)


@pytest.mark.parametrize("is_bound", [False, True])
def test_a_bound_may_hide_a_much_slower_time(covariance, is_bound):
    line = np.outer(np.linspace(-1, 1, 12), [1, 0, 0]).astype(np.float32)
    outcomes = [Outcome(cost) for cost in range(12)]
    outcomes[9] = Outcome(1.5, is_bound)
    means = Forecast(covariance, line, outcomes, line, room=0).means
    assert (means[9] > means[6]) == is_bound


def test_neighbours_differ_in_one_knob():
    grid = Grid.numbered([range(4), [0], range(300), range(3)], np.arange(0, 3600, 7))
    for row in (0, 99, grid.size - 1):
        wanted = np.flatnonzero((grid.positions != grid.positions[row]).sum(1) == 1)
        assert sorted(grid.neighbours(row)) == list(wanted)


def test_a_warm_start_guesses_the_order_of_values_that_it_never_saw():
    grid = Grid.numbered([(2, 4, 8, 16, 32), ("a", "b", "c")], np.arange(15))
    earlier = [Measurement({"X": x, "GONE": gone}, "ok", (100.0 / x,)) for x in (3, 9, 30) for gone in (0, 1)]
    features = Features(grid)
    warm_start = WarmStart(grid, ["X", "NEW"], features, earlier, np.random.default_rng(0))
    guesses = warm_start.guesses(features.of(grid.positions)).reshape(5, 3)
    assert (np.diff(guesses, axis=0) < 0).all()


def test_numpy_keeps_to_one_thread_only_while_the_model_works():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if "numpy.libs" in pool["filepath"]]

    if not counts():
        pytest.skip("this numpy is not from a wheel")
    with threadpool_limits(2):
        with one_thread():
            assert counts() == [1]
        assert counts() == [2]
