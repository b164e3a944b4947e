"""What outlives a worker that shares no disk: its replies and its outcome, kept by Prefect with its flow run."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from prefect import get_client
from prefect.artifacts import create_table_artifact
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.sorting import ArtifactSort

from kernelwright.common.redaction import redact
from kernelwright.common.stored import from_json, require_version, restore, to_json
from kernelwright.flows.run import Outcome
from kernelwright.flows.summary import unless_prefect_fails
from kernelwright.models.exchange import Model, Place, Reply, Request

VERSION = 1
_OUTCOME, _REPLY = "The outcome, for the pipeline's run", "A reply, for a worker that takes over"
_PAGE = 200
T = TypeVar("T")


@dataclass(frozen=True)
class _Paid:
    place: Place
    reply: Reply


class SharedReplies:
    """A model that is not asked what it has told another worker. Measurements hold for one machine only."""

    def __init__(self, inner: Model, flow_run_id: UUID) -> None:
        self._inner = inner
        self._paid = {paid.place: paid.reply for paid in _read(flow_run_id, _REPLY, _Paid)}

    def ask(self, request: Request) -> Reply:
        if request.place in self._paid:
            return self._paid[request.place]
        reply = self._inner.ask(request)
        with unless_prefect_fails():
            _write(_REPLY, _Paid(request.place, replace(reply, parent=reply.parent or request.parent)))
        return reply


def hand_back(outcome: Outcome) -> None:
    _write(_OUTCOME, outcome)


def handed_back(flow_run_id: UUID) -> Outcome | None:
    return next(reversed(_read(flow_run_id, _OUTCOME, Outcome)), None)


def _write(description: str, value: Any) -> None:
    create_table_artifact([{"version": VERSION, "json": redact(to_json(value))}], description=description)


def _read(flow_run_id: UUID, description: str, kind: type[T]) -> list[T]:
    """Oldest first."""
    wanted = ArtifactFilter.model_validate({"flow_run_id": {"any_": [flow_run_id]}, "type": {"any_": ["table"]}})
    artifacts: list[Any] = []
    with get_client(sync_client=True) as client:
        while page := client.read_artifacts(
            artifact_filter=wanted, sort=ArtifactSort.CREATED_DESC, limit=_PAGE, offset=len(artifacts)
        ):
            artifacts += page
    rows = [json.loads(artifact.data)[0] for artifact in reversed(artifacts) if artifact.description == description]
    where = Path(f"An artifact of the flow run {flow_run_id}")
    for row in rows:
        require_version(row, VERSION, where)
    return [restore(kind, from_json(row["json"]), where) for row in rows]
