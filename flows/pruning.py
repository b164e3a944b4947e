"""Keeps the folders of past runs within a size. MLflow holds their results."""

from __future__ import annotations

import logging
import shutil
from contextlib import suppress
from pathlib import Path

from kernelwright.common.files import home
from kernelwright.tracking.outbox import waiting_runs

log = logging.getLogger(__name__)


def prune_runs(max_mb: int, keep: str) -> None:
    """Oldest first. A run that is under way, or that MLflow has yet to take, stays."""
    spared = {keep, *waiting_runs(), *(path.name for path in home("running").iterdir())}
    with suppress(FileNotFoundError):  # another run is pruning
        sizes = {path: _bytes_in(path) for path in sorted(home("runs").iterdir(), key=lambda p: p.stat().st_mtime)}
        excess = sum(sizes.values()) - max_mb * 2**20
        for path, size in sizes.items():
            if excess > 0 and path.name not in spared:
                shutil.rmtree(path, ignore_errors=True)
                log.info("removed the folder of run %s, to stay within cache_mb", path.name)
                excess -= size


def _bytes_in(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))
