import logging
import time

import pytest

from kernelwright.cli import progress


@pytest.mark.parametrize("listening", [progress.live_progress, progress.heartbeat])
def test_a_silence_is_broken_with_the_step_under_way_even_with_no_terminal(listening, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    said, deadline = "", time.monotonic() + 30
    with listening():
        logging.getLogger("kernelwright.sweep").debug("7 configurations", extra={"transient": True})
        while said.count("7 configurations ... (") < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            said += capsys.readouterr().err


def test_an_idle_service_says_nothing(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.001)
    with progress.live_progress(may_idle=True):
        logging.getLogger("kernelwright.service").info("a run has ended")
        time.sleep(0.1)
    assert capsys.readouterr().err.strip() == "a run has ended"
