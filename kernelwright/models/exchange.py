"""What passes between a strategy and a model."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

Ending: TypeAlias = Literal["complete", "cut_off", "refused", "blocked", "only_reasoning", "ended_early", "lost"]
_FAULTS: dict[Ending, str] = {
    "cut_off": "The reply was cut off at the limit on output tokens",
    "refused": "The model refused",
    "blocked": "The provider blocked the exchange for safety",
    "only_reasoning": "The model's reasoning used every output token, and left none for an answer",
    "ended_early": "The reply ended early, before the model had finished",
    "lost": "The request may be billed, but gave no reply",
}


@dataclass(frozen=True)
class Message:
    """One turn of a conversation."""

    role: str
    content: str


@dataclass(frozen=True, order=True)
class Place:
    """Where in a run a model is asked. A recording files each reply under its place."""

    kernel: str
    stage: str
    round: int
    slot: int = 0

    def __str__(self) -> str:
        return f"{self.stage}-{self.round}-{self.slot}" if self.slot else f"{self.stage}-{self.round}"


@dataclass(frozen=True)
class Request:
    """A conversation to answer, and its place in the run."""

    place: Place
    messages: tuple[Message, ...]
    parent: str | None = None
    """The candidate that the model is asked to improve."""
    schema: dict[str, Any] | None = None
    """The JSON Schema that the messages ask for, if any."""
    cache_marks: tuple[int, ...] = field(default=(), compare=False)
    """Where, in the first message, each part ends that other calls share. Not recorded."""
    former_prompt: str | None = field(default=None, compare=False)
    """The first message as earlier versions laid it out, which their recordings hold. Not recorded."""

    @property
    def transcript(self) -> str:
        return "\n\n".join(f"[{message.role}]\n{message.content}" for message in self.messages)


@dataclass(frozen=True)
class Reply:
    """A model's answer, and what it cost."""

    text: str
    model: str
    parent: str | None = None
    """Set by a replay: the candidate that the recorded model was looking at."""
    cut_off: bool = False
    """The text stops short. Older recordings have this and no `ending`."""
    input_tokens: int | None = None
    """All of them, cached ones too."""
    output_tokens: int | None = None
    """All of them, reasoning too."""
    dollars: float | None = None
    """None where the price is unknown."""
    seconds: float = 0.0
    replayed: bool = False
    ending: Ending = "complete"
    """A `lost` one is counted and kept, but never given to a strategy."""
    ending_detail: str | None = None
    """The provider's words: a refusal, or the reason for a block."""
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None

    def __post_init__(self) -> None:
        if self.ending in ("cut_off", "only_reasoning", "ended_early"):
            object.__setattr__(self, "cut_off", True)
        elif self.cut_off and self.ending == "complete":
            object.__setattr__(self, "ending", "cut_off")

    @property
    def fault(self) -> str | None:
        """A sentence that names how the reply ended, unless it is complete."""
        if self.ending == "complete":
            return None
        return f"{_FAULTS[self.ending]}: {self.ending_detail}" if self.ending_detail else f"{_FAULTS[self.ending]}."


@dataclass(frozen=True)
class Exchange:
    """A request with its reply, as a recording keeps it."""

    request: Request
    reply: Reply
    ended: float = 0.0
    """Seconds since the epoch."""


class Model(Protocol):
    """Whatever answers requests."""

    def ask(self, request: Request) -> Reply:
        """Raises ModelError if there is no reply, and SetupError if there never will be."""
