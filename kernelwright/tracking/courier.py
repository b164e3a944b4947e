"""A second process that runs a command's errands to MLflow.

Importing MLflow takes seconds, which it spends on another core while the command imports the rest.
It works only while the command waits for it, so it never competes with a timing. Without it, errands run here.
"""

from __future__ import annotations

import functools
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SLOW_IMPORTS = ("kernelwright.tracking.runs", "mlflow.store.tracking.sqlalchemy_store")
_couriers: list[ProcessPoolExecutor] = []
_dismissal = ExitStack()
_asking = threading.Lock()


@contextmanager
def courier() -> Iterator[None]:
    """Enter it before any thread starts. It forks, since a spawned process would run the user's script again."""
    with _dismissal:
        if "mlflow" not in sys.modules:
            with suppress(OSError, NotImplementedError):  # its queues need /dev/shm
                _hire()
        yield


def errand(function: Callable[P, T]) -> Callable[P, T]:
    """`function` must be safe to repeat. An error in the courier arrives as a RuntimeError with the same text."""

    @functools.wraps(function)
    def wherever(*arguments: P.args, **named: P.kwargs) -> T:
        with _asking, suppress(BrokenExecutor):
            for pool in _couriers:
                return _ask(pool, functools.partial(wherever, *arguments, **named))
        return function(*arguments, **named)

    return wherever


def _ask(pool: ProcessPoolExecutor, work: Callable[[], T]) -> T:
    try:
        answer = pool.submit(_run, dict(os.environ), work)
        answer.exception()
    except BaseException:  # we were interrupted, and it must not work on alone
        _dismissal.close()
        raise
    return answer.result()


def _hire() -> None:
    others = set(multiprocessing.active_children())
    pool = _dismissal.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("fork")))
    # It is born deaf to Ctrl-C, which is for us: MLflow has yet to hear of it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        pool.submit(_prepare)
        for process in set(multiprocessing.active_children()) - others:
            _dismissal.callback(process.kill)
        _couriers.append(pool)
        _dismissal.callback(_couriers.clear)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _prepare() -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)  # whoever resumes the command must not meet us

    threading.Thread(target=end_with_parent, daemon=True).start()
    os.dup2(2, 1)
    os.nice(10)  # the command needs Prefect first
    gc.disable()
    # MLflow works without it, and no errand needs it. It is a third of the time that importing MLflow takes.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    for name in _SLOW_IMPORTS:
        with suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()
    gc.enable()


def _run(environment: dict[str, str], work: Callable[[], T]) -> T:
    os.environ.update(environment)
    try:
        return work()
    except Exception as error:
        raise RuntimeError(str(error)) from None  # unpickling MLflow's own errors would import it
