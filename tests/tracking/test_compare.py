import pytest
from support import invoke

pytestmark = pytest.mark.xdist_group("flows")

STEADY, NOISY = [1.0, 1.01] * 10, [0.6, 1.0, 1.4] * 3


@pytest.fixture
def finished(tracker_of, record_of):
    def finish(kernel, times, scale=1.0, **more):
        with tracker_of(kernel) as tracker:
            mlflow_id = tracker.finish(record_of(kernel, [scale * time for time in times], **more))
        return tracker.ticket.tags["run_id"], mlflow_id

    return finish


def test_a_history_says_which_differences_are_beyond_noise(finished):
    kernel = "it's <b>odd"
    for times, scale in ((STEADY, 1), (STEADY, 1.02), (STEADY, 1.3), (NOISY, 1.7)):
        finished(kernel, times, scale)

    found = invoke("compare", kernel, "--json").json

    assert [comparison["beyond_noise"] for comparison in found["comparisons"]] == [False, True, False]
    assert found["comparisons"][1]["ratio"] == pytest.approx(1.3 / 1.02)
    assert not any(comparison["warnings"] for comparison in found["comparisons"])
    assert invoke("compare", kernel, "--last", 1, "--json").json["runs"] == found["runs"][-1:]


def test_two_runs_on_other_devices_and_inputs_come_with_warnings(finished):
    (first, _), (_, second) = finished("pair", STEADY), finished("pair", STEADY, 0.5, device="B", inputs="other")

    done = invoke("compare", first, second[:8])

    assert "faster, beyond noise: 0.5 times" in done.stdout
    assert "The device differs: 'A' against 'B'" in done.stdout
    assert "The input scripts differ" in done.stdout
    for words, message in ((["pai"], "Did you mean 'pair'?"), ([first, "x' or 'a'='a"], "no finished run")):
        refused = invoke("compare", *words)
        assert (refused.exit_code, message in refused.stderr) == (2, True)
