"""What a person sees of a run in Prefect's UI. One `up` serves all of these tests."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import PREFIX, PREFIX_INPUTS, SCALE, SCALE_INPUTS
from torch_problems import SUM

pytestmark = pytest.mark.xdist_group("flows")

BROKEN = SCALE.replace("x[i]", "y[i]")
# Quadratic until its knob is set, so that the knob wins by far more than any machine's noise.
TUNABLE = """\
// ``` <b>A prefix sum</b> | `x` &amp; ````
#ifndef RUNNING
#define RUNNING 0
#endif

void prefix(long *out, const int *x, int n) {
\tlong sum = 0;
    for (int i = 0; i < n; i++) {
        if (!RUNNING) sum = 0;
        for (int j = RUNNING ? i : 0; j <= i; j++) sum += x[j];
        out[i] = sum;
    }
}
"""


@pytest.fixture(scope="module")
def service(start, tmp_path_factory):
    kernels = [{"source": "prefix.c", "inputs": "prefix.py"}, {"source": "scale.c", "inputs": "scale.py"}]
    files = {"prefix.c": PREFIX, "prefix.py": PREFIX_INPUTS, "scale.c": BROKEN, "scale.py": SCALE_INPUTS}
    service = start(tmp_path_factory.mktemp("project"), files, {"nightly": {"kernels": kernels, "champions": True}})
    return service.await_ready()


def screenshot(page, name):
    """For a person to look at, and for the docs."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(1500)
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def submit(service, page, run_name=None, **fields):
    """Gives the flow run's id, and the name that it was submitted with."""
    deployment = service.prefect("/deployments/name/pipeline/pasted-kernel")["id"]
    page.goto(f"{service.url('Prefect')}/v2/deployments/deployment/{deployment}/run")
    for field, text in fields.items():
        page.get_by_role("textbox", name=re.compile(f"^{field}", re.IGNORECASE)).fill(text)
    if run_name:
        page.get_by_role("textbox").first.fill(run_name)
    screenshot(page, "prefect-pasted-form")
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    return created.value.json()["id"], created.value.json()["name"]


def artifacts(service, flow_run):
    return service.prefect("/artifacts/filter", {"flow_runs": {"id": {"any_": [flow_run]}}})


def summary(service, flow_run):
    (only,) = (artifact for artifact in artifacts(service, flow_run) if artifact["description"] == "Summary")
    return only


def all_that_is_said(service, flow_run, wait_for):
    """Once its process has ended, since Prefect's engine has the last word."""
    wait_for(lambda: len(service.process.children(recursive=True)) == 2)
    runs = [service.prefect(f"/flow_runs/{flow_run}"), *service.subflows(flow_run)]
    logs = service.prefect("/logs/filter", {"logs": {"flow_run_id": {"any_": [run["id"] for run in runs]}}})
    said = [*(run["state"]["message"] for run in runs), *(summary(service, run["id"])["data"] for run in runs)]
    return "\n".join([*said, *(log["message"] for log in logs)])


