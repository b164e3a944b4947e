"""Answers from a recording, with no model and no network."""

from __future__ import annotations

import difflib
from dataclasses import replace
from pathlib import Path

from kernelwright.common.redaction import redact
from kernelwright.errors import RecordingEndedError, ReplayMismatchError
from kernelwright.models.exchange import Reply, Request
from kernelwright.models.former import was_asked_as
from kernelwright.models.recording import exchange_path, read_exchange

_MAX_DIFF_LINES = 60


class ReplayModel:
    """Answers from a recording."""

    def __init__(self, recording: Path, strict: bool) -> None:
        """Unless `strict`, the prompt is ignored: a reply is found by its place, and names its own parent."""
        self._recording, self._strict = recording, strict

    def ask(self, request: Request) -> Reply:
        path = exchange_path(self._recording, request.place)
        if not path.is_file():
            kind = ReplayMismatchError if self._strict else RecordingEndedError
            raise kind(f"The recording {self._recording} has no reply for {request.place.kernel}, {request.place}.")
        recorded = read_exchange(path)
        before, now = recorded.request.transcript, redact(request.transcript)
        if self._strict and before != now and not was_asked_as(before, request):
            diff = list(difflib.unified_diff(before.split("\n"), now.split("\n"), "recorded", "asked", lineterm=""))
            raise ReplayMismatchError(
                f"The prompt differs from the one in {path}:\n" + "\n".join(diff[:_MAX_DIFF_LINES]),
                "If the change is meant, record again.",
            )
        return replace(recorded.reply, parent=recorded.reply.parent or recorded.request.parent, replayed=True)
