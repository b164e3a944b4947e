"""What a run shows in Prefect's UI: its progress, a summary, and links to MLflow."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from uuid import UUID

import httpx
from prefect import get_client
from prefect.artifacts import create_link_artifact, create_markdown_artifact, create_progress_artifact
from prefect.client.schemas.actions import ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.objects import Artifact
from prefect.context import FlowRunContext
from prefect.events import emit_event
from prefect.runtime import flow_run

from kernelwright.flows.advice import Advice
from kernelwright.flows.pages import kernel_page, pipeline_page, remarks
from kernelwright.flows.run import Outcome
from kernelwright.kernel.scoreboard import Scoreboard
from kernelwright.models.exchange import Model, Reply, Request
from kernelwright.servers.addresses import prefect_page
from kernelwright.tracking import markdown
from kernelwright.tracking.record import Record

log = logging.getLogger(__name__)

SLOWDOWN_EVENT = "kernelwright.slowdown"
_SUMMARY = "Summary"


class Progress:
    """The bar of the flow run that is under way."""

    def __init__(self) -> None:
        self._artifact: UUID | None = None

    def show(self, fraction: float, doing: str) -> None:
        percent, context = float(round(100 * fraction)), FlowRunContext.get()
        description = f"{percent:.0f}%: {markdown.code(doing)}"
        with unless_prefect_fails():
            if self._artifact and context:
                context.client.update_artifact(self._artifact, ArtifactUpdate(data=percent, description=description))
            else:
                self._artifact = create_progress_artifact(percent, description=description)  # type: ignore[assignment]

    def counting(self, model: Model, calls: int, start: float, end: float) -> Model:
        """`model`, whose calls move the bar from `start` to `end`."""
        return _CountedModel(model, self, max(calls, 1), start, end)


@dataclass
class _CountedModel:
    inner: Model
    progress: Progress
    calls: int
    start: float
    end: float
    made: int = 0

    def ask(self, request: Request) -> Reply:
        self.progress.show(self.start + (self.end - self.start) * min(1, self.made / self.calls), str(request.place))
        self.made += 1
        return self.inner.ask(request)


def show_link(url: str) -> None:
    with unless_prefect_fails():
        create_link_artifact(url, "Open in MLflow", description="The link to MLflow")


def show_parent() -> None:
    """Prefect offers Cancel and Retry on the run that a deployment started, and not on its subflows."""
    with unless_prefect_fails():
        if flow_run.parent_deployment_id:
            url = prefect_page(f"/runs/flow-run/{flow_run.parent_flow_run_id}")
            log.info("Cancel and Retry are on the pipeline's run: %s", url)
            create_link_artifact(
                url, "Cancel or retry in the pipeline's run", description="The link to Cancel and Retry"
            )


def clear_earlier_attempts() -> None:
    """A link is Markdown too. Tables stay: they hold what one worker hands to the next."""
    context = FlowRunContext.get()
    if context and context.flow_run and context.flow_run.run_count > 1:
        with unless_prefect_fails():
            for artifact in _artifacts(context.flow_run.id, "markdown", "progress"):
                context.client.delete_artifact(artifact.id)


def show_kernel(outcome: Outcome, record: Record, advice: Advice | None) -> None:
    _show(kernel_page(outcome, record, advice))
    if outcome.slowdown:
        kernel = outcome.result.kernel
        resource = {"prefect.resource.id": f"kernelwright.kernel.{kernel}", "prefect.resource.name": kernel}
        details = {"kernel": kernel, "message": str(outcome.slowdown), "mlflow_url": outcome.mlflow_url}
        emit_event(SLOWDOWN_EVENT, resource, payload=asdict(outcome.slowdown) | details)


def show_pipeline(outcomes: Sequence[Outcome], scoreboard: Scoreboard | None) -> None:
    """An only kernel's summary is the pipeline's too, even if it was written on another machine."""
    with unless_prefect_fails():
        only = outcomes[0].result.flow_run_id if len(outcomes) == 1 and not scoreboard else None
        own = [one for one in _artifacts(UUID(only), "markdown") if one.description == _SUMMARY] if only else []
        _show(str(own[0].data) if own else pipeline_page(outcomes, scoreboard))


def show_error(message: str) -> None:
    _show("\n\n".join(remarks([message])))


def _show(text: str) -> None:
    with unless_prefect_fails():
        create_markdown_artifact(text, description=_SUMMARY)


def _artifacts(flow_run_id: UUID, *kinds: str) -> list[Artifact]:
    wanted = ArtifactFilter.model_validate({"flow_run_id": {"any_": [flow_run_id]}, "type": {"any_": kinds}})
    with get_client(sync_client=True) as client:
        return client.read_artifacts(artifact_filter=wanted)


@contextmanager
def unless_prefect_fails() -> Iterator[None]:
    """What is only for show must not cost a result."""
    try:
        yield
    except httpx.HTTPError as error:
        log.debug("Prefect did not take an artifact: %s", error)
