"""Runs a worker, with chores beside it, until it is told to stop."""

from __future__ import annotations

import functools
import logging
import signal
from collections.abc import Callable

import anyio
import httpx

from kernelwright.common.disk import require_room
from kernelwright.common.files import home
from kernelwright.errors import KernelwrightError
from kernelwright.service.worker import Worker
from kernelwright.tracking.store import brief

log = logging.getLogger(__name__)

_CHORE_SECONDS = 5.0


def work(pool: str, runs_at_once: int, chores: Callable[[], None], ready: Callable[[], None]) -> None:
    """Returns on Ctrl-C or SIGTERM, once the runs under way have ended too."""
    try:
        anyio.run(_work, Worker(pool, runs_at_once), chores, ready)
    except BaseExceptionGroup as group:
        raise _cause(group) from None


async def _work(worker: Worker, chores: Callable[[], None], ready: Callable[[], None]) -> None:
    def announce(said: str) -> None:
        if said.endswith("started!"):
            ready()

    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with anyio.create_task_group() as group:
            group.start_soon(functools.partial(worker.start, printer=announce))
            group.start_soon(_repeat, chores)
            await anext(signals)
            log.info("stopping")
            await worker.stop_runs()
            group.cancel_scope.cancel()


async def _repeat(chores: Callable[[], None]) -> None:
    while True:
        try:
            await anyio.to_thread.run_sync(chores)
        except KernelwrightError:
            raise
        except Exception as error:  # a server that is restarting, or a run that was deleted meanwhile
            log.warning("Trying again soon: %s", brief(error))
        await anyio.sleep(_CHORE_SECONDS)


def _cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, RuntimeError | httpx.HTTPError):  # Prefect's loops give up after a few minutes
        require_room(home())  # a server whose disk is full says only that it failed
        return KernelwrightError(f"The worker lost its Prefect server: {brief(error)}")
    return error
