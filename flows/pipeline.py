"""The main job: a flow for the pipeline, and one for each of its kernels."""

from __future__ import annotations

import logging
from contextlib import closing
from dataclasses import replace
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from kernelwright.errors import ModelError, ModelOutageError
from kernelwright.flows.kernel_job import KernelJob
from kernelwright.flows.run import Run
from kernelwright.kernel.results import Result
from kernelwright.kernel.test import MutationScore
from kernelwright.strategies import registry
from kernelwright.tracking.outbox import deliver_waiting
from kernelwright.workbench.loading import read_test
from kernelwright.workbench.tunable import TunableKernel

log = logging.getLogger(__name__)


@flow(name="pipeline", flow_run_name="{pipeline}", validate_parameters=False, persist_result=False)
def pipeline_flow(pipeline: str, run: Run) -> State[Any]:
    """Tunes each kernel in turn. One that fails does not stop the others."""
    deliver_waiting()
    for name in run.kernels:
        kernel_flow(name, run, return_state=True)
    if failed := [name for name in run.kernels if all(r.kernel != name or r.error for r in run.results)]:
        return Failed(message=f"Failed: {', '.join(failed)}")
    return Completed()


@flow(name="kernel", flow_run_name="{kernel}", validate_parameters=False, persist_result=False)
def kernel_flow(kernel: str, run: Run) -> State[Any]:
    """Writes tests, tunes the original, asks for rewrites, and confirms the best."""
    log.info("%s", kernel, extra={"heading": True})
    with closing(KernelJob(run, kernel, str(flow_run.id))) as job:
        try:
            result = _optimise(job)
        except Exception as error:
            result = job.failure(error)
        run.results.append(job.report(result))
    return Failed(message=result.error) if result.error else Completed(message=result.status)


def _optimise(job: KernelJob) -> Result:
    kernel = job.open_kernel()
    tournament = kernel.tournament
    if job.entry.inputs:
        tournament.add_test(read_test(job.entry.inputs))
    if job.run.model:
        _write_tests(job, kernel)
    tournament.require_a_test()
    tournament.tune_original(listed=bool(job.entry.knobs))
    outage = _write_rewrites(job, kernel) if job.run.model else None
    result = tournament.finish(job.name, job.folder)
    if outage and len(tournament.trials) == 1 and result.status != "improved":
        return replace(result, status="failed", error=f"No rewrite could be had. {outage}", exit_status=1)
    job.mutation = tournament.score_tests()
    if job.mutation.total and job.mutation.fraction < MutationScore.LOW:
        weak = (
            f"The tests caught only {job.mutation.caught} of {job.mutation.total} deliberate mistakes in the original, "
            f"so they may pass a wrong kernel. One that survived: {job.mutation.survivors[0]}"
        )
        return replace(result, warnings=(*result.warnings, weak))
    return result


def _write_tests(job: KernelJob, kernel: TunableKernel) -> None:
    from kernelwright.strategies.stages import write_tests  # LangGraph is slow to import

    entries, folder = job.run.pipeline.testing, job.run.folder
    testers = [registry.testing_strategy(entry.name, folder, **entry.options) for entry in entries]
    write_tests(kernel, job.name, job.model("write-test"), testers)


def _write_rewrites(job: KernelJob, kernel: TunableKernel) -> Exception | None:
    """Gives the model's failure, if that is what ended the strategy."""
    from kernelwright.strategies.stages import write_rewrites

    pipeline = job.run.pipeline
    strategy = registry.tuning_strategy(pipeline.strategy.name, job.run.folder, **pipeline.strategy.arguments)
    end = write_rewrites(kernel, job.name, job.model("write-rewrite"), strategy, pipeline.budget.rewrites)
    return end if type(end) in (ModelError, ModelOutageError) else None
