"""A server in a process of its own. It serves a socket that it is handed, until its stdin closes."""

from __future__ import annotations

import gc
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kernelwright.common.disk import require_room
from kernelwright.common.redaction import redact
from kernelwright.errors import SetupError

LOOPBACK = "127.0.0.1"
_START_SECONDS, _STOP_SECONDS = 180.0, 30.0


class ServerProcess:
    """The supervisor's side of `serve`."""

    def __init__(self, name: str, module: str, listener: socket.socket, output: Path, settings: Mapping[str, str]):
        """It takes `listener` over. That is bound already, so no other program can take the port in between."""
        self.name, self._output, self.url = name, output, url_of(listener)
        self._is_awaited = False
        with listener, output.open("wb") as sink:
            self._process = subprocess.Popen(
                [sys.executable, "-m", module, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=sink,
                stderr=sink,
                env={**os.environ, **settings},
                pass_fds=[listener.fileno()],
                process_group=0,  # Ctrl-C is for us: the server has yet to record it
            )

    def await_answer(self, path: str) -> None:
        import httpx  # late, so that the server starts sooner

        self._is_awaited = True
        try:
            httpx.get(self.url + path, timeout=_START_SECONDS, trust_env=False).raise_for_status()
        except httpx.HTTPError:
            raise self._failure("did not start") from None

    def require_alive(self) -> None:
        if self._process.poll() is not None:
            raise self._failure("has stopped")

    def close(self) -> None:
        if not self._is_awaited:  # it has recorded nothing, and would only hear of its end once it has started
            self._process.kill()
            self._output.unlink(missing_ok=True)
        try:
            self._process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _failure(self, what: str) -> SetupError:
        require_room(self._output.parent)  # on a full disk, it could not even say why
        lines = self._output.read_text(errors="replace").splitlines()
        cause = next((line for line in reversed(lines) if "Error" in line or "Exception" in line), "")
        return SetupError(f"The {self.name} server {what}. {redact(cause)[:300]}", f"Its output is in {self._output}.")


def listen(host: str, port: int) -> socket.socket:
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # asyncio sets this only on sockets that it made. Without it, most answers wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """As this machine reaches it."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def serve(create_app: Callable[[], Any], password: str | None = None) -> None:
    """The other side of ServerProcess. Its stdin closes however its parent ends."""
    gc.disable()  # start-up makes no garbage, and collecting takes a fifth of its time
    import uvicorn

    from kernelwright.servers.guard import Guard

    listener = socket.socket(fileno=int(sys.argv[1]))
    app = Guard(create_app(), listener.getsockname()[0], password)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2))
    os.nice(5)  # its bookkeeping must not slow the kernels that we time
    gc.freeze()
    gc.enable()

    def stop_with_parent() -> None:
        sys.stdin.buffer.read()
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([listener])
    os._exit(0)  # tearing down so many modules takes a second
