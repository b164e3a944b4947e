"""A board as tables, for the terminal and as Markdown."""

from __future__ import annotations

import re

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kernelwright.kernel.figures import number_of
from kernelwright.leaderboard.ranking import Board, Entry
from kernelwright.leaderboard.scores import CONFIDENCE

Cells = list[list[str]]
"""The first row is the header."""

_MARKS = {"incomplete": "incomplete", "other_terms": "other terms", "invalid": "invalid"}
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_UNLIMITED_WIDTH = 10_000


def as_markdown(board: Board) -> str:
    parts = [_escaped(_caption(board)), *map(_markdown_table, _tables(board))]
    parts += ["\n".join(f"- {_escaped(note)}" for note in notes)] if (notes := _notes(board)) else []
    return "\n\n".join(parts)


def show(board: Board) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH
    console.print(Text(_printable(_caption(board))))
    for header, *rows in _tables(board):
        table = Table(*(Column(Text(_printable(title)), overflow="fold") for title in header), box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*(Text(_printable(cell)) for cell in row))
        console.print(table)
    for note in _notes(board):
        console.print(Text(_printable(note)))


def _caption(board: Board) -> str:
    checked = "Every row is validated." if board.validated else "No row is validated."
    return (
        f"{board.environment} on {board.dataset} ({board.digest}), {board.setting}, "
        f"{board.runs} {'runs' if board.runs > 1 else 'run'} a benchmark. {checked}"
    )


def _tables(board: Board) -> list[Cells]:
    summary = [["Rank", "Entry", "Geometric mean", f"{CONFIDENCE:.0%} interval", "Mean wall time"]]
    summary += map(_summary, board.entries)
    shown = [entry for entry in board.entries if entry.status in ("ranked", "incomplete") and entry.rows]
    details = [["Benchmark", *(entry.name for entry in shown)]]
    details += [[name, *(_number(entry.benchmarks.get(name)) for entry in shown)] for name in board.benchmarks]
    return [summary, details] if shown else [summary]


def _summary(entry: Entry) -> list[str]:
    return [
        str(entry.rank or _MARKS[entry.status]),
        entry.name,
        _number(entry.geometric_mean),
        " to ".join(map(_number, entry.interval)) if entry.interval else "-",
        "-" if entry.mean_walltime is None else f"{number_of(entry.mean_walltime)} s",
    ]


def _notes(board: Board) -> list[str]:
    return [f"Not ranked: {entry.name}. {entry.note}" for entry in board.entries if entry.note]


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _markdown_table(cells: Cells) -> str:
    header, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in cells)
    return "\n".join([header, "|" + "---|" * len(cells[0]), *rows])


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _printable(text))


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
