"""What passes between a strategy and a model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol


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
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    """None where the price is unknown."""
    seconds: float = 0.0
    replayed: bool = False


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
