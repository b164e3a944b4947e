"""A model whose every call is a task."""

from __future__ import annotations

from kernelwright.errors import BudgetError, ModelError, RecordingEndedError
from kernelwright.models.exchange import Model, Reply, Request
from kernelwright.tasks.retrying import Retries


class TaskModel:
    """The task is never retried: only `Caller` asks again, since only it counts what that costs."""

    def __init__(self, inner: Model, kind: str) -> None:
        self._inner, self._kind = inner, kind

    def ask(self, request: Request) -> Reply:
        def ask() -> Reply | tuple[ModelError]:
            try:
                return self._inner.ask(request)
            except (BudgetError, RecordingEndedError) as end:
                return (end,)  # the usual end of a strategy, which should not show as a failed task

        answer = Retries(0, 0).run(self._kind, f"{request.place.kernel} {request.place}", ask)
        if isinstance(answer, tuple):
            raise answer[0]
        return answer
