import csv
import os
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from support import ROOT


def rows(name="out.csv"):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def timeless(name):
    return [{**row, "walltime": None} for row in rows(name)]


def python(*words, **environment):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    return subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True, check=False)


class Counting:
    """Its actions depend on every earlier run, and on each generator that the harness seeds."""

    def __init__(self, fails_at=None):
        self.generator, self.calls = random.Random(1), 0
        type(self).fails_at = fails_at

    def __call__(self, env):
        self.calls += 1
        self.env = env
        if self.calls == self.fails_at:
            raise ValueError("out of ideas")
        for action in (self.calls, self.generator.randrange(60), random.randrange(60), np.random.randint(60)):  # noqa: NPY002
            env.step(action)
        env.step(env.action_space.sample())
        env.step(env.np_random.integers(60))


def test_a_function_gets_a_row_for_each_run(evaluate, random_policy):
    status, said = evaluate(random_policy)
    assert status == 0
    assert list(rows()[0]) == ["benchmark", "reward", "walltime", "commandline"]
    assert [row["benchmark"] for row in rows()] == ["benchmark://spaces/bowl"] * 2 + ["benchmark://spaces/dish"] * 2
    assert rows()[0]["commandline"].split("#")[0] != rows()[1]["commandline"].split("#")[0]
    mean = np.exp(np.mean([np.log(float(row["reward"])) for row in rows()]))
    assert f"4 of 4 runs, 0:00:00 left, geometric mean {mean:.4f}" in said
    assert "4 runs, validated" in said


def test_a_stateful_policy_keeps_its_state_and_its_thread(evaluate):
    seen = []

    class Policy:
        calls = 0

        def __call__(self, env):
            seen.append((self.calls, len(rows()), threading.current_thread(), env.step(9)[0]))
            self.calls += 1
            env.observation_space = "History"

    assert evaluate(Policy())[0] == 0
    assert seen == [(n, n, threading.main_thread(), None) for n in range(4)]


def test_the_commandline_reproduces_the_reward(evaluate, random_policy):
    evaluate(random_policy, "--budget=3")
    row = rows()[-1]
    shell = ["/bin/sh", "-c", row["commandline"].replace("python", '"$0"', 1), sys.executable]
    printed = subprocess.check_output(shell, text=True, env={**os.environ, "PYTHONPATH": str(ROOT)})
    assert printed.endswith(f"reward {row['reward']}\n")


def test_the_seed_decides_the_rows(evaluate):
    for name, seed in (("a.csv", 1), ("b.csv", 1), ("c.csv", 2)):
        evaluate(Counting(), f"--seed={seed}", out=name)
    commands = [[row["commandline"].split("#")[0] for row in rows(name)] for name in ("a.csv", "b.csv", "c.csv")]
    assert commands[0] == commands[1] != commands[2]


def test_an_exception_names_the_benchmark_and_a_resume_finishes_the_same_rows(evaluate):
    status, said = evaluate(Counting(fails_at=3))
    assert status == 1
    assert "ValueError on benchmark://spaces/dish, run 1, at" in said
    assert "test_harness.py" in said
    assert "Traceback" not in said
    assert "Traceback" in Path("kernel_tuning-results.log").read_text()
    assert len(rows()) == 2
    with Path("out.csv").open("a") as file:
        file.write('benchmark://spaces/dish,0.5,0.1,"python -m kernelwr')
    assert evaluate(Counting(), "--resume")[0] == 0
    evaluate(Counting(), out="whole.csv")
    assert timeless("out.csv") == timeless("whole.csv")


KILLED = """
import os, random, signal
from kernelwright.leaderboard import eval_kernel_policy

class Policy:
    def __init__(self):
        self.generator, self.calls = random.Random(0), 0

    def __call__(self, env):
        self.calls += 1
        env.step(self.generator.randrange(60))
        if self.calls == int(os.environ["DIES_AT"]):
            os.kill(os.getpid(), signal.SIGKILL)
        env.step(env.action_space.sample())

eval_kernel_policy(Policy())
"""


