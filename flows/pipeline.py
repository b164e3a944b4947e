"""The main job: a flow for the pipeline, and one for each of its kernels."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed

from kernelwright.common.disk import DiskError, disk_error, disk_errors
from kernelwright.common.redaction import redact
from kernelwright.flows import summary
from kernelwright.flows.failures import cause_of, failed, hide_tracebacks, with_source_lines
from kernelwright.flows.kernel_job import KernelJob
from kernelwright.flows.pruning import prune_runs
from kernelwright.flows.run import Outcome, Run, files_of
from kernelwright.flows.scoring import conclude
from kernelwright.kernel.results import Result
from kernelwright.tasks.retrying import interrupts_kept
from kernelwright.tracking.outbox import deliver_waiting
from kernelwright.tracking.wording import gain_of

log = logging.getLogger(__name__)

SLOWER = "Slower"
_MAX_CAUSES = 5


@flow(name="pipeline", flow_run_name="{pipeline}", validate_parameters=False, persist_result=False)
def pipeline_flow(pipeline: str, run: Run) -> State[Any]:
    """Tunes each kernel in turn. One that fails does not stop the others."""
    return tune_kernels(run)


@flow(name="kernel", flow_run_name="{kernel}", validate_parameters=False, persist_result=False)
def kernel_flow(kernel: str, run: Run) -> State[Any]:
    """Writes tests, tunes the original, asks for rewrites, and confirms the best."""
    return tune_kernel(kernel, run)


def tune_kernels(run: Run) -> State[Any]:
    hide_tracebacks()
    deliver_waiting()
    progress, started, states = summary.Progress(), time.time(), {}
    for done, name in enumerate(run.kernels):
        progress.show(done / len(run.kernels), name)
        with interrupts_kept():
            states[name] = kernel_flow(name, run, return_state=True)
    progress.show(1, "done")
    run.mlflow_run_id = conclude(run.name, run.pipeline, run.id, run.outcomes, started)
    if run.pipeline.keeps_champions:
        prune_runs(run.pipeline.cache_mb, keep=run.id)
    ended = {outcome.result.kernel for outcome in run.outcomes}
    lost = {name: state.message or str(state.name) for name, state in states.items() if name not in ended}
    return final_state(run.outcomes, lost)


def tune_kernel(name: str, run: Run) -> State[Any]:
    log.info("%s", name, extra={"heading": True})
    summary.show_parent()
    try:
        with disk_errors(), closing(KernelJob(run, name, str(flow_run.id))) as job:
            try:
                result = job.optimise()
            except Exception as error:
                result = _failure(name, run, error)
            outcome = job.report(result)
    except DiskError as error:
        result = _failure(name, run, error)
        outcome = Outcome(run.advice.result(result) if run.advice else result)
    run.outcomes.append(outcome)
    if outcome.result.error:
        if run.kernels[name].is_of_a_set:  # whose errors are listed only hours later
            log.warning("failed: %s", outcome.result.error.partition("\n")[0])
        return failed(outcome.result.error)
    return final_state([outcome])


def final_state(outcomes: Sequence[Outcome], lost: Mapping[str, str] | None = None) -> State[Any]:
    """Prefect makes an event of each state's name, so an automation can act on `Slower`.

    `lost` says what became of the kernels that have no outcome.
    """
    if errors := {o.result.kernel: o.result.error for o in outcomes if o.result.error} | dict(lost or {}):
        causes = [f"{name}: {error}" if len(errors) > 1 else error for name, error in errors.items()]
        more = ["The summary has the other causes."] if len(causes) > _MAX_CAUSES else []
        return failed("\n".join([f"Failed: {', '.join(errors)}", *causes[:_MAX_CAUSES], *more]))
    if slowdowns := [f"{o.result.kernel}: {o.slowdown}" for o in outcomes if o.slowdown]:
        return Completed(name=SLOWER, message="\n".join(slowdowns))
    return Completed(message=", ".join(f"{o.result.kernel} {gain_of(o.result)}" for o in outcomes))


def _failure(name: str, run: Run, error: Exception) -> Result:
    error = disk_error(error) or error
    cause = with_source_lines(cause_of(error), files_of(run.kernels[name]))
    if isinstance(error, DiskError):
        cause += f"\nTo go on, repeat the command with --resume {run.id}"
    return Result(name, "failed", error=redact(cause), exit_status=getattr(error, "exit_status", 1))
