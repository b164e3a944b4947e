"""Keeps what has been built, by what it was built from. Workers may read it, and only we write it."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from kernelwright.common.disk import disk_errors
from kernelwright.common.files import home
from kernelwright.common.locks import take
from kernelwright.sandbox.policy import MIB

_CACHE_BYTES = 2048 * MIB
_IN_USE_SECONDS = 3600


def kept(kind: str, recipe: object, make: Callable[[Path], None]) -> Path:
    """The folder that `make` filled for this recipe, now or earlier. Whoever else wants it meanwhile waits."""
    root = home("cache", "python", "extensions")
    folder = root / f"{kind}-{hashlib.sha256(repr(recipe).encode(errors='replace')).hexdigest()[:32]}"
    if not folder.exists():
        lock = folder.with_suffix(".lock")
        with disk_errors(), take(lock), tempfile.TemporaryDirectory(dir=root) as draft:
            try:
                if not folder.exists():
                    (made := Path(draft, "made")).mkdir()
                    make(made)
                    made.rename(folder)
            finally:
                lock.unlink(missing_ok=True)
        _make_room(root)
    with suppress(OSError):
        os.utime(folder)
    return folder


def kept_headers(texts: Mapping[str, str]) -> Path:
    """A folder with these files."""

    def write(folder: Path) -> None:
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(f"{text}\n")

    return kept("headers", sorted(texts.items()), write)


def _make_room(root: Path) -> None:
    """Those that were used longest ago go first."""
    room = _CACHE_BYTES
    with suppress(OSError):
        for used, folder in sorted(((f.stat().st_mtime, f) for f in root.iterdir() if f.is_dir()), reverse=True):
            room -= sum(file.stat().st_size for file in folder.iterdir())
            if room < 0 and time.time() - used > _IN_USE_SECONDS:
                shutil.rmtree(folder)
