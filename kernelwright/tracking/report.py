"""What a person takes away from a run: plots, the winning diff, a header, and one page that holds it all."""

from __future__ import annotations

import base64
import difflib
import hashlib
import time
from collections.abc import Callable
from pathlib import Path

import jinja2

from kernelwright.kernel.python.shipping import unwrapped
from kernelwright.tracking.budgets import budget_lines
from kernelwright.tracking.record import Record
from kernelwright.tracking.sections.answer import counted
from kernelwright.tracking.sections.mutants import survivors_of
from kernelwright.tracking.sections.roofline import roofs_of
from kernelwright.tracking.sections.shipping import commands_of, listings_of, shipping_of
from kernelwright.tracking.sections.speed import speed_of
from kernelwright.tracking.sections.trust import gaps_of, trust_of
from kernelwright.tracking.shapes import shape_table
from kernelwright.tracking.wording import counts_of, gain_of, outcome_of, status_of

PAGE = "report.html"
Report = Callable[[], dict[str, bytes]]
"""Gives the files, by name."""


def report_files(record: Record) -> dict[str, bytes]:
    images: dict[str, bytes] = {}
    roofs = roofs_of(record)
    if record.result.configs_tried > 1 or len(record.trials) > 1 or (roofs and roofs.flops):  # else nothing to plot
        from kernelwright.tracking.plots import plots  # matplotlib is slow to import

        images = plots(record)
    texts = {"best.diff": winning_diff(record), "best.h": _header(record), PAGE: _page(record, images)}
    files = {name: text.encode(errors="replace") for name, text in texts.items() if text}
    return files | {f"plots/{name}.png": image for name, image in images.items()}


def winning_diff(record: Record) -> str:
    sides = (f"{unwrapped(code)}\n".splitlines(keepends=True) for code in (record.original, record.best))
    return "".join(difflib.unified_diff(next(sides), next(sides), f"original{record.suffix}", f"best{record.suffix}"))


def _header(record: Record) -> str:
    result = record.result
    if not result.best_params or record.suffix == ".py":  # whose values are in the shipped file
        return ""
    rewritten = "" if result.rewriting_speedup in (1, None) else f" They are for best{record.suffix}, a rewrite."
    device = record.environment.get("device", "").replace("*/", "")
    defines = "".join(f"#define {name} {value}\n" for name, value in result.best_params.items())
    return f"/* The winning values on {device}.{rewritten} */\n#pragma once\n{defines}"


def _page(record: Record, images: dict[str, bytes]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters.update(status=status_of, outcome=outcome_of, counted=counted)
    script = templates.get_template("report.js.j2").render()
    return templates.get_template("report.html.j2").render(
        record=record,
        result=record.result,
        gain=gain_of(record.result),
        ended=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(record.ended)),
        speed=speed_of(record),
        shapes=shape_table(record.result, record.shape_champions),
        counts=dict(counts_of(record.result)),
        trust=trust_of(record),
        gaps=gaps_of(record),
        shipping=shipping_of(record),
        commands=commands_of(record),
        listings=listings_of(record, winning_diff(record)),
        roofs=roofs_of(record),
        survivors=survivors_of(record),
        budget=budget_lines(record),
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
