"""Words of the commands that we print or run."""

from __future__ import annotations

import os


def path_word(path: str | os.PathLike[str]) -> str:
    """A path that no program takes for an option, or for a file of options. It is not yet quoted for a shell."""
    word = os.fspath(path)
    return f"./{word}" if word.startswith(("-", "@")) else word
