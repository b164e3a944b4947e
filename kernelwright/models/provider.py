"""A LangChain chat model as a model: one streamed request for each question, and no retry."""

from __future__ import annotations

import math
import threading
import time
from contextlib import closing
from dataclasses import replace

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.language_models import BaseChatModel

from kernelwright.errors import KernelwrightError, ModelError, ModelOutageError, SetupError
from kernelwright.models import clients
from kernelwright.models.call import Call, current_call
from kernelwright.models.caller import MAX_WAIT_SECONDS
from kernelwright.models.exchange import Reply, Request
from kernelwright.models.failures import Failure, diagnose
from kernelwright.models.prices import Price
from kernelwright.models.received import Received
from kernelwright.models.wire import Wire, current_wire, listen_to

SILENCE_SECONDS = 600.0


class ProviderModel:
    """A LangChain chat model, with its failures told apart."""

    def __init__(
        self,
        chat: BaseChatModel,
        name: str,
        key_variable: str | None = None,
        price: Price | None = None,
        timeout: float | None = None,
        may_ask_for_room: bool = False,
        is_for_one_run: bool = True,
    ) -> None:
        """`timeout` is on silence. With `may_ask_for_room`, the user has set no limit on the output.

        One that outlives a run asks again after a permanent failure, since the user may have mended it.
        """
        self._is_for_one_run = is_for_one_run
        self._name, self._key_variable, self.price, self._timeout = name, key_variable, price, timeout
        self._chat, self._concessions = clients.prepared(chat)
        if may_ask_for_room:
            self._chat, more = clients.with_room(self._chat)
            self._concessions += more
        self._is_heard = listen_to(self._chat)
        self._lock = threading.Lock()
        self._has_answered = False
        self._refusal: tuple[float, KernelwrightError] | None = None
        """Until when every request would meet the same error, which a run's other kernels need not ask for."""

    def ask(self, request: Request) -> Reply:
        if self._is_for_one_run and self._refusal and time.monotonic() < self._refusal[0]:
            raise self._refusal[1]
        call, chat = current_call.get() or Call(), self._chat
        wire = Wire(call, self._name, self._timeout or SILENCE_SECONDS)
        received = Received(request, self._name, self.price, wire)
        call.spent = lambda: received.reply() if wire.is_sent or not self._is_heard else None
        if self._timeout and not self._is_heard:
            call.timeout = self._timeout
        token = current_wire.set(wire)
        try:
            self._receive(chat, request, call, wire, received)
        except KernelwrightError:
            if not (self._is_heard or received.has_begun):  # llama.cpp has turned the prompt away
                call.spent = lambda: None
            raise
        except Exception as error:  # each provider has classes of its own
            failure = diagnose(error, wire if self._is_heard else None)
            if failure.is_free and not received.has_begun:
                call.spent = lambda: None
            if failure.kind == "blocked":
                return replace(received.reply(), ending="blocked", ending_detail=failure.said)
            raise self._conceded(chat, failure) or self._error(failure, wire) from None
        finally:
            current_wire.reset(token)
            call.end()
        self._has_answered = True
        return received.reply(must_finish=self._is_heard and wire.is_sent)

    def _receive(self, chat: BaseChatModel, request: Request, call: Call, wire: Wire, received: Received) -> None:
        try:
            with closing(clients.pieces(chat, request)) as pieces:
                for piece in pieces:
                    call.last_heard = time.monotonic()
                    received.add(piece)
                    if call.is_ended:
                        return
        except KernelwrightError:
            raise
        except Exception as error:
            # Either the stream just stopped, which the reply will say, or it broke once the reply was whole.
            is_over = isinstance(error, IncompleteStreamError) or (isinstance(error, ValueError) and wire.is_drained)
            if wire.status != 200 or not (is_over or received.has_finished):
                raise
        if wire.error:
            raise RuntimeError(wire.error)
        is_plain = wire.whole is not None or "html" in wire.content_type
        if is_plain and not (received.has_finished or received.has_begun or received.add_whole(wire.whole or {})):
            call.spent = lambda: None
            raise self._for_good(f"{self._name} sent something other than a reply.", "Check base_url.", True)

    def _conceded(self, chat: BaseChatModel, failure: Failure) -> ModelOutageError | None:
        may_be_ours = failure.kind == "too_long" or (failure.kind == "bad" and not self._has_answered)
        if not (may_be_ours and failure.is_free):
            return None
        with self._lock:
            if chat is self._chat:  # or else a parallel call has just given way
                concession = next((one for one in self._concessions if one.answers(failure.said)), None)
                if concession is None:
                    return None
                self._concessions.remove(concession)
                self._chat = chat.model_copy(update=concession.fields)
        return ModelOutageError(f"{self._name} wants a plainer request: {_sentence(failure.said)}")

    def _error(self, failure: Failure, wire: Wire) -> KernelwrightError:
        name, said = self._name, _sentence(failure.said)
        status = f" (HTTP {failure.status})" if failure.status else ""
        key = self._key_variable or "its API key"
        match failure.kind:
            case "silence":
                return ModelOutageError(f"{name} was silent for {wire.timeout:g} s.")
            case "outage" if failure.wait > MAX_WAIT_SECONDS:
                error = ModelError(f"{name} asks us to wait {failure.wait:.0f} s: {said}")
                self._refusal = time.monotonic() + failure.wait - MAX_WAIT_SECONDS, error
                return error
            case "outage":
                return ModelOutageError(f"{name} gave no reply{status}: {said}", failure.wait)
            case "quota":
                return self._for_good(f"The quota or credit for {name} is spent{status}: {said}", "Add to it, or wait.")
            case "key":
                # Its words may quote a part of the key.
                return self._for_good(f"{name} refused the key{status}.", f"Check {key}.", True)
            case "forbidden":
                return self._for_good(f"{name} denied access{status}: {said}", f"Check what {key} may use.", True)
            case "unknown_model":
                return self._for_good(f"{name} was not found: {said}", "Check the model's name and base_url.", True)
            case "too_long":
                return ModelError(f"The prompt is too long for {name}: {said}", "Use a model with more context.")
        message = f"{name} refused the request{status}: {said}"
        # Options that have worked once are not to blame, so another prompt may pass.
        return ModelError(message) if self._has_answered else self._for_good(message, "Check the model's options.")

    def _for_good(self, message: str, hint: str, is_setup: bool = False) -> KernelwrightError:
        """A SetupError fails the kernel, which would throw away what earlier replies have found."""
        error = (SetupError if is_setup and not self._has_answered else ModelError)(message, hint)
        self._refusal = math.inf, error
        return error


def _sentence(words: str) -> str:
    return words if words.endswith((".", "!", "?")) else f"{words}."
