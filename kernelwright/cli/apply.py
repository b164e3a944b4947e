"""`kernelwright apply`."""

from __future__ import annotations

from typing import Annotated

import typer

from kernelwright.cli import common


def apply(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or `last`.")],
    kernel: Annotated[str | None, typer.Option(metavar="NAME", help="Only this kernel of the run.")] = None,
    as_json: common.Json = False,
) -> None:
    """Patch your files with a run's result, unless they have changed since."""
    with common.reporting_errors(as_json, patched=[]):
        from kernelwright.api.applying import apply_run
        from kernelwright.cli.progress import printable

        patched = apply_run(run, kernel)
    if as_json:
        common.print_json({"patched": list(map(str, patched))})
    else:
        print("\n".join(printable(f"Patched {path}") for path in patched) or "It has been applied already.")
