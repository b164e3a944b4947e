"""The text of a kernel's summary and of a pipeline's, in Markdown."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from kernelwright.flows.advice import SCRIPT_FOLLOWS, Advice
from kernelwright.flows.run import Outcome
from kernelwright.kernel.figures import times_of
from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.results import Result
from kernelwright.kernel.scoreboard import Scoreboard
from kernelwright.servers.addresses import prefect_page
from kernelwright.tracking import markdown
from kernelwright.tracking.record import Record
from kernelwright.tracking.shapes import mean_of, shapes_in_markdown
from kernelwright.tracking.wording import appraisal_of, counts_of, gain_of, outcome_of, shipping_of, why_of
from kernelwright.workbench.scores import metric_lines

MAX_LISTED = 300_000
"""Characters. More than a form takes, so what was pasted can be copied back."""
_WIDTH = 74
_CHAMPIONS = {
    "first": "There was no champion, so this run's best is the first.",
    "kept": "The champion is kept: it still passes, and nothing beat it by a confirmed gain.",
    "replaced": "The champion was beaten by a confirmed gain, and this run's best replaces it.",
    "rejected": "The champion no longer passes, so the search started over, and this run's best replaces it.",
}


def kernel_page(outcome: Outcome, record: Record, advice: Advice | None = None) -> str:
    result, is_pasted = outcome.result, bool(advice and advice.is_pasted)
    # What was pasted has no file of the user's for `kernelwright apply` to change.
    shipping = shipping_of(replace(result, build_line=None, patch=None if is_pasted else result.patch, files=()))
    parts = [_table([outcome]), *_findings(outcome, shipping), *_winner(record, is_pasted)]
    reword = advice.reword if advice else str
    rows = [(t.candidate.name, reword(outcome_of(t, record.workloads)), t.candidate.note[:200]) for t in record.trials]
    if rows:
        cells = (map(markdown.code, row) for row in rows)
        parts += ["### Candidates", _filled_columns(("Candidate", "Outcome", "Its author's note"), cells)]
    if counts := counts_of(result):
        parts.append(markdown.table(("Right candidate", "One launch"), (map(markdown.code, row) for row in counts)))
    return "\n\n".join(parts)


def pipeline_page(outcomes: Sequence[Outcome], scoreboard: Scoreboard | None) -> str:
    parts = [*remarks(scoreboard.lines() if scoreboard else ()), _table(outcomes)]
    for outcome in outcomes:
        result = outcome.result
        findings = _findings(outcome, shipping_of(result))
        if result.flow_run_id and (result.status == "improved" or result.right_rewrites):
            page = prefect_page(f"/runs/flow-run/{result.flow_run_id}?tab=Artifacts")
            findings.append(markdown.link("Its own summary has the source and the patch", page))
        parts += [f"### {markdown.code(result.kernel)}", *findings] if findings else []
    return "\n\n".join(parts)


def remarks(messages: Iterable[str]) -> list[str]:
    """Prose wraps. Quoted source does not, and a script gets a block of its own, to be copied."""
    split = [message.partition(SCRIPT_FOLLOWS) for message in messages]
    lines = [_wrapped(line) for prose, _, _ in split for line in prose.splitlines()]
    scripts = [markdown.block(script, "python") for _, _, script in split if script]
    return [markdown.block("\n".join(lines)), *scripts] if lines else []


def _wrapped(line: str) -> str:
    if re.match(r"\s+(?![\s-])", line):
        return line
    return textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _table(outcomes: Sequence[Outcome]) -> str:
    def cells(outcome: Outcome) -> list[str]:
        result, link = outcome.result, markdown.link("Open in MLflow", outcome.mlflow_url)
        times = times_of(result.baseline_ms, result.best_ms)
        best = [markdown.code(text) for text in (result.best_candidate or "", spelled(result.best_params))]
        gain = ", ".join(filter(None, [gain_of(result), mean_of(result)]))
        return [markdown.code(result.kernel), gain, *times, *best, link]

    headings = ["Kernel", "Speedup", "Baseline", "Best", "Winner", "Values", "Details"]
    return _filled_columns(headings, map(cells, outcomes))


def _filled_columns(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    kept = list(zip(*columns, strict=True))
    return markdown.table(kept[0], kept[1:]) if kept else ""


def _findings(outcome: Outcome, shipping: Sequence[str]) -> list[str]:
    result = outcome.result
    lines = [f"Error: {result.error}"] if result.error else []
    lines += filter(None, [why_of(result)])
    lines += [*appraisal_of(result), *metric_lines(result), *shipping]
    lines += [f"Warning: {text}" for text in result.warnings]
    if result.replayed:
        lines.append("The model's replies are replayed from a recording.")
    if result.timings == "replayed":
        lines.append("So are the timings: nothing was measured here.")
    return [*_champion(outcome), *shapes_in_markdown(result, outcome.shape_champions), *remarks(lines)]


def _champion(outcome: Outcome) -> list[str]:
    if outcome.champion is None:
        return []
    text, verdicts = _CHAMPIONS[outcome.champion], list(outcome.shape_champions.values())
    if len(set(verdicts)) > 1:
        text = f"At {verdicts.count(outcome.champion)} of {len(verdicts)} shapes: {text[0].lower()}{text[1:]}"
    if outcome.slowdown:
        text += f" **The earlier champion has become {outcome.slowdown.ratio:.2f} times slower.**"
    return [text]


def _winner(record: Record, is_pasted: bool) -> list[str]:
    result, parts = record.result, []
    if result.status == "improved":
        parts += ["### The tuned source", *_listing(Path(result.best_source or "").name, record.best)]
        for name, text in record.files.items():
            parts += [f"It ships with {markdown.code(name)}:", *_listing(name, text)]
        parts += remarks([f"launch with: {result.launch}"] if result.launch else [])
        parts += _building(result, f"pasted{record.suffix}" if is_pasted else "")
        parts += ["### The winning change", *_listing("best.patch", record.patch)] if record.patch else []
    for rewrite in result.right_rewrites:
        name = Path(rewrite.source).name
        if text := record.rewrite_files.get(name, ""):
            parts += [f"### A right rewrite: {markdown.code(rewrite.candidate)}", *_listing(name, text)]
    return parts


def _building(result: Result, saved_as: str) -> list[str]:
    if not (line := result.build_line):
        return []
    if not re.search("['\"#\n]", line):  # so that no line breaks inside a word
        line = " \\\n  ".join(textwrap.wrap(line, _WIDTH - 4, break_long_words=False, break_on_hyphens=False))
    how = (
        f"Save it as {markdown.code(saved_as)}, and build it with:"
        if saved_as
        else "With the patch applied, build with:"
    )
    return [how, markdown.block(line, "sh")]


def _listing(name: str, text: str) -> list[str]:
    """Whole or not at all: a part would be copied as if it were the file."""
    if len(text) > MAX_LISTED:
        return [
            f"{markdown.code(name)} has {len(text):,} characters, too many to list. It is among MLflow's artifacts."
        ]
    return [markdown.block(text, re.sub(r"\W", "", Path(name).suffix))]
