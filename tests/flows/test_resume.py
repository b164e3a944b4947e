"""Runs are forked from one process that has imported everything, so each kill costs little."""

import json
import multiprocessing
import os
import random
import resource
import signal
import sys
import time
from collections import Counter
from contextlib import closing

import httpx
import pytest
from forked import command_in
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, PREFIX_WRONG, fenced, invoke

from kernelwright.common.files import home
from kernelwright.servers.process import LOOPBACK, ServerProcess, listen
from kernelwright.tracking.outbox import deliver_waiting, waiting_runs
from kernelwright.tracking.store import client, experiment_id

pytestmark = pytest.mark.xdist_group("flows")

FAST = PREFIX_FAST.replace("long sum = 0;", "volatile int step = UNUSED_STEP;\n    long sum = 0;")
REPLIES = [
    fenced(PREFIX_INPUTS, "python"),
    fenced(PREFIX_WRONG),
    fenced(FAST) + fenced('{"knobs": {"UNUSED_STEP": [1, 2, 3, 4]}}', "json"),
]
# It answers by what the run has kept, so a call that a kill cut short gets the same reply again.
MODEL = """\
import json, os, pathlib, sys
here = pathlib.Path(__file__).parent
turn = len(list(pathlib.Path(sys.argv[1]).glob("*/*.yaml")))
with (here / os.environ.get("ATTEMPT", "resumed")).open("a") as calls:
    calls.write(f"{turn}\\n")
print(json.loads((here / "replies.json").read_text())[turn])
"""


def find(prefect, **conditions):
    from kernelwright.flows import dead_runs  # late: Prefect reads its settings when it is imported

    return dead_runs.find(prefect, **conditions)


class Attempts:
    """One run, started as often as needed."""

    def __init__(self, write, name):
        self.name, self.folder = name, home("runs", name)
        # Apart, since a killed attempt's model may write its line when the next has begun.
        self._calls = {attempt: write(f"{name}/{attempt}", "") for attempt in ("forked", "resumed")}
        write(f"{name}/replies.json", json.dumps(REPLIES))
        model = f"command:{sys.executable} -S {write(f'{name}/model.py', MODEL)} {self.folder}"
        files = write("prefix.c", PREFIX), "--inputs", write("inputs.py", PREFIX_INPUTS)
        self.words = ["tune", *map(str, files), "--model", model, "--rewrites", "2", "--resume", name, "--json"]
        self.words.append("--strategy=one_prompt")

    def start(self):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["kernelwright.strategies.stages", "kernelwright.flows.pipeline", "mlflow"])
        process = context.Process(target=command_in, args=({**os.environ, "ATTEMPT": "forked"}, self.words))
        process.start()
        return process

    def calls(self, attempt):
        return [int(turn) for turn in self._calls[attempt].read_text().split()]

    @property
    def kept(self):
        """Every reply, and every whole line of both journals."""
        files = [*self.folder.glob("*/*.yaml"), *self.folder.glob("*/*.jsonl")]
        return {path.name: path.read_text().rpartition("\n")[0] for path in files}

    def await_steps(self, process, steps):
        while process.is_alive() and sum(text.count('\n{"key"') for text in self.kept.values()) < steps:
            time.sleep(0.005)

    def mlflow_runs(self):
        return client().search_runs([experiment_id()], f"tags.`kernelwright.key` LIKE '{self.name}/%'")

    def finish(self, prefect):
        """Resumes it, and holds it to losing nothing and doubling nothing."""
        kept = self.kept
        (result,) = invoke(*self.words).json["results"]

        paid = len(REPLIES) + len(list(self.folder.glob("*/lost/*.yaml")))  # Ctrl-C may have met a call
        assert (result["status"], result["model_calls"], result["configs_tried"]) == ("improved", paid, 5), result
        assert all(self.kept[name].startswith(text) for name, text in kept.items())
        replies = sum(name.endswith(".yaml") for name in kept)
        assert self.calls("resumed") == list(range(replies, len(REPLIES)))
        for name in ("device.jsonl", "measurements.jsonl"):
            keys = [json.loads(line)["key"] for line in self.kept[name].splitlines()[1:]]
            assert len(keys) == len(set(keys)), name
        assert len(keys) == 5
        assert Counter(run.info.status for run in self.mlflow_runs()) == {"FINISHED": 3, "FAILED": 1}
        assert len(client().get_metric_history(result["mlflow_run_id"], "best_so_far_ms")) == 5
        assert len(client().search_traces(locations=[experiment_id()], run_id=result["mlflow_run_id"])) == paid
        attempts = find(prefect, tags={"all_": [f"run:{self.name}"]})
        subflows = find(prefect, parent_flow_run_id={"any_": [run.id for run in attempts]})
        assert all(run.state.is_final() for run in (*attempts, *subflows))
        return {run.state_name for run in attempts}


