"""Markdown in which other people's text stays text. Only code does: escaped prose still grows links."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence
from urllib.parse import quote

_WIDTH = 74


def code(text: str) -> str:
    """On one line, and safe in a table's cell."""
    # A table is split at its bars before code is read, and a backslash can undo a bar's escape.
    line = " ".join(text.split()).replace("|", "\N{DIVIDES}")
    return f"{_fence(line, 1)} {line} {_fence(line, 1)}" if line else ""


def block(text: str, language: str = "text", wrap: bool = False) -> str:
    if wrap:
        text = "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in text.splitlines())
    text = text.removesuffix("\n")
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"


def link(label: str, url: str | None) -> str:
    return f"[{label}]({quote(url, safe=':/?#&=%')})" if url else ""


def table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
