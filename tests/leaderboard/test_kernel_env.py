import runpy
import warnings

import pytest
from gymnasium.utils.env_checker import check_env
from support import ROOT, SCALE_INPUTS

from kernelwright.errors import InputError
from kernelwright.kernel.results import Measurement
from kernelwright.leaderboard import KernelEnv, SearchPolicy
from kernelwright.leaderboard.tuning import live
from kernelwright.sweep.cache_file import write_cache


@pytest.mark.parametrize("observation", [None, "Knobs", "Space", "History", "Times"])
def test_it_passes_gymnasiums_checker(spaces, observation):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(KernelEnv("bowl", spaces, observation_space=observation), skip_render_check=True)


def test_rewards_add_up_to_the_optimum_over_the_best_time(spaces):
    env = KernelEnv("bowl", spaces, budget=5)
    steps = [env.step({"X": x, "Y": y}) for x, y in [(7, 0), (2, 2), (0, 1), (2, 4), (2, 4)]]
    assert [step[4]["time_ms"] for step in steps] == [None, 10, 21, 2, 2]
    assert [step[1] for step in steps] == pytest.approx([0, 0.1, 0, 0.4, 0])
    assert [step[2] for step in steps] == [False] * 4 + [True]
    assert env.episode_reward == 0.5


def test_a_step_past_the_budget_measures_nothing(spaces):
    env = KernelEnv("bowl", spaces, budget=1, observation_space="History")
    env.step(0)
    history, reward, terminated, _, info = env.step({"X": 2, "Y": 5})
    assert (len(history), reward, terminated, info["time_ms"]) == (1, 0, True, None)


def test_observations_give_away_no_unmeasured_time(spaces):
    """The two spaces differ only in their times, and each file lists its fastest row first."""
    bowl, dish = KernelEnv("bowl", spaces), KernelEnv("dish", spaces)
    for env in (bowl, dish):
        env.step({"X": 2, "Y": 4})
        env.step({"X": 7, "Y": 4})
    for name in bowl.observation.spaces:
        assert repr(bowl.observation[name]) == repr(dish.observation[name])
    assert sorted(bowl.observation["Times"]) == [-1, *[0] * 61, 2]


def test_changing_an_observation_changes_nothing_else(spaces):
    KernelEnv("bowl", spaces).observation["Space"][0].clear()
    assert KernelEnv("bowl", spaces).observation["Space"][0] == {"X": 0, "Y": 1}


@pytest.mark.parametrize("action", [63, 1.0, "1", None, {"X": 0, "Y": 0}, {"X": 1}])
def test_an_action_outside_the_space_is_an_error(spaces, action):
    with pytest.raises(InputError, match="not an action"):
        KernelEnv("bowl", spaces).step(action)


@pytest.mark.parametrize(("status", "message"), [("cut_off", "only bounds"), ("crash", "no positive best time")])
def test_a_space_without_real_times_is_refused(tmp_path, status, message):
    write_cache(tmp_path / "k.json", "k", "d", {"X": [1]}, [Measurement({"X": 1}, status, (3.0,))])
    with pytest.raises(InputError, match=message):
        KernelEnv(dataset=tmp_path)


@pytest.mark.parametrize("name", ["guided", "genetic_algorithm", "greedy_ils", "brute_force"])
def test_a_search_is_a_policy_that_repeats_with_its_seed(spaces, name):
    tried = []
    for _ in range(2):
        env = KernelEnv("bowl", spaces, budget=30)
        env.reset(seed=3)
        SearchPolicy(name)(env)
        tried.append(env.actions)
    assert tried[0] == tried[1]
    assert len(set(tried[0])) == 30


@pytest.mark.parametrize("script", sorted((ROOT / "examples/leaderboard").glob("kernel_*.py")), ids=lambda p: p.stem)
def test_a_baseline_runs(evaluate, spaces, script):
    status, said = evaluate(
        None, f"--test_dataset={spaces}", helper=lambda _: runpy.run_path(str(script), run_name="__main__")
    )
    assert status == 0, said


LIVE = """
void scale(float *out, const float *x, int n) {
    _Static_assert(STRIDE != 3, "no");
    for (int i = 0; i < n; i += STRIDE) out[i] = 2 * x[i];
}
"""


def test_a_live_kernel_is_measured_in_full_and_only_once(write, tmp_path, monkeypatch):
    write("live/scale/scale.c", LIVE)
    write("live/scale/inputs.py", SCALE_INPUTS)
    write("live/scale/space.yaml", "version: 1\nsource: scale.c\nknobs: {STRIDE: [1, 2, 3]}")
    env = KernelEnv(dataset=tmp_path / "live")
    right, wrong, broken = (env.step(action)[4]["time_ms"] for action in range(3))
    assert (right > 0, wrong, broken, env.episode_reward) == (True, None, None, 1)
    monkeypatch.delattr(live, "_record")
    assert KernelEnv(dataset=tmp_path / "live").step(0)[4]["time_ms"] == right


@pytest.mark.parametrize("text", ["version: 2\nsource: a.c\nknobs: {}", "version: 1\nknob: {}", "[", ""])
def test_a_bad_space_file_is_named(write, tmp_path, text):
    write("live/scale/space.yaml", text)
    with pytest.raises(InputError, match=r"space\.yaml, line \d"):
        KernelEnv(dataset=tmp_path / "live")
