"""Reading users' text files, and the folder that holds our state."""

from __future__ import annotations

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from kernelwright.common.limits import limit
from kernelwright.errors import InputError, SetupError


def read_text(path: Path, what: str, limit_name: str = "SOURCE_BYTES") -> str:
    """The text of a file as people save it: with a BOM, CRLF, UTF-16 or Windows-1252."""
    most = limit(limit_name)
    try:
        with path.open("rb") as file:
            data = file.read(most.value + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > most.value:
        raise InputError(f"The {what} {path} is over {most}.", most.hint)
    text = _decode(data)
    if text is None or "\0" in text:
        raise InputError(f"The {what} {path} is not text.", "Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def _decode(data: bytes) -> str | None:
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode()
    from charset_normalizer import from_bytes

    encodings = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"] if b"\0" in data else ["cp1252", "latin_1"]
    match = from_bytes(data, cp_isolation=encodings, threshold=10.0, preemptive_behaviour=False).best()
    return None if match is None else str(match)


def write_whole(path: Path, text: str) -> None:
    """A reader finds the old file or the new one, even if we are killed or the disk fills."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def home(*parts: str) -> Path:
    """A folder under $KERNELWRIGHT_HOME, made if needed."""
    root = Path(os.environ.get("KERNELWRIGHT_HOME") or ".kernelwright").expanduser().absolute()
    folder = root.joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot create {folder}: {error.strerror}.", "Set KERNELWRIGHT_HOME to a folder that you can write."
        ) from None
    return folder


def safe_name(text: str) -> str:
    """`text` as one harmless path component."""
    return re.sub(r"[^\w.-]+", "_", text).strip(".")[:100] or "_"
