"""The macros and types of the headers that -I finds, for reading a signature without the system's headers."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from kernelwright.errors import InputError
from kernelwright.kernel.source import INCLUDE, find_header, read_source, without_comments
from kernelwright.languages.reach import Reach
from kernelwright.sandbox.policy import BuildSettings

_MAX_CHARACTERS = 400_000
"""A header that leads to more is a library's, whose types no script could make."""


class _LibraryError(Exception):
    """A header leads to too much."""


def with_project_headers(code: str, settings: BuildSettings) -> str:
    """`code` with those headers written in, each once and less its functions. Forced includes come first."""
    folders, sizes = settings.folders("-I"), dict[Path, int]()

    def contents(header: Path | None) -> str:
        if header is None or header in sizes:
            return ""
        text = _declarations(header, header.stat().st_mtime_ns)
        sizes[header] = len(text)
        if sum(sizes.values()) > _MAX_CHARACTERS:
            raise _LibraryError
        return INCLUDE.sub(lambda include: contents(find_header(include[1], folders)), text) + "\n"

    def whole_or_nothing(header: Path | None) -> str:
        count = len(sizes)
        try:
            return contents(header)
        except (_LibraryError, InputError, OSError):
            while len(sizes) > count:
                sizes.popitem()
            return ""

    forced = "".join(map(whole_or_nothing, settings.forced_includes))
    return forced + INCLUDE.sub(
        lambda include: whole_or_nothing(find_header(include[1], folders)), without_comments(code)
    )


@functools.lru_cache(maxsize=256)
def _declarations(header: Path, modified: int) -> str:
    text = without_comments(read_source(header, language="c", is_included=True).text)
    if len(text) <= _MAX_CHARACTERS:
        reach = Reach(text, "")
        text = reach.without(declaration for declaration in reach.all if declaration.is_function and declaration.body)
    return re.sub(r"[ \t]{2,}", " ", text)
