"""How soon `kernelwright up` is ready, what it holds when idle, and how soon a triggered run starts."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import httpx
import psutil

COMMAND = [sys.executable, "-m", "kernelwright"]
IDLE_SECONDS = 5


@contextmanager
def starter_project() -> Iterator[Path]:
    """With a new home."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KERNELWRIGHT_HOME"] = f"{folder}/home"
        subprocess.run([*COMMAND, "init", folder], check=True, stdout=subprocess.DEVNULL)
        yield Path(folder)


@contextmanager
def serving(folder: Path) -> Iterator[tuple[psutil.Popen, str]]:
    """The process of `up` once it is ready, and Prefect's API."""
    words = ["up", "--prefect-port", "0", "--mlflow-port", "0"]
    with psutil.Popen([*COMMAND, *words], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, "/".join(process.stdout.readline().split()[1].split("/")[:3]) + "/api"
        finally:
            process.terminate()
            process.communicate()


def idling(process: psutil.Popen) -> tuple[float, float]:
    """Resident gigabytes, and the share of one core."""
    while len(process.children()) > 2:  # the run has yet to exit
        time.sleep(0.2)
    family = [process, *process.children(recursive=True)]
    before = sum(sum(member.cpu_times()[:2]) for member in family)
    time.sleep(IDLE_SECONDS)
    busy = sum(sum(member.cpu_times()[:2]) for member in family) - before
    return sum(member.memory_info().rss for member in family) / 1e9, busy / IDLE_SECONDS


def seconds_to_start(api: str) -> float:
    deployment = httpx.get(f"{api}/deployments/name/pipeline/default").json()["id"]
    run = httpx.post(f"{api}/deployments/{deployment}/create_flow_run", json={}).json()
    while not run["end_time"]:
        time.sleep(0.5)
        run = httpx.get(f"{api}/flow_runs/{run['id']}").json()
    assert run["state_type"] == "COMPLETED", run["state"]
    return (datetime.fromisoformat(run["start_time"]) - datetime.fromisoformat(run["created"])).total_seconds()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with starter_project() as folder:
        started = time.perf_counter()
        with serving(folder) as (process, api):
            print(f"up, the first time: ready in {time.perf_counter() - started:.1f} s")
            print(f"a triggered run starts in {seconds_to_start(api):.1f} s")
            print("idle: {:.2f} GB and {:.0%} of a core".format(*idling(process)))
        started = time.perf_counter()
        with serving(folder):
            print(f"up, again: ready in {time.perf_counter() - started:.1f} s")
        started = time.perf_counter()
        with subprocess.Popen([*COMMAND, "run"], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            run.stderr.readline()
            print(f"with the embedded server, a run starts in {time.perf_counter() - started:.1f} s")
            run.communicate()


if __name__ == "__main__":
    main()
