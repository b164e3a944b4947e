"""One `up` serves all of these tests. The last one stops it."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, SCALE, SCALE_INPUTS, ScriptedModel, fenced, kernelwright

from kernelwright.common import locks

pytestmark = pytest.mark.xdist_group("flows")

MARKUP = "<marquee>moving</marquee> **loud** [elsewhere](#elsewhere) ``` | `"
KNOBS = fenced('{"knobs": {"UNUSED_STEP": [1, 2, 3, 4]}}', "json")
PREFIX_ENTRY = {"source": "prefix.c", "inputs": "inputs.py"}
SLOW = SCALE.replace("    for", "    for (volatile long p = 0; p < PASSES; p++) {}\n    for")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return ScriptedModel(
        tmp_path_factory.mktemp("model"), f"{MARKUP}\n\n" + fenced(f"// {MARKUP}\n{PREFIX_FAST}") + KNOBS
    )


@pytest.fixture(scope="module")
def service(start, model, tmp_path_factory):
    pipelines = {"default": {"kernels": PREFIX_ENTRY, "model": model.name, "testing": [], "budget": {"rewrites": 1}}}
    files = {"prefix.c": PREFIX, "inputs.py": PREFIX_INPUTS}
    return start(tmp_path_factory.mktemp("project"), files, pipelines).await_ready()


@pytest.fixture(scope="module")
def from_the_command_line(service):
    return kernelwright("run", "--json", cwd=service.folder).json["results"][0]


def screenshot(page, name):
    """For a person to look at, and for the docs."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(1500)
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_a_command_joins_the_service_and_each_server_links_to_the_other(service, from_the_command_line):
    result = from_the_command_line
    (run,) = service.mlflow_runs(f"attributes.run_id = '{result['mlflow_run_id']}'")
    artifacts = service.prefect("/artifacts/filter", {"flow_runs": {"id": {"any_": [result["flow_run_id"]]}}})
    shown = {artifact["description"]: artifact["data"] for artifact in artifacts}

    assert f"({service.url('Prefect')}/v2/runs/flow-run/{result['flow_run_id']})" in run["mlflow.note.content"]
    assert result["mlflow_url"].startswith(service.url("MLflow"))
    assert result["mlflow_url"] in shown["Summary"]
    assert shown["100%: ` improved `"] == 100
    assert service.artifact(run["run_uuid"], "report.html") == Path(result["report"]).read_text()


def test_a_run_goes_from_the_form_to_a_comparison_in_mlflow(service, from_the_command_line, page):
    deployment = service.prefect("/deployments/name/pipeline/default")["id"]
    page.goto(f"{service.url('Prefect')}/v2/deployments/deployment/{deployment}/run")
    page.get_by_role("button", name="Select Search").click()
    page.get_by_role("option", name="random_sample").click()
    page.get_by_role("spinbutton", name="Configurations").fill("2")
    screenshot(page, "prefect-form")
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    flow_run = created.value.json()["id"]
    assert service.end_of(flow_run)["type"] == "COMPLETED"
    kernel_run = service.subflows(flow_run)[0]["id"]

    page.goto(f"{service.url('Prefect')}/v2/runs/flow-run/{kernel_run}")
    page.get_by_text("Completed", exact=True).first.wait_for()
    screenshot(page, "prefect-run")
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("Summary", exact=True).click()
    page.wait_for_url("**/artifacts/artifact/**")
    page.get_by_role("tab", name="Raw").wait_for()  # the page before it shows a preview, with the same heading
    page.get_by_role("heading", name="The winning change").wait_for()
    screenshot(page, "prefect-summary")
    assert_markup_is_text(page)

    page.goto(page.get_by_role("link", name="Open in MLflow").first.get_attribute("href"))
    back = page.get_by_role("link", name="Open in Prefect")
    assert back.get_attribute("href") == f"{service.url('Prefect')}/v2/runs/flow-run/{kernel_run}"
    page.get_by_role("button", name="Close", exact=True).first.click()  # MLflow's assistant
    screenshot(page, "mlflow-run")

    page.goto(service.link("MLflow"))
    page.get_by_role("columnheader", name="speedup").first.wait_for()
    for row in (0, 1):
        page.locator(f".ag-pinned-left-cols-container [row-index='{row}'] .ag-checkbox-input").check()
    screenshot(page, "mlflow-runs")
    page.get_by_role("button", name="Compare").or_(page.get_by_role("link", name="Compare")).first.click()
    page.get_by_role("row", name="search random_sample default").wait_for()
    page.get_by_role("row", name="search random_sample default").scroll_into_view_if_needed()
    screenshot(page, "mlflow-compare")
    assert [run["configs_tried"] for run in service.mlflow_runs("tags.pipeline = 'default'")[-2:]] == [5, 3]

    page.goto(Path(from_the_command_line["report"]).as_uri())
    screenshot(page, "report")
    assert_markup_is_text(page)


