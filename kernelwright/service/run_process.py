"""The process of one served run: Prefect's engine, which ends if its worker does."""

from __future__ import annotations

import ctypes
import gc
import os
import runpy
import signal

_PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    # Another worker takes the run over, and two must never work on one.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.setpgid(0, 0)  # Ctrl-C is for the worker, which then stops us in good order
    gc.set_threshold(50_000)
    os.environ.setdefault("PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS", "false")  # or they go to any OTLP endpoint
    runpy.run_module("prefect.engine", run_name="__main__")
