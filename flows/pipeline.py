"""The main job: a flow for the pipeline, and one for each of its kernels."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from kernelwright.errors import ModelError, ModelOutageError
from kernelwright.flows import summary
from kernelwright.flows.kernel_job import KernelJob
from kernelwright.flows.pruning import prune_runs
from kernelwright.flows.run import Outcome, Run
from kernelwright.kernel.results import Result
from kernelwright.kernel.test import MutationScore
from kernelwright.strategies import registry
from kernelwright.tasks.retrying import interrupts_kept
from kernelwright.tracking.outbox import deliver_waiting
from kernelwright.tracking.wording import gain_of
from kernelwright.workbench.tunable import TunableKernel

log = logging.getLogger(__name__)

SLOWER = "Slower"


@flow(name="pipeline", flow_run_name="{pipeline}", validate_parameters=False, persist_result=False)
def pipeline_flow(pipeline: str, run: Run) -> State[Any]:
    """Tunes each kernel in turn. One that fails does not stop the others."""
    return tune_kernels(run)


@flow(name="kernel", flow_run_name="{kernel}", validate_parameters=False, persist_result=False)
def kernel_flow(kernel: str, run: Run) -> State[Any]:
    """Writes tests, tunes the original, asks for rewrites, and confirms the best."""
    return tune_kernel(kernel, run)


def tune_kernels(run: Run) -> State[Any]:
    deliver_waiting()
    progress = summary.Progress()
    for done, name in enumerate(run.kernels):
        progress.show(done / len(run.kernels), name)
        with interrupts_kept():
            kernel_flow(name, run, return_state=True)
    progress.show(1, "done")
    summary.show_pipeline(run.outcomes)
    if run.pipeline.keeps_champions:
        prune_runs(run.pipeline.cache_mb, keep=run.id)
    ended = {outcome.result.kernel for outcome in run.outcomes}
    return final_state(run.outcomes, [name for name in run.kernels if name not in ended])


def tune_kernel(name: str, run: Run) -> State[Any]:
    log.info("%s", name, extra={"heading": True})
    with closing(KernelJob(run, name, str(flow_run.id))) as job:
        try:
            result = _optimise(job)
        except Exception as error:
            result = job.failure(error)
        outcome = job.report(result)
    run.outcomes.append(outcome)
    if outcome.result.error:
        return Failed(message=outcome.result.error)
    return final_state([outcome])


def final_state(outcomes: Sequence[Outcome], lost: Sequence[str] = ()) -> State[Any]:
    """Prefect makes an event of each state's name, so an automation can act on `Slower`."""
    if failed := [*(outcome.result.kernel for outcome in outcomes if outcome.result.error), *lost]:
        return Failed(message=f"Failed: {', '.join(failed)}")
    if slowdowns := [f"{o.result.kernel}: {o.slowdown}" for o in outcomes if o.slowdown]:
        return Completed(name=SLOWER, message="\n".join(slowdowns))
    return Completed(message=", ".join(f"{o.result.kernel} {gain_of(o.result)}" for o in outcomes))


def _optimise(job: KernelJob) -> Result:
    kernel = job.open_kernel()
    tournament = kernel.tournament
    if test := job.entry.test():
        tournament.add_test(test)
    if job.run.model:
        _write_tests(job, kernel)
    tournament.require_a_test()
    job.progress.show(0.15, "tuning")
    if not (job.defence and job.defence.enter_champion()):
        tournament.tune_original(listed=bool(job.entry.knobs))
    outage = _write_rewrites(job, kernel) if job.run.model else None
    job.progress.show(0.9, "confirming the best, and scoring the tests")
    result = tournament.finish(job.name, job.folder)
    if outage and len(tournament.trials) == 1 and result.status != "improved":
        return replace(result, status="failed", error=f"No rewrite could be had. {outage}", exit_status=1)
    if job.defence:
        result = job.defence.settle(result)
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

    pipeline, entry = job.run.pipeline, job.run.strategy_for(job.name)
    strategy = registry.tuning_strategy(entry.name, job.run.folder, **entry.arguments)
    model = job.progress.counting(job.model("write-rewrite"), pipeline.budget.rewrites, 0.3, 0.9)
    end = write_rewrites(kernel, job.name, model, strategy, pipeline.budget.rewrites)
    return end if type(end) in (ModelError, ModelOutageError) else None
