"""Why a result can be trusted, and how far."""

from __future__ import annotations

import re
from collections.abc import Iterator

from kernelwright.kernel.knobs import Configuration, spelled
from kernelwright.kernel.results import ORIGINAL, Trial, Verdict
from kernelwright.sweep.confirm import MIN_GAIN, RUN_RISK
from kernelwright.tracking.record import Record
from kernelwright.tracking.sections.answer import Answer, counted
from kernelwright.tracking.sections.speed import baseline_name, claimed_pairs
from kernelwright.tracking.shapes import shapes_of
from kernelwright.tracking.wording import shrunk_sizes

# A verdict is stored as the gate's sentences, so these read them. See verify/account.py.
_TOLERANCE = re.compile(r"(?:The tolerance used|No tolerance was used).*", re.DOTALL)
_MATCHED = re.compile(r"matched in \d+ \w+ on \d+ shapes?")
_SHORTFALL = re.compile(r"\b(?:not run|No [\w ]+ run|could not|left out|were not seen)\b")
_SANITIZERS = re.compile(r"AddressSanitizer|No sanitizers")
_RACES = re.compile(r"race|ThreadSanitizer|threads|compute-sanitizer|work-items", re.IGNORECASE)
_CONFIDENCE = f"{1 - RUN_RISK:.0%}"
"""The least that any confirmation has."""


def trust_of(record: Record) -> Answer:
    result, verdicts = record.result, _verdicts(record)
    if result.status == "failed":
        return Answer.of("Nothing is claimed", ["No candidate was confirmed, so there is nothing to rely on."], {})
    checked, tolerances = [], []
    for name, verdict in verdicts.items():
        whose = f"{name}: " if len(verdicts) > 1 or result.status != "improved" else ""
        done = (one for one in _sentences(verdict) if "found nothing" in one or not _SHORTFALL.search(one))
        checked.append(whose + " ".join(done))
        tolerances += [whose + found[0] for found in _TOLERANCE.finditer(verdict.detail)]
    facts = {"Interval": _interval(record), "Checked": "\n".join(checked), "Tolerance": "\n".join(tolerances)}
    if verdicts and not tolerances:
        facts["Tolerance"] = "This run's record does not state it."
    if (score := record.mutation) and score.total:
        facts["The tests"] = f"They caught {score.caught} of {score.total} deliberate mistakes in the original."
    if result.other_sizes:
        facts["Also checked with"] = ", and ".join(map(spelled, result.other_sizes))
    if result.replayed and result.timings != "replayed":
        live = "Compiling and checking" if result.timings == "none" else "Compiling, checking and timing"
        facts["Replayed"] = f"The model's replies came from a recording. {live} were live."
    headline, *sentences = _summary(record, verdicts)
    gaps = ", ".join(name[0].lower() + name[1:] for name in gaps_of(record))
    return Answer.of(headline, [*sentences, gaps and f"Not checked: {gaps}."], facts)


def gaps_of(record: Record) -> dict[str, str]:
    """What was not checked in this very run, by a short name."""
    gaps: dict[str, dict[str, None]] = {}
    for name, text in () if record.result.status == "failed" else _gaps(record):
        gaps.setdefault(name, {})[text] = None
    return {name: " ".join(texts) for name, texts in gaps.items()}


def _verdicts(record: Record) -> dict[str, Verdict]:
    """Of what ships; or else of each right rewrite that is offered, or of a bare sweep."""
    result = record.result
    if result.status == "improved" and record.dispatcher_verdict:
        return {"the dispatcher": record.dispatcher_verdict}
    if result.status == "improved" or _is_bare_sweep(record):
        offered = {branch.candidate: branch.params for branch in result.dispatch}
        offered = offered or {result.best_candidate or ORIGINAL: result.best_params}
    else:
        offered = {rewrite.candidate: rewrite.values for rewrite in result.right_rewrites}
    verdicts = {}
    for trial in record.trials:
        if (values := offered.get(trial.candidate.name)) is not None:
            verdicts[trial.candidate.name] = _verdict_with(trial, values)
    return verdicts


def _verdict_with(trial: Trial, values: Configuration) -> Verdict:
    """With several shapes, these values may have won at any of them. With no times, none won, and their row says it."""
    for own in trial.shapes or (trial,):
        if own.choice and own.choice.values.items() <= values.items():
            return own.verdict
    rows = (row for row in trial.sweep.measurements if row.status == "ok") if trial.sweep else ()
    return next((Verdict(None, row.detail) for row in rows if row.values == values and row.detail), trial.verdict)


def _is_bare_sweep(record: Record) -> bool:
    """As `tune_kernel` makes: it has no tests, no gate and no baseline."""
    return bool(record.trials) and not record.tests and not record.result.baseline_ms


def _sentences(verdict: Verdict) -> list[str]:
    """But for the tolerance."""
    return re.split(r"(?<=\.) (?=[A-Z]|compute-sanitizer)", _TOLERANCE.sub("", verdict.detail).strip())


