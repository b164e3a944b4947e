"""Fills a record with what a tournament found, and with the text of the files that its result names."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kernelwright.tracking.record import Record
from kernelwright.workbench.tournament import Tournament


def with_findings(record: Record, tournament: Tournament) -> Record:
    result, kernel = record.result, tournament.kernel
    return replace(
        record,
        environment=tournament.workbench.environment,
        suffix=kernel.source.suffix,
        original=kernel.code,
        best=_text(result.best_source) if result.best_source else tournament.best_code,
        patch=_text(result.patch) if result.patch else "",
        files=_texts(result.files),
        rewrite_files=_texts(path for one in result.right_rewrites for path in (one.source, one.patch) if path),
        tests=tuple(tournament.outcomes),
        trials=tuple(tournament.trials.values()),
        mutation=tournament.score,
        speedups=tuple(filter(None, tournament.speedups)),
        dispatcher_verdict=tournament.dispatcher.verdict if tournament.dispatcher else None,
        profile=tournament.nominal_profile,
    )


def _texts(paths: Iterable[str]) -> dict[str, str]:
    return {Path(path).name: _text(path) for path in paths}


def _text(path: str) -> str:
    """Line ends stay as they are."""
    return Path(path).read_bytes().decode(errors="replace")
