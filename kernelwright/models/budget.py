"""What a run may spend, and what it has spent."""

from __future__ import annotations

import threading
import time

from kernelwright.common.deadline import Deadline
from kernelwright.errors import BudgetError
from kernelwright.models.exchange import Exchange, Request

_CHARACTERS_PER_TOKEN = 3


def tokens_of(exchange: Exchange) -> int:
    """Where a model gives no count, a high estimate."""
    reply = exchange.reply
    taken = reply.input_tokens or len(exchange.request.transcript) // _CHARACTERS_PER_TOKEN
    return taken + (reply.output_tokens or len(reply.text) // _CHARACTERS_PER_TOKEN)


class Budget:
    """Shared by a run's kernels. The last call may overshoot the tokens and dollars, but not the seconds."""

    def __init__(
        self,
        calls: int | None = None,
        tokens: int | None = None,
        dollars: float | None = None,
        seconds: float | None = None,
        started: float | None = None,
    ) -> None:
        """The seconds count from `started`, by `time.monotonic`, or else from now."""
        limits = {"calls": calls, "tokens": tokens, "dollars": dollars}
        self._limits = {name: most for name, most in limits.items() if most is not None}
        self._spent = dict.fromkeys(limits, 0.0)
        self._lock = threading.Lock()
        self._seconds = seconds
        self._end = Deadline().end if seconds is None else (started or time.monotonic()) + seconds
        self.deadline = Deadline(self._end)
        """That of the kernel whose turn it is."""

    def begin_kernel(self, kernels_left: int, closing_seconds: float) -> Deadline:
        """Each gets an equal share of the time that is left, and keeps some of it for its report."""
        now = time.monotonic()
        self.deadline = Deadline(now + (self._end - now) / kernels_left - closing_seconds)
        return self.deadline

    def out_of_time(self, request: Request) -> BudgetError:
        return BudgetError(f"The budget of {self._seconds:g} seconds ran out before {request.place}.")

    def admit(self, request: Request) -> None:
        """Counts one more call, or raises BudgetError."""
        with self._lock:
            if self.deadline.remaining_to_search <= 0:
                raise self.out_of_time(request)
            for name, most in self._limits.items():
                if self._spent[name] >= most:
                    raise BudgetError(f"The budget of {most:g} {name} ran out before {request.place}.")
            self._spent["calls"] += 1

    def refund(self) -> None:
        """For a call that gave no reply."""
        with self._lock:
            self._spent["calls"] -= 1

    def charge(self, exchange: Exchange) -> None:
        with self._lock:
            self._spent["tokens"] += tokens_of(exchange)
            self._spent["dollars"] += exchange.reply.dollars or 0.0
