import pytest
from support import ROOT, kernelwright

from kernelwright.errors import InputError, KernelwrightError, WorkerLostError
from kernelwright.leaderboard.results import read_results
from kernelwright.tasks.leaderboard import ScriptEvaluation

DIES_ONCE = """
import os, pathlib, signal
from kernelwright.leaderboard import eval_kernel_policy

def policy(env):
    with open("calls", "a") as calls:
        calls.write("x")
    if pathlib.Path("calls").read_text() == "xxx":
        os.kill(os.getpid(), signal.SIGKILL)
    env.step({"X": 2, "Y": 4})

eval_kernel_policy(policy)
"""


def test_a_retry_goes_on_from_the_rows_of_a_killed_script(write, spaces, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    evaluation = ScriptEvaluation([str(write("p.py", DIES_ONCE)), "--n=2", f"--test_dataset={spaces}"], tmp_path / "o")
    with pytest.raises(WorkerLostError):
        evaluation()
    evaluation()
    assert (len(read_results(tmp_path / "o")), (tmp_path / "calls").read_text()) == (4, "xxxxx")


@pytest.mark.parametrize(
    ("text", "kind", "message"), [("", InputError, "wrote no results"), ("1 / 0", KernelwrightError, "status 1")]
)
def test_a_script_that_evaluates_nothing_is_an_error(write, tmp_path, text, kind, message):
    with pytest.raises(kind, match=message):
        ScriptEvaluation([str(write("p.py", text))], write("old.csv", "from an earlier run"))()


@pytest.mark.soak
def test_an_evaluation_runs_as_a_flow_and_lands_in_mlflow(write, spaces, tmp_path):
    from kernelwright.tracking.store import client

    write("p.py", DIES_ONCE)
    done = kernelwright("leaderboard", "mine.csv", "--run", "p.py --n=2 --test_dataset=spaces", "--json", cwd=tmp_path)
    assert (done.returncode, done.json["entries"][0]["rank"]) == (0, 1), done.stderr
    run = client().get_run(done.json["mlflow_run_id"])
    assert run.data.metrics["geometric_mean"] == run.data.metrics["reward.bowl"] == pytest.approx(0.5)
    assert (run.data.params["setting"], run.data.tags["flow_run_id"]) == ("budget-20", done.json["flow_run_id"])
    assert {file.path for file in client().list_artifacts(run.info.run_id)} == {"mine.csv", "p.py", "table.md"}
