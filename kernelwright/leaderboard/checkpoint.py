"""Saves a stateful policy's attributes with each row, so that a resumed evaluation meets the same policy."""

from __future__ import annotations

import hashlib
import inspect
import io
import logging
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kernelwright.leaderboard.episode import Episode
from kernelwright.leaderboard.results import Row

log = logging.getLogger(__name__)

_SUFFIX = ".v1.pickle"


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        return "environment" if isinstance(value, Episode) else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, _: Any) -> None:
        """An environment lasts for one run, so one that the policy kept is of no further use."""


class Checkpoints:
    """They lie in our own home, never beside the results: loading a stranger's pickle would run their code."""

    def __init__(self, policy: object, folder: Path) -> None:
        owner = getattr(policy, "__self__", policy)
        self._state: dict[str, Any] | None = None if inspect.isroutine(owner) else getattr(owner, "__dict__", None)
        self._folder = folder

    def save(self, rows: Sequence[Row]) -> None:
        """Call it before the last row is written: then a kill leaves the state that goes with the file."""
        if not self._state:
            return
        data = io.BytesIO()
        try:
            _Pickler(data).dump(self._state)
        except Exception as error:
            log.warning("--resume will not restore the policy's attributes, which cannot be pickled: %s", error)
            self._state = None
            return
        self._path(rows).write_bytes(data.getvalue())
        for stale in set(self._folder.glob(f"*{_SUFFIX}")) - {self._path(rows), self._path(rows[:-1])}:
            stale.unlink()

    def restore(self, rows: Sequence[Row]) -> None:
        if self._state is None or not rows:
            return
        try:
            self._state.update(_Unpickler(io.BytesIO(self._path(rows).read_bytes())).load())
        except Exception as error:
            if self._state:
                log.warning("The policy starts afresh: its attributes could not be restored (%s).", error)

    def _path(self, rows: Sequence[Row]) -> Path:
        last = [(row.name, row.run, row.command) for row in rows[-1:]]
        return self._folder / f"{len(rows)}-{hashlib.sha256(ascii(last).encode()).hexdigest()[:12]}{_SUFFIX}"
