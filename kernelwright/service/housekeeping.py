"""What the service does between runs."""

from __future__ import annotations

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import WorkerFilter
from prefect.client.schemas.objects import WorkerStatus

from kernelwright.config.loading import Project, load_project
from kernelwright.config.serving import require_servable
from kernelwright.errors import InputError
from kernelwright.flows.dead_runs import UNDER_WAY, find, mark_dead, mark_dead_commands
from kernelwright.service.deployments import deploy
from kernelwright.service.worker import Worker, own_name
from kernelwright.tracking.outbox import deliver_waiting

log = logging.getLogger(__name__)

_HANDING_OVER = timedelta(seconds=10)


class Housekeeper:
    """What the service does between runs."""

    def __init__(self, project: Project) -> None:
        self._path, self._deployed = project.path, project.path.read_bytes()
        with get_client(sync_client=True) as client:
            deploy(client, project)

    def do_rounds(self) -> None:
        with get_client(sync_client=True) as client:
            mark_dead_commands(client)
            _mark_runs_of_dead_workers(client)
            self._deploy_edits(client)
        deliver_waiting()

    def _deploy_edits(self, client: SyncPrefectClient) -> None:
        with suppress(FileNotFoundError):  # an editor is saving it
            if (text := self._path.read_bytes()) == self._deployed:
                return
            try:
                project = load_project(self._path)
                require_servable(project.pipelines, self._path)
                deploy(client, project)
                log.info("%s has changed, and the deployments with it", self._path)
            except InputError as error:
                log.warning("Runs fail until this is mended. %s", error)
            self._deployed = text


def _mark_runs_of_dead_workers(client: SyncPrefectClient) -> None:
    """Prefect calls a worker offline after three missed heartbeats, but leaves its runs running."""
    online = WorkerFilter.model_validate({"status": {"any_": [WorkerStatus.ONLINE]}})
    for flow_run in find(client, state=UNDER_WAY, deployment_id={"is_null_": False}):
        labels = flow_run.labels or {}
        name, pool = str(labels.get("prefect.worker.name")), flow_run.work_pool_name
        # Just after a worker takes a retried run, the label still names the one before it.
        is_settled = flow_run.state and flow_run.state.timestamp < datetime.now(UTC) - _HANDING_OVER
        if labels.get("prefect.worker.type") != Worker.type or not pool or not is_settled:
            continue
        if name == own_name():  # we are alive, however late our heartbeats are
            continue
        if all(worker.name != name for worker in client.read_workers_for_work_pool(pool, online)):
            mark_dead(client, flow_run, f"Its worker {name} has stopped. Retry goes on from where it was.")
