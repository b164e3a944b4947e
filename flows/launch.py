"""Runs a pipeline from this process, with the servers that it needs."""

from __future__ import annotations

import importlib
from contextlib import suppress

import httpx

from kernelwright.common.redaction import redact
from kernelwright.errors import KernelwrightError
from kernelwright.flows.run import Outcome, Run
from kernelwright.flows.server import prefect_server
from kernelwright.kernel.results import Result
from kernelwright.tracking.store import brief, connect, tracking_uri


def launch(run: Run) -> tuple[list[Outcome], str]:
    """Each kernel's outcome, and where MLflow keeps them."""
    if len(run.refused) == len(run.kernels):  # no server need start to say so
        failures = [Result(n, "failed", error=str(e), exit_status=e.exit_status) for n, e in run.refused.items()]
        return list(map(Outcome, failures)), redact(tracking_uri())
    try:
        with prefect_server(meanwhile=_warm_up):
            from kernelwright.flows.dead_runs import run_watched
            from kernelwright.flows.pipeline import pipeline_flow

            why = run_watched(pipeline_flow, run).message or ""
    except httpx.HTTPError as error:
        why = f"the Prefect server failed. {brief(error)}"
    if len(run.outcomes) < len(run.kernels):
        raise KernelwrightError(f"The run ended early: {redact(why)}", f"Try --resume {run.id}.")
    return run.outcomes, redact(tracking_uri())


def _warm_up() -> None:
    importlib.import_module("kernelwright.flows.pipeline")
    with suppress(Exception):  # the run reports an MLflow that is down, and goes on
        connect()
