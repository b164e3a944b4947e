"""Our models as LangChain chat models, which is what strategies are handed."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from time import sleep
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.utils.function_calling import convert_to_json_schema
from pydantic import BaseModel, PrivateAttr, ValidationError

from kernelwright.common.files import safe_name
from kernelwright.errors import ReplyError
from kernelwright.models.budget import Budget
from kernelwright.models.call import Call, current_call
from kernelwright.models.caller import Caller
from kernelwright.models.clients import listed_price
from kernelwright.models.exchange import Message, Model, Place, Reply, Request
from kernelwright.models.mock import MockModel
from kernelwright.models.parsing import blocks, parse_json, without_thinking
from kernelwright.models.prices import Price, find_price
from kernelwright.models.provider import ProviderModel
from kernelwright.models.recorder import Recorder
from kernelwright.models.recording import find_recording, recording_folder
from kernelwright.models.replay import ReplayModel

_ROLES = {"human": "user", "ai": "assistant"}
_CHAT = "chat"


class StageChat(BaseChatModel):
    """Gives each call the next place in one stage of one kernel's run."""

    _model: Model = PrivateAttr()
    _place: Place = PrivateAttr()
    _rounds: Iterator[int] = PrivateAttr(default_factory=lambda: itertools.count(1))
    _seconds_per_token: float = PrivateAttr(0.0)

    def __init__(self, model: Model, kernel: str = _CHAT, stage: str = _CHAT) -> None:
        super().__init__()
        self._model, self._place = model, Place(kernel, stage, 0)

    @property
    def _llm_type(self) -> str:
        return "kernelwright"

    def next_place(self, turn: tuple[int, int] | None = None) -> Place:
        """`turn` is a round and a slot, for a strategy whose calls do not simply follow each other."""
        return Place(self._place.kernel, self._place.stage, *(turn or (next(self._rounds), 0)))

    def ask(self, request: Request) -> Reply:
        return self._model.ask(request)

    def with_structured_output(
        self, schema: dict[str, Any] | type, *, include_raw: bool = False, **_: Any
    ) -> Runnable[LanguageModelInput, Any]:
        """Asks in the prompt, because many servers refuse a schema, and so that it records as text."""
        wanted = schema.model_json_schema() if _is_pydantic(schema) else convert_to_json_schema(schema)  # type: ignore[union-attr]
        instruction = HumanMessage(f"Reply with one JSON object that fits this schema:\n{json.dumps(wanted)}")

        def answer(prompt: LanguageModelInput) -> Any:
            raw = self.invoke([*self._convert_input(prompt).to_messages(), instruction], schema=wanted)
            try:
                if fault := raw.response_metadata.get("fault"):
                    raise ReplyError(fault)
                parsed, error = _structured(raw.text, schema, wanted), None
            except ReplyError as failure:
                if not include_raw:
                    raise
                parsed, error = None, failure
            return {"raw": raw, "parsed": parsed, "parsing_error": error} if include_raw else parsed

        return RunnableLambda(answer)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **more: Any
    ) -> ChatResult:
        reply = self._reply(messages, more.get("schema"))
        metadata = {"model_name": reply.model, "finish_reason": "length" if reply.cut_off else "stop"}
        metadata |= {"ending": reply.ending, "fault": reply.fault or ""}
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply.text, response_metadata=metadata))])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **more: Any
    ) -> Iterator[ChatGenerationChunk]:
        for token in re.findall(r"\s*\S+|\s+", self._reply(messages, more.get("schema")).text) or [""]:
            sleep(self._seconds_per_token)
            yield ChatGenerationChunk(message=AIMessageChunk(content=token))

    def _reply(self, messages: list[BaseMessage], schema: dict[str, Any] | None) -> Reply:
        return self.ask(Request(self.next_place(), as_messages(messages), schema=schema))


class RecordingChatModel(StageChat):
    """Passes each prompt to `llm`, and keeps it with the reply under `name`, in place of any earlier ones."""

    def __init__(self, llm: BaseChatModel, name: str, folder: str | Path | None = None) -> None:
        recording = _named(name, folder)
        for earlier in (recording / _CHAT).glob(f"{_CHAT}-*.yaml"):
            earlier.replace(earlier.with_suffix(".yaml.old"))
        super().__init__(Recorder(as_model(llm, is_for_one_run=False), recording))


class ReplayChatModel(StageChat):
    """Gives the replies recorded under `name`, in order. If `strict`, another prompt fails with a diff."""

    def __init__(
        self, name: str, folder: str | Path | None = None, strict: bool = True, seconds_per_token: float = 0.0
    ) -> None:
        super().__init__(ReplayModel(find_recording(str(_named(name, folder))), strict))
        self._seconds_per_token = seconds_per_token


class MockChatModel(StageChat):
    """Answers any prompt with well-formed dummy text."""

    def __init__(self) -> None:
        super().__init__(MockModel())


def as_model(llm: BaseChatModel, price: Sequence[float] | None = None, is_for_one_run: bool = True) -> Model:
    given = find_price("", "", given=price) if price else None
    if isinstance(llm, StageChat):
        return _InOrder(llm, given)
    model = ProviderModel(llm, type(llm).__name__, price=given or listed_price(llm), is_for_one_run=is_for_one_run)
    return Caller(model, Budget())


def as_messages(messages: list[BaseMessage]) -> tuple[Message, ...]:
    return tuple(Message(getattr(m, "role", None) or _ROLES.get(m.type, m.type), str(m.text)) for m in messages)


class _InOrder:
    """A user's recording or replay numbers the calls itself, whatever stage they come from."""

    def __init__(self, chat: StageChat, price: Price | None) -> None:
        self._chat, self._price = chat, price

    def ask(self, request: Request) -> Reply:
        call = current_call.get() or Call()
        count = call.count_lost
        call.count_lost = lambda lost: count(self._priced(lost))
        return self._priced(self._chat.ask(replace(request, place=self._chat.next_place())))

    def _priced(self, reply: Reply) -> Reply:
        if self._price is None:
            return reply
        cached = {"cache_read": reply.cache_read_tokens, "cache_creation": reply.cache_write_tokens}
        usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        return replace(reply, dollars=self._price.dollars(usage | {"input_token_details": cached}))


def _named(name: str, folder: str | Path | None) -> Path:
    return recording_folder(name) if folder is None else Path(folder, safe_name(name)).absolute()


def _is_pydantic(schema: Any) -> bool:
    return isinstance(schema, type) and issubclass(schema, BaseModel)


def _structured(text: str, schema: Any, wanted: dict[str, Any]) -> Any:
    try:
        value = parse_json(text)
    except ReplyError:
        # Asked for {"code": ...}, models often give just the code.
        fields, found = list(wanted.get("properties", ())), blocks(without_thinking(text))
        if len(fields) != 1 or not found or not found[-1].closed:
            raise
        value = {fields[0]: found[-1].code}
    try:
        return schema.model_validate(value) if _is_pydantic(schema) else value
    except ValidationError as error:
        raise ReplyError(f"The reply does not fit the schema: {error}") from None
