import itertools
import sys

import pytest

from kernelwright.errors import SetupError
from kernelwright.kernel.results import Measurement
from kernelwright.leaderboard import eval_kernel_policy
from kernelwright.leaderboard.llvm.toolchain import find_toolchain
from kernelwright.sweep.cache_file import write_cache


@pytest.fixture
def llvm():
    try:
        return find_toolchain()
    except SetupError as error:
        pytest.skip(error.message)


@pytest.fixture
def spaces(tmp_path):
    """Two spaces of 63 rows. The best takes 1 ms, at X=2 and Y=5 or 3; X=7 fails; X=Y=0 breaks a restriction."""
    folder = tmp_path / "spaces"
    folder.mkdir()
    knobs = {"X": range(8), "Y": range(8)}
    for name, best_y in (("bowl.json", 5), ("dish.json.gz", 3)):
        rows = [
            Measurement({"X": x, "Y": y}, "crash" if x == 7 else "ok", (1.0 + (x - 2) ** 2 + (y - best_y) ** 2,))
            for x, y in itertools.product(*knobs.values())
            if x or y
        ]
        write_cache(folder / name, "kernel", "device", knobs, sorted(rows, key=lambda row: row.times_ms))
    return folder


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys, spaces):
    """Runs a policy's command in this process. Gives its exit status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(policy, *flags, out="out.csv", helper=eval_kernel_policy):
        dataset = [f"--test_dataset={spaces}"] if helper is eval_kernel_policy else []
        monkeypatch.setattr(sys, "argv", ["policy.py", "--n=2", f"--leaderboard_results={out}", *dataset, *flags])
        with pytest.raises(SystemExit) as ended:
            helper(policy)
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def random_policy():
    def policy(env):
        terminated = False
        while not terminated:
            _, _, terminated, _, _ = env.step(env.action_space.sample())

    return policy