def _summary(record: Record, verdicts: dict[str, Verdict]) -> list[str]:
    """The headline, and then its sentences."""
    result, details = record.result, [verdict.detail for verdict in verdicts.values()]
    if _is_bare_sweep(record):
        return ["Swept, not confirmed", *details]
    if not verdicts and result.status != "improved":
        return ["Your code is unchanged", "No speedup is claimed, so there is nothing new to trust."]
    matched = next(filter(None, map(_MATCHED.search, details)), None)
    how = "exactly" if all("No tolerance was used" in detail for detail in details) else "within the tolerance below"
    how = f", {how}" if all(map(_TOLERANCE.search, details)) else ""
    if result.status != "improved":
        right = f"{counted(len(verdicts), 'rewrite')} gave the original's answers{how}."
        return ["Right, with no gain claimed", right]
    low, high = next((one.judged[1:] for one in claimed_pairs(record) if one.objective), None) or _ends(record)
    ends = "Its shapes' intervals average" if shapes_of(result) else f"With {_CONFIDENCE} confidence, the gain is"
    sentences = [f"{ends} {low:.2f}x to {high:.2f}x."]
    sentences.append(f"Its answers {matched[0]}{how}." if matched else "")
    return ["Checked and timed again", *sentences]


def _ends(record: Record) -> tuple[float, float]:
    return record.result.speedup_interval or (1.0, 1.0)


def _interval(record: Record) -> str:
    result, pairs = record.result, claimed_pairs(record)
    if result.status != "improved":
        return ""
    counts = sorted({len(one.challenger_times_ms) for one in pairs})
    how_many = f"{counts[0]} to {counts[-1]} " if len(counts) > 1 else f"{counts[0]} " if counts else ""
    timed = (
        f"After the search, the winner and {baseline_name(result)} were timed afresh in {how_many}pairs of launches, "
        "in random order"
    )
    low, high = _ends(record)
    if shapes_of(result):
        return (
            f"{timed}, at each shape. A shape's interval is the range of speedups that its noise leaves plausible, "
            f"with at least {_CONFIDENCE} confidence, and it counts as a gain only if all of it lies above {MIN_GAIN}. "
            f"The overall {low:.2f} to {high:.2f} is the geometric mean of their ends."
        )
    plausible = (
        f"{timed}. Given their noise, the true speedup on this machine lies between {low:.2f} and {high:.2f}, "
        f"with at least {_CONFIDENCE} confidence."
    )
    if scored := next((one for one in pairs if one.objective), None):
        _, low, high = scored.judged
        return f"{plausible} It won on {scored.objective}, where its gain lies between {low:.2f} and {high:.2f}."
    return f"{plausible} A gain counts only if that whole range lies above {MIN_GAIN}."


def _gaps(record: Record) -> Iterator[tuple[str, str]]:
    result, verdicts = record.result, _verdicts(record)
    if _is_bare_sweep(record):
        yield "Other inputs", "Only the arguments that were given were run, with no sanitizer and no race detector."
        yield "Noise", "The best time was not measured again, and the best of many times is biased low."
        return
    if result.timings == "replayed":
        yield "This machine", "Verdicts and times come from a recording. Nothing was built or run here."
    if result.timings == "none" or result.unchanged_reason == "not_timed":
        yield "Speed", "The virtual GPU emulates one on the processor, and gives no times."
        yield "A real GPU", "It has not run on one, so faults that only real hardware shows were not looked for."
    yield from _size_gaps(record)
    for verdict in verdicts.values():
        yield from _tool_gaps(record, verdict)
    if verdicts and result.appraisal:
        yield "Gradients", "Only the forward pass was run."
    if verdicts and not (record.mutation and record.mutation.total):
        yield "The tests' strength", "No deliberate mistakes were tried on the tests."
    if result.baseline_ms:
        sizes = f"{len(result.shapes)} sizes" if shapes_of(result) else "one size"
        yield "Speed elsewhere", f"It was timed at {sizes}, on one machine. Others may give another outcome."


def _size_gaps(record: Record) -> Iterator[tuple[str, str]]:
    result, first = record.result, next((test for test in record.tests if not test.error), None)
    cut = ", ".join(f"{written:,} to {run:,}" for written, run in dict.fromkeys(first.cut_sizes if first else ()))
    if shrunk := (shrunk_sizes(result.appraisal) if result.appraisal else "") or cut:
        yield "The written sizes", f"They were shrunk to fit this machine, and nothing ran at full size: {shrunk}."
    if result.tied_to:
        yield "Other sizes", f"It is known to be right only with {spelled(result.tied_to)}."
    if first and first.test.origin != "user" and not result.appraisal:
        source = "derived from the signature" if first.test.origin == "signature" else "written by a model"
        yield "Your own data", f"The inputs and their sizes were {source}."


def _tool_gaps(record: Record, verdict: Verdict) -> Iterator[tuple[str, str]]:
    for sentence in filter(_SHORTFALL.search, _sentences(verdict)):
        name = "Races" if _RACES.search(sentence) and not _SANITIZERS.search(sentence) else "Sanitizers"
        yield "Large cases under sanitizers" if "left out" in sentence else name, sentence
    if not _SANITIZERS.search(verdict.detail):
        why = "" if record.environment.get("backend") == "c" else ": they serve only C and C++ kernels"
        yield "Sanitizers", f"AddressSanitizer and UndefinedBehaviorSanitizer were not run{why}."
    if re.search(r"matched in \d+ \w+ on 1 shape\b", verdict.detail):
        yield "Other shapes", "Every case had the same sizes."
    elif "(none above the nominal size)" in verdict.detail:
        yield "Larger sizes", "No case was larger than the nominal size."
