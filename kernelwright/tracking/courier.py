"""A second process that runs a command's errands to MLflow.

Importing MLflow takes seconds, which it spends on another core while the command imports the rest.
It works only while the command waits for it, so it never competes with a timing. Without it, errands run here.
"""

from __future__ import annotations

import functools
import gc
import importlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SLOW_IMPORTS = (
    "kernelwright.tracking.runs",
    "mlflow.tracing.export.mlflow_v3",
    "mlflow.store.tracking.sqlalchemy_store",
)
_couriers: list[subprocess.Popen[bytes]] = []
_asking = threading.Lock()


@contextmanager
def courier() -> Iterator[None]:
    if "mlflow" not in sys.modules:
        command = [sys.executable, "-P", "-m", __name__]
        # Ctrl-C is for us: MLflow has yet to hear of it.
        _couriers.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0))
    try:
        yield
    finally:
        _dismiss()


def errand(function: Callable[P, T]) -> Callable[P, T]:
    """`function` must be safe to repeat. An error in the courier arrives as a RuntimeError with the same text."""

    @functools.wraps(function)
    def wherever(*arguments: P.args, **named: P.kwargs) -> T:
        with _asking:
            answer = _ask(functools.partial(wherever, *arguments, **named)) if _couriers else None
        if answer is None:
            return function(*arguments, **named)
        value: T
        value, error = answer
        if error is not None:
            raise RuntimeError(error)
        return value

    return wherever


def _ask(work: Callable[[], object]) -> Any:
    """None if the courier has died. Both ends run only our own code, so they may trust each other's pickles."""
    (process,) = _couriers
    assert process.stdin
    assert process.stdout
    try:
        pickle.dump((dict(os.environ), pickle.dumps(work)), process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except BaseException as error:
        _dismiss()  # after Ctrl-C, its next answer would be to this errand
        if not isinstance(error, OSError | EOFError | pickle.UnpicklingError):
            raise
        return None


def _dismiss() -> None:
    while _couriers:
        with suppress(OSError), _couriers.pop() as process:
            process.kill()


def _serve() -> None:
    answers, errands = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[Any]()
    os.dup2(2, 1)

    def listen() -> None:
        with suppress(Exception):
            while True:
                errands.put(pickle.load(sys.stdin.buffer))
        os._exit(0)  # the command is gone, and whoever resumes it must not meet us

    threading.Thread(target=listen, daemon=True).start()
    os.nice(10)  # the command needs Prefect first
    gc.disable()
    # MLflow works without it, and no errand needs it. It is a third of the time that importing MLflow takes.
    sys.modules["pandas"] = None  # type: ignore[assignment]
    for name in _SLOW_IMPORTS:
        with suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()
    gc.enable()
    while True:
        environment, work = errands.get()
        os.environ.update(environment)
        answer: tuple[object, str | None]
        try:
            answer = pickle.loads(work)(), None
        except Exception as error:
            answer = None, str(error)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
