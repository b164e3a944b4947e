"""The macros and types of the headers that -I finds, for reading a signature without the system's headers."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from kernelwright.kernel.source import INCLUDE, find_header, read_source, without_comments
from kernelwright.languages.reach import Reach
from kernelwright.sandbox.policy import BuildSettings

_MAX_CHARACTERS = 2**20
"""Past this it is a library, whose types no script could make."""


def with_project_headers(code: str, settings: BuildSettings) -> str:
    """`code` with those headers written in, each once and less its functions. Forced includes come first."""
    folders, seen, size = settings.folders("-I"), set[Path](), 0

    def contents(header: Path) -> str:
        nonlocal size
        if header in seen or size > _MAX_CHARACTERS:
            return ""
        seen.add(header)
        text = _declarations(header, header.stat().st_mtime_ns)
        size += len(text)
        return f"{INCLUDE.sub(written_in, text)}\n"

    def written_in(include: re.Match[str]) -> str:
        header = find_header(include[1], folders)
        return contents(header) if header else include[0]

    forced = "".join(contents(header) for header in settings.forced_includes if header.is_file())
    return forced + (INCLUDE.sub(written_in, without_comments(code)) if folders else code)


@functools.lru_cache(maxsize=256)
def _declarations(header: Path, modified: int) -> str:
    text = without_comments(read_source(header, language="c", is_included=True).text)
    reach = Reach(text, "")
    return reach.without(declaration for declaration in reach.all if declaration.is_function and declaration.body)
