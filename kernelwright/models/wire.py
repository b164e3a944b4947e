"""Listens to a provider's HTTP client, for what LangChain does not pass on and for a way to hang up.

LangChain drops a refusal's words, an error that comes in place of a stream, and any count of what a broken stream
held. Closing its iterator does not wake a thread that waits on the socket.
"""

from __future__ import annotations

import json
import socket
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from operator import attrgetter
from typing import Any

from langchain_core.language_models import BaseChatModel

from kernelwright.common.limits import limit
from kernelwright.errors import ModelError
from kernelwright.models.call import Call

_HTTP_CLIENTS = {
    "BaseChatOpenAI": "root_client._client",
    "ChatAnthropic": "_client._client",
    "ChatGoogleGenerativeAI": "client._api_client._httpx_client",
    "ChatOllama": "_client._client",
}
_KEY_HEADERS, _SHORTEST_KEY = ("authorization", "api-key", "x-api-key", "x-goog-api-key"), 8
_ENVELOPE_FACTOR, _ENVELOPE_BYTES = 8, 2**16
"""How much longer than its text one event may be, for JSON's escapes and fields."""


class Wire:
    """What went over the connection for one request."""

    def __init__(self, call: Call, name: str, timeout: float) -> None:
        self._call, self._name, self.timeout = call, name, timeout
        self._keys: list[str] = []
        self.is_sent = False
        self.status: int | None = None
        self.content_type = ""
        self.error: Any = None
        """As the provider sent it, whatever the status."""
        self.refusal = ""
        self.reasoning_characters = 0
        self.opening_usage: dict[str, Any] = {}
        """Anthropic counts the prompt in its first event."""
        self.said_done = False
        self.is_drained = False
        self.whole: dict[str, Any] | None = None
        """The body, if it was one JSON object and no stream."""

    def require_within_limit(self, size: int) -> None:
        if size > (most := limit("REPLY_BYTES")).value:
            raise ModelError(f"The reply of {self._name} is over {most}.", most.hint)

    def without_key(self, text: str) -> str:
        """For a key that was given as an option, which the environment does not know."""
        for key in self._keys:
            text = text.replace(key, "[KEY]")
        return text

    def on_request(self, request: Any) -> None:
        keys = (request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS)
        self._keys = [key for key in keys if len(key) >= _SHORTEST_KEY]
        # A connection of its own can be cut without harm to another call.
        request.headers["Connection"] = "close"
        # Gemini's client makes its timeout a limit on the whole reply.
        request.headers.pop("X-Server-Timeout", None)
        own = request.extensions.get("timeout") or {}
        timeouts = {phase: own.get(phase) or self.timeout for phase in ("connect", "read", "write", "pool")}
        request.extensions = {**request.extensions, "timeout": timeouts, "trace": self._trace}
        self.timeout = timeouts["read"]

    def on_response(self, response: Any) -> None:
        self.is_sent, self.status = True, response.status_code
        self.content_type = response.headers.get("content-type", "")
        if stream := response.extensions.get("network_stream"):  # it may be one that the user's own calls left open
            self._hang_up_at_end(stream)
        read = response.iter_bytes
        response.iter_bytes = lambda *size, **named: self._overheard(read(*size, **named))

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            self._hang_up_at_end(details["return_value"])
        elif event.endswith("send_request_body.started") and details["request"].method != b"CONNECT":
            self.is_sent = True

    def _hang_up_at_end(self, stream: Any) -> None:
        with suppress(OSError):
            # A copy, because TLS takes the first one over.
            copy = socket.socket(fileno=socket.dup(stream.get_extra_info("socket").fileno()))
            self._call.at_end(copy.close)
            self._call.at_end(lambda: copy.shutdown(socket.SHUT_RDWR))

    def _overheard(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        line, other = b"", bytearray()
        for piece in pieces:
            *lines, line = (line + piece).split(b"\n")
            for complete in lines:
                self._hear_line(complete, other)
            self.require_within_limit((len(line) + len(other) - _ENVELOPE_BYTES) // _ENVELOPE_FACTOR)
            self.require_within_limit(max(self.reasoning_characters, len(self.refusal)))
            yield piece
        self._hear_line(line, other)
        self.is_drained = True
        if other and (body := _parsed(other)):
            self._hear_event(body)
            self.whole = body

    def _hear_line(self, line: bytes, other: bytearray) -> None:
        """Server-sent events, Ollama's lines of JSON, or else a part of a plain body."""
        if line.startswith(b"data:") or "ndjson" in self.content_type:
            data = line.removeprefix(b"data:").strip()
            self.said_done |= data == b"[DONE]"
            self._hear_event(_parsed(data))
        elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
            other += line

    def _hear_event(self, event: dict[str, Any]) -> None:
        own = event if event.get("type") == "error" else None
        self.error = event.get("error") or _at(event, "response", "error") or own or self.error
        self.error = _at(event, "choices", 0, "error") or self.error
        self.opening_usage = _at(event, "message", "usage") or self.opening_usage
        said = _at(event, "choices", 0, "delta") or _at(event, "choices", 0, "message")
        said = said or event.get("delta") or event.get("message")
        self.refusal += str(_at(said, "refusal") or event.get("refusal") or "")
        thought = _at(said, "reasoning_content") or _at(said, "reasoning") or _at(said, "thinking")
        self.reasoning_characters += len(str(thought or ""))


current_wire: ContextVar[Wire | None] = ContextVar("current_wire", default=None)


def listen_to(chat: BaseChatModel) -> bool:
    """False for a client that we do not know. The hooks do nothing to requests that are not ours."""
    path = next((_HTTP_CLIENTS[kind.__name__] for kind in type(chat).__mro__ if kind.__name__ in _HTTP_CLIENTS), None)
    if path is None:
        return False
    try:
        hooks = attrgetter(path)(chat).event_hooks
    except AttributeError:  # it was given a client of another kind
        return False
    if _on_request not in hooks["request"]:
        hooks["request"].append(_on_request)
        hooks["response"].append(_on_response)
    return True


def _on_request(request: Any) -> None:
    if wire := current_wire.get():
        wire.on_request(request)


def _on_response(response: Any) -> None:
    if wire := current_wire.get():
        wire.on_response(response)


def _parsed(data: bytes | bytearray) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
