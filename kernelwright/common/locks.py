"""File locks. Each ends with its holder, which also tells the living from the dead."""

from __future__ import annotations

import fcntl
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kernelwright.common.files import home, safe_name
from kernelwright.errors import SetupError

log = logging.getLogger(__name__)

MACHINE_FOLDER = "KERNELWRIGHT_LOCKS"


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Excludes every other run that shares our home."""
    with take(home("locks") / name):
        yield


class MachineLock:
    """Excludes every other run on this machine, whatever its home or user. Its holder may take it again."""

    def __init__(self, name: str) -> None:
        # Unlike /tmp, it is the same folder for services and batch jobs too.
        self.path = Path(os.environ.get(MACHINE_FOLDER) or "/dev/shm", f"kernelwright-{safe_name(name)}.lock")
        self._name, self._turn = name, threading.RLock()
        self._depth, self._fd = 0, -1

    def __enter__(self) -> None:
        self._turn.acquire()
        try:
            if not self._depth:
                self._fd = self._acquire()
        except BaseException:
            self._turn.release()
            raise
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            os.close(self._fd)
        self._turn.release()

    def _acquire(self) -> int:
        fd = self._open()
        try:
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.debug("waiting for another run to finish with %s", self._name, extra={"transient": True})
                fcntl.flock(fd, fcntl.LOCK_EX)
        except BaseException:
            os.close(fd)
            raise
        return fd

    def _open(self) -> int:
        """For reading, and without O_CREAT where it exists, because it may be another user's."""
        try:
            if self.path.exists():
                return os.open(self.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            fd = os.open(self.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_CREAT)
            os.fchmod(fd, 0o444)
        except OSError as error:
            raise SetupError(
                f"Cannot open the device's lock {self.path}: {error.strerror}.",
                f"Set {MACHINE_FOLDER} to a folder that every run on this machine can write.",
            ) from None
        return fd


def take(path: Path) -> IO[str]:
    """Waits for any holder, and makes the file if needed. Closing it ends the lock."""
    while True:
        file = path.open("a+", encoding="utf-8")
        fcntl.flock(file, fcntl.LOCK_EX)
        if os.fstat(file.fileno()).st_nlink:
            return file
        file.close()  # it was removed while we waited


def take_if_free(path: Path) -> IO[str] | None:
    """None if the file is held, or gone."""
    try:
        file = path.open(encoding="utf-8")
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(file.fileno()).st_nlink:
            return file
    except BlockingIOError:
        pass
    file.close()
    return None


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
