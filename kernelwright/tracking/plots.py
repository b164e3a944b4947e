"""A run in pictures."""

from __future__ import annotations

import io
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from kernelwright.kernel.figures import number_of, time_of
from kernelwright.kernel.results import Measurement, Trial
from kernelwright.tracking.record import Record
from kernelwright.tracking.sections.roofline import roofs_of
from kernelwright.tracking.shapes import name_of, shapes_of, variant_name, volumes_of
from kernelwright.tracking.wording import status_of

_BLUE, _GREY = "#1f6fb2", "#8b949e"
_COLOURS = {"improved": "#b7e4c7", "unchanged": "#e6e9ed", "rejected": "#f8c9c4"}
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}
_MAX_KNOBS, _MAX_TICKS, _MAX_CANDIDATES = 8, 8, 60
_MIN_GAP = 0.025


def plots(record: Record) -> dict[str, bytes]:
    """PNG images by name. One that would be empty is left out."""
    with rc_context(_STYLE):
        figures = {"speedup": _speedup(record), "progress": _progress(record), "knobs": _knobs(record)}
        figures |= {"family": _family(record), "roofline": _roofline(record)}
        return {name: _png(figure) for name, figure in figures.items() if figure}


def _speedup(record: Record) -> Figure | None:
    if not (shapes := shapes_of(record.result)):
        return None
    volumes = volumes_of(shapes)
    ordered = sorted(zip(volumes, shapes, strict=True), key=lambda pair: pair[0])
    places = _size_places(sorted(volumes))
    by_variant: dict[str, list[int]] = {}
    for n, (_, shape) in enumerate(ordered):
        by_variant.setdefault(variant_name(shape.best_candidate, shape.best_params), []).append(n)
    speedups = [shape.speedup for _, shape in ordered]
    lows, highs = zip(*(shape.speedup_interval for _, shape in ordered), strict=True)
    labels = [name_of(shape) for _, shape in ordered]
    is_crowded = max(map(len, labels)) > 90 * min(after - before for before, after in itertools.pairwise(places))
    below = 0.6 + (0.05 * min(40, max(map(len, labels))) if is_crowded else 0) + 0.2 * len(by_variant)
    figure = _figure(8, 2.9 + below)
    figure.subplots_adjust(bottom=below / figure.get_figheight())
    axes = figure.add_subplot(title="Speedup against size, with its interval", ylabel="speedup over the original")
    axes.axhline(1, color="#c0392b", linestyle=":")
    axes.plot(places, speedups, color=_GREY, linewidth=1)
    axes.vlines(places, lows, highs, color=_GREY, linewidth=2)
    for (variant, chosen), marker in zip(by_variant.items(), itertools.cycle("osD^v")):
        points = [(places[n], speedups[n]) for n in chosen]
        axes.plot(*zip(*points, strict=True), marker, label=_printable(variant)[:110])
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(places, labels, **slant)
    _value_axis(axes, [1, *speedups], lambda value: f"{number_of(value, 4)}x")
    figure.legend(frameon=False, loc="lower left", bbox_to_anchor=(0.08, 0))
    return figure


def _roofline(record: Record) -> Figure | None:
    """Only where the arithmetic was counted: without that, there is no intensity to put a point at."""
    if not ((roofs := roofs_of(record)) and roofs.flops and roofs.bytes_per_second):
        return None
    intensity, peak = roofs.flops / roofs.bytes_moved, roofs.flops_per_second or math.inf
    marks = [intensity, *([peak / roofs.bytes_per_second] if roofs.flops_per_second else [])]
    xs = [min(marks) / 10, *sorted(marks), max(marks) * 10]
    roof = [min(x * roofs.bytes_per_second, peak) / 1e9 for x in xs]
    figure = _figure(8, 3.4)
    axes = figure.add_subplot(title="Roofline", xlabel="FLOP for each byte", ylabel="GFLOP/s", xscale="log")
    axes.plot(xs, roof, color=_GREY, label="measured roof" if roofs.flops_per_second else "bandwidth roof")
    rates = {name: roofs.flops / ms / 1e6 for name, ms in roofs.times_ms.items()}
    for (name, rate), marker in zip(rates.items(), itertools.cycle("s^o")):
        axes.plot(intensity, rate, marker, label=name)
    _value_axis(axes, [*roof, *rates.values()], number_of)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number_of(value)))
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    figure.subplots_adjust(right=0.78)
    return figure


