"""The supervisor's side of drivers/runner.py: one sandboxed process that talks to a device, and a pool of them."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kernelwright.errors import CandidateError
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import MIB, Policy

DRIVERS = Path(__file__).with_name("drivers")
SETUP_SECONDS = 60.0
_MOST_REPLY_BYTES = 64 * MIB


class DriverJob:
    """The process is frozen except while it serves a request."""

    def __init__(
        self, driver: str, policy: Policy, arena_fd: int = -1, forks: bool = False, under: Sequence[str | Path] = ()
    ) -> None:
        """`under` is a tool, with its options, that runs the process."""
        command = [*under, sys.executable, "-PB", DRIVERS / "runner.py", driver, str(arena_fd), *["fork"] * forks]
        self.job = Job(command, policy, shared_fds=[arena_fd] * (arena_fd >= 0))
        self.is_alive = True
        self._forks, self._is_open = forks, False

    def ask(self, do: str, seconds: float = SETUP_SECONDS, **arguments: object) -> dict[str, Any]:
        """Any failure ends the process: after a fault, a device's context is dead."""
        try:
            self.job.forget_output()
            self._send(do, arguments)
            length = int.from_bytes(self.job.receive(8, seconds), "little")
            reply = _decode(self.job.receive(length, SETUP_SECONDS) if length <= _MOST_REPLY_BYTES else b"")
            self.job.pause()
            if "error" in reply:
                said = "".join(c for c in str(reply["error"]) if c.isprintable() or c == "\n")
                raise CandidateError("crash", f"The device's driver reported: {said}")
            self.job.enforce_limits()
        except BaseException:
            self.close()
            raise
        return reply

    def open(self, number: int, name: str) -> None:
        if not self._is_open:
            self.ask("open", number=number, name=name)
            self._is_open = True

    def retire(self) -> None:
        """Drops every kernel and all its memory. Where kernels run on the processor, the process is replaced."""
        self.ask("retire")
        self._is_open = not self._forks

    def quit(self) -> None:
        """Ends the process in good order, so that a tool around it finishes its report."""
        self._send("quit", {})
        self.job.wait(SETUP_SECONDS)

    def close(self) -> None:
        if self.is_alive:
            self.is_alive = False
            self.job.close()

    def _send(self, do: str, arguments: dict[str, object]) -> None:
        self.job.resume()
        self.job.send(json.dumps({"do": do, **arguments}).encode() + b"\n", SETUP_SECONDS)


class JobPool:
    """Idle processes, kept because starting one costs far more than a launch. Thread-safe."""

    def __init__(self, start: Callable[[], DriverJob]) -> None:
        self._start = start
        self._idle: list[DriverJob] = []
        self._lock = threading.Lock()
        self._is_closed = False

    def take(self) -> DriverJob:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        return self._start()

    def give_back(self, job: DriverJob) -> None:
        with self._lock:
            if self._is_closed:
                job.close()
            elif job.is_alive:
                self._idle.append(job)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()


def _decode(data: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(data)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise CandidateError("crash", "It garbled its worker's reply.")
    return reply
