"""A process that is killed tells Prefect nothing, so whoever finds it dead marks its runs as crashed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.flow_engine import run_flow
from prefect.states import Cancelled, Crashed, Pending

from kernelwright.common import locks
from kernelwright.common.files import home
from kernelwright.flows.run import Run
from kernelwright.tasks.retrying import interrupts_kept

UNDER_WAY = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
_PROCESS_DIED = "Its process died."


def run_watched(flow: Flow[[str, Run], Any], run: Run) -> State[Any]:
    """For a run that no worker watches. Its lease stands from before Prefect knows of it."""
    path = home("running") / run.id
    with get_client(sync_client=True) as client:
        mark_dead_commands(client)
        with locks.take(path), interrupts_kept():
            created = client.create_flow_run(
                flow, run.name, parameters={"pipeline": run.name}, tags=[_tag(run.id)], state=Pending()
            )
            state = run_flow(flow, created, {"pipeline": run.name, "run": run}, return_type="state")
            path.unlink()
    return cast("State[Any]", state)


def mark_dead_commands(client: SyncPrefectClient) -> None:
    for path in home("running").iterdir():
        if held := locks.take_if_free(path):
            with held:
                for flow_run in find(client, tags={"all_": [_tag(path.name)]}, state=UNDER_WAY):
                    mark_dead(
                        client, flow_run, f"{_PROCESS_DIED} To go on, repeat the command with --resume {path.name}"
                    )
                path.unlink()


def mark_dead(client: SyncPrefectClient, flow_run: FlowRun, why: str) -> None:
    mark_leftovers(client, flow_run.id)
    _end(client.set_flow_run_state, flow_run.id, flow_run.state, why)


def mark_leftovers(client: SyncPrefectClient, flow_run_id: UUID) -> None:
    """The tasks and subflows that ran in this flow run's process, which has ended."""
    for subflow in find(client, parent_flow_run_id={"any_": [flow_run_id]}, state=UNDER_WAY):
        if not subflow.deployment_id:
            mark_dead(client, subflow, _PROCESS_DIED)
    unfinished = TaskRunFilter.model_validate({"flow_run_id": {"any_": [flow_run_id]}, "state": UNDER_WAY})
    for task_run in client.read_task_runs(task_run_filter=unfinished):
        _end(client.set_task_run_state, task_run.id, task_run.state, _PROCESS_DIED)


def find(client: SyncPrefectClient, **conditions: Any) -> list[FlowRun]:
    return client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(conditions))


def _end(set_state: Callable[..., object], identifier: UUID, state: State[Any] | None, why: str) -> None:
    set_state(identifier, (Cancelled if state and state.is_cancelling() else Crashed)(message=why), force=True)


def _tag(run_id: str) -> str:
    return f"run:{run_id}"
