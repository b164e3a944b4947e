"""What a run may spend, and what it has spent."""

from __future__ import annotations

import threading
import time

from kernelwright.common.deadline import Deadline
from kernelwright.errors import BudgetError
from kernelwright.kernel.figures import number_of
from kernelwright.models.exchange import Exchange, Request

_CHARACTERS_PER_TOKEN = 3


def estimated_tokens(characters: int) -> int:
    return characters // _CHARACTERS_PER_TOKEN


def tokens_of(exchange: Exchange) -> int:
    """Where a model gives no count, a high estimate."""
    reply = exchange.reply
    taken = reply.input_tokens or estimated_tokens(len(exchange.request.transcript))
    return taken + (reply.output_tokens or estimated_tokens(len(reply.text)))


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
        return BudgetError(f"The budget of {number_of(self._seconds or 0, 6)} seconds ran out before {request.place}.")

    def require_time(self, request: Request) -> None:
        if self.deadline.remaining_to_search <= 0:
            raise self.out_of_time(request)

    @property
    def is_spent(self) -> bool:
        is_over = any(self._spent[name] >= most for name, most in self._limits.items())
        return is_over or self.deadline.remaining_to_search <= 0

    def admit(self, request: Request) -> None:
        """Counts one more call, or raises BudgetError."""
        self.require_time(request)
        with self._lock:
            for name, most in self._limits.items():
                if self._spent[name] >= most:
                    raise BudgetError(f"The budget of {number_of(most, 6)} {name} ran out before {request.place}.")
            self._spent["calls"] += 1

    def refund(self) -> None:
        """For a call that cannot have been billed."""
        with self._lock:
            self._spent["calls"] -= 1

    def carry_over(self, exchange: Exchange) -> None:
        """Counts what was paid for before a resume. It is never refused, since that would save nothing."""
        with self._lock:
            self._spent["calls"] += 1
        self.charge(exchange)

    def charge(self, exchange: Exchange) -> None:
        with self._lock:
            self._spent["tokens"] += tokens_of(exchange)
            self._spent["dollars"] += exchange.reply.dollars or 0.0
