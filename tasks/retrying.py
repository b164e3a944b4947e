"""What makes a task of ours: it is retried only for what may pass next time, and never cached."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.exceptions import TerminationSignal
from prefect.runtime import task_run

from kernelwright.errors import TransientError

T = TypeVar("T")

latest_task_run = deque[str](maxlen=1)
"""Its id. Records reach the server in order, so once this one is there, all are."""


@dataclass(frozen=True)
class Retries:
    """How often a task is tried again, and after how long."""

    times: int
    delay: float

    def run(self, kind: str, about: str, work: Callable[[], T]) -> T:
        """Runs `work` as the task `kind`. It is a closure, so Prefect never walks or stores its arguments."""
        step = _step.with_options(
            name=kind,
            # Prefect formats the name as a template.
            task_run_name=f"{kind}: {about}".replace("{", "{{").replace("}", "}}"),
            retries=self.times,
            retry_delay_seconds=[min(self.delay * 2**n, 300.0) for n in range(self.times)],
        )
        with interrupts_kept():
            done: T = step(work)
        return done


@contextmanager
def interrupts_kept() -> Iterator[None]:
    """If a signal comes while Prefect sets a run up, its handler fails, and that error hides the signal."""
    try:
        yield
    except Exception as error:
        earlier = error.__context__
        while earlier and not isinstance(earlier, KeyboardInterrupt | TerminationSignal):
            earlier = earlier.__context__
        if earlier:
            raise earlier from None
        raise


def _may_pass(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.result(raise_on_failure=False), TransientError)


@task(cache_policy=NO_CACHE, persist_result=False, retry_condition_fn=_may_pass)
def _step(work: Callable[[], Any]) -> Any:
    latest_task_run.append(task_run.id)
    return work()
