"""What a served run is called. Prefect does not say whether it made a name up, so its own words tell."""

from __future__ import annotations

import re
from importlib.resources import files

_SUGGESTED = re.compile(
    r"(?:Awesome|Ergonomic|Fantastic|Generic|Gorgeous|Handcrafted|Handmade|Incredible|Intelligent|Licensed|Practical"
    r"|Refined|Rustic|Sleek|Small|Tasty|Unbranded)-[A-Z][\w -]{1,5}"
)
"""What the form's Run Name holds before anything is typed."""


def run_name(given: str, about: str) -> str:
    """A name that was typed stays. One like the form's suggestions may have been, so it stays in brackets."""
    if _SUGGESTED.fullmatch(given):
        return f"{about} ({given})"
    first, _, last = given.partition("-")
    is_the_servers = last in _words("animal") and first in _words("")
    return about if is_the_servers else given


def _words(kind: str) -> set[str]:
    """Of the lists that Prefect's server draws names from."""
    lists = (file for file in files("coolname.data").iterdir() if re.fullmatch(rf"{kind}\w*\.txt", file.name))
    return {line.strip() for file in lists for line in file.read_text("utf-8").splitlines()} - {""}
