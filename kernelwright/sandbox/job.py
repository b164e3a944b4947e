"""One confined process tree, and the supervisor's side of talking to it."""

from __future__ import annotations

import errno
import fcntl
import functools
import os
import re
import resource
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol, Self

from kernelwright.common import disk
from kernelwright.errors import CandidateError, KernelwrightError, SetupError, WorkerLostError
from kernelwright.kernel.figures import number_of
from kernelwright.sandbox import framing, usage
from kernelwright.sandbox.policy import MIB, Limits, Policy, confined_command, scrubbed_environment, warden

_WATCH_SECONDS = 0.025
_MAX_FRAME_BYTES = 256 * MIB
_SIGNALS = {
    signal.SIGSEGV: "a segmentation fault: it touched memory outside its arrays, or assumed that they are aligned",
    signal.SIGBUS: "a bus error",
    signal.SIGFPE: "an arithmetic fault, such as an integer division by zero",
    signal.SIGILL: "an illegal instruction: this CPU may lack an instruction set that it uses",
    signal.SIGABRT: "an abort",
}


def garbled() -> CandidateError:
    return CandidateError("crash", "It garbled its worker's reply.")


class Warden(Protocol):
    """The process that watches a job, with the job's pipes."""

    pid: int
    stdin: IO[bytes] | None
    stdout: IO[bytes] | None
    stderr: IO[bytes] | None

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


def _start_warden(
    confined: Sequence[str], policy: Policy, scratch: Path, lifeline: int, shared_fds: Sequence[int]
) -> Warden:
    return subprocess.Popen(
        [warden(), "watch", str(lifeline), *confined],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=scratch,
        env=scrubbed_environment(policy, scratch),
        pass_fds=(lifeline, *shared_fds),
        start_new_session=True,
    )


