import secrets
import time
from contextlib import closing

import pytest

from kernelwright.common.files import home
from kernelwright.kernel.results import Candidate, Confirmation, Measurement, Result, Speedup, Sweep, Trial, Verdict
from kernelwright.tracking.outbox import Tracker
from kernelwright.tracking.record import Record


@pytest.fixture
def record_of():
    """A run whose one candidate won with these times."""

    def build(kernel="k", times=(1.0,) * 20, device="A", inputs="same", **more):
        rows = tuple(Measurement({"TILE": tile}, "ok", (times[0] * 8 / tile,)) for tile in (2, 4, 8))
        pairs = Speedup(4.0, (3.0, 5.0), True, (4.0,) * len(times), tuple(times), 0.98)
        right = Verdict(None, "Right.")
        trial = Trial(Candidate("original", "int a;"), right, Sweep(rows, rows[-1], right, 1.0), Confirmation(pairs))
        best = {"best_ms": pairs.challenger_ms, "best_params": {"TILE": 8}, "best_candidate": "original"}
        result = Result(kernel, "improved", 4.0, (3.0, 5.0), 4.0, 1.0, 4.0, **best)
        fields = {"suffix": ".c", "original": "int a;", "best": "int b;", "trials": (trial,)} | more
        return Record(result, time.time(), time.time(), {"inputs": inputs}, {"device": device}, **fields)

    return build


@pytest.fixture
def tracker_of():
    def build(kernel="k", run_id=None):
        run_id = run_id or f"run-{secrets.token_hex(4)}"
        return closing(Tracker(run_id, kernel, home("runs", run_id, "kernel"), {}))

    return build
