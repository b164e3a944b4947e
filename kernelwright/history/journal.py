"""A mapping that appends each entry to a file of JSON lines, after one line with the version."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from kernelwright.common.stored import from_json, require_version, restore, to_json
from kernelwright.errors import InputError

log = logging.getLogger(__name__)

VERSION = 1
T = TypeVar("T")


class Journal:
    """A line that was cut short is dropped. One that a full disk refuses is written with the next."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, Any] = {}
        self._whole_bytes = 0
        self._unwritten = b""
        self._is_stuck = False
        self._read()
        if not self._whole_bytes:
            self._unwritten = _line({"version": VERSION})

    def get(self, key: str, kind: type[T]) -> T:
        return restore(kind, self.entries[key], self.path)

    def add(self, key: str, value: Any) -> None:
        line = _line({"key": key, "value": value})
        self.entries[key] = from_json(line)["value"]
        self._unwritten += line
        try:
            self._write()
        except OSError as error:
            if not self._is_stuck:
                log.warning("cannot write %s for now: %s", self.path, error.strerror)
            self._is_stuck = True

    def flush(self) -> None:
        """A last try, for lines that a full disk refused."""
        if self._is_stuck:
            with suppress(OSError):
                self._write()

    def _write(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.truncate(file.seek(self._whole_bytes))
            file.write(self._unwritten)
        self._whole_bytes, self._unwritten = self._whole_bytes + len(self._unwritten), b""
        self._is_stuck = False

    def _read(self) -> None:
        lines = self.path.read_bytes().splitlines(keepends=True) if self.path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                entry = from_json(line) if line.strip() else None
                if entry is not None and number > 1:
                    self.entries[entry["key"]] = entry["value"]
            except (ValueError, TypeError, KeyError):
                if number == len(lines):
                    return
                raise InputError(f"{self.path} is damaged at line {number}.", "Record or run it anew.") from None
            if number == 1:
                require_version(entry, VERSION, self.path)
            self._whole_bytes += len(line)
            self._unwritten = b"" if line.endswith(b"\n") else b"\n"


class JournalMapping(MutableMapping[str, T], Generic[T]):
    """A journal whose values are all of one kind."""

    def __init__(self, path: Path, kind: type[T]) -> None:
        self.journal, self._kind = Journal(path), kind

    def __getitem__(self, key: str) -> T:
        return self.journal.get(key, self._kind)

    def __setitem__(self, key: str, value: T) -> None:
        self.journal.add(key, value)

    def __delitem__(self, key: str) -> None:
        raise TypeError("a journal only grows")

    def __iter__(self) -> Iterator[str]:
        return iter(self.journal.entries)

    def __len__(self) -> int:
        return len(self.journal.entries)


def _line(value: Any) -> bytes:
    return to_json(value).encode() + b"\n"
