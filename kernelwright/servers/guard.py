"""Stands before a server: keeps other sites' pages out, and asks for the password."""

from __future__ import annotations

import base64
import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from kernelwright.servers import access


class Guard:
    """Refuses requests that a server should not answer."""

    def __init__(self, app: ASGIApp, bound_to: str, password: str | None) -> None:
        self._app = app
        # A page can point a name of its own at loopback. A password stops that too, and allows a proxy.
        self._loopback_names_only = access.is_loopback(bound_to) and not access.password()
        self._authorization = password and b"Basic " + base64.b64encode(f"{access.USER}:{password}".encode())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope), scope["path"])
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers, path: str) -> PlainTextResponse | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if self._loopback_names_only and not access.is_loopback(urlsplit(f"//{host}").hostname or ""):
            return PlainTextResponse(f"Use localhost, or set {access.PASSWORD} to serve other names.", 403)
        if origin and origin.partition("://")[2] != host:
            return PlainTextResponse("Pages from other sites may not use this server.", 403)
        given = headers.get("authorization", "").encode("latin-1")
        if self._authorization and path != "/health" and not hmac.compare_digest(given, self._authorization):
            return PlainTextResponse("Sign in first.", 401, {"WWW-Authenticate": 'Basic realm="kernelwright"'})
        return None