def copied(page, selector):
    """Finds, selects and copies in one step, since Prefect redraws the blocks whenever a query answers."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    copy = """selector => {
        const block = document.querySelector(selector);
        if (block) getSelection().selectAllChildren(block);
        return block && document.execCommand("copy");
    }"""
    page.wait_for_function(copy, arg=selector)
    return page.evaluate("navigator.clipboard.readText()").removesuffix("\n") + "\n"


def test_the_winner_of_a_pasted_run_is_copied_whole_and_builds_with_its_line(service, page, tmp_path):
    flow_run, suggested = submit(service, page, source=TUNABLE, input=PREFIX_INPUTS, knobs="RUNNING=0,1")
    assert service.end_of(flow_run)["type"] == "COMPLETED"
    assert service.prefect(f"/flow_runs/{flow_run}")["name"] == f"prefix ({suggested})"

    page.goto(f"{service.url('Prefect')}/v2/runs/flow-run/{flow_run}")
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("Summary", exact=True).click()
    page.wait_for_url("**/artifacts/artifact/**")
    page.get_by_role("tab", name="Raw").wait_for()  # the page before it shows a preview
    source, build, patch = (copied(page, f"pre:has(.language-{kind})") for kind in ("c", "sh", "patch"))
    page.evaluate("getSelection().removeAllRanges()")
    screenshot(page, "prefect-winner")

    (shipped,) = Path(os.environ["KERNELWRIGHT_HOME"], "runs").glob(f"*-{flow_run[-6:]}/prefix/best.c")
    assert source == shipped.read_text() == TUNABLE.replace("RUNNING 0", "RUNNING 1")
    (tmp_path / "pasted.c").write_text(TUNABLE)
    subprocess.run(["patch", "-p1"], input=patch, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "pasted.c").read_text() == source
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "pasted.o").exists()
    assert "kernelwright apply" not in page.inner_text("body")


def test_a_failed_runs_first_page_has_the_cause_and_its_line_and_keeps_the_typed_name(service, page, wait_for):
    flow_run, _ = submit(service, page, "second-try", source=BROKEN)
    assert service.end_of(flow_run)["type"] == "FAILED"
    said = all_that_is_said(service, flow_run, wait_for)
    assert "Traceback" not in said
    assert os.environ["KERNELWRIGHT_HOME"] not in said

    for run, name in ((flow_run, "second-try"), (service.subflows(flow_run)[0]["id"], "scale")):
        page.goto(f"{service.url('Prefect')}/v2/runs/flow-run/{run}")
        page.get_by_text(re.compile(r"pasted\.c:2:\d+: error: .*undeclared")).first.wait_for()
        screenshot(page, f"prefect-failed-{name}")
        assert "out[i] = 2 * y[i];" in page.inner_text("body")
        assert service.prefect(f"/flow_runs/{run}")["name"] == name
        assert "out[i] = 2 * y[i];" in service.prefect(f"/flow_runs/{run}")["state"]["message"]


@pytest.mark.soak
@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ({"source": SCALE, "inputs": "n = dim(9)\ninput = [n, (\n"}, "2 | input = [n, ("),
        ({"source": SCALE, "inputs": "n = dim(9)\ninput = [n / 0]\n"}, "input = [n / 0]"),
        ({"source": SCALE + SCALE.replace("scale", "other")}, "as in scale in the field Entry Point."),
        ({"source": "void walk(char **rows, void *state) { rows[0][0] = 1; }"}, "field Input script.\nThe script:\n"),
        ({"source": SCALE, "knobs": "TILE"}, "The field Knobs has TILE"),
        ({"source": SUM.replace("return x @", "return y @"), "language": "Python"}, "return y @ torch.ones("),
    ],
    ids=["script-syntax", "script-raises", "two-functions", "no-inputs", "knobs", "python"],
)
def test_each_kind_of_bad_paste_is_explained_in_the_forms_terms(form, expected, service, wait_for):
    if "language" in form:
        pytest.importorskip("torch")
    state = service.end_of(flow_run := service.trigger("pasted-kernel", **form))

    assert state["type"] == "FAILED"
    assert expected in state["message"]
    said = all_that_is_said(service, flow_run, wait_for)
    assert not re.search(rf"Traceback| --[a-z]|{re.escape(os.environ['KERNELWRIGHT_HOME'])}", said)


@pytest.mark.soak
def test_a_retry_replaces_the_failures_artifacts_and_says_what_became_of_each_champion(service, page, wait_for):
    flow_run = service.trigger("nightly")
    assert service.end_of(flow_run)["type"] == "FAILED"
    assert "Error: scale.c cannot be used" in summary(service, flow_run)["data"]
    wait_for(lambda: len(service.process.children(recursive=True)) == 2)
    (service.folder / "scale.c").write_text(SCALE)

    service.set_state(flow_run, "SCHEDULED")

    assert service.end_of(flow_run)["type"] == "COMPLETED"
    assert sorted(artifact["type"] for artifact in artifacts(service, flow_run)) == ["markdown", "progress"]
    shown = summary(service, flow_run)
    assert "Error" not in shown["data"]
    assert shown["data"].count("There was no champion") == 2
    assert service.prefect(f"/flow_runs/{flow_run}")["name"] == "nightly"
    page.goto(f"{service.url('Prefect')}/v2/artifacts/artifact/{shown['id']}")
    page.get_by_text("There was no champion").first.wait_for()
    screenshot(page, "prefect-nightly")
