"""How much faster, and on what."""

from __future__ import annotations

from kernelwright.kernel.appraisal import COMPILED, EAGER
from kernelwright.kernel.figures import factors_of, time_of, times_of
from kernelwright.kernel.results import DISPATCHER, Result, Speedup
from kernelwright.tracking.record import Record
from kernelwright.tracking.sections.answer import Answer, counted
from kernelwright.tracking.shapes import mean_of, name_of, shapes_of, variant_name
from kernelwright.tracking.wording import appraisal_of, why_of
from kernelwright.workbench.scores import metric_lines

_HARDWARE = ("caches", "instruction_sets", "compute_units", "compute_capability", "driver")
_CACHES = {"warm": "Warm: a launch may find its arguments in them.", "cold": "Cold: emptied before each launch."}


def speed_of(record: Record) -> Answer:
    result, found = record.result, record.environment
    hardware = "; ".join(f"{name.replace('_', ' ')}: {found[name]}" for name in _HARDWARE if name in found)
    software = [found.get("compiler"), *(f"{name} {found[name]}" for name in ("torch", "triton") if name in found)]
    facts = {
        "Device": "\n".join(filter(None, [found.get("device"), hardware])),
        "Threads": _threads(record) and f"{_threads(record)} for each side. Code that starts no threads uses one.",
        "Sizes": _sizes(record),
        "Baseline": _baseline(record),
        "Built by": ", ".join(filter(None, software)),
        "Flags": found.get("compiler_flags") or found.get("flags"),
        "Caches": _CACHES.get(result.cache or "") if result.baseline_ms else None,
        "Winner": _winner(result),
        "Search": _search(record),
        "PyTorch": "\n".join(appraisal_of(result)),
        "Your metrics": "\n".join(metric_lines(result)),
        "Champion": record.champion,
        "Slowdown": str(record.slowdown or ""),
    }
    headline, *sentences = _outcome(record)
    if result.timings == "replayed" and result.status != "failed":
        sentences.append("These times are replayed from a recording. Nothing was measured here.")
    return Answer.of(headline, sentences, facts)


def claimed_pairs(record: Record) -> tuple[Speedup, ...]:
    """The timings behind the claim. An older record has them only if they are a trial's too."""
    found = (trial.confirmation.speedup for trial in record.trials if trial.confirmation)
    return record.speedups or tuple(one for one in found if one and one.ratio == record.result.speedup)[:1]


def baseline_name(result: Result) -> str:
    gain = result.appraisal.gain if result.appraisal else None
    return "the original" if gain is None else "eager PyTorch" if gain.baseline == EAGER else gain.baseline


def _outcome(record: Record) -> list[str]:
    """The headline, and then its sentences."""
    result = record.result
    where = f" on {device}" if (device := record.environment.get("device")) else ""
    if result.status == "failed":
        return ["No result"]
    if result.status == "improved":
        return _gain(record, where)
    if result.baseline_ms:
        stays = f"The original stays. It takes {time_of(result.baseline_ms)}{where}"
        mean = f", as {mean_of(result)}" if mean_of(result) else ""
        headline = "Not timed" if result.unchanged_reason == "not_timed" else "No confirmed gain"
        return [headline, f"{stays}{mean}.", why_of(result)]
    if result.best_ms:
        best = f"That is the best of {counted(result.configs_tried, 'configuration')}{where}."
        return [time_of(result.best_ms), best, "There was no baseline, so no speedup is claimed."]
    return ["Not timed", why_of(result), "Run it on a GPU to get a speedup."]


def _gain(record: Record, where: str) -> list[str]:
    result = record.result
    before, after = times_of(result.baseline_ms, result.best_ms)
    where += f", with {threads} at hand" if (threads := _threads(record)) else ""
    sentences = [f"{after} against {before} for {baseline_name(result)}{where}."]
    if mean := mean_of(result):
        sentences.append(f"Each figure is {mean}.")
    elif sizes := _sizes(record):
        sentences.append(f"Timed with {sizes}.")
    speedup = f"{result.speedup or 1:.2f}x as fast"
    if scored := next((pairs for pairs in claimed_pairs(record) if pairs.objective), None):
        return [f"{scored.judged[0]:.2f}x better in {scored.objective}", f"In time it is {speedup}.", *sentences]
    return [speedup, *sentences]


def _threads(record: Record) -> str:
    """The processor's, where that is what was timed."""
    found = record.environment
    is_timed = record.result.baseline_ms and found.get("target") != "gpu"
    return counted(int(found["threads"]), "thread") if is_timed and "threads" in found else ""


def _sizes(record: Record) -> str | None:
    if shapes := shapes_of(record.result):
        return "; ".join(map(name_of, shapes))
    return next((test.nominal_shape for test in record.tests if not test.error), record.settings.get("shape"))


def _baseline(record: Record) -> str | None:
    result = record.result
    if not result.baseline_ms:
        return None
    if result.appraisal is None:
        return "Your kernel as it is written, with the same compiler, flags, threads and data as the winner."
    if result.appraisal.over(COMPILED):
        return f"The faster of eager PyTorch and {COMPILED}, which here is {baseline_name(result)}."
    return f"Eager PyTorch. There is no time for {COMPILED}."


def _winner(result: Result) -> str | None:
    if result.status != "improved" and (result.baseline_ms or not result.best_ms):
        return None
    if result.best_candidate == DISPATCHER:
        return "A dispatcher, which chooses a variant by size."
    return variant_name(result.best_candidate or "", result.best_params)


def _search(record: Record) -> str | None:
    result = record.result
    if not result.configs_tried:
        return None
    tried = f"{counted(result.configs_tried, 'configuration')} of {counted(len(record.trials), 'candidate')}."
    if result.status != "improved" or result.appraisal:
        return tried
    tuning, rewriting = factors_of(result.tuning_speedup or 1, result.rewriting_speedup or 1)
    return f"{tried} Tuning gave {tuning}x, and rewriting {rewriting}x."
