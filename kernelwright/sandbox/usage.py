"""Measures a job from outside. Resource limits cannot do this: root ignores some, and others misjudge."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kernelwright.errors import CandidateError
from kernelwright.sandbox.policy import MIB, Limits

_PAGE = os.sysconf("SC_PAGE_SIZE")
_MIN_FILE_COST = 16 * 1024  # so that countless empty files reach the limit too
_KERNEL_LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def enforce(limits: Limits, warden_pid: int, scratch: Path, shared_bytes: int) -> None:
    """Raises if the processes under the warden use more than they may."""
    memory = threads = stored = 0
    for count, (pid, status) in enumerate(_descendants(warden_pid), 1):
        threads += int(status[17])
        memory += int(status[21]) * _PAGE
        if count > limits.processes or threads > limits.threads:
            raise CandidateError(
                "process_limit", f"It went past the limit of {limits.processes} processes and {limits.threads} threads."
            )
        stored += _deleted_but_open(pid, scratch)
    if memory - shared_bytes > limits.memory_mb * MIB:
        raise CandidateError(
            "memory_limit",
            f"It used {(memory - shared_bytes) // MIB} MB of memory; the limit is {limits.memory_mb} MB (--memory-mb).",
        )
    for size in _file_sizes(scratch):
        stored += size
        if stored >= limits.scratch_mb * MIB:
            break
    if stored >= limits.scratch_mb * MIB:
        raise scratch_error(limits)


def scratch_error(limits: Limits) -> CandidateError:
    return CandidateError("scratch_limit", f"It wrote more than the limit of {limits.scratch_mb} MB of files.")


def max_threads(warden_pid: int) -> int:
    return max((int(status[17]) for _, status in _descendants(warden_pid)), default=0)


def _descendants(root: int) -> Iterator[tuple[int, list[bytes]]]:
    """Each process, with the fields of its /proc/PID/stat that follow the name."""
    pending = _children(root)
    while pending:
        pid = pending.pop()
        if status := _status(pid):
            yield pid, status
            pending += _children(pid)


def _children(pid: int) -> list[int]:
    if not _KERNEL_LISTS_CHILDREN:
        everyone = (int(name) for name in os.listdir("/proc") if name.isdigit())
        return [other for other in everyone if _status(other)[1:2] == [b"%d" % pid]]
    tasks = _names(f"/proc/{pid}/task")
    return [int(child) for task in tasks for child in _read(f"/proc/{pid}/task/{task}/children").split()]


def _status(pid: int) -> list[bytes]:
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _deleted_but_open(pid: int, scratch: Path) -> int:
    total = 0
    for fd in _names(f"/proc/{pid}/fd"):
        with suppress(OSError):
            target = os.readlink(f"/proc/{pid}/fd/{fd}")
            if target.endswith(" (deleted)") and scratch.name in target:
                total += os.stat(f"/proc/{pid}/fd/{fd}").st_size
    return total


def _file_sizes(folder: Path) -> Iterator[int]:
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    yield max(_MIN_FILE_COST, entry.stat(follow_symlinks=False).st_size)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""
