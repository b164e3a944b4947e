"""The flows behind deployments. They read the project anew, and trust nothing that the form says."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from prefect import flow, get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.runtime import deployment
from prefect.states import Cancelled

from kernelwright.common import locks
from kernelwright.common.files import home, safe_name
from kernelwright.common.locks import locked
from kernelwright.config.forms import Form, PastedForm, PipelineForm, filled_in, label_of
from kernelwright.config.loading import Project, load_project
from kernelwright.config.schema import Pipeline
from kernelwright.config.serving import DEVICE, PASTED, PROJECT
from kernelwright.errors import InputError, KernelwrightError, SetupError
from kernelwright.flows import handover, summary
from kernelwright.flows.advice import Advice
from kernelwright.flows.failures import cause_of, failed, hide_tracebacks, logs_reworded
from kernelwright.flows.fan_out import fan_out, fingerprint
from kernelwright.flows.names import run_name
from kernelwright.flows.pipeline import tune_kernel, tune_kernels
from kernelwright.flows.pruning import prune_runs
from kernelwright.flows.run import Run, files_of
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
    return run_name(_current().name, str(deployment.name) if kernel == "all" else f"{deployment.name}: {kernel}")


@flow(name="pipeline", flow_run_name=_run_name, validate_parameters=False, persist_result=False)
@_taking(PipelineForm)
def listed_flow(**_: Any) -> State[Any]:
    """Runs a pipeline from pipelines.yaml."""
    name = str(deployment.name)
    turn = f"pipeline-{safe_name(name)}"
    if _current().auto_scheduled and locks.is_held(home("locks") / turn):
        return Cancelled(name=SKIPPED, message="An earlier run of this pipeline is still under way.")

    def work(project: Project, stack: ExitStack) -> State[Any]:
        if project.pipeline(name).keeps_champions or project.pipeline(name).schedule or _current().auto_scheduled:
            stack.enter_context(locked(turn))
        return _run_form(project, name, stack)

    return _served(PipelineForm, work)


@flow(name="pipeline", validate_parameters=False, persist_result=False)
@_taking(PastedForm)
def pasted_flow(**_: Any) -> State[Any]:
    """Tunes a kernel that is pasted into the form."""

    def work(project: Project, stack: ExitStack) -> State[Any]:
        if confinement() == "none":
            raise SetupError("No sandbox is available, so a pasted kernel is refused.", "See: kernelwright doctor")
        return _run_form(project, PASTED, stack)

    return _served(PastedForm, work)


@flow(name="kernel", validate_parameters=False, persist_result=False)
def pooled_flow(pipeline: str, form: dict[str, Any], position: int, run_id: str, sources: str) -> State[Any]:
    """One kernel of a pipeline, on a worker that has its device."""

    def work(project: Project, stack: ExitStack) -> State[Any]:
        if pipeline == PASTED or not re.fullmatch(r"[\w-]{1,100}", run_id):
            raise InputError("This deployment is started by pipelines.", "Run the pipeline's own.")
        share = _share(filled_in(project, pipeline, form, Path()), position, sources)
        run = _opened(pipeline, share, project, run_id, stack)
        if run.model and run.settings.recording is None:
            run.model = handover.SharedReplies(run.model, _current().id)
        deliver_waiting()
        state = tune_kernel(next(iter(run.kernels)), run)
        handover.hand_back(run.outcomes[0])
        prune_runs(run.pipeline.cache_mb, keep=run.id)
        return state

    return _served(PipelineForm, work)


def _served(form: type[Form], work: Callable[[Project, ExitStack], State[Any]]) -> State[Any]:
    hide_tracebacks()
    with ExitStack() as stack:
        stack.enter_context(logs_in_the_ui())
        summary.clear_earlier_attempts()
        try:
            return work(load_project(Path(os.environ[PROJECT])), stack)
        except (KernelwrightError, OSError) as error:
            cause = _advice(form, _run_id()).reword(cause_of(error))
            summary.show_error(cause)
            return failed(cause)


def _run_form(project: Project, name: str, stack: ExitStack) -> State[Any]:
    current, run_id = _current(), _run_id()
    pipeline = filled_in(project, name, current.parameters, home("runs") / run_id)
    if pipeline.pools:
        return fan_out(name, pipeline, current.parameters, run_id)
    if name == PASTED:
        _rename(label_of(pipeline.kernels[0]))
    run = _opened(name, pipeline, project, run_id, stack)
    if name == PASTED and (found := next(iter(run.kernels))) != pipeline.kernels[0].label:
        _rename(found)  # the compiler knows better
    state = tune_kernels(run)
    if not pipeline.keeps_champions:
        prune_runs(pipeline.cache_mb, keep=run_id)
    return state


def _opened(name: str, pipeline: Pipeline, project: Project, run_id: str, stack: ExitStack) -> Run:
    """A run whose advice, in its results and its logs, is for someone at a browser."""
    advice = _advice(PastedForm if name == PASTED else PipelineForm, run_id)
    advice = advice.quoting(file for entry in pipeline.kernels for file in files_of(entry))
    stack.enter_context(logs_reworded(advice.reword))
    run = Run(name, pipeline, project.folder, run_id)
    run.advice = advice
    return run


def _advice(form: type[Form], run_id: str) -> Advice:
    return Advice(form, Path(os.environ[PROJECT]).parent, home() / "runs" / run_id)


def _run_id() -> str:
    """The same for every attempt, so Prefect's Retry resumes."""
    current = _current()
    assert current.expected_start_time
    return f"{current.expected_start_time.astimezone():%Y%m%d-%H%M%S}-{current.id.hex[-6:]}"


def _rename(about: str) -> None:
    with summary.unless_prefect_fails(), get_client(sync_client=True) as client:
        client.set_flow_run_name(_current().id, run_name(_current().name, about))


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
