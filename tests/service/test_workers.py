import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import psutil
import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, fenced

pytestmark = pytest.mark.soak

PASSWORD = "correct-horse-battery"
KERNELS = ["one", "two", "three", "four"]
# A worker with a file called `stall` never gets its second reply.
MODEL = f"""\
import os, pathlib, sys, time
calls, parent = pathlib.Path("calls"), os.getppid()
if calls.exists() and pathlib.Path("stall").exists():
    pathlib.Path("stalled").touch()
    while os.getppid() == parent:
        time.sleep(0.2)
    sys.exit(1)
with calls.open("a") as file:
    file.write("x")
print({fenced(PREFIX_FAST)!r})
"""


@pytest.fixture(scope="module")
def postgres():
    """The address of a new server, with the databases `prefect` and `mlflow`."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("needs PostgreSQL (Debian: apt install postgresql)")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            subprocess.run([Path(found).resolve().with_name(program), *words], user=user, cwd=folder, check=True)

        run("initdb", "--no-sync", "--auth=trust", "--username=tester", "--encoding=UTF8", "data")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}")
        try:
            for name in ("prefect", "mlflow"):
                run("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "tester", name)
            yield f"tester@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def test_a_pipeline_spreads_over_two_workers_and_finishes_when_one_is_killed(postgres, start, wait_for, tmp_path):
    files = {"prefix.c": PREFIX, "inputs.py": PREFIX_INPUTS, "model.py": MODEL}
    kernels = [{"source": "prefix.c", "inputs": "inputs.py", "name": name} for name in KERNELS]
    spread = {"kernels": kernels, "model": f"command:{sys.executable} model.py", "testing": [], "pool": "auto"}
    pipelines = {"spread": spread | {"strategy": "one_prompt", "budget": {"rewrites": 2}, "champions": True}}

    def machine(name, *words, more_files=None, **environment):
        own = {"KERNELWRIGHT_HOME": str(tmp_path / name / "home"), "KERNELWRIGHT_PASSWORD": PASSWORD}
        return start(tmp_path / name, files | (more_files or {}), pipelines, *words, **own, **environment)

    databases = {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"postgresql+asyncpg://{postgres}/prefect",
        "MLFLOW_BACKEND_STORE_URI": f"postgresql+psycopg2://{postgres}/mlflow",
    }
    service = machine("servers", **databases).await_ready()
    for url in (f"{service.url('Prefect')}/api/flows/filter", f"{service.url('MLflow')}/api/2.0/mlflow/runs/search"):
        assert httpx.post(url).status_code == 401
    servers = {"PREFECT_API_URL": f"{service.url('Prefect')}/api", "MLFLOW_TRACKING_URI": service.url("MLflow")}
    doomed = machine("doomed", "worker", "cpu", more_files={"stall": ""}, **servers)
    survivor = machine("survivor", "worker", "cpu", **servers).await_ready()
    doomed.await_ready()

    flow_run = service.trigger("spread")
    wait_for(lambda: (doomed.folder / "stalled").exists() and (survivor.folder / "calls").exists())
    family = doomed.process.children(recursive=True)
    doomed.process.kill()

    assert service.end_of(flow_run)["type"] == "COMPLETED"
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in psutil.wait_procs(family, 5)[1])
    assert sorted(run["run_count"] for run in service.subflows(flow_run)) == [1, 1, 1, 2]
    assert [len((worker.folder / "calls").read_text()) for worker in (doomed, survivor)] == [1, 7], "none is paid twice"
    runs = service.mlflow_runs("tags.pipeline = 'spread'")
    assert sorted((run["kernel"], run["state"]) for run in runs) == sorted((name, "FINISHED") for name in KERNELS)
    assert all(PASSWORD not in (page := service.artifact(run["run_uuid"], "report.html")) and page for run in runs)
    assert not list(tmp_path.glob("*/home/*/*.db"))

    (survivor.folder / "prefix.c").write_text(PREFIX + "// Edited on one machine only.\n")
    stale = service.trigger("spread", kernel="one")
    assert service.end_of(stale)["type"] == "FAILED"
    assert "differs from the one that is served" in service.subflows(stale)[0]["state"]["message"]
    survivor.interrupt()
    service.interrupt()
