"""The one place where a request is admitted, watched, counted and tried again."""

from __future__ import annotations

import contextvars
import logging
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace

import tenacity

from kernelwright.common.redaction import redact
from kernelwright.errors import BudgetError, KernelwrightError, ModelError, ModelOutageError
from kernelwright.models.budget import Budget
from kernelwright.models.call import Call, cancelled, current_call
from kernelwright.models.exchange import Exchange, Model, Reply, Request

log = logging.getLogger(__name__)

FREE_RETRIES = 3
"""On top of a run's `retries`, for requests that were turned away at no cost."""
MAX_WAIT_SECONDS = 300.0
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Caller:
    """A model within a budget, whose outages are waited out."""

    model: Model
    budget: Budget
    retries: int = 2
    retry_delay: float = 1.0
    keep: Callable[[Exchange], None] = lambda exchange: None
    """Is given each request that may be billed, with what came of it."""

    def ask(self, request: Request) -> Reply:
        billed: list[Exchange] = []
        failures: list[ModelOutageError] = []
        backoff = tenacity.wait_exponential(self.retry_delay, MAX_WAIT_SECONDS)

        def attempt() -> Reply:
            try:
                return self._once(request, billed)
            except ModelOutageError as outage:
                failures.append(outage)
                raise

        def is_enough(state: tenacity.RetryCallState) -> bool:
            is_last = len(billed) > self.retries or state.attempt_number > self.retries + FREE_RETRIES
            return is_last or self.budget.is_spent or state.upcoming_sleep > self.budget.deadline.remaining_to_search

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(ModelOutageError),
            stop=is_enough,
            wait=lambda state: failures[-1].wait or backoff(state) * random.uniform(0.5, 1),
            before_sleep=lambda state: log.info("%s Trying again in %.1f s.", failures[-1], state.upcoming_sleep),
            sleep=pause,
        )
        try:
            return retrying(attempt)
        except (tenacity.RetryError, BudgetError):
            if not failures:
                raise
            # No longer an outage, so that nothing above tries again.
            times = "once" if len(failures) == 1 else f"{len(failures)} times"
            why = ", and the budget allows no more" if self.budget.is_spent else ""
            raise ModelError(f"{failures[-1].message} It was asked {times}{why}.") from None

    def _once(self, request: Request, billed: list[Exchange]) -> Reply:
        _require_wanted(request)
        self.budget.admit(request)
        call, outer = Call(), current_call.get()
        call.count_lost = lambda lost: self._count(request, lost)
        try:
            reply = self._watch(request, call)
        except BaseException as error:
            call.end()
            if spent := call.spent():
                why = error.message if isinstance(error, KernelwrightError) else "The run was stopped."
                billed.append(self._count(request, replace(spent, ending="lost", ending_detail=why)))
                if outer:
                    outer.count_lost(billed[-1].reply)
            else:
                self.budget.refund()
            raise
        return self._count(request, reply).reply

    def _count(self, request: Request, reply: Reply) -> Exchange:
        # A reply becomes code for the sandbox, so a secret in it must go no further.
        detail = reply.ending_detail and redact(reply.ending_detail)
        exchange = Exchange(request, replace(reply, text=redact(reply.text), ending_detail=detail), time.time())
        self.budget.charge(exchange)
        self.keep(exchange)
        return exchange

    def _watch(self, request: Request, call: Call) -> Reply:
        """A reply that would come too late to be checked is not waited for."""
        pending = Future[Reply]()

        def ask() -> None:
            current_call.set(call)
            try:
                pending.set_result(self.model.ask(request))
            except BaseException as error:
                pending.set_exception(error)

        # A daemon, because an executor's thread would be waited for at exit.
        threading.Thread(target=contextvars.copy_context().run, args=(ask,), daemon=True).start()
        while not wait([pending], _POLL_SECONDS).done:
            _require_wanted(request)
            if self.budget.deadline.remaining_to_search <= 0:
                raise self.budget.out_of_time(request)
            if time.monotonic() - call.last_heard > call.timeout:
                raise ModelOutageError(f"The model was silent for {call.timeout:g} s.")
        return pending.result()


def pause(seconds: float) -> None:
    (cancelled.get() or threading.Event()).wait(seconds)


def _require_wanted(request: Request) -> None:
    if (event := cancelled.get()) and event.is_set():
        raise ModelError(f"The run was stopped during {request.place}.")
