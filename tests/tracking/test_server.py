import os
from contextlib import closing

import httpx

from kernelwright.models.exchange import Exchange, Place, Reply, Request
from kernelwright.servers.process import LOOPBACK, ServerProcess, listen
from kernelwright.tracking import store


def test_opening_the_store_leaves_no_address_for_child_processes(monkeypatch, tmp_path):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    store.client_of(f"sqlite:///{tmp_path}/other.db")
    store.client_of.cache_clear()
    assert "MLFLOW_TRACKING_URI" not in os.environ


def test_a_store_that_another_home_began_serves_a_workers_report(tracker_of, record_of, monkeypatch, tmp_path):
    store.experiment_id()
    settings = {"MLFLOW_BACKEND_STORE_URI": store.own_database(), "KERNELWRIGHT_HOME": str(tmp_path / "server")}
    module = "kernelwright.tracking.server_process"
    with closing(ServerProcess("MLflow", module, listen(LOOPBACK, 0), tmp_path / "log", settings)) as server:
        server.await_answer("/health")
        monkeypatch.setenv("KERNELWRIGHT_HOME", str(tmp_path / "worker"))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        exchange = Exchange(Request(Place("k", "plan", 1), ()), Reply("Tile it.", "m"), 1000.0)
        with tracker_of() as tracker:
            run_id = tracker.finish(record_of(exchanges=(exchange,)))
        (trace,) = store.client().search_traces(locations=[store.experiment_id()], run_id=run_id)
        assert trace.data.spans[0].outputs["choices"][0]["message"]["content"] == "Tile it."
        store.client_of.cache_clear()
        page = httpx.get(f"{server.url}/get-artifact?run_uuid={run_id}&path=report.html", trust_env=False)
    assert "<html" in page.raise_for_status().text
