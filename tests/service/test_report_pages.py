"""The report of a real run, from disk and in MLflow's own pages."""

import os
import shlex
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import invoke

from kernelwright.servers.process import LOOPBACK, ServerProcess, listen
from kernelwright.tracking import store
from kernelwright.tracking.record import read_record
from kernelwright.tracking.report import report_files

pytestmark = pytest.mark.xdist_group("flows")

# Its line ends, tabs and markup are what a page most easily spoils.
SOURCE = """
#ifndef REPEATS
#define REPEATS 400
#endif
/* </code></pre> &amp; \N{MICRO SIGN}s */
void halve(float *out, const float *x, int n) {
\tfor (int r = 0; r < REPEATS; r++)
\t\tfor (int i = 0; i < n; i++) ((volatile float *)out)[i] = x[i] * 0.5f;
}
""".replace("\n", "\r\n")
INPUTS = "n = dim(3000)\nx = rng.random(n, dtype=np.float32)\ninput = [np.zeros_like(x), x, n]\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory, prefect_api):
    from prefect.settings import get_current_settings

    folder = tmp_path_factory.mktemp("report")
    (folder / "halve.c").write_bytes(SOURCE.encode())
    (folder / "inputs.py").write_text(INPUTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", prefect_api)
        patch.setenv("PREFECT_API_AUTH_STRING", get_current_settings().api.auth_string.get_secret_value())
        patch.chdir(folder)
        words = "--inputs", "inputs.py", "--param", "REPEATS=1,400", "--max-configs", "7", "--json"
        (result,) = invoke("tune", "halve.c", *words).json["results"]
    assert result["status"] == "improved"
    best = Path(result["best_source"])
    return SimpleNamespace(folder=folder, result=result, best=best, report=best.with_name("report.html"))


def copied(page, frame, key):
    """What a reader gets who presses Copy and pastes."""
    frame.locator(f"button[data-copies={key}]").click()
    page.evaluate(
        """() => {
            const field = document.body.appendChild(document.createElement("textarea"));
            window.pasted = new Promise(done => field.onpaste = event => done(event.clipboardData.getData("text")));
            field.focus();
        }"""
    )
    page.keyboard.press("ControlOrMeta+v")
    return page.evaluate("window.pasted").encode()


def test_the_first_screen_has_three_answers_and_what_is_copied_ships(run, page):
    page.goto(run.report.as_uri())

    cards = page.locator("#answers > div").all()
    speed, trust, shipping = (card.inner_text() for card in cards)
    assert all(card.bounding_box()["y"] + card.bounding_box()["height"] < 900 for card in cards)
    assert f"{run.result['speedup']:.2f}x as fast" in speed
    assert ("n=3000" in speed, "thread" in speed, "-O3" in page.inner_text("#speed")) == (True, True, True)
    assert "{:.2f}x to {:.2f}x".format(*run.result["speedup_interval"]) in trust
    assert ("launches" in trust, "exactly" in trust, "Not checked: " in trust) == (True, True, True)
    assert f"kernelwright apply {run.result['run_id']}" in shipping
    assert run.result["build_line"] in shipping
    order = [section.get_attribute("id") for section in page.locator("section").all()]
    assert order[:5] == ["speed", "trust", "shipping", "roofline", "mutants"]
    assert "GB/s" in page.inner_text("#roofline")

    assert b"#define REPEATS 1\n" in copied(page, page, "winner") == run.best.read_bytes()
    (run.folder / "best.patch").write_bytes(copied(page, page, "patch"))
    assert (run.folder / "best.patch").read_bytes() == Path(run.result["patch"]).read_bytes()
    subprocess.run(copied(page, page, "by-hand") + b" --binary", shell=True, cwd=run.folder, check=True)
    subprocess.run(shlex.split(copied(page, page, "build").decode()), cwd=run.folder, check=True)
    assert (run.folder / "halve.c").read_bytes() == SOURCE.replace("400", "1").encode()


def test_nothing_makes_the_page_wider_than_a_phone(run, page, tmp_path):
    record, word = read_record(run.best.parent), "W" * 300
    result = replace(record.result, kernel=word, warnings=(word, "a warning " * 60), build_line=word, launch=word)
    record = replace(record, result=result, best=word, environment={**record.environment, "device": word})
    (tmp_path / "report.html").write_bytes(report_files(record)["report.html"])
    page.set_viewport_size({"width": 360, "height": 700})

    page.goto((tmp_path / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")

    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".warning").evaluate_all("all => all.map(one => one.scrollWidth > one.clientWidth)") == [0, 0]


def test_mlflow_shows_the_winner_the_patch_the_report_and_the_budget(run, page, tmp_path):
    logged = store.client().get_run(run.result["mlflow_run_id"])
    assert (logged.data.params["budget.max_configs"], logged.data.params["budget.dollars"]) == ("7", "none")
    assert (logged.data.metrics["spent.calls"], logged.data.metrics["spent.seconds"] > 0) == (0, True)
    settings = {"MLFLOW_BACKEND_STORE_URI": store.own_database(), "KERNELWRIGHT_HOME": os.environ["KERNELWRIGHT_HOME"]}
    module = "kernelwright.tracking.server_process"
    with closing(ServerProcess("MLflow", module, listen(LOOPBACK, 0), tmp_path / "log", settings)) as server:
        server.await_answer("/health")
        page.goto(f"{server.url}/#/experiments/{logged.info.experiment_id}/runs/{logged.info.run_id}")

        page.goto(page.get_by_role("link", name="The winner").evaluate("link => link.href"))  # it opens a new tab

        page.locator("pre", has_text="#define REPEATS 1").wait_for()
        page.get_by_text("best.patch.txt", exact=True).click()
        page.locator("pre", has_text="+#define REPEATS 1").wait_for()
        page.get_by_text("report.html", exact=True).click()
        frame = page.frame_locator("iframe.mlflow-html-iframe")

        assert frame.locator("#answers b").first.inner_text() == f"{run.result['speedup']:.2f}x as fast"
        assert copied(page, frame, "winner") == run.best.read_bytes()
