"""Starts the service, or one more worker for it. Prefect is imported late, because it reads its settings then."""

from __future__ import annotations

import errno
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import httpx

from kernelwright.common import locks
from kernelwright.common.disk import DiskError, disk_errors, require_room, scratch_root
from kernelwright.common.files import home
from kernelwright.common.limits import require_sound_limits
from kernelwright.common.locks import locked
from kernelwright.config.loading import Project
from kernelwright.config.serving import DEVICE, OWN_POOL, PROJECT, require_pool_name, require_servable, wants_a_gpu
from kernelwright.devices.torch.device import has_gpu, open_torch_device
from kernelwright.errors import InputError, SetupError, suggest
from kernelwright.flows import server as prefect
from kernelwright.languages.registry import language_of_file
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.servers import access, addresses
from kernelwright.servers.process import ServerProcess, listen
from kernelwright.tracking import store
from kernelwright.tracking.outbox import deliver_waiting

log = logging.getLogger(__name__)

_PIPELINES_AT_ONCE = 8
_WHOLE_SERVICE = {
    "PREFECT_SERVER_UI_ENABLED": "true",
    "PREFECT_SERVER_UI_API_URL": "/api",  # so that it works under whatever name the browser uses
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_SERVICES_FOREMAN_LOOP_SECONDS": "5",
}


def up(project: Project, host: str, prefect_port: int, mlflow_port: int, ready: Callable[[str, str], None]) -> None:
    """`ready` is given both links. A server that the environment names is used, and not started."""
    require_servable(project.pipelines, project.path)
    access.require_password(host)
    _require_a_fit_machine()
    _prepare(project)
    with ExitStack() as stack:
        servers = _start_servers(stack, host, prefect_port, mlflow_port)
        from kernelwright.service.housekeeping import Housekeeper
        from kernelwright.service.serving import work

        for server in servers:
            server.await_answer("/api/health" if server.name == "Prefect" else "/health")
        prefect.require_reachable(os.environ["PREFECT_API_URL"])
        try:
            housekeeper, runs_page = Housekeeper(project), _runs_page()
        except httpx.HTTPError as error:
            require_room(home())
            raise SetupError(f"Prefect did not take the deployments: {store.brief(error)}") from None
        api = os.environ["PREFECT_API_URL"].rstrip("/").removesuffix("/api")
        addresses.publish(addresses.Addresses(api, store.tracking_uri(), bool(access.password())))
        stack.enter_context(locked(addresses.LEASE))

        def chores() -> None:
            for server in servers:
                server.require_alive()
            _despite_the_disk(housekeeper.do_rounds)

        work(OWN_POOL, _PIPELINES_AT_ONCE, chores, lambda: ready(addresses.prefect_page("/deployments"), runs_page))


def worker(project: Project, pool: str, device: str | None, ready: Callable[[], None]) -> None:
    require_pool_name(pool)
    _require_a_fit_machine()
    _require_device(project, pool, device)
    addresses.join_service()
    for name, path in (("PREFECT_API_URL", "4200/api"), ("MLFLOW_TRACKING_URI", "5000")):
        if not os.environ.get(name):
            raise SetupError("A worker needs the service's addresses.", f"Set {name}, as in http://HOST:{path}.")
    _prepare(project)
    prefect.require_reachable(os.environ["PREFECT_API_URL"])
    from kernelwright.service.serving import work

    os.environ[DEVICE] = device or ""
    work(pool, 1, lambda: _despite_the_disk(deliver_waiting), ready)


def _despite_the_disk(chore: Callable[[], object]) -> None:
    """Runs fail while it is full, but the next may find room again."""
    try:
        with disk_errors():
            chore()
    except DiskError as error:
        log.warning("%s", error)


def _require_a_fit_machine() -> None:
    require_sound_limits()
    require_room(home())
    require_room(scratch_root())