def test_a_killed_evaluation_resumes_to_the_rows_of_an_unbroken_one(write, spaces, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = [write("policy.py", KILLED), "--n=3", "--seed=5", f"--test_dataset={spaces}"]
    assert python(*command, "--leaderboard_results=a.csv", DIES_AT="5").returncode == -signal.SIGKILL
    before = rows("a.csv")
    assert len(before) == 4
    assert python(*command, "--leaderboard_results=a.csv", "--resume", DIES_AT="0").returncode == 0
    assert python(*command, "--leaderboard_results=b.csv", DIES_AT="0").returncode == 0
    assert rows("a.csv")[:4] == before
    assert timeless("a.csv") == timeless("b.csv")


def test_a_policy_that_cannot_be_pickled_still_runs(evaluate):
    policy = Counting()
    policy.lock = threading.Lock()
    status, said = evaluate(policy)
    assert status == 0
    assert said.count("--resume will not restore") == 1


@pytest.mark.parametrize("flag", ["--seed=1", "--n=3", "--budget=7"])
def test_a_resume_with_other_flags_is_refused_and_loses_nothing(evaluate, random_policy, flag):
    evaluate(random_policy, "--max_benchmarks=1")
    before = rows()
    status, said = evaluate(random_policy, "--resume", flag)
    assert (status, len(before), rows()) == (2, 2, before)
    assert "from another evaluation" in said


def test_an_earlier_file_is_never_overwritten(evaluate, random_policy):
    evaluate(random_policy)
    first = rows()
    evaluate(random_policy, "--seed=1")
    evaluate(random_policy, "--seed=2")
    assert rows("out.csv.1") == first


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda env: setattr(env, "reward_space", "Other"), "may not change the reward"),
        (lambda env: setattr(env, "benchmark", "dish"), "may not change the benchmark"),
        (lambda env: env.reset(options={"benchmark": "dish"}), "may not change the benchmark"),
        (lambda env: (env.step(0), env.reset()), "may not reset after a step"),
        (lambda env: env.observation["history"], "Did you mean 'History'"),
        (lambda env: env.step(-1), "-1 is not an action"),
    ],
)
def test_breaking_a_rule_is_an_error(evaluate, policy, message):
    status, said = evaluate(policy)
    assert status == 2
    assert message in said
    assert "benchmark://spaces/bowl" in said


def test_an_edited_reward_fails_validation_unless_that_is_off(evaluate, random_policy):
    evaluate(random_policy)
    Path("out.csv").write_text(Path("out.csv").read_text().replace(f",{rows()[0]['reward']},", ",0.987,", 1))
    status, said = evaluate(random_policy, "--resume")
    assert status == 1
    assert "bowl, run 1: The reward is 0.987, but its actions give" in said
    assert evaluate(random_policy, "--resume", "--novalidate")[0] == 0


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--n=0", "from 1"),
        ("--resum", "Did you mean '--resume'"),
        ("--test_dataset=nowhere", "Cannot read the dataset nowhere"),
        ("--test_dataset=.", "holds no benchmark"),
        ("--leaderboard_results=spaces", "not a plain file"),
        ("--leaderboard_logfile=out.csv", "both"),
    ],
)
def test_a_bad_flag_is_explained(evaluate, random_policy, flag, message):
    status, said = evaluate(random_policy, flag)
    assert status == 2
    assert message in said
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("flag", ["--help", "--helpfull"])
def test_help_lists_the_flags(evaluate, random_policy, flag):
    status, said = evaluate(random_policy, flag)
    assert status == 0
    assert "--novalidate" in said


def test_a_hostile_name_stays_text(evaluate, random_policy, spaces):
    (spaces / "bowl.json").rename(spaces / "=1+1 $(touch x)\n'.json")
    folder = spaces.rename("@a #b;c")
    assert evaluate(random_policy, f"--test_dataset={folder}")[0] == 0
    assert rows()[0]["benchmark"] == "benchmark://%40a%20%23b%3Bc/%3D1%2B1%20%24%28touch%20x%29%0A%27"
    assert "'--test_dataset=@a #b;c'" in rows()[0]["commandline"]


WITH_ABSL = """
from absl import flags
from kernelwright.leaderboard import eval_kernel_policy

flags.DEFINE_integer("favourite", 0, "The action to take.")
eval_kernel_policy(lambda env: env.step(flags.FLAGS.favourite + flags.FLAGS.n + 0 * flags.FLAGS.nproc))
"""


def test_a_script_may_define_absl_flags(write, spaces, tmp_path, monkeypatch):
    pytest.importorskip("absl")
    monkeypatch.chdir(tmp_path)
    script = write("policy.py", WITH_ABSL)
    python(script, "--favourite", "30", "--n=2", f"--test_dataset={spaces}", PYTHONPATH=os.pathsep.join(sys.path))
    assert "--actions=32 " in rows("kernel_tuning-results.csv")[0]["commandline"]
    assert "The action to take." in python(script, "--helpfull", PYTHONPATH=os.pathsep.join(sys.path)).stdout
