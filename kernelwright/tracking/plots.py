"""A run in three pictures."""

from __future__ import annotations

import io
import itertools
from collections.abc import Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from kernelwright.kernel.figures import time_of
from kernelwright.kernel.results import Measurement, Trial
from kernelwright.tracking.record import Record
from kernelwright.tracking.wording import status_of

_BLUE, _GREY = "#1f6fb2", "#8b949e"
_COLOURS = {"improved": "#b7e4c7", "unchanged": "#e6e9ed", "rejected": "#f8c9c4"}
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}
_MAX_KNOBS, _MAX_TICKS, _MAX_CANDIDATES = 8, 8, 60


def plots(record: Record) -> dict[str, bytes]:
    """PNG images by name. One that would be empty is left out."""
    with rc_context(_STYLE):
        figures = {"progress": _progress(record), "knobs": _knobs(record), "family": _family(record)}
        return {name: _png(figure) for name, figure in figures.items() if figure}


def _progress(record: Record) -> Figure | None:
    rows = [row for trial in record.trials if trial.sweep for row in trial.sweep.measurements]
    points = [(n, row.time_ms) for n, row in enumerate(rows, 1) if row.status == "ok" and row.time_ms]
    if not points:
        return None
    figure = _figure(8, 3.4)
    axes = figure.add_subplot(title="Best time against evaluations", xlabel="evaluations")
    steps, times = zip(*points, strict=True)
    axes.plot(steps, times, ".", color=_GREY, label="each configuration")
    axes.step(steps, list(itertools.accumulate(times, min)), where="post", color=_BLUE, label="best so far")
    if record.result.baseline_ms:
        axes.axhline(record.result.baseline_ms, color="#c0392b", linestyle=":", label="baseline")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _time_axis(axes, [*times, record.result.baseline_ms or times[0]])
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    figure.subplots_adjust(right=0.78)
    return figure


def _knobs(record: Record) -> Figure | None:
    """The winner's; or, if it has none that vary, those of the candidate with the longest sweep."""
    swept = [(trial, rows) for trial in record.trials if _varied(rows := _timed_rows(trial))]
    if not swept:
        return None
    trial, rows = max(swept, key=lambda pair: (pair[0].candidate.name == record.result.best_candidate, len(pair[1])))
    knobs = _varied(rows)[:_MAX_KNOBS]
    across = min(len(knobs), 4)
    down = -(-len(knobs) // across)
    figure = _figure(8, 3 * down)
    figure.suptitle(f"The effect of each knob in {_printable(trial.candidate.name)}. The line joins each value's best.")
    for place, knob in enumerate(knobs, 1):
        axes = figure.add_subplot(down, across, place, xlabel=_printable(knob))
        values = sorted({row.values[knob] for row in rows}, key=lambda value: (isinstance(value, str), value))
        points = [(values.index(row.values[knob]), row.time_ms or 0.0) for row in rows]
        axes.plot(*zip(*points, strict=True), ".", color=_GREY)
        axes.plot([min(time for at, time in points if at == n) for n in range(len(values))], color=_BLUE)
        ticks = range(0, len(values), -(-len(values) // _MAX_TICKS))
        axes.set_xticks(ticks, [_printable(str(values[n]))[:10] for n in ticks], rotation=45 if across > 2 else 0)
        _time_axis(axes, [time for _, time in points], labelled=(place - 1) % across == 0)
    return figure


def _family(record: Record) -> Figure | None:
    trials = record.trials[:_MAX_CANDIDATES]
    if not trials:
        return None
    places = _tree_places(trials)
    width, height = (1 + max(sizes) for sizes in zip(*places.values(), strict=True))
    figure = Figure(figsize=(max(8, 1.9 * width), 0.9 + 0.62 * height))
    axes = figure.add_axes((0, 0, 1, 1 - 0.4 / figure.get_figheight()), title="The candidates' family tree")
    axes.set(xlim=(-0.55, max(width, 2) - 0.45), ylim=(height - 0.3, -0.7))
    axes.set_axis_off()
    for trial in trials:
        name, (x, y) = trial.candidate.name, places[trial.candidate.name]
        if parent := places.get(trial.candidate.parent or ""):
            axes.add_line(Line2D([parent[0], x - 0.5, x - 0.5, x], [parent[1], parent[1], y, y], color=_GREY))
        is_best = name == record.result.best_candidate
        box = {"boxstyle": "round,pad=0.4", "fc": _COLOURS[status_of(trial)], "ec": "black" if is_best else "none"}
        outcome = trial.verdict.reason or time_of(trial.time_ms) or "right"
        axes.text(
            x, y, f"{_printable(name)[:24]}\n{outcome}{', best' if is_best else ''}", ha="center", va="center", bbox=box
        )
    return figure


def _tree_places(trials: Sequence[Trial]) -> dict[str, tuple[int, int]]:
    """Each candidate's generation and row. A first child shares its parent's row."""
    names = [trial.candidate.name for trial in trials]
    children: dict[str | None, list[str]] = {}
    for n, trial in enumerate(trials):
        parent = trial.candidate.parent
        children.setdefault(parent if parent in names[:n] else None, []).append(names[n])
    places: dict[str, tuple[int, int]] = {}

    def lay_out(parent: str | None, depth: int, row: int) -> int:
        for name in children.get(parent, ()):
            places[name] = depth, row
            row = max(row + 1, lay_out(name, depth + 1, row))
        return row

    lay_out(None, 0, 0)
    return places


def _timed_rows(trial: Trial) -> list[Measurement]:
    return [row for row in trial.sweep.measurements if row.status == "ok" and row.time_ms] if trial.sweep else []


def _varied(rows: Sequence[Measurement]) -> list[str]:
    return [knob for knob in (rows[0].values if rows else ()) if len({row.values[knob] for row in rows}) > 1]


def _figure(width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height))
    # Fixed margins: a layout engine draws everything twice.
    figure.subplots_adjust(0.1, 0.6 / height, 0.98, 1 - 0.45 / height, wspace=0.1, hspace=0.35)
    return figure


def _time_axis(axes: Axes, times: Sequence[float], labelled: bool = True) -> None:
    if max(times) > 5 * min(times):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(times) < 200 * min(times) else (1,)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}" if labelled else ""))
    axes.set_ylabel("time (ms)" if labelled else "")


def _printable(text: str) -> str:
    """The bundled font lacks most scripts."""
    return text.encode("ascii", "replace").decode()


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()
