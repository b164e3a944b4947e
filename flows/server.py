"""A Prefect server for the length of a command: the one that is configured, or else our own."""

from __future__ import annotations

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from uuid import UUID

import httpx

from kernelwright.errors import SetupError
from kernelwright.files import home
from kernelwright.redaction import redact

log = logging.getLogger(__name__)

_START_SECONDS, _STOP_SECONDS = 180.0, 30.0
_CLIENT_SETTINGS = {
    # We show progress and errors ourselves. Prefect would print a traceback for each failed task.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
}


@contextmanager
def prefect_server(meanwhile: Callable[[], object] = lambda: None) -> Iterator[str]:
    """Gives the API's address; flows called inside use it. `meanwhile` runs while a server starts."""
    for name, value in _CLIENT_SETTINGS.items():
        os.environ.setdefault(name, value)
    with ExitStack() as stack:
        url = os.environ.get("PREFECT_API_URL")
        if url:
            _require_reachable(url)
            meanwhile()
        else:
            os.environ.setdefault("PREFECT_HOME", str(home("prefect")))
            url = stack.enter_context(_embedded(meanwhile))
        from prefect.settings import PREFECT_API_URL, temporary_settings

        stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
        stack.enter_context(_logs_in_the_ui())
        stack.callback(_drain, wait_for_records=not os.environ.get("PREFECT_API_URL"))
        yield url


def _require_reachable(url: str) -> None:
    try:
        httpx.get(f"{url.rstrip('/')}/health", timeout=10)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SetupError(
            f"Cannot reach the Prefect server at {redact(url)}: {error}",
            "Start it, or unset PREFECT_API_URL to use an embedded one.",
        ) from None


@contextmanager
def _embedded(meanwhile: Callable[[], object]) -> Iterator[str]:
    output = home("prefect") / f"server-{os.getpid()}.log"
    with ExitStack() as stack:
        # Bound here, so that no other program can take the port in between.
        with socket.create_server(("127.0.0.1", 0)) as listener, output.open("wb") as sink:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
            process = subprocess.Popen(
                [sys.executable, "-m", "kernelwright.flows.server_process", str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=sink,
                stderr=sink,
                pass_fds=[listener.fileno()],
                process_group=0,  # Ctrl-C is for us: the server has yet to record it
            )
        stack.callback(_stop, process)
        log.debug("starting Prefect", extra={"transient": True})
        meanwhile()
        try:
            httpx.get(f"{url}/health", timeout=_START_SECONDS, trust_env=False).raise_for_status()
        except httpx.HTTPError:
            raise SetupError("The embedded Prefect server did not start.", f"Its output is in {output}.") from None
        stack.callback(output.unlink)
        os.environ["NO_PROXY"] = ",".join(filter(None, (os.environ.get("NO_PROXY"), "127.0.0.1")))
        yield url


def _stop(process: subprocess.Popen[bytes]) -> None:
    """The server ends when its stdin closes, so it ends with us however we do."""
    try:
        process.communicate(timeout=_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def _logs_in_the_ui() -> Iterator[None]:
    from prefect.logging.handlers import APILogHandler

    handler, ours = APILogHandler(logging.INFO), logging.getLogger("kernelwright")
    ours.addHandler(handler)
    try:
        yield
    finally:
        ours.removeHandler(handler)


def _drain(wait_for_records: bool) -> None:
    """Task records travel as events: from a queue in this process, to one in the server, to its database."""
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.exceptions import ObjectNotFound
    from prefect.logging.handlers import APILogWorker

    from kernelwright.tasks.retrying import latest_task_run

    for worker in (EventsWorker, APILogWorker):
        worker.drain_all(timeout=_STOP_SECONDS)
    deadline = time.monotonic() + _STOP_SECONDS
    with get_client(sync_client=True) as client:
        while wait_for_records and latest_task_run and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if client.read_task_run(UUID(latest_task_run[0])).end_time:
                    break
            time.sleep(0.05)
    latest_task_run.clear()
