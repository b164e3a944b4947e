"""Bundled kernels with their input scripts, and recordings of a model's replies about them."""

from __future__ import annotations

from pathlib import Path

from kernelwright.errors import InputError, suggest

PREFIX = "suite:"
FOLDER = Path(__file__).parent
RECORDINGS = FOLDER / "recordings"


def sources() -> dict[str, Path]:
    """Each kernel's file, by name. Its input script is `inputs.py` beside it."""
    return {path.parent.name: path for path in sorted(FOLDER.glob("*/kernel.*"))}


def locate(name: str) -> tuple[Path, Path]:
    """The source and the input script of `suite:NAME`."""
    name, found = name.removeprefix(PREFIX), sources()
    if name not in found:
        raise InputError(f"The suite has no kernel '{name}'.", suggest(name, found))
    return found[name], found[name].with_name("inputs.py")
