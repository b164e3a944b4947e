"""A Prefect worker that runs our flows on its own copy of the project, and nothing else."""

from __future__ import annotations

import functools
import logging
import os
import secrets
import shlex
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

import anyio
from anyio.abc import TaskStatus
from prefect import get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Cancelled
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker, ProcessWorkerResult

from kernelwright.config.serving import OWN_POOL, PASTED
from kernelwright.flows.dead_runs import find, mark_dead, mark_leftovers
from kernelwright.flows.served import SKIPPED
from kernelwright.service.cancelling import earlier_cancels_ignored

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS, _STOP_SECONDS = 5, 20
NO_JOB_VARIABLES: dict[str, Any] = {
    "job_configuration": {"stream_output": True},
    "variables": {"type": "object", "properties": {}},
}


class _Job(ProcessJobConfiguration):
    def prepare_for_flow_run(
        self,
        flow_run: FlowRun,
        deployment: Any = None,
        flow: Any = None,
        work_pool: Any = None,
        *more: Any,
        **named: Any,
    ) -> None:
        """Whoever can start a run can send job variables and edit the deployment, so neither has a say."""
        kind = "pooled" if work_pool.name != OWN_POOL else "pasted" if deployment.name == PASTED else "listed"
        # With -P, no file in the working folder stands in for a module.
        self.command = shlex.join([sys.executable, "-P", "-m", "kernelwright.service.run_process"])
        self.env = {"PREFECT__FLOW_ENTRYPOINT": f"kernelwright.flows.served.{kind}_flow"}
        self.working_dir, self.stream_output, self.name = Path.cwd(), True, None
        super().prepare_for_flow_run(flow_run, deployment, flow, work_pool, *more, **named)


@functools.cache
def own_name() -> str:
    """New for each start, so that a restarted worker does not pass for the one that died."""
    return f"{os.uname().nodename}-{os.getpid()}-{secrets.token_hex(2)}"


class Worker(ProcessWorker):
    """Takes flow runs from a work pool, and starts a process for each."""

    type = "kernelwright"
    job_configuration = _Job

    def __init__(self, pool: str, runs_at_once: int) -> None:
        super().__init__(
            pool,
            name=own_name(),
            prefetch_seconds=0,
            limit=runs_at_once,
            heartbeat_interval_seconds=_HEARTBEAT_SECONDS,
            base_job_template=NO_JOB_VARIABLES,
        )
        # Its lines on submitting would push a failed run's cause below the first screen.
        logging.getLogger("prefect.flow_runs.worker").setLevel(logging.WARNING)
        self._processes: dict[UUID, int] = {}
        self._is_stopping = False

    async def run(
        self, flow_run: FlowRun, configuration: ProcessJobConfiguration, task_status: TaskStatus[int] | None = None
    ) -> ProcessWorkerResult:
        status: TaskStatus[Any] = task_status or anyio.TASK_STATUS_IGNORED
        if flow_run.auto_scheduled and await anyio.to_thread.run_sync(_skip_if_missed, flow_run):
            status.started(os.getpid())
            return ProcessWorkerResult(status_code=0, identifier="")
        result = None
        try:
            with earlier_cancels_ignored(flow_run):
                result = await super().run(flow_run, configuration, _Noting(status, self._processes, flow_run.id))
        finally:
            self._processes.pop(flow_run.id, None)
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(_settle, flow_run, result is None or self._is_stopping)
        # The run has its state. For any other status Prefect would mark it crashed, even if it was retried since.
        return ProcessWorkerResult(status_code=0, identifier=result.identifier)

    async def get_and_submit_flow_runs(self) -> list[FlowRun]:
        return [] if self._is_stopping else await super().get_and_submit_flow_runs()

    async def stop_runs(self) -> None:
        """Gives them time to end their own processes and records. Prefect would kill them at once."""
        self._is_stopping = True
        for process in self._processes.values():
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGTERM)
        with anyio.move_on_after(_STOP_SECONDS):
            while self._processes:
                await anyio.sleep(0.05)


@dataclass
class _Noting(TaskStatus[int]):
    """Passes a run's process id on, and keeps it."""

    inner: TaskStatus[int]
    processes: dict[UUID, int]
    flow_run_id: UUID

    def started(self, value: Any = None) -> None:
        self.processes[self.flow_run_id] = value
        self.inner.started(value)


def _skip_if_missed(flow_run: FlowRun) -> bool:
    """Of the runs that came due while nothing was serving, only the latest is carried out."""
    since = {"after_": flow_run.expected_start_time, "before_": datetime.now(UTC)}
    with get_client(sync_client=True) as client:
        later = find(client, deployment_id={"any_": [flow_run.deployment_id]}, expected_start_time=since)
        if flow_run.run_count or not any(_supersedes(other, flow_run) for other in later):
            return False
        skipped: State[Any] = Cancelled(name=SKIPPED, message="It was missed, and a later run is due already.")
        client.set_flow_run_state(flow_run.id, skipped, force=True)
    return True


def _supersedes(other: FlowRun, flow_run: FlowRun) -> bool:
    """A deployment may have several schedules: with values of their own, or due at the same moment."""
    if not (other.expected_start_time and flow_run.expected_start_time):
        return False
    is_later = (other.expected_start_time, other.id) > (flow_run.expected_start_time, flow_run.id)
    return other.auto_scheduled and other.parameters == flow_run.parameters and is_later


def _settle(flow_run: FlowRun, is_stopping: bool) -> None:
    """Ends what the run's process left under way, unless that belongs to a retry on another worker by now."""
    with get_client(sync_client=True) as client:
        ended = client.read_flow_run(flow_run.id)
        if (ended.labels or {}).get("prefect.worker.name", own_name()) != own_name():
            return
        # A cancel that came while the process started has been heard by no one.
        if ended.state and (ended.state.is_cancelling() or (is_stopping and not ended.state.is_final())):
            why = "It was cancelled." if ended.state.is_cancelling() else "Its worker was stopped."
            mark_dead(client, ended, f"{why} Retry goes on from where it was.")
            ended = client.read_flow_run(flow_run.id)
        else:
            mark_leftovers(client, flow_run.id)
    log.info("%s: %s. %s", ended.name, ended.state_name, (ended.state and ended.state.message) or "")
