import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress

import httpx
import psutil
import pytest
from support import ROOT

PATIENCE = 300


def wait_for(find):
    """What `find` gives, once that is something."""
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.3)
    return found


class Command:
    """A command that serves until it is stopped."""

    def __init__(self, folder, *words, **environment):
        self.folder, self._output, self._words = folder, folder / "output.txt", words
        self._environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
        self._environment.pop("PREFECT_HOME", None)  # the shared server's
        self._start()

    def _start(self):
        with self._output.open("w") as sink:
            command = [sys.executable, "-m", "kernelwright", *self._words]
            self.process = psutil.Popen(
                command, cwd=self.folder, env=self._environment, stdout=sink, stderr=subprocess.STDOUT, process_group=0
            )

    def restart(self):
        self.interrupt()
        self._start()
        self.await_ready()

    @property
    def output(self):
        return self._output.read_text()

    def await_ready(self):
        wait_for(lambda: "Serving" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        return self

    def interrupt(self):
        """As Ctrl-C does. Gives the processes that outlive it."""
        family = self.process.children(recursive=True)
        os.killpg(self.process.pid, signal.SIGINT)
        self.process.wait(PATIENCE)
        return [process for process in psutil.wait_procs(family, 5)[1] if process.status() != psutil.STATUS_ZOMBIE]

    def close(self):
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                self.interrupt()


class Service(Command):
    def __init__(self, folder, **environment):
        super().__init__(folder, "up", "--prefect-port", "0", "--mlflow-port", "0", **environment)
        self.password = environment.get("KERNELWRIGHT_PASSWORD")

    def link(self, server):
        return next(line.split()[1] for line in self.output.splitlines() if line.startswith(f"{server}:"))

    def url(self, server):
        return "/".join(self.link(server).split("/")[:3])

    def prefect(self, path, body=None):
        return self._ask(f"{self.url('Prefect')}/api{path}", body)

    def mlflow_runs(self, condition):
        api = f"{self.url('MLflow')}/api/2.0/mlflow"
        experiment = self._ask(f"{api}/experiments/get-by-name?experiment_name=kernelwright", None)["experiment"]
        query = {"experiment_ids": [experiment["experiment_id"]], "filter": condition, "order_by": ["start_time"]}
        runs = self._ask(f"{api}/runs/search", query).get("runs", [])
        return [
            run["info"]
            | {e["key"]: e["value"] for part in run["data"].values() for e in part}
            | {"state": run["info"]["status"]}
            for run in runs
        ]

    def artifact(self, run_id, name):
        return self._get(f"{self.url('MLflow')}/get-artifact?run_uuid={run_id}&path={name}", None).text

    def trigger(self, pipeline, job_variables=None, **parameters):
        deployment = self.prefect(f"/deployments/name/pipeline/{pipeline}")["id"]
        body = {"parameters": parameters, "job_variables": job_variables or {}}
        return self.prefect(f"/deployments/{deployment}/create_flow_run", body)["id"]

    def flow_runs(self, **conditions):
        return self.prefect("/flow_runs/filter", {"flow_runs": conditions, "sort": "EXPECTED_START_TIME_ASC"})

    def subflows(self, flow_run_id):
        return self.flow_runs(parent_flow_run_id={"any_": [flow_run_id]})

    def set_state(self, flow_run_id, kind):
        self.prefect(f"/flow_runs/{flow_run_id}/set_state", {"state": {"type": kind}, "force": kind == "SCHEDULED"})

    def emit(self, event):
        self._get(f"{self.url('Prefect')}/api/events", [event])

    def end_of(self, flow_run_id):
        final = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
        return wait_for(lambda: self.flow_runs(id={"any_": [flow_run_id]}, state=final))[0]["state"]

    def _ask(self, url, body):
        return self._get(url, body).json()

    def _get(self, url, body):
        auth = ("kernelwright", self.password) if self.password else None
        return httpx.request(
            "GET" if body is None else "POST", url, json=body, auth=auth, timeout=60, trust_env=False
        ).raise_for_status()


@pytest.fixture(scope="session", name="wait_for")
def wait_for_fixture():
    return wait_for


@pytest.fixture(scope="module")
def start():
    """Writes a project into a folder, and starts `up` there, or the command that `words` name."""
    with ExitStack() as stack:

        def start(folder, files, pipelines, *words, **environment):
            folder.mkdir(exist_ok=True)
            for name, text in {**files, "pipelines.yaml": json.dumps({"pipelines": pipelines})}.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text(text)
            command = Command(folder, *words, **environment) if words else Service(folder, **environment)
            return stack.enter_context(closing(command))

        yield start


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium (Debian: apt install chromium)")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=chromium)) as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        page.route(lambda url: not url.startswith(("http://127.0.0.1:", "file:")), lambda route: route.abort())
        yield page