def _size_places(volumes: Sequence[int]) -> list[float]:
    """From 0 to 1: on a logarithmic scale, or evenly if that would put two shapes on one spot."""
    logs = list(map(math.log, volumes))
    if min(after - before for before, after in itertools.pairwise(logs)) <= _MIN_GAP * (logs[-1] - logs[0]):
        logs = list(range(len(volumes)))
    return [(log - logs[0]) / (logs[-1] - logs[0]) for log in logs]


def _at_nominal(record: Record) -> str:
    """The other pictures show one shape."""
    return next((f" at {workload.name}" for workload in record.workloads if workload.is_nominal), "")


def _progress(record: Record) -> Figure | None:
    rows = [row for trial in record.trials if trial.sweep for row in trial.sweep.measurements]
    points = [(n, row.time_ms) for n, row in enumerate(rows, 1) if row.status == "ok" and row.time_ms]
    if not points:
        return None
    figure = _figure(8, 3.4)
    axes = figure.add_subplot(title=f"Best time against evaluations{_at_nominal(record)}", xlabel="evaluations")
    steps, times = zip(*points, strict=True)
    axes.plot(steps, times, ".", color=_GREY, label="each configuration")
    axes.step(steps, list(itertools.accumulate(times, min)), where="post", color=_BLUE, label="best so far")
    nominal = (shape for shape, w in zip(shapes_of(record.result), record.workloads, strict=False) if w.is_nominal)
    if baseline_ms := next((shape.baseline_ms for shape in nominal), record.result.baseline_ms):
        axes.axhline(baseline_ms, color="#c0392b", linestyle=":", label="baseline")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _time_axis(axes, [*times, baseline_ms or times[0]])
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    figure.subplots_adjust(right=0.78)
    return figure


def _knobs(record: Record) -> Figure | None:
    """The winner's; or, if it has none that vary, those of the candidate with the longest sweep."""
    swept = [(trial, rows) for trial in record.trials if _varied(rows := _timed_rows(trial))]
    if not swept:
        return None
    trial, rows = max(swept, key=lambda pair: (pair[0].candidate.name in _shipped(record), len(pair[1])))
    knobs = _varied(rows)[:_MAX_KNOBS]
    across = min(len(knobs), 4)
    down = -(-len(knobs) // across)
    figure = _figure(8, 3 * down)
    subject = _printable(trial.candidate.name) + _at_nominal(record)
    figure.suptitle(f"The effect of each knob in {subject}. The line joins each value's best.")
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
        is_best = name in _shipped(record)
        box = {"boxstyle": "round,pad=0.4", "fc": _COLOURS[status_of(trial)], "ec": "black" if is_best else "none"}
        outcome = trial.verdict.reason or time_of(trial.time_ms) or "right"
        if trial.shapes and trial.verdict.accepted and trial.time_ms:
            outcome = f"won {sum(part.won for part in trial.shapes)} of {len(trial.shapes)}"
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


def _shipped(record: Record) -> set[str | None]:
    return {record.result.best_candidate, *(branch.candidate for branch in record.result.dispatch)}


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
    scale, unit = (1e3, "s") if max(times) >= 1e3 else (1, "ms")
    _value_axis(axes, times, lambda ms: number_of(ms / scale, 4) if labelled else "")
    axes.set_ylabel(f"time ({unit})" if labelled else "")


def _value_axis(axes: Axes, values: Sequence[float], label: Callable[[float], str]) -> None:
    if max(values) > 5 * min(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(values) < 200 * min(values) else (1,)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))


def _printable(text: str) -> str:
    """The bundled font lacks most scripts."""
    return text.encode("ascii", "replace").decode()


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()
