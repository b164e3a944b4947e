"""Repeats a request that a server was too busy for.

Prefect answers 503 when two transactions collide, as they often do in SQLite. Its own client then tries again,
but a browser or a script does not, so a click on Submit would be lost.
"""

from __future__ import annotations

from http import HTTPStatus

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from tenacity import AsyncRetrying, retry_if_exception_type, wait_random_exponential


class _BusyError(Exception):
    pass


class Retrying:
    """Repeats a request that the database was too busy for."""

    def __init__(self, app: ASGIApp, attempts: int = 12) -> None:
        self._app, self._attempts = app, attempts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received: list[Message] = []
        wait = wait_random_exponential(0.02, min=0.01, max=3)
        async for attempt in AsyncRetrying(retry=retry_if_exception_type(_BusyError), wait=wait):
            with attempt:
                # The last answer goes to the client, busy or not.
                answer = self._unless_busy if attempt.retry_state.attempt_number < self._attempts else self._app
                await answer(dict(scope), _from_the_start(received, receive), send)

    async def _unless_busy(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_busy = False

        async def send_unless_busy(message: Message) -> None:
            nonlocal is_busy
            is_busy |= message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE
            if not is_busy:
                await send(message)

        try:
            await self._app(scope, receive, send_unless_busy)
        except Exception:  # Starlette raises the error again once it has answered
            if not is_busy:
                raise
        if is_busy:
            raise _BusyError


def _from_the_start(received: list[Message], receive: Receive) -> Receive:
    again = list(received)

    async def next_message() -> Message:
        if again:
            return again.pop(0)
        received.append(await receive())
        return received[-1]

    return next_message
