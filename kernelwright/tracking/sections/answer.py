"""The form of the three answers that open the report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    """A few words and a few sentences for the top of the page, and what bears them out."""

    headline: str
    sentences: tuple[str, ...]
    facts: dict[str, str]
    """By label."""

    @classmethod
    def of(cls, headline: str, sentences: Iterable[str | None], facts: Mapping[str, str | None]) -> Answer:
        """What is empty is left out."""
        return cls(headline, tuple(filter(None, sentences)), {label: text for label, text in facts.items() if text})


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
