import socket
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from kernelwright.common.disk import DiskError
from kernelwright.common.files import home
from kernelwright.kernel.appraisal import COMPILED, EAGER, Appraisal, Gain
from kernelwright.kernel.scoreboard import Scoreboard
from kernelwright.tracking.outbox import deliver_set, deliver_waiting, waiting_runs
from kernelwright.tracking.sets import SetRecord
from kernelwright.tracking.store import client, experiment_id

pytestmark = pytest.mark.xdist_group("flows")


@contextmanager
def mlflow_down():
    # The port is ours, and nothing listens on it.
    with pytest.MonkeyPatch.context() as patch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        yield


def runs_of(tracker):
    """The kernel's, then its candidates'."""
    found = client().search_runs([experiment_id()], f"tags.`kernelwright.key` LIKE '{tracker.ticket.key}%'")
    return sorted(found, key=lambda run: run.data.tags["kernelwright.key"])


def test_a_record_waits_while_mlflow_is_down_and_then_arrives_once(tracker_of, record_of):
    with mlflow_down():
        with tracker_of() as tracker:
            assert (tracker.start(), tracker.finish(record_of())) == (None, None)
        deliver_waiting()
    assert tracker.ticket.tags["run_id"] in waiting_runs()
    assert Path(tracker.ticket.folder, "report.html").exists()

    deliver_waiting()
    deliver_waiting()

    assert [run.info.status for run in runs_of(tracker)] == ["FINISHED", "FINISHED"]
    assert tracker.ticket.tags["run_id"] not in waiting_runs()


def test_a_sets_scores_wait_too_and_adopt_its_problems_from_every_worker(tracker_of, record_of):
    gains = Gain(EAGER, 8.0, (7.0, 9.0), True, 8.0, 1.0), Gain(COMPILED, 4.0, (3.0, 5.0), True, 4.0, 1.0)
    record = record_of(suffix=".py")
    result = replace(record.result, appraisal=Appraisal("rewrite", gains, 0.25, shrunk={"rows": (4096, 64)}))
    scores = SetRecord("level", Scoreboard.of(2, [result.appraisal]), (result,), time.time(), {}, "")
    with mlflow_down():
        with tracker_of(run_id="level-2") as ours, tracker_of(run_id="levelled") as other:
            ours.finish(replace(record, result=result))
            other.finish(record)
        assert deliver_set("level", time.time(), scores) is None

    deliver_waiting()

    child, stranger = runs_of(ours)[0].data, runs_of(other)[0].data
    parent = client().get_run(child.tags["mlflow.parentRunId"])
    assert "mlflow.parentRunId" not in stranger.tags
    assert [parent.data.metrics[name] for name in ("fast_1.2", "geometric_mean_eager")] == pytest.approx([0.5, 8])
    assert [child.metrics[name] for name in ("speedup_eager", "compiled_ms", "own_share")] == [8, 4, 0.25]
    assert (child.tags["baseline"], child.tags["shrunk"]) == (COMPILED, "rows from 4,096 to 64")
    assert "8.00x (7.00 to 9.00) over eager" in Path(ours.ticket.folder, "report.html").read_text()

    lower = replace(scores, scoreboard=Scoreboard.of(4, [result.appraisal]), ended=scores.ended + 1)
    assert client().get_run(deliver_set("level", time.time(), lower)).data.metrics["fast_1.2"] == 0.25


def test_a_run_that_is_delivered_again_doubles_nothing(tracker_of, record_of):
    record = record_of()
    for attempt in range(2):
        with tracker_of(run_id="twice") as tracker:
            run_id = tracker.finish(replace(record, started=record.started + attempt))

    assert len(runs_of(tracker)) == 2
    assert [point.value for point in client().get_metric_history(run_id, "best_so_far_ms")] == [4, 2, 1]


def test_only_a_dead_run_is_marked_as_killed(tracker_of):
    with tracker_of() as tracker:
        run_id = tracker.start()
        deliver_waiting()
        assert client().get_run(run_id).info.status == "RUNNING"

        tracker._held.close()  # all that kill -9 does
        deliver_waiting()
        assert client().get_run(run_id).info.status == "KILLED"


def test_with_a_full_disk_the_record_goes_straight_to_mlflow(tracker_of, record_of, full_disk, warnings_logged):
    with full_disk(0):
        opened = tracker_of()
    with opened as tracker:
        Path(tracker.ticket.folder, "record.json").mkdir()  # it cannot be written either
        run_id = tracker.finish(record_of())

    assert client().get_run(run_id).data.metrics["speedup"] == 4
    assert len(warnings_logged) == 2


def test_a_damaged_record_does_not_hold_up_the_others(tracker_of, record_of):
    with mlflow_down(), tracker_of(run_id="a-damaged") as damaged, tracker_of(run_id="b-whole") as whole:
        damaged.finish(record_of())
        whole.finish(record_of())
    Path(damaged.ticket.folder, "record.json").write_text("{")

    deliver_waiting()

    assert (len(runs_of(damaged)), len(runs_of(whole))) == (0, 2)
    next(home("outbox").glob("a-damaged-*")).unlink()


def test_a_record_that_neither_the_disk_nor_mlflow_takes_gives_the_disks_fault(tracker_of, record_of, monkeypatch):
    with mlflow_down(), tracker_of() as tracker:
        monkeypatch.setattr(Path, "write_text", lambda *_, **__: Path("/dev/full").write_bytes(b"x"))
        with pytest.raises(DiskError, match=r"record\.json: No space left"):
            tracker.finish(record_of())
    (home("outbox") / tracker.ticket.key.replace("/", "-")).unlink()
