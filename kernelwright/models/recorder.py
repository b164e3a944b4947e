"""Stands between a run and its model: keeps the budget, and writes down every exchange."""

from __future__ import annotations

import contextvars
import logging
import math
import threading
import time
from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path

from kernelwright.common.redaction import redact
from kernelwright.models.budget import Budget
from kernelwright.models.exchange import Exchange, Model, Reply, Request
from kernelwright.models.recording import exchange_path, read_exchange, write_exchange

log = logging.getLogger(__name__)


class Recorder:
    """A model whose every reply is counted and kept."""

    def __init__(self, model: Model, recording: Path, budget: Budget | None = None, resume: bool = False) -> None:
        """With `resume`, a reply that the recording holds already is not paid for again."""
        self._model, self._recording, self._budget, self._resume = model, recording, budget or Budget(), resume
        self.exchanges: list[Exchange] = []

    def ask(self, request: Request) -> Reply:
        path = exchange_path(self._recording, request.place)
        self._budget.admit(request)
        if self._resume and path.is_file():
            exchange = read_exchange(path)
        else:
            exchange = self._asked(request)
            try:
                write_exchange(self._recording, exchange)
            except OSError as error:
                log.warning("cannot record the reply %s: %s", request.place, error.strerror)
        self._budget.charge(exchange)
        self.exchanges.append(exchange)
        return replace(exchange.reply, parent=exchange.reply.parent or exchange.request.parent)

    def _asked(self, request: Request) -> Exchange:
        log.debug("asking the model (%s)", request.place, extra={"transient": True})
        try:
            reply = self._in_time(request)
        except BaseException:
            self._budget.refund()
            raise
        # A reply becomes code for the sandbox, so a secret in it must go no further.
        return Exchange(request, replace(reply, text=redact(reply.text)), time.time())

    def _in_time(self, request: Request) -> Reply:
        """A reply that would come too late to be checked is not waited for."""
        seconds = self._budget.deadline.remaining_to_search
        if math.isinf(seconds):
            return self._model.ask(request)
        pending = Future[Reply]()

        def ask() -> None:
            try:
                pending.set_result(self._model.ask(request))
            except BaseException as error:
                pending.set_exception(error)

        # A daemon, because an executor's thread would be waited for at exit.
        threading.Thread(target=contextvars.copy_context().run, args=(ask,), daemon=True).start()
        if not wait([pending], seconds).done:
            raise self._budget.out_of_time(request)
        return pending.result()
