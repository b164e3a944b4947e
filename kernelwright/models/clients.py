"""How a LangChain chat model is set up and spoken to, where providers differ."""

from __future__ import annotations

import re
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from kernelwright.models.exchange import Request
from kernelwright.models.prices import Price, find_price

OUTPUT_TOKENS, _FEWER_TOKENS, _LANGCHAINS_TOKENS = 32_000, 8192, 4096
_TOO_MANY_TOKENS = r"max_(completion_|output_)?tokens|context"


@dataclass(frozen=True)
class Concession:
    """Something that we ask for and the user did not. It is given up if a server refuses it."""

    complaint: str
    """A pattern for the server's words."""
    fields: dict[str, Any]
    """Of the chat model, once it is given up."""

    def answers(self, said: str) -> bool:
        return re.search(self.complaint, said, re.IGNORECASE) is not None


def prepared(chat: BaseChatModel) -> tuple[BaseChatModel, list[Concession]]:
    """A copy that never retries by itself, and that asks for counts and for room. The user's own stays as it is."""
    own: Any = chat
    fields: dict[str, Any] = {}
    concessions = []
    if _is(chat, "BaseChatOpenAI") and own.root_client:
        client = own.root_client.with_options(max_retries=0)
        fields = {"root_client": client, "client": client.chat.completions}
        if own.stream_usage is None:
            fields["stream_usage"] = True
            concessions.append(Concession("stream_options|include_usage", {"stream_usage": False}))
        if own.max_tokens and own.openai_api_base and not own.use_responses_api:
            # LangChain sends only `max_completion_tokens`, which some compatible servers ignore.
            fields["extra_body"] = {"max_tokens": own.max_tokens, **(own.extra_body or {})}
            concessions.append(Concession(r"\bmax_tokens", {"extra_body": own.extra_body}))
        concessions.append(Concession(r"\bstream(ing)?\b", {"disable_streaming": True}))
    elif _is(chat, "ChatAnthropic"):
        fields = {"_client": own._client.with_options(max_retries=0)}
    elif _is(chat, "ChatGoogleGenerativeAI"):
        fields = {"max_retries": 1}  # it counts the first try, and takes 0 for its default
    return (chat.model_copy(update=fields) if fields else chat), concessions


def with_room(chat: BaseChatModel) -> tuple[BaseChatModel, list[Concession]]:
    """Anthropic's API needs a limit, and LangChain's for a model that it does not know is too small for a kernel."""
    if not _is(chat, "ChatAnthropic") or (chat.profile or {}).get("max_output_tokens"):
        return chat, []
    steps = [Concession(_TOO_MANY_TOKENS, {"max_tokens": fewer}) for fewer in (_FEWER_TOKENS, _LANGCHAINS_TOKENS)]
    return chat.model_copy(update={"max_tokens": OUTPUT_TOKENS}), steps


def address_of(chat: Any) -> str | None:
    """Where its requests go, whether an argument or the environment said so."""
    client = chat._client if _is(chat, "ChatAnthropic") else getattr(chat, "root_client", None)
    address = getattr(client or chat, "base_url", None)
    return str(address) if address else None


def listed_price(chat: BaseChatModel) -> Price | None:
    """For a user's own chat model, which names its provider and its model for tracing."""
    names = chat._get_ls_params() if isinstance(chat, BaseChatModel) else {}
    provider, model = names.get("ls_provider"), names.get("ls_model_name")
    return find_price(provider, model, address_of(chat)) if provider and model else None


def pieces(chat: BaseChatModel, request: Request) -> Generator[BaseMessage, None, None]:
    """The reply, as it comes."""
    messages: list[tuple[str, Any]] = [(message.role, message.content) for message in request.messages]
    if request.cache_marks and "anthropic" in getattr(chat, "_llm_type", ""):
        messages[0] = (messages[0][0], _marked(messages[0][1], request.cache_marks))
    if _streams(chat):
        yield from chat.stream(messages)
    else:
        yield chat.invoke(messages)


def _streams(chat: BaseChatModel) -> bool:
    """A stream would go past LangChain's cache, and past a subclass that overrides only the whole reply."""
    if not isinstance(chat, BaseChatModel):  # such as what `bind` or `with_fallbacks` gives
        return False
    if chat.cache not in (None, False) or (chat.cache is None and get_llm_cache()):
        return False
    latest = next(kind for kind in type(chat).__mro__ if {"_stream", "_generate", "_call"} & vars(kind).keys())
    return "_stream" in vars(latest)


def _marked(text: str, marks: tuple[int, ...]) -> list[dict[str, Any]]:
    """Anthropic caches only up to a marked block, and refuses a blank one."""
    blocks, start = list[dict[str, Any]](), 0
    for mark in marks:
        if text[start:mark].strip():
            blocks.append({"type": "text", "text": text[start:mark], "cache_control": {"type": "ephemeral"}})
            start = mark
    return [*blocks, {"type": "text", "text": text[start:]}] if text[start:].strip() else blocks


def _is(chat: BaseChatModel, name: str) -> bool:
    """By name, since each provider's package is optional."""
    return any(kind.__name__ == name for kind in type(chat).__mro__)
