"""A Prefect server for the length of a command: the one that is configured, that of `up`, or else our own."""

from __future__ import annotations

import functools
import importlib
import logging
import os
import secrets
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from uuid import UUID

import certifi

from kernelwright.common.files import home, write_whole
from kernelwright.common.redaction import redact
from kernelwright.errors import SetupError
from kernelwright.servers import access
from kernelwright.servers.addresses import has_served, join_service
from kernelwright.servers.process import LOOPBACK, ServerProcess, listen

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 30.0
_CLIENT_SETTINGS = {
    # We show progress and errors ourselves. Prefect would print a traceback for each failed task.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",  # not a line for each task that completes
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
}
_SERVER_SETTINGS = {"PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false", "PREFECT_SERVER_DATABASE_TIMEOUT": "60"}
_NAME_A_CERTIFICATE = "Set PREFECT_API_SSL_CERT_FILE to a PEM file with the certificate of the server's authority."
_RECORDS_ONLY = {"PREFECT_SERVER_UI_ENABLED": "false", "PREFECT_API_BLOCKS_REGISTER_ON_START": "false"}


@contextmanager
def prefect_server() -> Iterator[str]:
    """Gives the API's address; flows called inside use it."""
    with starting_prefect() as connected, connected() as url:
        yield url


@contextmanager
def starting_prefect() -> Iterator[Callable[[], AbstractContextManager[str]]]:
    """Waits for nothing. Gives a context that does, and that is otherwise as `prefect_server`."""
    join_service()
    configure_client()
    if url := os.environ.get("PREFECT_API_URL"):
        yield functools.partial(_connected, url, {}, functools.partial(require_reachable, url))
        return
    # Loopback is open to every user of this machine.
    auth_string, output = f"{access.USER}:{secrets.token_hex(16)}", home("prefect") / f"server-{os.getpid()}.log"
    settings = {**_RECORDS_ONLY, "PREFECT_SERVER_API_AUTH_STRING": auth_string}
    if not has_served():  # so no automation can have been made, and their service is slow to start
        settings["PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED"] = "false"
    with closing(start_server(listen(LOOPBACK, 0), output, settings)) as server:

        def wait() -> None:
            log.debug("starting Prefect", extra={"transient": True})
            importlib.import_module("fastapi")  # which Prefect would import in the middle of the first flow
            server.await_answer("/api/health")
            output.unlink()

        client = {"PREFECT_API_AUTH_STRING": auth_string, "PREFECT_API_SSL_CERT_FILE": str(_one_certificate())}
        yield functools.partial(_connected, f"{server.url}/api", client, wait)


@contextmanager
def _connected(url: str, settings: Mapping[str, str], wait: Callable[[], None]) -> Iterator[str]:
    wait()
    import prefect.settings

    updates = {getattr(prefect.settings, name): value for name, value in {**settings, "PREFECT_API_URL": url}.items()}
    with prefect.settings.temporary_settings(updates), logs_in_the_ui():
        try:
            yield url
        finally:
            _drain(wait_for_records=not os.environ.get("PREFECT_API_URL"))


def _one_certificate() -> Path:
    """Each of Prefect's many clients reads every authority's, which plain HTTP on loopback has no use for."""
    path, end = home("prefect") / "unused.pem", "-----END CERTIFICATE-----"
    if not path.exists():
        write_whole(path, certifi.contents().partition(end)[0] + end)
    return path


def configure_client() -> None:
    """Before Prefect is imported, which is when it reads these."""
    for name, value in _CLIENT_SETTINGS.items():
        os.environ.setdefault(name, value)
    if not os.environ.get("PREFECT_API_URL"):
        os.environ.setdefault("PREFECT_HOME", str(home("prefect")))


def start_server(listener: socket.socket, output: Path, settings: Mapping[str, str]) -> ServerProcess:
    access.bypass_proxies()
    return ServerProcess(
        "Prefect", "kernelwright.flows.server_process", listener, output, {**_SERVER_SETTINGS, **settings}
    )


def tls_context() -> ssl.SSLContext:
    """Trusts what Prefect's own clients do, wherever that is set: the environment, a profile or prefect.toml."""
    from prefect.settings import get_current_settings

    api = get_current_settings().api
    if api.tls_insecure_skip_verify:
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
    try:
        return ssl.create_default_context(cafile=api.ssl_cert_file or certifi.where())
    except OSError as error:
        raise SetupError(
            f"Cannot read certificates from {api.ssl_cert_file}: {error.strerror}.", _NAME_A_CERTIFICATE
        ) from None


def require_reachable(url: str) -> None:
    import httpx
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    auth_string = settings.api.auth_string.get_secret_value() if settings.api.auth_string else ""
    user, _, password = auth_string.partition(":")
    try:
        answer = httpx.get(
            f"{url.rstrip('/')}/version",
            auth=(user, password) if user else None,
            headers=settings.client.custom_headers,
            verify=tls_context(),
            timeout=httpx.Timeout(120, connect=10),
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        raise SetupError(
            f"Cannot reach the Prefect server at {redact(url)}: {error}",
            _NAME_A_CERTIFICATE if is_untrusted else "Start it, or unset PREFECT_API_URL to use an embedded one.",
        ) from None
    # Prefect's client has other sources of credentials, such as an API key.
    if answer.status_code == httpx.codes.UNAUTHORIZED and not settings.api.key:
        raise SetupError(
            f"The Prefect server at {redact(url)} wants {'another' if user else 'a'} password.",
            f"Set {access.PASSWORD} to the server's own, or PREFECT_API_AUTH_STRING to USER:PASSWORD.",
        )


@contextmanager
def logs_in_the_ui() -> Iterator[None]:
    from prefect.logging.handlers import APILogHandler

    class Redacted(logging.Formatter):
        """Leaves out secrets and tracebacks."""

        def format(self, record: logging.LogRecord) -> str:
            return redact(record.getMessage())

    handler, ours = APILogHandler(logging.INFO), logging.getLogger("kernelwright")
    handler.setFormatter(Redacted())
    ours.setLevel(min(ours.getEffectiveLevel(), logging.INFO))
    # One is enough, however many flows are under way in this process.
    if not any(isinstance(other, APILogHandler) for other in ours.handlers):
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
        worker.drain_all(timeout=_DRAIN_SECONDS)
    deadline = time.monotonic() + _DRAIN_SECONDS
    with get_client(sync_client=True) as client:
        while wait_for_records and latest_task_run and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                if client.read_task_run(UUID(latest_task_run[0])).end_time:
                    break
            time.sleep(0.05)
    latest_task_run.clear()
