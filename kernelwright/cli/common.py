"""Options and error handling that commands share."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from kernelwright.common.disk import disk_errors
from kernelwright.common.limits import require_sound_limits
from kernelwright.errors import KernelwrightError

Inputs = Annotated[
    Path | None, typer.Option(metavar="SCRIPT", help="An input script. A PyTorch module's get_inputs needs none.")
]
KernelName = Annotated[
    str | None, typer.Option("--kernel", metavar="NAME", help="The entry point, if there are several.")
]
PipelineFile = Annotated[
    Path | None, typer.Option("--file", "-f", help="By default ./pipelines.yaml, or the bundled one.")
]
Seed = Annotated[int | None, typer.Option(min=0, help="Repeats the cases of an earlier verdict.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on stdout.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


@contextmanager
def reporting_errors(as_json: bool, **keys: Any) -> Iterator[None]:
    """Keeps stdout clean while the work runs, and turns our errors into a message and an exit status."""
    try:
        with redirect_stdout(sys.stderr), disk_errors():
            require_sound_limits()
            yield
    except (KernelwrightError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        if as_json:
            print_json({**keys, "error": str(error), **({"detail": str(error)} if "reason" in keys else {})})
        raise typer.Exit(getattr(error, "exit_status", 1)) from None