def assert_markup_is_text(page):
    in_the_note_and_the_source = "text => document.body.innerText.split(text).length > 2"
    page.wait_for_function(in_the_note_and_the_source, arg=MARKUP.partition(" `")[0])
    assert page.locator("marquee, a[href*=elsewhere], strong:has-text('loud')").count() == 0


def test_a_pasted_kernel_is_confined_and_job_variables_run_nothing(service, tmp_path):
    private, mark = tmp_path / "private.txt", tmp_path / "mark"
    private.write_text("5000")
    script = SCALE_INPUTS.replace("5000", f"int(open({str(private)!r}).read())")
    variables = {"command": f"touch {mark}", "env": {"KERNELWRIGHT_SANDBOX": "none"}}

    state = service.end_of(flow_run := service.trigger("pasted-kernel", variables, source=SCALE, inputs=script))

    assert (state["type"], mark.exists()) == ("FAILED", False)
    assert re.search("PermissionError|FileNotFoundError", service.subflows(flow_run)[0]["state"]["message"])


@pytest.mark.soak
@pytest.mark.parametrize("retried", [False, True])
def test_cancelling_frees_the_device_and_a_retry_resumes(retried, service, wait_for):
    knobs = f"PASSES={','.join(str(10_000_000 + n) for n in range(12))}"
    flow_run = service.trigger("pasted-kernel", source=SLOW, inputs=SCALE_INPUTS, knobs=knobs)
    runs = Path(os.environ["KERNELWRIGHT_HOME"], "runs")
    journal = wait_for(lambda: next(runs.glob(f"*-{flow_run[-6:]}/scale/measurements.jsonl"), None))

    service.set_state(flow_run, "CANCELLING")

    assert service.end_of(flow_run)["type"] == "CANCELLED"
    wait_for(lambda: len(service.process.children(recursive=True)) == 2)
    assert not locks.is_held(locks.MachineLock("cpu").path)
    wait_for(lambda: all(run["end_time"] for run in service.subflows(flow_run)))
    tracked = f"tags.run_id = '{journal.parts[-3]}'"
    assert [run["state"] for run in service.mlflow_runs(tracked)] == ["KILLED"]
    if not retried:
        return
    measured = journal.read_text()

    service.set_state(flow_run, "SCHEDULED")

    assert service.end_of(flow_run)["type"] == "COMPLETED"
    assert journal.read_text().startswith(measured)
    assert len(journal.read_text().splitlines()) == 1 + 12
    assert [run["state"] for run in service.mlflow_runs(tracked)] == ["FINISHED"]


