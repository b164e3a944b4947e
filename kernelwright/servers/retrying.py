"""Repeats a request that a server was too busy for.

Prefect answers 503 when two transactions collide, as they often do in SQLite. Its own client then tries again,
but a browser or a script does not, so a click on Submit would be lost.
"""

from __future__ import annotations

import random
from http import HTTPStatus

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 3.0, 3.0)


class Retrying:
    """Repeats a request that the database was too busy for."""

    def __init__(self, app: ASGIApp, pauses: tuple[float, ...] = _PAUSES) -> None:
        self._app, self._pauses = app, pauses

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received: list[Message] = []
        for pause in self._pauses if scope["type"] == "http" else ():
            if await self._is_answered(dict(scope), _from_the_start(received, receive), send):
                return
            await anyio.sleep(random.uniform(pause / 2, pause))
        await self._app(scope, _from_the_start(received, receive) if received else receive, send)

    async def _is_answered(self, scope: Scope, receive: Receive, send: Send) -> bool:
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
        return not is_busy


def _from_the_start(received: list[Message], receive: Receive) -> Receive:
    again = list(received)

    async def next_message() -> Message:
        if again:
            return again.pop(0)
        received.append(await receive())
        return received[-1]

    return next_message