class Job:
    """Requests go to the job's stdin and replies come from its stdout. Its stderr is kept as `output`.

    Any wait may raise CandidateError, with the job already ended.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        policy: Policy,
        files: Mapping[str, str] | None = None,
        shared_fds: Sequence[int] = (),
        *,
        start: Callable[[Path, int, Sequence[int]], Warden] | None = None,
        inside: Path | None = None,
    ) -> None:
        """In place of a command, `start` is given the scratch folder, which lies `inside`, the lifeline and the fds."""
        self._disks = [disk.scratch_root(), *policy.writable]
        with disk.disk_errors(self._disks[0]):
            self._folder = tempfile.TemporaryDirectory(prefix="kernelwright-", dir=inside, ignore_cleanup_errors=True)
            self.scratch = Path(self._folder.name).resolve()
            for name, text in (files or {}).items():
                (self.scratch / name).write_text(text, encoding="utf-8", errors="replace")
        self._quotes_a_full_disk = any(map(disk.said_to_be_full, (files or {}).values()))
        self.shared_bytes = 0
        """Memory that we lend the job, and that does not count against its limit."""
        self.also_enforce: Callable[[], None] = lambda: None
        """Raises if it is past a limit that only its user knows of."""
        self._limits = policy.limits
        self._output = bytearray()
        self._next_watch = time.monotonic() + _WATCH_SECONDS
        start = start or functools.partial(_start_warden, confined_command(command, policy, self.scratch), policy)
        # The warden kills the job once our end closes, however we end.
        self._lifeline, far_end = socket.socketpair()
        with far_end:
            try:
                self._process = start(self.scratch, far_end.fileno(), shared_fds)
            except OSError as error:
                self._lifeline.close()
                raise WorkerLostError(f"Cannot start a worker: {error.strerror}.") from None
        assert self._process.stdin
        assert self._process.stdout
        assert self._process.stderr
        self._pipes = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._requests, self._replies, self._errors = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._requests, False)
        os.set_blocking(self._errors, False)
        self._group = int.from_bytes(self._lifeline.recv(4), sys.byteorder)
        if not self._group:
            self.close()
            raise WorkerLostError("A worker ended before it started its job.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def output(self) -> str:
        """What the job printed, with control characters removed."""
        return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", self._output.decode(errors="replace")).strip()

    @property
    def threads(self) -> int:
        return usage.max_threads(self._process.pid)

    def add_file(self, name: str, contents: bytes) -> None:
        """The job owns its scratch folder, so never write through something that it put there."""
        try:
            with (self.scratch / name).open("xb") as file:
                file.write(contents)
        except (FileExistsError, FileNotFoundError, PermissionError):
            raise CandidateError("crash", "It tampered with its worker's files.") from None
        except OSError as error:
            raise disk.cannot_write(self._disks[0], error) from None

    def require_room(self, has_failed: bool = False) -> None:
        """Raises DiskError if the job's disk is full, since nothing that it does then says anything about its code.

        Only we measure that. A quota shows only in a write, which is tried if the job may have met one.
        """
        for folder in self._disks:
            if has_failed or disk.free_bytes(folder) < disk.MIN_ROOM:
                # A job that passed its own limit is to blame, even if that filled the disk.
                usage.enforce(self._limits, self._process.pid, self.scratch, self.shared_bytes)
                disk.require_room(folder)

    def widen_replies(self) -> None:
        with suppress(OSError):
            fcntl.fcntl(self._replies, fcntl.F_SETPIPE_SZ, MIB)

    def send(self, request: bytes | memoryview, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while request:
            try:
                request = request[os.write(self._requests, request) :]
            except BlockingIOError:
                self._await(self._requests, select.POLLOUT, deadline, seconds)
            except BrokenPipeError:
                raise self._cause_of_death(deadline, seconds) from None

    def receive_frame(self, seconds: float, spent: float = 0.0) -> bytes:
        """`spent` is how much of `seconds` has passed already."""
        if (size := self._receive_header(seconds, spent)) > _MAX_FRAME_BYTES:
            raise garbled()
        payload = bytearray(size)
        self._receive_into(memoryview(payload), seconds)
        return bytes(payload)

    def receive_frame_into(self, buffer: memoryview, seconds: float) -> None:
        """A frame that must be as long as `buffer`."""
        if self._receive_header(seconds) != len(buffer):
            raise garbled()
        self._receive_into(buffer, seconds)

    def wait(self, seconds: float) -> int:
        """A tool's exit status, or 128 plus the signal."""
        status = self._wait(time.monotonic() + seconds, seconds)
        # A compiler that runs out of room removes its files before we can look, so try for all that it may write.
        if status and disk.said_to_be_full(self.output) and not self._quotes_a_full_disk:
            disk.require_room(self._disks[0], min(self._limits.scratch_mb, Limits.scratch_mb) * MIB)
        return status

    def pause(self) -> None:
        """Freezes every thread, so that the job can do no work while nobody times it."""
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def enforce_limits(self) -> None:
        """Waiting does this as it goes. A job that only ever runs in short bursts needs it between them."""
        if time.monotonic() >= self._next_watch:
            usage.enforce(self._limits, self._process.pid, self.scratch, self.shared_bytes)
            self.require_room()
            self.also_enforce()
            self._next_watch = time.monotonic() + _WATCH_SECONDS

    def forget_output(self) -> None:
        self._output.clear()

    def kill(self) -> None:
        with suppress(OSError):  # if it is closed already
            self._lifeline.shutdown(socket.SHUT_RDWR)  # closing is not enough, since a fork of ours may hold a copy
        self._lifeline.close()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        for pipe in self._pipes:
            pipe.close()
        self._folder.cleanup()

    def _receive_header(self, seconds: float, spent: float = 0.0) -> int:
        header = bytearray(framing.HEADER_BYTES)
        self._receive_into(memoryview(header), seconds, spent)
        return framing.size_in(bytes(header))

    def _receive_into(self, buffer: memoryview, seconds: float, spent: float = 0.0) -> None:
        deadline = time.monotonic() + seconds - spent
        while len(buffer):
            self._await(self._replies, select.POLLIN, deadline, seconds)
            if not (count := os.readv(self._replies, [buffer])):
                raise self._cause_of_death(deadline, seconds)
            buffer = buffer[count:]

    def _signal(self, number: int) -> None:
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._group, number)

    def _wait(self, deadline: float, seconds: float) -> int:
        self._await(self._lifeline.fileno(), select.POLLIN, deadline, seconds)
        status = self._process.wait()
        while self._collect_output():
            pass
        usage.enforce(self._limits, self._process.pid, self.scratch, self.shared_bytes)
        if status < 0 or status - 128 in (signal.SIGKILL, signal.SIGTERM):
            raise WorkerLostError("A worker was killed from outside.", "The machine may be short of memory.")
        if status == 125 and self.output.startswith("warden:"):
            raise SetupError(f"The sandbox could not start a job. {self.output}")
        if status - 128 == signal.SIGXFSZ:
            if 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[1] < self._limits.scratch_mb * MIB:
                raise disk.cannot_write(self._disks[0], OSError(errno.EFBIG, os.strerror(errno.EFBIG)))
            raise usage.scratch_error(self._limits)
        if status:
            self.require_room(has_failed=True)
        return status

    def _cause_of_death(self, deadline: float, seconds: float) -> KernelwrightError:
        status = self._wait(deadline, seconds)
        said = f"\nIt printed: {self.output[-2000:]}" if self.output else ""
        if status - 128 in set(signal.Signals):
            number = signal.Signals(status - 128)
            return CandidateError("crash", f"It crashed with {_SIGNALS.get(number, number.name)}.{said}")
        return CandidateError("crash", f"It ended the process (status {status}) instead of returning.{said}")

    def _await(self, fd: int, event: int, deadline: float, seconds: float) -> None:
        poller = select.poll()
        poller.register(fd, event)
        poller.register(self._errors, select.POLLIN)
        try:
            while True:
                ready = dict(poller.poll(1000 * max(0.0, min(_WATCH_SECONDS, deadline - time.monotonic()))))
                if self._errors in ready and not self._collect_output():
                    poller.unregister(self._errors)
                if fd in ready:
                    return
                self.enforce_limits()
                if time.monotonic() >= deadline:
                    raise CandidateError("timeout", f"It did not finish within {number_of(seconds)} s.")
        except BaseException:
            self.kill()
            raise

    def _collect_output(self) -> bool:
        try:
            chunk = os.read(self._errors, 65536)
        except BlockingIOError:
            return False
        self._output += chunk
        if len(self._output) > self._limits.output_mb * MIB:
            raise CandidateError("output_limit", f"It printed more than the limit of {self._limits.output_mb} MB.")
        return bool(chunk)
