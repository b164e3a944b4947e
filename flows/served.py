"""The flows behind deployments. They read the project anew, and trust nothing that the form says."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.runtime import deployment
from prefect.states import Cancelled, Failed

from kernelwright.common import locks
from kernelwright.common.files import home, safe_name
from kernelwright.common.locks import locked
from kernelwright.common.redaction import redact
from kernelwright.config.forms import Form, PastedForm, PipelineForm, filled_in
from kernelwright.config.loading import Project, load_project
from kernelwright.config.schema import Pipeline
from kernelwright.config.serving import DEVICE, PASTED, PROJECT
from kernelwright.errors import InputError, KernelwrightError, SetupError
from kernelwright.flows import handover, summary
from kernelwright.flows.fan_out import fan_out, fingerprint
from kernelwright.flows.pipeline import tune_kernel, tune_kernels
from kernelwright.flows.pruning import prune_runs
from kernelwright.flows.run import Run
from kernelwright.flows.server import logs_in_the_ui
from kernelwright.sandbox.policy import confinement
from kernelwright.tracking.outbox import deliver_waiting

SKIPPED = "Skipped"
Body = Callable[..., State[Any]]


def _taking(form: type[Form]) -> Callable[[Body], Body]:
    """Prefect passes only the parameters that a flow's signature names."""

    def sign(body: Body) -> Body:
        names = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in form.model_fields]
        body.__signature__ = inspect.Signature(names)  # type: ignore[attr-defined]
        return body

    return sign


def _run_name() -> str:
    kernel = _current().parameters.get("kernel", "all")
    return str(deployment.name) if kernel == "all" else f"{deployment.name}: {kernel}"


@flow(name="pipeline", flow_run_name=_run_name, validate_parameters=False, persist_result=False)
@_taking(PipelineForm)
def listed_flow(**_: Any) -> State[Any]:
    """Runs a pipeline from pipelines.yaml."""
    name = str(deployment.name)
    turn = f"pipeline-{safe_name(name)}"
    if _current().auto_scheduled and locks.is_held(home("locks") / turn):
        return Cancelled(name=SKIPPED, message="An earlier run of this pipeline is still under way.")

    def work(project: Project, stack: ExitStack) -> State[Any]:
        if project.pipeline(name).keeps_champions or project.pipeline(name).schedule:
            stack.enter_context(locked(turn))
        return _run_form(project, name)

    return _served(work)


@flow(name="pipeline", flow_run_name=PASTED, validate_parameters=False, persist_result=False)
@_taking(PastedForm)
def pasted_flow(**_: Any) -> State[Any]:
    """Tunes a kernel that is pasted into the form."""

    def work(project: Project, _stack: ExitStack) -> State[Any]:
        if confinement() == "none":
            raise SetupError("No sandbox is available, so a pasted kernel is refused.", "See: kernelwright doctor")
        return _run_form(project, PASTED)

    return _served(work)


@flow(name="kernel", validate_parameters=False, persist_result=False)
def pooled_flow(pipeline: str, form: dict[str, Any], position: int, run_id: str, sources: str) -> State[Any]:
    """One kernel of a pipeline, on a worker that has its device."""

    def work(project: Project, _stack: ExitStack) -> State[Any]:
        if pipeline == PASTED or not re.fullmatch(r"[\w-]{1,100}", run_id):
            raise InputError("This deployment is started by pipelines.", "Run the pipeline's own.")
        run = Run(
            pipeline, _share(filled_in(project, pipeline, form, Path()), position, sources), project.folder, run_id
        )
        if run.model and run.settings.recording is None:
            run.model = handover.SharedReplies(run.model, _current().id)
        deliver_waiting()
        state = tune_kernel(next(iter(run.kernels)), run)
        handover.hand_back(run.outcomes[0])
        prune_runs(run.pipeline.cache_mb, keep=run.id)
        return state

    return _served(work)


def _served(work: Callable[[Project, ExitStack], State[Any]]) -> State[Any]:
    with ExitStack() as stack:
        stack.enter_context(logs_in_the_ui())
        try:
            return work(load_project(Path(os.environ[PROJECT])), stack)
        except (KernelwrightError, OSError) as error:
            summary.show_error(redact(str(error)))
            return Failed(message=redact(str(error)))


def _run_form(project: Project, name: str) -> State[Any]:
    current = _current()
    assert current.expected_start_time
    # The same for every attempt, so Prefect's Retry resumes.
    run_id = f"{current.expected_start_time.astimezone():%Y%m%d-%H%M%S}-{current.id.hex[-6:]}"
    pipeline = filled_in(project, name, current.parameters, home("runs") / run_id)
    if pipeline.pools:
        return fan_out(name, pipeline, current.parameters, run_id)
    state = tune_kernels(Run(name, pipeline, project.folder, run_id))
    if not pipeline.keeps_champions:
        prune_runs(pipeline.cache_mb, keep=run_id)
    return state


def _share(whole: Pipeline, position: int, sources: str) -> Pipeline:
    """One kernel, with its part of what the run may spend."""
    count = len(whole.kernels)
    if position not in range(count) or fingerprint(whole.kernels[position]) != sources:
        raise SetupError(
            f"The project on the worker {os.uname().nodename} differs from the one that is served.",
            "Update its copy of pipelines.yaml, the kernel and the input script.",
        )
    entry, budget = whole.kernels[position], whole.budget
    parts: dict[str, float] = {"dollars": budget.dollars / count} if budget.dollars is not None else {}
    for name in ("calls", "tokens"):
        if (most := getattr(budget, name)) is not None:
            parts[name] = most // count + (position < most % count)
    entry = entry.model_copy(update={"device": os.environ.get(DEVICE) or entry.device})
    return whole.model_copy(update={"kernels": [entry], "budget": budget.model_copy(update=parts)})


def _current() -> FlowRun:
    context = FlowRunContext.get()
    assert context
    assert context.flow_run
    return context.flow_run
