"""What has arrived of one reply, how it ended, and what it cost."""

from __future__ import annotations

import time
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.messages.ai import add_usage

from kernelwright.models.budget import estimated_tokens
from kernelwright.models.exchange import Ending, Reply, Request
from kernelwright.models.parsing import without_thinking
from kernelwright.models.prices import Price
from kernelwright.models.wire import Wire

_REASON_KEYS = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
_CUT_OFF = {"length", "max_tokens", "context_exceeded", "model_context_window_exceeded"}
_BLOCKED = {"content_filter", "safety", "prohibited_content", "blocklist", "guardrail_intervened"}
_BROKEN = {"error", "incomplete", "abort", "pause_turn"}


class Received:
    """Grows while the reply streams, and can be read at any time."""

    def __init__(self, request: Request, name: str, price: Price | None, wire: Wire) -> None:
        self._request, self._name, self._price, self._wire = request, name, price, wire
        self._started = time.monotonic()
        self._pieces: list[str] = []
        self._size = 0
        self._usage: Any = None
        self._metadata: dict[str, Any] = {}

    @property
    def has_begun(self) -> bool:
        return bool(self._size or self._wire.reasoning_characters)

    @property
    def has_finished(self) -> bool:
        return bool(self._reasons or self._metadata.get("done") or self._prompt_block)

    @property
    def _prompt_block(self) -> Any:
        return self._metadata.get("prompt_feedback", {}).get("block_reason")

    @property
    def _reasons(self) -> set[str]:
        return {str(self._metadata[key]).lower() for key in _REASON_KEYS if key in self._metadata}

    def add(self, message: BaseMessage) -> None:
        self._metadata = self._metadata | {key: value for key, value in message.response_metadata.items() if value}
        if usage := getattr(message, "usage_metadata", None):
            # LangChain's counts add up, but OpenAI-compatible servers that count in every chunk send the total so far.
            self._usage = usage if self._metadata.get("model_provider") == "openai" else add_usage(self._usage, usage)
        self._add_text(str(message.text))

    def add_whole(self, body: dict[str, Any]) -> bool:
        """From a server that ignores the wish for a stream. False if `body` is no reply."""
        usage = body.get("usage") or {}
        try:
            if "choices" in body:
                text, reason = body["choices"][0]["message"]["content"], body["choices"][0].get("finish_reason")
                counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
            else:
                text, reason = "".join(block.get("text", "") for block in body["content"]), body["stop_reason"]
                counts = usage.get("input_tokens"), usage.get("output_tokens")
        except (LookupError, TypeError, AttributeError):
            return False
        self._metadata = {"finish_reason": reason or "stop"}
        self._usage = dict(zip(("input_tokens", "output_tokens"), counts, strict=True))
        self._add_text(str(text or ""))
        return True

    def reply(self, must_finish: bool = False) -> Reply:
        """`must_finish` is for a provider that always says when a reply is whole."""
        text = "".join(self._pieces)
        ending, detail = self._ending(text, must_finish)
        usage = self._counts(text)
        return Reply(
            text,
            self._name,
            input_tokens=usage["input_tokens"],
            output_tokens=usage["output_tokens"],
            dollars=self._price.dollars(usage, self._metadata) if self._price else None,
            seconds=time.monotonic() - self._started,
            ending=ending,
            ending_detail=detail and " ".join(str(detail).split())[:500],
            cache_read_tokens=_detail(usage, "input", "cache_read"),
            cache_write_tokens=_detail(usage, "input", "cache_creation", "m_input_tokens", "h_input_tokens"),
            reasoning_tokens=_detail(usage, "output", "reasoning"),
        )

    def _add_text(self, text: str) -> None:
        self._size += len(text.encode(errors="replace"))
        self._pieces.append(text)
        self._wire.require_within_limit(self._size)

    def _ending(self, text: str, must_finish: bool) -> tuple[Ending, str | None]:
        metadata, reasons = self._metadata, self._reasons
        if blocked := self._prompt_block:
            return "blocked", f"the prompt ({getattr(blocked, 'name', blocked)})"
        if reasons & _BLOCKED:
            own = metadata.get("incomplete_details", {}).get("reason") or metadata.get("finish_reason")
            return "blocked", metadata.get("finish_message") or own
        if "refusal" in reasons or self._wire.refusal:
            return "refused", self._wire.refusal or metadata.get("stop_details", {}).get("explanation")
        if reasons & _CUT_OFF:
            return ("cut_off" if without_thinking(text).strip() else "only_reasoning"), None
        if reasons & _BROKEN:
            return "ended_early", metadata.get("finish_reason")
        if must_finish and not self.has_finished and not self._wire.said_done:
            return "ended_early", None
        return "complete", None

    def _counts(self, text: str) -> dict[str, Any]:
        """Where the provider gives no count, a high estimate, so that every budget still binds."""
        usage, opening = dict(self._usage or {}), self._wire.opening_usage
        if not usage.get("input_tokens") and opening:
            cached = {name: opening.get(f"{name}_input_tokens") or 0 for name in ("cache_read", "cache_creation")}
            usage["input_tokens"] = (opening.get("input_tokens") or 0) + sum(cached.values())
            usage["input_token_details"] = cached
        usage["input_tokens"] = usage.get("input_tokens") or estimated_tokens(len(self._request.transcript))
        usage["output_tokens"] = usage.get("output_tokens") or estimated_tokens(
            len(text) + self._wire.reasoning_characters
        )
        return usage


def _detail(usage: dict[str, Any], side: str, *endings: str) -> int | None:
    """A key may have a prefix, such as a service tier."""
    details = usage.get(f"{side}_token_details") or {}
    return sum(count or 0 for key, count in details.items() if key.endswith(endings)) or None
