"""Applies a run's patches to the user's files."""

from __future__ import annotations

from pathlib import Path

from kernelwright.common.files import home, safe_name
from kernelwright.errors import InputError, suggest
from kernelwright.history.patch import changes_due, read_patch, write_changes
from kernelwright.history.resume import LAST


def apply_run(run: str, kernel: str | None = None) -> list[Path]:
    """All of them or none. Gives the files that it changed."""
    folder = _run_folder(run)
    kernels = sorted(path for path in folder.iterdir() if path.is_dir())
    chosen = [path for path in kernels if kernel is None or path.name == safe_name(kernel)]
    if kernel and not chosen:
        raise InputError(f"The run {folder.name} has no kernel '{kernel}'.", suggest(kernel, [k.name for k in kernels]))
    patches = {path: patch for path in chosen if (patch := read_patch(path))}
    if not patches:
        raise InputError(
            f"The run {folder.name} has no patch{f' for {kernel}' if kernel else ''}.",
            "Only a result that is `improved` has one, and none from before patches were made.",
        )
    changes: dict[Path, bytes] = {}
    for path, patch in patches.items():
        due = changes_due(path, patch)
        for file in due.keys() & changes.keys():
            raise InputError(
                f"Several kernels of the run patch {file}, and they were not checked together.",
                "Choose one with --kernel NAME, and then tune the others again.",
            )
        changes |= due
    write_changes(changes)
    return list(changes)


def _run_folder(run: str) -> Path:
    known = sorted(home("runs").iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
    if found := next((path for path in known if path.is_dir() and run in (LAST, path.name)), None):
        return found
    hint = suggest(run, [path.name for path in known[:5]]) or "Go to the folder where it ran, or set KERNELWRIGHT_HOME."
    raise InputError(f"There is no run '{run}' in {home('runs')}.", hint)
