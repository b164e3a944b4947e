import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import PREFIX, PREFIX_FAST, PREFIX_INPUTS, ScriptedModel, fenced

pytestmark = pytest.mark.soak

# An upgrade that makes worse code, planted by editing the compiler's script.
COMPILER = """#!/bin/sh
[ "$1" = --version ] && echo "cc {version}" && exit
exec {gcc} -DPASSES={passes} "$@"
"""
REWRITE = PREFIX_FAST.replace("    long sum", "    for (volatile int p = 0; p < PASSES; p++) {}\n    long sum")
CRON = {"cron": "* * * * *", "timezone": "Asia/Kathmandu"}


def test_a_schedule_fires_twice_and_an_automation_acts_on_a_planted_slowdown(start, wait_for, write, tmp_path):
    compiler = write("tools/bin/cc", COMPILER.format(version=1, gcc=shutil.which("gcc"), passes=10_000))
    compiler.chmod(0o755)
    model = ScriptedModel(tmp_path, fenced(REWRITE))
    nightly = {"kernels": {"source": "prefix.c", "inputs": "inputs.py"}, "model": model.name, "testing": []}
    pipelines = {"nightly": nightly | {"strategy": "one_prompt", "budget": {"rewrites": 1}, "schedule": CRON}}
    files = {"prefix.c": PREFIX, "inputs.py": PREFIX_INPUTS}
    service = start(tmp_path / "project", files, pipelines, CC=str(compiler), KERNELWRIGHT_HOME=str(tmp_path / "home"))
    deployment = service.await_ready().prefect("/deployments/name/pipeline/nightly")
    trigger = json.loads(Path(__file__).with_name("slowdown_trigger.json").read_text())
    pause = {"type": "pause-deployment", "source": "selected", "deployment_id": deployment["id"]}
    service.prefect("/automations/", {"name": "pause", "trigger": trigger, "actions": [pause]})

    def nights():
        return service.mlflow_runs("tags.pipeline = 'nightly' and attributes.status = 'FINISHED'")

    wait_for(nights)
    compiler.write_text(COMPILER.format(version=2, gcc=shutil.which("gcc"), passes=100_000))
    wait_for(lambda: service.prefect(f"/deployments/{deployment['id']}")["paused"])

    first, second = nights()[0], nights()[-1]
    assert deployment["schedules"][0]["schedule"].items() >= CRON.items()
    assert (first["champion"], first["best_candidate"]) == ("first", "one_prompt-1")
    assert (second["champion"], second["best_candidate"]) == ("kept", "champion")
    assert "the champion of run" in str(service.prefect("/logs/filter", {}))
    assert "compiler was 'cc 1' and is 'cc 2'" in second["slowdown_note"]
    slower = wait_for(
        lambda: service.flow_runs(state={"name": {"any_": ["Slower"]}}, deployment_id={"is_null_": False})
    )
    assert slower[0]["auto_scheduled"]
    print(second["slowdown_note"])


def test_missed_nights_do_not_pile_up_and_nights_do_not_overlap(start, wait_for, tmp_path):
    started, gate = tmp_path / "started", tmp_path / "gate"
    model = f"command:sh -c 'touch {started}; until [ -e {gate} ]; do sleep 0.2; done'"
    nightly = {"kernels": {"source": "prefix.c", "inputs": "inputs.py"}, "model": model}
    nightly["schedule"] = f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"
    files = {"prefix.c": PREFIX, "inputs.py": PREFIX_INPUTS}
    service = start(tmp_path / "project", files, {"nightly": nightly}, KERNELWRIGHT_HOME=str(tmp_path / "home"))
    service.await_ready()
    missed, latest, next_one = (run["id"] for run in wait_for(service.flow_runs)[:3])

    def make_due(*flow_runs):
        """As days with the service down would."""
        due = "update flow_run set expected_start_time = ?1, next_scheduled_start_time = ?1 where id = ?2"
        wait = "update flow_run_state set state_details = json_set(state_details, '$.scheduled_time', ?1)"
        with closing(sqlite3.connect(tmp_path / "home/prefect/prefect.db", timeout=60)) as database, database:
            for flow_run, days in flow_runs:
                when = datetime.now(UTC) - timedelta(days)
                database.execute(due, (f"{when:%F %T.%f}", flow_run))
                database.execute(f"{wait} where flow_run_id = ?2", (when.isoformat(), flow_run))

    make_due((missed, 2), (latest, 1))
    assert "It was missed" in service.end_of(missed)["message"]
    wait_for(started.exists)
    make_due((next_one, 0))
    assert "still under way" in service.end_of(next_one)["message"]
    gate.touch()
    assert [service.end_of(run)["name"] for run in (missed, latest, next_one)] == ["Skipped", "Completed", "Skipped"]
