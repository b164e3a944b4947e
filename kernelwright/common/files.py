"""Reading users' text files, and the folder that holds our state."""

from __future__ import annotations

import json
import logging
import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from kernelwright.common.disk import cannot_write
from kernelwright.common.limits import limit, read_within
from kernelwright.errors import InputError

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of every empty file


def read_text(path: Path, what: str, limit_name: str = "SOURCE_BYTES") -> str:
    """The text of a file as people save it: with a BOM, CRLF, UTF-16 or Windows-1252."""
    most = limit(limit_name)
    try:
        with path.open("rb") as file:
            data = read_within(file, most)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > most.value:
        raise InputError(f"The {what} {path} is over {most}.", most.hint)
    text = decode(data)
    if "\0" in text:
        raise InputError(f"The {what} {path} is not text.", "Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text)


def decode(data: bytes) -> str:
    """Nothing is guessed: statistical detectors take a short file with one accent for Chinese, or for no text."""
    from bs4 import UnicodeDammit

    return str(UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"]).unicode_markup)


def write_whole(path: Path, text: str) -> None:
    """A reader finds the old file or the new one, even if we are killed or the disk fills."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def home(*parts: str) -> Path:
    """A folder under $KERNELWRIGHT_HOME, made if needed."""
    root = Path(os.environ.get("KERNELWRIGHT_HOME") or ".kernelwright").expanduser().absolute()
    folder = root.joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from None
    return folder


def safe_name(text: str) -> str:
    """`text` as one harmless path component."""
    return re.sub(r"[^\w.-]+", "_", text).strip(".")[:100] or "_"
