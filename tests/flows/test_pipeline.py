import json
import os
import subprocess
from pathlib import Path

import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, PREFIX_WRONG, SCALE, ScriptedModel, fenced, kernelwright

from kernelwright.tracking.store import client, experiment_id

pytestmark = pytest.mark.xdist_group("flows")

KNOBS = fenced('{"knobs": {"UNUSED_STEP": [1, 2]}}', "json")


@pytest.fixture
def tune(write):
    files = write("prefix.c", PREFIX), "--inputs", write("inputs.py", PREFIX_INPUTS)
    return ["tune", *files, "--strategy=one_prompt", "--json"]


def task_runs(prefect, flow_run_id):
    query = {"flow_runs": {"id": {"any_": [flow_run_id]}}, "sort": "EXPECTED_START_TIME_ASC"}
    return prefect.request("POST", "/task_runs/filter", json=query).json()


def table(run_id, name, folder):
    stored = json.loads(Path(client().download_artifacts(run_id, name, str(folder))).read_text())
    return [dict(zip(stored["columns"], row, strict=True)) for row in stored["data"]]


def test_a_whole_run_can_be_read_back_from_prefect_and_mlflow(prefect, tune, tmp_path):
    """In a process of its own, whose embedded server has ended before anything is read."""
    broken, script = fenced("input = [undefined]", "python"), fenced(PREFIX_INPUTS.replace("3000", "200"), "python")
    model = ScriptedModel(tmp_path, broken, script, None, fenced(PREFIX_WRONG), fenced(PREFIX_FAST) + KNOBS)

    done = kernelwright(*tune, "--model", model.name, "--rewrites", 2, SOME_API_KEY="undefined")

    (result,) = done.json["results"]
    assert (done.returncode, result["status"], result["best_candidate"]) == (0, "improved", "one_prompt-2")
    assert 1 < result["speedup_interval"][0] <= result["speedup"] <= result["speedup_interval"][1]
    assert tune[1].read_text() == PREFIX
    subprocess.run(["gcc", "-fsyntax-only", result["best_source"]], check=True)
    assert "NameError" in model.prompts[1]
    assert "rejected (wrong_output)" in model.prompts[4]

    tasks = {task["name"]: task for task in task_runs(prefect, result["flow_run_id"])}
    assert {task["state_type"] for task in tasks.values()} == {"COMPLETED"}
    assert tasks.keys() >= {
        *("run-test: prefix user", "run-test: prefix test-2", "run-test: prefix test-3", "write-test: prefix naive-2"),
        *("sweep: prefix original", "check: prefix one_prompt-1", "sweep: prefix one_prompt-2", "score-tests: prefix"),
        *("confirm: prefix one_prompt-2 against original", "log-to-mlflow: prefix"),
    }
    assert (model.prompts[2], result["model_calls"]) == (model.prompts[3], 5), "a failure is asked again, and counted"
    assert {task["run_count"] for task in tasks.values()} == {1}, "but not by its task, and a verdict stands"

    run = client().get_run(result["mlflow_run_id"])
    assert (run.info.status, run.data.metrics["speedup"]) == ("FINISHED", pytest.approx(result["speedup"]))
    assert {"device", "compiler", "best.UNUSED_STEP"} <= run.data.params.keys()
    tests = table(run.info.run_id, "tests.json", tmp_path)
    assert [(test["test"], test["outcome"]) for test in tests] == [
        ("user", "ok"),
        ("test-2", "failed"),
        ("test-3", "ok"),
    ]
    assert (tests[0]["script"], "n=3000" in tests[0]["shapes"]) == (PREFIX_INPUTS, True)
    assert "[SOME_API_KEY]" in tests[1]["script"], "a secret in a reply goes no further"
    rows = table(run.info.run_id, "configurations.json", tmp_path)
    assert len(rows) == result["configs_tried"] == 3
    assert all(row["times_ms"] for row in rows)
    children = client().search_runs([experiment_id()], f"tags.`mlflow.parentRunId` = '{run.info.run_id}'")
    statuses = {child.data.tags["candidate"]: child.data.tags["status"] for child in children}
    assert statuses == {"original": "unchanged", "one_prompt-1": "rejected", "one_prompt-2": "improved"}
    calls = ("naive-1", "naive-2", "one_prompt-1.lost-3", "one_prompt-1", "one_prompt-2")
    kept = {f"model/{call}.{part}.txt" for call in calls for part in ("prompt", "reply")}
    listed = {file.path for file in client().list_artifacts(run.info.run_id, "model")}
    assert listed == kept | {"model/one_prompt-1.lost-3.fault.txt"}
    traces = client().search_traces(locations=[experiment_id()], run_id=run.info.run_id)
    assert sorted(trace.info.state.value for trace in traces) == ["ERROR", "OK", "OK", "OK", "OK"]


