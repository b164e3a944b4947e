"""`kernelwright init`."""

from __future__ import annotations

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from kernelwright.cli import common
from kernelwright.common.disk import cannot_write
from kernelwright.common.shell import path_word
from kernelwright.errors import InputError

_STARTER = Path(__file__).with_name("starter")
_FILES = ("blur.c", "inputs.py", "pipelines.yaml")


def init(folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path()) -> None:
    """Write a starter project: a kernel, an input script and a pipelines.yaml."""
    with common.reporting_errors(as_json=False):
        from kernelwright.common.files import write_whole
        from kernelwright.config import editor_schema

        if taken := [str(folder / name) for name in _FILES if (folder / name).exists()]:
            raise InputError(f"Nothing was written, because of {', '.join(taken)}.", "Name a new folder.")
        texts = {name: (_STARTER / name).read_text() for name in _FILES} | {editor_schema.FILE: editor_schema.text()}
        try:
            for name, text in texts.items():
                write_whole(folder / name, text)
        except OSError as error:
            for name in _FILES:  # or else they would stand in the way of the next try
                with suppress(OSError):
                    (folder / name).unlink()
            raise cannot_write(folder, error) from None
    enter = f"  cd {shlex.quote(path_word(folder))}\n" if folder != Path() else ""
    print(f"Wrote {', '.join(texts)}. Next:\n{enter}  kernelwright run\n  kernelwright up")
