"""Runs a pipeline from this process, with the servers that it needs."""

from __future__ import annotations

import importlib
from contextlib import suppress

from kernelwright.errors import KernelwrightError
from kernelwright.flows.run import Run
from kernelwright.flows.server import prefect_server
from kernelwright.kernel.results import Result
from kernelwright.redaction import redact
from kernelwright.tracking.store import client, tracking_uri


def launch(run: Run) -> tuple[list[Result], str]:
    """The results, and where MLflow keeps them."""
    if len(run.refused) == len(run.kernels):  # no server need start to say so
        errors = run.refused.items()
        return [Result(n, "failed", error=str(e), exit_status=e.exit_status) for n, e in errors], redact(tracking_uri())
    with prefect_server(meanwhile=_warm_up):
        from kernelwright.flows.pipeline import pipeline_flow

        state = pipeline_flow(run.name, run, return_state=True)
    if len(run.results) < len(run.kernels):
        raise KernelwrightError(f"The run ended early: {redact(state.message or '')}", f"Try --resume {run.id}.")
    return run.results, redact(tracking_uri())


def _warm_up() -> None:
    importlib.import_module("kernelwright.flows.pipeline")
    with suppress(Exception):  # the run reports an MLflow that is down, and goes on
        client()
