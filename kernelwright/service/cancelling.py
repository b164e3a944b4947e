"""Keeps the cancel of one attempt from killing the next.

For each attempt, Prefect's worker subscribes to `Cancelling` events, and the server first repeats those of the last
minute. A retry has the same flow run id, so it is killed if its process starts before the old event arrives.
Prefect has no setting or hook for this, so its observer is replaced.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime

from prefect._internal.observers import FlowRunCancellingObserver
from prefect.client.schemas.objects import FlowRun
from prefect.events import Event
from prefect.runner import _flow_run_executor

_scheduled: ContextVar[datetime | None] = ContextVar("scheduled", default=None)


class _Observer(FlowRunCancellingObserver):
    def _handle_event(self, event: Event) -> None:
        scheduled = _scheduled.get()
        if not scheduled or event.occurred > scheduled:  # both by the server's clock
            super()._handle_event(event)


@contextmanager
def earlier_cancels_ignored(flow_run: FlowRun) -> Iterator[None]:
    """Around one attempt. `flow_run` is as the worker was given it, in the state that scheduled the attempt."""
    _flow_run_executor.FlowRunCancellingObserver = _Observer  # type: ignore[attr-defined]
    token = _scheduled.set(flow_run.state.timestamp if flow_run.state else None)
    try:
        yield
    finally:
        _scheduled.reset(token)