def test_a_recorded_run_repeats_exactly_with_no_model_and_no_compiler(cli, tune, tmp_path, monkeypatch):
    model = ScriptedModel(tmp_path, fenced(PREFIX_INPUTS, "python"), fenced(PREFIX_WRONG), fenced(PREFIX_FAST) + KNOBS)
    tune += ["--rewrites", 3]
    (live,) = cli(*tune, "--model", model.name, "--record", "./recording").json["results"]
    live_source, calls = Path(live["best_source"]).read_text(), len(model.prompts)

    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    replay = [*tune, "--model", "replay:recording", "--strict", "--replay-device"]
    (again,) = cli(*replay).json["results"]

    differing = {key for key in live if live[key] != again[key]}
    of_the_run = {"run_id", "mlflow_run_id", "flow_run_id", "best_source", "patch", "sweep_seconds", "dollars"}
    of_the_run |= {"mlflow_url", "report"}
    assert differing == of_the_run | {"replayed", "timings"}
    assert Path(again["patch"]).read_text() == Path(live["patch"]).read_text()
    assert (live["status"], again["replayed"], again["timings"]) == ("improved", True, "replayed")
    assert (Path(again["best_source"]).read_text(), len(model.prompts)) == (live_source, calls)

    recorded = tmp_path / "recording" / "prefix" / "one_prompt-2.yaml"
    recorded.write_text(recorded.read_text().replace("Make this C kernel faster", "Make this C kernel slower"))
    changed = cli(*replay)
    assert changed.exit_code == 1
    assert "-Make this C kernel slower" in changed.stderr
    assert "+Make this C kernel faster" in changed.stderr


def test_one_failed_kernel_does_not_stop_the_others(cli, write):
    write("project/broken.c", "void broken(float *x, int n) { x[0] = ; }")
    write("project/scale.c", SCALE)
    path = write("project/pipelines.yaml", "pipelines:\n  both:\n    kernels: [broken.c, scale.c]\n")

    done = cli("run", "both", "-f", path)

    assert done.exit_code == 2
    assert "broken.c:1" in done.stderr
    assert [line.split()[-2] for line in done.stdout.splitlines() if "best.c" in line] == ["unchanged"]
    assert "kernelwright up" in done.stdout


def test_knobs_are_tuned_with_no_model_and_no_inputs(cli, write):
    source = "#define PASSES 300\n" + SCALE.replace("    for", "    for (volatile int p = 0; p < PASSES; p++)\n    for")
    done = cli("tune", write("scale.c", source), "--param", "PASSES=0,1,300", "--model", "none", "--json")

    (result,) = done.json["results"]
    assert (result["status"], result["best_params"], result["configs_tried"]) == ("improved", {"PASSES": 1}, 3)
    assert (result["configs_failed"], result["rewriting_speedup"]) == ({"wrong_output": 1}, 1)
    assert "#define PASSES 1\n" in Path(result["best_source"]).read_text()


@pytest.mark.soak
def test_a_useless_model_leaves_the_kernel_unchanged(cli, tune, tmp_path):
    model = ScriptedModel(tmp_path, "I would rather not.")
    done = cli(*tune, "--model", model.name, "--rewrites", 2)

    (result,) = done.json["results"]
    assert (done.exit_code, result["status"], result["speedup"], result["dollars"]) == (0, "unchanged", 1, None)
    assert result["model_calls"] == 5


@pytest.mark.soak
def test_a_budget_ends_the_run_with_its_best_so_far(cli, tune, tmp_path):
    model = ScriptedModel(tmp_path, fenced(PREFIX_INPUTS, "python"), fenced(PREFIX_FAST))
    done = cli(*tune, "--model", model.name, "--max-calls", 2)

    (result,) = done.json["results"]
    assert (done.exit_code, result["status"], len(model.prompts)) == (0, "improved", 2)
    assert any("budget of 2 calls" in warning for warning in result["warnings"])


def test_a_model_that_stays_down_fails_the_kernel(cli, write, tmp_path):
    model = ScriptedModel(tmp_path, None)
    pipeline = {"kernels": str(write("scale.c", SCALE)), "model": model.name, "testing": [], "retry_delay": 0}
    done = cli("run", "-f", write("p.yaml", json.dumps({"pipelines": {"default": pipeline}})), "--json")

    assert (done.exit_code, done.json["results"][0]["status"], len(model.prompts)) == (1, "failed", 3)
    assert "the model is down" in done.stderr


@pytest.mark.soak
def test_a_pipeline_names_a_users_own_strategies(cli, write):
    examples = Path(__file__).parents[2] / "examples" / "strategies"
    for name in ("my_tester.py", "my_tuner.py"):
        write(name, (examples / name).read_text())
    write("scale.c", SCALE)
    pipeline = {"kernels": "scale.c", "model": "mock", "testing": "my_tester:MyTester", "strategy": "my_tuner:MyTuner"}
    done = cli("run", "-f", write("p.yaml", json.dumps({"pipelines": {"default": pipeline}})), "--json")

    (result,) = done.json["results"]
    recorded = Path(os.environ["KERNELWRIGHT_HOME"], "runs", result["run_id"], "scale").glob("*.yaml")
    assert (done.exit_code, {path.stem.partition("-")[0] for path in recorded}) == (0, {"MyTester", "MyTuner"})
