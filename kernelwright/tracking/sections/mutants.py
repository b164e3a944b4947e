"""The deliberate mistakes that the tests missed, each at its line of the user's own files."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from kernelwright.tracking.record import Record

_DESCRIPTION = re.compile(r"line (\d+), (.*?): (.*)", re.DOTALL)
_DIRECTIVE = re.compile(r'#line (\d+)(?: "(.*)")?')


@dataclass(frozen=True)
class Survivor:
    """One line, as it is written and as it was broken."""

    place: str
    kind: str
    written: str
    broken: str


def survivors_of(record: Record) -> list[Survivor]:
    """In the order of the source."""
    lines, name = record.original.split("\n"), Path(record.settings.get("source", f"original{record.suffix}")).name
    found = []
    for description in record.mutation.survivors if record.mutation else ():
        if (match := _DESCRIPTION.fullmatch(description)) and 0 < (number := int(match[1])) <= len(lines):
            place = _place(lines[: number - 1], name)
            found.append((number, Survivor(place, match[2], lines[number - 1].strip(), match[3])))
        else:
            found.append((0, Survivor("", "", "", description)))
    return [survivor for _, survivor in sorted(found, key=lambda pair: pair[0])]


def _place(before: list[str], name: str) -> str:
    """Of the line after these. Headers are folded into the source, between `#line` directives."""
    number = 1
    for line in before:
        directive = _DIRECTIVE.fullmatch(line)
        number, name = (int(directive[1]), directive[2] or name) if directive else (number + 1, name)
    return f"{name}:{number}"
