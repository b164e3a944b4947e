"""A LangChain chat model as a model, with one way to back off for every provider."""

from __future__ import annotations

import logging
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import sleep
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from kernelwright.common.limits import limit
from kernelwright.common.redaction import redact
from kernelwright.errors import KernelwrightError, ModelError, ModelOutageError, SetupError
from kernelwright.models.exchange import Reply, Request

log = logging.getLogger(__name__)

TRIES = 4
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 1.0, 300.0
_CUT_OFF = {"length", "max_tokens"}
_REASON_KEYS = ("finish_reason", "stop_reason", "done_reason")


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens."""

    input: float
    output: float


class ProviderModel:
    """A LangChain chat model, with its failures told apart."""

    def __init__(
        self, chat: BaseChatModel, name: str, key_variable: str | None = None, price: Price | None = None
    ) -> None:
        self._chat, self._name, self._key_variable, self.price = chat, name, key_variable, price

    def ask(self, request: Request) -> Reply:
        started, attempt = time.monotonic(), 0
        while True:
            attempt += 1
            try:
                answer = self._chat.invoke([(message.role, message.content) for message in request.messages])
            except (KernelwrightError, StopIteration):
                raise
            except Exception as error:  # each provider has classes of its own
                sleep(self._wait_after(error, attempt))
            else:
                return self._reply(answer, time.monotonic() - started)

    def _wait_after(self, error: Exception, attempt: int) -> float:
        """Raises unless another try may help."""
        status, said = _status(error), redact(" ".join(str(error).split()))[:300]
        if status in (401, 403) or (status == 400 and "api key" in said.lower()):
            raise SetupError(
                f"{self._name} refused the key (HTTP {status}).", f"Check {self._key_variable or 'its API key'}."
            ) from None
        if status == 404:
            raise SetupError(f"{self._name} was not found: {said}", "Check the model's name and base_url.") from None
        if status is not None and status < 500 and status not in (408, 409, 429):
            raise ModelError(f"{self._name} refused the request: {said}") from None
        wait = _retry_after(error) or _FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.uniform(0.5, 1)
        if wait > _LONGEST_WAIT_SECONDS:
            raise ModelError(f"{self._name} asks us to wait {wait:.0f} s: {said}") from None
        if attempt >= TRIES:
            raise ModelOutageError(f"{self._name} gave no reply in {TRIES} tries: {said}", wait=wait) from None
        log.info("%s gave no reply (%s); trying again in %.1f s", self._name, status or said[:80], wait)
        return wait

    def _reply(self, answer: BaseMessage, seconds: float) -> Reply:
        if len(answer.text) > (most := limit("REPLY_BYTES")).value:
            raise ModelError(f"The reply of {self._name} is over {most}.", most.hint)
        usage = getattr(answer, "usage_metadata", None) or {}
        taken, given = usage.get("input_tokens"), usage.get("output_tokens")
        dollars = None
        if self.price and taken is not None and given is not None:
            dollars = (taken * self.price.input + given * self.price.output) / 1e6
        cut_off = any(str(answer.response_metadata.get(key)).lower() in _CUT_OFF for key in _REASON_KEYS)
        return Reply(str(answer.text), self._name, None, cut_off, taken, given, dollars, seconds)


def _chain(error: BaseException | None) -> Iterator[Any]:
    """LangChain wraps some providers' errors, and some clients hide the response in the one before."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _status(error: Exception) -> int | None:
    codes = (getattr(link, name, None) for link in _chain(error) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)


def _retry_after(error: Exception) -> float | None:
    for link in _chain(error):
        headers = getattr(getattr(link, "response", None), "headers", None) or {}
        if text := headers.get("retry-after"):
            try:
                seconds = float(text) if text[0].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
            except ValueError:
                return None
            return max(0.0, seconds)
    return None