def _prepare(project: Project) -> None:
    """Runs inherit this environment."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    access.sign_in()
    prefect.configure_client()
    os.environ.update({"KERNELWRIGHT_HOME": str(home()), PROJECT: str(project.path.absolute())})
    if "PREFECT_HOME" not in os.environ:  # the server is not ours, and the user's profile may say how to reach it
        os.environ.setdefault("PREFECT_PROFILES_PATH", os.path.expanduser("~/.prefect/profiles.toml"))
        os.environ["PREFECT_HOME"] = str(home("prefect"))
    os.environ.setdefault("PREFECT_WORKER_QUERY_SECONDS", "1")


def _start_servers(stack: ExitStack, host: str, prefect_port: int, mlflow_port: int) -> list[ServerProcess]:
    # Both ports first, so that a taken one is reported before anything starts.
    wanted = {"PREFECT_API_URL": ("prefect", prefect_port), "MLFLOW_TRACKING_URI": ("mlflow", mlflow_port)}
    if (named := os.environ.get("MLFLOW_TRACKING_URI")) and not named.startswith("http"):
        os.environ.setdefault("MLFLOW_BACKEND_STORE_URI", os.environ.pop("MLFLOW_TRACKING_URI"))  # it has no server yet
    listeners = {
        name: stack.enter_context(_listen(host, port, name))
        for variable, (name, port) in wanted.items()
        if not os.environ.get(variable)
    }
    if locks.is_held(home("locks") / "up"):
        raise SetupError(f"The service of {home()} is up already, at {addresses.published().prefect}.")
    stack.enter_context(locked("up"))
    access.bypass_proxies()
    servers = []
    if listener := listeners.get("prefect"):
        settings = _WHOLE_SERVICE | {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home("prefect", "ui"))}
        settings |= (
            {"PREFECT_SERVER_API_AUTH_STRING": f"{access.USER}:{access.password()}"} if access.password() else {}
        )
        servers.append(
            stack.enter_context(closing(prefect.start_server(listener, home("logs") / "prefect.log", settings)))
        )
        os.environ["PREFECT_API_URL"] = f"{servers[-1].url}/api"
    if listener := listeners.get("mlflow"):
        mlflow = ServerProcess(
            "MLflow", "kernelwright.tracking.server_process", listener, home("logs") / "mlflow.log", {}
        )
        servers.append(stack.enter_context(closing(mlflow)))
        os.environ["MLFLOW_TRACKING_URI"] = mlflow.url
    return servers


def _listen(host: str, port: int, name: str) -> socket.socket:
    try:
        return listen(host, port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} is in use, perhaps by another `kernelwright up`.",
                f"Stop that program, or choose another port with --{name}-port.",
            ) from None
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {error.strerror}.", "Check --host and the port."
        ) from None


def _runs_page() -> str:
    try:
        return store.runs_page()
    except Exception as error:
        log.warning("MLflow cannot be reached, so its records will follow later: %s", store.brief(error))
        return addresses.mlflow_page()


def _require_device(project: Project, pool: str, device: str | None) -> None:
    """A worker that could only emulate its pool's kernels would take them from one that can time them."""
    placed = [pair for p in project.pipelines.values() for pair in zip(p.pools, p.kernels, strict=False)]
    if not (entries := [entry for name, entry in placed if name == pool]):
        hint = suggest(pool, {name for name, _ in placed}) or "Give a pipeline a `pool`."
        raise InputError(f"No pipeline in {project.path} sends kernels to the pool '{pool}'.", hint)
    for entry in (entry for entry in entries if entry.is_python):
        _require_torch(Path(entry.source), device or entry.device)
    others = (entry for entry in entries if not entry.is_python)
    needs = {(language_of_file(Path(e.source), e.language), e.backend, device or e.device) for e in others}
    for language, backend_name, wanted in needs:
        with closing(Toolchain(language, BuildSettings(backend=backend_name, device=wanted))) as toolchain:
            if not toolchain.device.can_time and not language.is_virtual(backend_name, wanted):
                raise SetupError(
                    f"This machine has no device that times {language.name} kernels.", "See: kernelwright doctor"
                )


def _require_torch(problem: Path, device: str | None) -> None:
    needs_gpu = wants_a_gpu(problem, device)
    open_torch_device(BuildSettings(device=device), needs_gpu).close()
    if needs_gpu and device != "virtual" and not has_gpu():
        raise SetupError(f"PyTorch has no GPU here that times {problem.name}.", "See: kernelwright doctor")