def await_running(service, wait_for, flow_run):
    begun = {"type": {"any_": ["RUNNING", "COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
    assert wait_for(lambda: service.flow_runs(id={"any_": [flow_run]}, state=begun))[0]["state_type"] == "RUNNING"


def test_a_cancel_from_before_an_attempt_does_not_kill_it_and_its_subflow_links_back(service, wait_for):
    flow_run = service.trigger("pasted-kernel", source=SLOW, inputs=SCALE_INPUTS, knobs="PASSES=1000")
    scheduled = service.prefect(f"/flow_run_states/?flow_run_id={flow_run}")[0]["timestamp"]
    await_running(service, wait_for, flow_run)

    # As when the server repeats the last minute's events to the worker of a retry.
    event = {"event": "prefect.flow-run.Cancelling", "id": str(uuid4())}
    event["occurred"] = (datetime.fromisoformat(scheduled) - timedelta(milliseconds=1)).isoformat()
    service.emit(event | {"resource": {"prefect.resource.id": f"prefect.flow-run.{flow_run}"}})

    assert service.end_of(flow_run)["type"] == "COMPLETED"
    shown = service.prefect("/artifacts/filter", {"flow_runs": {"id": {"any_": [service.subflows(flow_run)[0]["id"]]}}})
    (link,) = (artifact["data"] for artifact in shown if artifact["description"] == "The link to Cancel and Retry")
    assert f"({service.url('Prefect')}/v2/runs/flow-run/{flow_run})" in link


@pytest.mark.soak
def test_nine_retries_each_outlive_the_cancel_just_before_them(service, wait_for):
    flow_run = service.trigger("pasted-kernel", source=SLOW, inputs=SCALE_INPUTS, knobs="PASSES=900000000")
    for attempt in range(10):
        if attempt:
            service.set_state(flow_run, "SCHEDULED")
        await_running(service, wait_for, flow_run)
        service.set_state(flow_run, "CANCELLING")
        assert service.end_of(flow_run)["type"] == "CANCELLED"

    states = [state["type"] for state in service.prefect(f"/flow_run_states/?flow_run_id={flow_run}")]
    assert [states.count(kind) for kind in ("RUNNING", "CANCELLING", "CANCELLED", "CRASHED")] == [10, 10, 10, 0]


def test_writes_that_collide_in_the_database_all_arrive_once(service):
    deployment = service.prefect("/deployments/name/pipeline/default")["id"]
    body = {"tags": ["crowd"], "state": {"type": "SCHEDULED", "state_details": {"scheduled_time": "2999-01-01T00:00Z"}}}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: service.prefect(f"/deployments/{deployment}/create_flow_run", body), range(12)))
    assert len(service.flow_runs(tags={"all_": ["crowd"]})) == 12


def test_an_edit_to_the_file_changes_the_deployments(service, wait_for):
    path = service.folder / "pipelines.yaml"
    path.write_text(path.read_text().replace('"default"', '"renamed"'))
    wait_for(lambda: {d["name"] for d in service.prefect("/deployments/filter", {})} == {"renamed", "pasted-kernel"})


def test_a_schedule_switched_off_in_the_browser_stays_off_after_a_restart_and_an_edit(service, wait_for, page):
    path, name = service.folder / "pipelines.yaml", {"deployments": {"name": {"any_": ["nightly"]}}}

    def edit(cron):
        pipelines = json.loads(path.read_text())["pipelines"] | {"nightly": {"kernels": PREFIX_ENTRY, "schedule": cron}}
        path.write_text(json.dumps({"pipelines": pipelines}))
        wait_for(lambda: cron in str(service.prefect("/deployments/filter", name)))

    def switch_beside(words):
        (deployment,) = service.prefect("/deployments/filter", name)
        page.goto(f"{service.url('Prefect')}/v2/deployments/deployment/{deployment['id']}")
        page.get_by_text(words).first.wait_for()
        return page.get_by_role("switch", name=re.compile(f"toggle.*{words}", re.IGNORECASE))

    edit("0 2 29 2 *")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        switch_beside("02:00 AM").click()

    service.restart()
    assert not switch_beside("02:00 AM").is_checked()
    edit("0 3 29 2 *")
    assert not switch_beside("03:00 AM").is_checked()
    screenshot(page, "prefect-schedule")
    assert [one["active"] for one in service.prefect("/deployments/filter", name)[0]["schedules"]] == [False]


def test_ctrl_c_leaves_no_process_behind_even_in_the_middle_of_a_run(service, wait_for):
    service.trigger("pasted-kernel", source=SLOW, inputs=SCALE_INPUTS, knobs="PASSES=900000000")
    wait_for(lambda: len(service.process.children(recursive=True)) > 3)  # both servers, the run, and its workers

    assert (service.interrupt(), service.process.returncode) == ([], 0)
    assert "Traceback" not in service.output
    assert "scale: Crashed" in service.output.partition("stopping")[2]
