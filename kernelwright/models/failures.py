"""Tells a provider's failures apart: what may pass, what is about one prompt, and what will never pass."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal, TypeAlias

from langchain_core.exceptions import ContextOverflowError

from kernelwright.common.redaction import redact
from kernelwright.models.wire import Wire

Kind: TypeAlias = Literal[
    "silence", "outage", "quota", "key", "forbidden", "unknown_model", "blocked", "too_long", "bad"
]

_MAX_CHARACTERS = 500
# Gemini words a limit per minute as OpenAI words a spent quota, so "exceeded your current quota" decides nothing.
_QUOTA = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|billing_(error|hard_limit|not_active)|credit balance"
    r"|spend(ing)?[_ ](limit|cap)|specified .{0,20}usage limits|credits are depleted"
    r"|quotaId\W+[\w-]*PerDay|quotaValue\W+0\b|\blimit: 0\b(?!\.\d)",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size)|prompt is too long|request too large|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_BLOCKED = re.compile(r"content_filter|content_policy_violation|invalid_prompt|content filtering policy")
_STATUS_OF_TYPE = {
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "too_many_requests": 429,
    "api_error": 500,
    "server_error": 500,
    "service_unavailable_error": 503,
    "timeout_error": 504,
    "overloaded_error": 529,
    "server_is_overloaded": 529,
}
"""For an error inside a stream, whose HTTP status is 200."""
_GATEWAY_TIMEOUTS = (504, 524)


@dataclass(frozen=True)
class Failure:
    """Why a request gave no reply."""

    kind: Kind
    status: int | None
    said: str
    """The provider's words, on one line and without secrets."""
    wait: float
    """The seconds that the provider wants before the next try, or 0."""
    is_free: bool
    """It was turned away before any work began."""


def diagnose(error: Exception, wire: Wire | None) -> Failure:
    """`wire` is None for a client that we cannot listen to."""
    sent = wire.error if wire else None
    details = sent if isinstance(sent, dict) else {}
    status = _status(error, details)
    everything = f"{error} {json.dumps(sent)}"
    said = redact(" ".join(str(details.get("message") or sent or error).split()))
    said = (wire.without_key(said) if wire else said)[:_MAX_CHARACTERS]
    names = " ".join(kind.__name__ for link in _chain(error) for kind in type(link).__mro__)
    is_unsent = not wire.is_sent if wire else bool(re.search("ConnectError|ConnectTimeout|ConnectionRefused", names))
    is_ours = isinstance(error, TypeError | ValueError) and (is_unsent or not wire) and "JSONDecodeError" not in names
    is_unsendable = any("Illegal header value b'Bearer" in str(link) for link in _chain(error))  # as with a newline
    # A rate limit may mention the context too, but will pass unless this one request is over it.
    is_too_long = "too large" in said if status == 429 else _TOO_LONG.search(everything)
    kind: Kind
    if status == 402 or _QUOTA.search(everything):
        kind = "quota"
    elif isinstance(error, ContextOverflowError) or status == 413 or is_too_long:
        kind = "too_long"
    elif status == 401 or (status == 400 and "api key" in said.lower()) or is_unsendable:
        kind = "key"
    elif status in (403, 404):
        kind = "forbidden" if status == 403 else "unknown_model"
    elif status and (status >= 500 or status in (408, 409, 429)):
        kind = "outage"
    elif status or sent or is_ours:
        kind = "blocked" if _BLOCKED.search(everything) else "bad"
    else:
        kind = "silence" if "Timeout" in names and not is_unsent else "outage"
    was_accepted = wire is not None and wire.status == 200 and (status is None or status >= 500)
    is_turned_away = (status is not None or kind in ("quota", "too_long")) and status not in _GATEWAY_TIMEOUTS
    is_free = is_unsent or is_ours or kind == "quota" or (is_turned_away and not was_accepted)
    return Failure(kind, status, said or type(error).__name__, _wait(error, everything), is_free)


def _chain(error: BaseException | None) -> Iterator[Any]:
    """LangChain wraps some providers' errors, and some clients hide the response in the one before."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _status(error: Exception, details: dict[str, Any]) -> int | None:
    codes = [getattr(link, name, None) for link in _chain(error) for name in ("status_code", "code")]
    codes += [getattr(getattr(link, "response", None), "status_code", None) for link in _chain(error)]
    codes += [_STATUS_OF_TYPE.get(str(details.get(key)), details.get(key)) for key in ("code", "status", "type")]
    return next((int(str(code)) for code in codes if re.fullmatch(r"[45]\d\d", str(code))), None)


def _wait(error: Exception, everything: str) -> float:
    if gemini := re.search(r"retryDelay\W+(\d+(\.\d+)?)s", everything):
        return float(gemini[1])
    for link in _chain(error):
        headers = getattr(getattr(link, "response", None), "headers", None) or {}
        if text := headers.get("retry-after"):
            try:
                seconds = float(text) if text[0].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
            except ValueError:
                return 0.0
            return max(0.0, seconds)
    return 0.0
