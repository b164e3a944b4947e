"""`kernelwright leaderboard`."""

from __future__ import annotations

import functools
import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelwright.cli import common
from kernelwright.errors import InputError

if TYPE_CHECKING:
    from kernelwright.leaderboard.ranking import Board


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
    script: Annotated[
        str | None,
        typer.Option(
            "--run",
            metavar="'SCRIPT FLAGS'",
            help="First evaluate this policy into the first file, as a Prefect flow that lands in MLflow.",
        ),
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    as_json: common.Json = False,
) -> None:
    """Validate and rank the result files of policies."""
    with common.reporting_errors(as_json):
        from kernelwright.leaderboard import ranking, tables

        if markdown and as_json:
            raise InputError("--markdown and --json do not go together.", "Choose one.")
        rank = functools.partial(ranking.rank, results, dataset, budget, runs, validate)
        board = rank() if script is None else _evaluate(script, results[0], rank)
    if as_json:
        common.print_json(asdict(board))
    elif markdown:
        print(tables.as_markdown(board))
    else:
        tables.show(board)
    raise typer.Exit(1 if any(entry.status == "invalid" for entry in board.entries) else 0)


def _evaluate(script: str, results: Path, rank: Callable[[], Board]) -> Board:
    from kernelwright.flows.server import prefect_server

    hint = "Give the policy's file and its flags, as in --run 'my_policy.py --n=2'."
    try:
        words = shlex.split(script)
    except ValueError as error:
        raise InputError(f"Cannot read --run {script!r}: {error}.", hint) from None
    if not (words and Path(words[0]).is_file()):
        raise InputError(f"--run {script!r} does not start with a file.", hint)
    with prefect_server():
        from kernelwright.flows.leaderboard import evaluation_flow

        return evaluation_flow(words, results, rank)
