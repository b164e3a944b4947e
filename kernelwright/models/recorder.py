"""Stands between a run and its model: writes down every exchange, so that none is paid for twice."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path

from kernelwright.common.disk import require_room
from kernelwright.models.budget import Budget
from kernelwright.models.caller import Caller
from kernelwright.models.exchange import Exchange, Model, Reply, Request
from kernelwright.models.recording import exchange_path, read_exchange, read_lost, write_exchange

log = logging.getLogger(__name__)


class Recorder:
    """A model whose every request that may be billed is counted and kept."""

    def __init__(
        self,
        model: Model,
        recording: Path,
        budget: Budget | None = None,
        resume: bool = False,
        retries: int = Caller.retries,
        retry_delay: float = Caller.retry_delay,
    ) -> None:
        """With `resume`, a reply that the recording holds already is not paid for again."""
        self._recording, self._budget, self._resume = recording, budget or Budget(), resume
        bare = model.model if isinstance(model, Caller) else model
        self._caller = Caller(bare, self._budget, retries, retry_delay, self._keep)
        self.exchanges: list[Exchange] = []
        """Those whose reply was lost too."""

    def ask(self, request: Request) -> Reply:
        if self._resume and (exchange := self._taken_up(request)):
            reply, request = exchange.reply, exchange.request
        else:
            if self._resume:
                require_room(self._recording)  # a reply that cannot be kept would be paid for again
            log.debug("asking the model (%s)", request.place, extra={"transient": True})
            reply = self._caller.ask(request)
        return replace(reply, parent=reply.parent or request.parent)

    def _taken_up(self, request: Request) -> Exchange | None:
        """What the run spent here before it was resumed still counts."""
        counted = {exchange.ended for exchange in self.exchanges}
        for lost in read_lost(self._recording, request.place):
            if lost.ended not in counted:
                self._count(lost)
        path = exchange_path(self._recording, request.place)
        if not path.is_file():
            return None
        self._budget.require_time(request)
        return self._count(read_exchange(path))

    def _count(self, exchange: Exchange) -> Exchange:
        self._budget.carry_over(exchange)
        self.exchanges.append(exchange)
        return exchange

    def _keep(self, exchange: Exchange) -> None:
        self.exchanges.append(exchange)
        try:
            write_exchange(self._recording, exchange)
        except OSError as error:
            log.warning("cannot record the reply %s: %s", exchange.request.place, error.strerror)
