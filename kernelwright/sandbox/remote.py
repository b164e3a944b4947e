"""The supervisor's side of serve.py: a confined Python process that stays alive, and a pool of them."""

from __future__ import annotations

import errno
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelwright.errors import CandidateError
from kernelwright.sandbox.framing import framed, header
from kernelwright.sandbox.job import Job, garbled
from kernelwright.sandbox.policy import Policy

SETUP_SECONDS = 60.0
_OVER_QUOTA = os.strerror(errno.EDQUOT).encode()
_SERVE = Path(__file__).with_name("serve.py")


def serving_policy(policy: Policy) -> Policy:
    """A service reads our package too."""
    return replace(policy, readable=[*policy.readable, _SERVE.parent.parent])


class Remote:
    """A module's `Service`, in the sandbox. The process is frozen except while it serves a request."""

    is_alive = True
    keeps_output = False
    """By default, what the process printed is forgotten with each request."""
    call_back: Callable[[Any], dict[str, Any]] | None = None
    """Answers what the service asks in the middle of a request. Its time counts against no timeout."""
    seconds = 0.0
    """From the last request to its reply, by our clock."""

    def __init__(
        self,
        module: str,
        policy: Policy,
        *,
        shared_fd: int | None = None,
        forks: bool = False,
        site: bool = True,
        under: Sequence[str | Path] = (),
    ) -> None:
        """The service is given `shared_fd`. `under` is a tool, with its options, that runs the process."""
        fds = [] if shared_fd is None else [shared_fd]
        command = [*under, sys.executable, "-PB" if site else "-SPB", _SERVE, module]
        if forks:
            command.append("--fork")
        self.job = Job([*command, *map(str, fds)], serving_policy(policy), shared_fds=fds)

    @classmethod
    def of(cls, job: Job) -> Remote:
        """For a job that already serves."""
        remote = cls.__new__(cls)
        remote.job = job
        return remote

    def ask(self, do: str, timeout: float = SETUP_SECONDS, **arguments: object) -> dict[str, Any]:
        with self.asking(do, timeout, **arguments) as reply:
            return reply

    @contextmanager
    def asking(
        self, do: str, timeout: float, frames: Sequence[memoryview] = (), /, **arguments: object
    ) -> Iterator[dict[str, Any]]:
        """Inside it, the reply's buffers can be read from `job`.

        Any failure ends the process: after a fault, a device's context is dead.
        """
        try:
            if not self.keeps_output:
                self.job.forget_output()
            started = time.perf_counter()
            self._send(do, arguments | {"frames": len(frames)} if frames else arguments)
            for buffer in frames:
                self.job.send(header(len(buffer)), SETUP_SECONDS)
                self.job.send(buffer, SETUP_SECONDS)
            reply = self._receive_reply(timeout)
            self.seconds = time.perf_counter() - started
            self.job.require_room(has_failed="error" in reply)
            if "error" in reply:
                raise CandidateError("crash", f"Its worker reported: {printable(reply['error'])}")
            yield reply
            self.job.pause()
            self.job.enforce_limits()
        except BaseException:
            self.close()
            raise

    def quit(self) -> None:
        """Ends the process in good order, so that a tool around it finishes its report."""
        self._send("quit", {})
        self.job.wait(SETUP_SECONDS)

    def close(self) -> None:
        if self.is_alive:
            self.is_alive = False
            self.job.close()

    def _receive_reply(self, timeout: float) -> dict[str, Any]:
        spent = 0.0
        while True:
            started = time.monotonic()
            reply = _decode(frame := self.job.receive_frame(timeout, spent))
            if _OVER_QUOTA in frame:
                self.job.require_room(has_failed=True)
            if self.call_back is None or "call_back" not in reply:
                return reply
            spent += time.monotonic() - started
            self.job.pause()
            answer = json.dumps(self.call_back(reply["call_back"])).encode()
            self.job.resume()
            self.job.send(framed(answer), SETUP_SECONDS)

    def _send(self, do: str, arguments: dict[str, object]) -> None:
        self.job.resume()
        self.job.send(framed(json.dumps({"do": do, **arguments}).encode()), SETUP_SECONDS)


class RemotePool:
    """Idle processes, kept because starting one costs far more than a request. Thread-safe."""

    def __init__(self, start: Callable[[], Remote]) -> None:
        self._start = start
        self._idle: list[Remote] = []
        self._lock = threading.Lock()
        self._is_closed = False

    def take(self) -> Remote:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        return self._start()

    def give_back(self, remote: Remote) -> None:
        with self._lock:
            if self._is_closed:
                remote.close()
            elif remote.is_alive:
                self._idle.append(remote)

    @contextmanager
    def borrowed(self) -> Iterator[Remote]:
        remote = self.take()
        try:
            yield remote
        finally:
            self.give_back(remote)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()


def printable(said: object) -> str:
    return "".join(c for c in str(said) if c.isprintable() or c == "\n")


def _decode(data: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(data)
    except (ValueError, RecursionError):
        raise garbled() from None
    if not isinstance(reply, dict):
        raise garbled()
    return reply