STEPS = 19


def test_a_killed_run_is_marked_as_crashed_and_resumes(cli, prefect, write):
    run = Attempts(write, "killed")
    process = run.start()
    run.await_steps(process, 12)
    process.kill()
    process.join()
    with (run.folder / "prefix" / "device.jsonl").open("a") as journal:
        journal.write('{"key": "cut sh')

    assert run.finish(prefect) == {"Crashed", "Completed"}


@pytest.mark.soak
def test_ctrl_c_ends_the_run_everywhere_and_it_resumes(cli, prefect, write):
    run = Attempts(write, "interrupted")
    process = run.start()
    run.await_steps(process, 8)
    os.kill(process.pid, signal.SIGINT)
    process.join()

    assert (process.exitcode, [found.info.status for found in run.mlflow_runs()]) == (130, ["KILLED"])
    assert [found.state_name for found in find(prefect, tags={"all_": ["run:interrupted"]})] == ["Crashed"]
    run.finish(prefect)


@pytest.mark.soak
@pytest.mark.parametrize("number", range(20))
def test_a_run_killed_at_a_random_moment_resumes(number, cli, prefect, write):
    run = Attempts(write, f"random-{number}")
    process = run.start()
    steps, seconds = random.randint(0, STEPS), random.uniform(0, 0.4)
    print(f"killed {seconds:.3f} s after step {steps}")
    run.await_steps(process, steps)
    time.sleep(seconds)
    process.kill()
    process.join()

    assert process.exitcode == -signal.SIGKILL
    run.finish(prefect)


@pytest.mark.soak
def test_a_run_whose_disk_fills_fails_plainly_and_resumes(cli, prefect, write):
    run = Attempts(write, "full")
    process = run.start()
    run.await_steps(process, 12)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    process.join()

    assert process.exitcode == 2
    run.finish(prefect)


@pytest.mark.soak
def test_a_run_outlives_its_mlflow_server_and_its_record_arrives_once(cli, prefect, write, tmp_path, monkeypatch):
    def mlflow_on(port):
        server = ServerProcess(
            "MLflow", "kernelwright.tracking.server_process", listen(LOOPBACK, port), tmp_path / "log", {}
        )
        server.await_answer("/health")
        return closing(server)

    run = Attempts(write, "outage")
    with mlflow_on(0) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        process = run.start()
        run.await_steps(process, 5)
        assert [found.info.status for found in run.mlflow_runs()] == ["RUNNING"]
    process.join()
    assert (process.exitcode, "outage" in waiting_runs(), run.calls("forked")) == (0, True, [0, 1, 2])

    with mlflow_on(int(server.url.rpartition(":")[2])):
        deliver_waiting()
        assert Counter(found.info.status for found in run.mlflow_runs()) == {"FINISHED": 3, "FAILED": 1}
        run.finish(prefect)


def test_ctrl_c_while_prefect_sets_a_task_up_is_still_ctrl_c(prefect, monkeypatch):
    from prefect import task_engine

    from kernelwright.tasks.retrying import Retries

    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(task_engine, "_create_task_run_locally", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Retries(0, 0).run("step", "nothing", lambda: None)


def test_the_embedded_server_turns_strangers_away(prefect_api):
    assert httpx.post(f"{prefect_api}/flow_runs/count").status_code == 401
