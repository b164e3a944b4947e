import numpy as np
import pytest

from kernelwright.sweep.statistics import ratio_interval


@pytest.mark.parametrize("pairs", [10, 40])
def test_an_interval_is_wrong_about_as_often_as_its_risk_even_with_interrupted_launches(pairs):
    rng = np.random.default_rng(pairs)
    times = rng.lognormal(0, 0.05, (2000, 2, pairs)) * np.where(rng.random((2000, 2, pairs)) < 0.05, 10, 1)
    lows = np.array([ratio_interval(1.5 * baseline, challenger, 0.02)[1] for baseline, challenger in times])

    assert 0.005 < np.mean(lows > 1.5) < 0.035
    assert np.median(lows) > 1.35
