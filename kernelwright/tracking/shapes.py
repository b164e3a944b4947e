"""A result with several timed shapes, as rows and sentences."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from kernelwright.kernel.figures import number_of, times_of
from kernelwright.kernel.knobs import Configuration, spelled
from kernelwright.kernel.results import Result, ShapeResult
from kernelwright.kernel.workloads import Workload
from kernelwright.tracking import markdown


def shapes_of(result: Result) -> tuple[ShapeResult, ...]:
    """Empty unless there are several."""
    return result.shapes if len(result.shapes) > 1 else ()


def name_of(shape: ShapeResult) -> str:
    return Workload(shape.shape, shape.sizes).name


def volumes_of(shapes: Sequence[ShapeResult]) -> list[int]:
    """One number for each shape: the product of those of its sizes that differ among the shapes."""
    varied = [sizes for sizes in zip(*(shape.sizes for shape in shapes), strict=False) if len(set(sizes)) > 1]
    return [math.prod(max(1, sizes[n]) for sizes in varied) for n in range(len(shapes))]


def variant_name(candidate: str, params: Configuration) -> str:
    return f"{candidate} with {spelled(params)}" if params else candidate


def mean_of(result: Result) -> str:
    """What the headline stands for."""
    count = len(shapes_of(result))
    return f"the geometric mean over {count} shapes" if count else ""


def metric_cells(metrics: Mapping[str, float], names: Sequence[str]) -> list[str]:
    return [number_of(metrics[name], 4) if name in metrics else "" for name in names]


def shape_table(result: Result, champions: Mapping[str, str]) -> list[list[str]]:
    """Headings, and then a row for each shape. `champions` says what became of each one's champion."""
    metrics = list(dict.fromkeys(name for shape in shapes_of(result) for name in shape.metrics))
    rows = [["shape", "baseline", "best", "speedup", "interval", *metrics, "variant", "launch", "champion"]]
    for shape in shapes_of(result):
        low, high = shape.speedup_interval
        interval = f"{low:.2f} to {high:.2f}" if low != high else ""
        if not shape.confirmed:
            interval = f"{interval}, no confirmed gain" if interval else "unchanged"
        figures = *times_of(shape.baseline_ms, shape.best_ms), f"{shape.speedup:.2f}x", interval
        variant = variant_name(shape.best_candidate, shape.best_params)
        words = variant, shape.launch or "", champions.get(name_of(shape), "")
        rows.append([name_of(shape), *figures, *metric_cells(shape.metrics, metrics), *words])
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*columns, strict=True)]


def rules_of(result: Result) -> list[str]:
    """Which variant runs when."""
    return [
        f"{'' if n == len(result.dispatch) else 'if ' if n == 1 else 'else if '}{branch.when}: "
        + variant_name(branch.candidate, branch.params)
        for n, branch in enumerate(result.dispatch, 1)
    ]


def shapes_in_markdown(result: Result, champions: Mapping[str, str]) -> list[str]:
    parts = []
    if table := shape_table(result, champions):
        headings, *rows = ([*map(markdown.code, row)] for row in table)
        parts.append(markdown.table(headings, rows))
    return [*parts, markdown.block("\n".join(rules_of(result)))] if result.dispatch else parts


def calling_of(result: Result) -> str:
    """How the user's program reaches the right variant."""
    source = Path(result.best_source or "").name
    if result.entry_point:
        return f"call {result.entry_point} in {source} from the host, in place of a launch; it chooses and launches"
    if not result.dispatch:
        return ""
    if result.files:
        return "look the sizes up in the table of choices, and build and launch the variant that it names"
    return f"call the entry point in {source} as before; it chooses a variant by size"
