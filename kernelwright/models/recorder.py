"""Stands between a run and its model: keeps the budget, and writes down every exchange."""

from __future__ import annotations

import logging
import time
from dataclasses import replace
from pathlib import Path

from kernelwright.models.budget import Budget
from kernelwright.models.exchange import Exchange, Model, Reply, Request
from kernelwright.models.recording import exchange_path, read_exchange, write_exchange
from kernelwright.redaction import redact

log = logging.getLogger(__name__)


class Recorder:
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
            reply = self._model.ask(request)
        except BaseException:
            self._budget.refund()
            raise
        # A reply becomes code for the sandbox, so a secret in it must go no further.
        return Exchange(request, replace(reply, text=redact(reply.text)), time.time())
