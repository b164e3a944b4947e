"""`kernelwright leaderboard`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from kernelwright.cli import common
from kernelwright.errors import InputError


def leaderboard(
    results: Annotated[list[Path], typer.Argument(help="Result files, or folders of them.")],
    dataset: Annotated[
        str | None,
        typer.Option("--test_dataset", "--test-dataset", metavar="FOLDER", help="By default, that of most entries."),
    ] = None,
    budget: Annotated[int | None, typer.Option(min=1, help="By default, that of most entries.")] = None,
    runs: Annotated[
        int | None, typer.Option("--n", min=1, help="The runs per benchmark that make an entry complete.")
    ] = None,
    validate: Annotated[bool, typer.Option("--validate/--novalidate", help="Replay every row.")] = True,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    as_json: common.Json = False,
) -> None:
    """Validate and rank the result files of policies."""
    with common.reporting_errors(as_json):
        from kernelwright.leaderboard import ranking, tables

        if markdown and as_json:
            raise InputError("--markdown and --json do not go together.", "Choose one.")
        board = ranking.rank(results, dataset, budget, runs, validate)
    if as_json:
        common.print_json(asdict(board))
    elif markdown:
        print(tables.as_markdown(board))
    else:
        tables.show(board)
    raise typer.Exit(1 if any(entry.status == "invalid" for entry in board.entries) else 0)
