"""Headers that `-I` leads to. Unlike local ones, they are no part of a source's text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kernelwright.common.files import read_text
from kernelwright.errors import InputError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.listing import listing_of
from kernelwright.sandbox.policy import BuildSettings

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]', re.MULTILINE)
_OF_FILES = re.compile(r"(?m)^[ \t]*#[ \t]*(?:include|pragma[ \t]+once)\b.*")
_MAX_HEADER_BYTES, _MAX_IMPORTED_CHARACTERS = 300_000, 12_000
"""More is a library, which a model knows by its name or not at all."""


def headers_found(text: str, folders: Sequence[Path]) -> list[Path]:
    found = dict[Path, None]()
    pending: list[tuple[bytes, list[Path]]] = [(text.encode(errors="replace"), [])]
    while pending:
        contents, beside = pending.pop()
        for name in _INCLUDE.findall(contents):
            with suppress(OSError, ValueError):
                places = (folder / name.decode() for folder in (*beside, *folders))
                header = next((place.resolve() for place in places if place.is_file()), None)
                if header and header not in found:
                    found[header] = None
                    pending.append((header.read_bytes(), [header.parent]))
    return list(found)


def imported_by(kernel: Kernel, settings: BuildSettings) -> str:
    """Their macros, types and functions that the entry point reaches."""
    headers, room = "", _MAX_HEADER_BYTES
    for path in headers_found(kernel.code, settings.folders("-I")):
        with suppress(OSError, InputError):
            if (room := room - path.stat().st_size) > 0:
                headers += _OF_FILES.sub("", read_text(path, "header")) + "\n"
    if not headers:
        return ""
    listing, last = listing_of(headers + kernel.code, kernel.name), headers.count("\n")
    count = next((index for index, origin in enumerate(listing.origins) if origin > last), 0)
    text = "\n".join(listing.lines[:count])
    return text.strip() if len(text) <= _MAX_IMPORTED_CHARACTERS else ""
