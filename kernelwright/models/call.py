"""One request that is under way: what it has cost so far, and how to end it from another thread."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from kernelwright.models.exchange import Reply


class Call:
    """Shared by a model, which fills it in, and by whoever waits for the reply."""

    def __init__(self) -> None:
        self.spent: Callable[[], Reply | None] = lambda: None
        """What has come so far, with its cost. None if the request cannot have been billed."""
        self.count_lost: Callable[[Reply], object] = lambda lost: None
        """For a model that makes requests of its own, as a user's recording does, and loses one."""
        self.timeout = math.inf
        """Seconds of silence, for a model that cannot time itself out."""
        self.last_heard = time.monotonic()
        self.is_ended = False
        self._closers: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    def at_end(self, close: Callable[[], object]) -> None:
        with self._lock:
            self._closers.append(close)
        if self.is_ended:
            self.end()

    def end(self) -> None:
        with self._lock:
            self.is_ended = True
            while self._closers:
                with suppress(OSError):  # it has ended by itself
                    self._closers.pop()()


current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)
cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


@contextmanager
def ending_calls() -> Iterator[None]:
    """On leaving, ends the calls that other threads still wait for: Ctrl-C reaches only the main one."""
    left = threading.Event()
    token = cancelled.set(left)
    try:
        yield
    finally:
        left.set()
        cancelled.reset(token)
