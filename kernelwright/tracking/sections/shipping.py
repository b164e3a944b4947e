"""How to ship it: the patch, the commands, and the winner itself."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from kernelwright.kernel.knobs import spelled
from kernelwright.kernel.results import ORIGINAL
from kernelwright.tracking.record import Record
from kernelwright.tracking.sections.answer import Answer, counted
from kernelwright.tracking.shapes import calling_of, rules_of, variant_name

PATCH = "best.patch"


@dataclass(frozen=True)
class Listing:
    """A file, whole, to be read and copied."""

    key: str
    name: str
    about: str
    text: str
    is_open: bool = True

    @property
    def is_diff(self) -> bool:
        return self.name.endswith((".patch", ".diff"))


@dataclass(frozen=True)
class Command:
    """One line to be copied."""

    key: str
    purpose: str
    line: str
    is_main: bool = True
    """Whether it is at the top of the page too."""


def shipping_of(record: Record) -> Answer:
    result = record.result
    if not _has_winner(record):
        if not result.right_rewrites:
            return Answer.of("Nothing to ship", ["Keep your source as it is."], {})
        offered = "Each right rewrite is below. None has a confirmed gain, so time it before you use it."
        launches = "\n".join(f"{one.candidate}: {one.launch}" for one in result.right_rewrites if one.launch)
        return Answer.of("Time it first", [offered], {"Launch": launches})
    facts = {
        "Needs": "; ".join(result.needs),
        "Launch": result.launch,
        "To use it": calling_of(result),
        "It chooses": "\n".join(rules_of(result)),
        "Ships with": ", ".join(Path(path).name for path in result.files),
    }
    if record.patch and not record.is_pasted:
        return Answer.of("Apply one patch", [_extent(record.patch)], facts)
    whole = f"best{record.suffix}, below, is the whole source with the winning values in it."
    whole += f" Save it as pasted{record.suffix} for the build line." if record.is_pasted and result.build_line else ""
    return Answer.of("Copy the winner", [whole], facts)


def commands_of(record: Record) -> list[Command]:
    result, commands = record.result, []
    if record.patch and record.is_pasted:
        purpose = f"To patch what you pasted, saved as pasted{record.suffix}, with the patch saved as {PATCH}"
        commands.append(Command("by-hand", purpose, f"patch -p1 < {PATCH}", is_main=False))
    elif record.patch:
        if result.run_id:
            line = shlex.join(["kernelwright", "apply", result.run_id, f"--kernel={result.kernel}"])
            commands.append(Command("apply", "Apply it, in the folder where it ran", line))
        # A file outside the folder where the command ran is named from the root.
        folder = PurePosixPath(record.settings.get("source", "")).parent
        is_rooted = any(PurePosixPath("/", name).parent == folder for name in _patched(record.patch))
        line = f"patch {'-d / ' if is_rooted else ''}-p1 < {PATCH}"
        commands.append(Command("by-hand", f"Or, with the patch saved as {PATCH}", line, is_main=not commands))
    if result.build_line and _has_winner(record):
        commands.append(Command("build", "Build it as it was timed", result.build_line))
    return commands


def listings_of(record: Record, diff: str) -> list[Listing]:
    """`diff` is of the original and the winner. It stands in where there is no patch."""
    result, listings = record.result, []
    if _has_winner(record):
        if record.patch:
            listings.append(Listing("patch", PATCH, "the patch", record.patch))
        elif diff:
            listings.append(Listing("diff", "best.diff", "what changed", diff))
        values = f", with {spelled(result.best_params)}" if result.best_params else ""
        listings.append(Listing("winner", f"best{record.suffix}", f"the winner as it ships{values}", record.best))
    for number, (name, text) in enumerate(record.files.items()):
        listings.append(Listing(f"file-{number}", name, "ships with it", text, is_open=False))
    for number, rewrite in enumerate(result.right_rewrites):
        about = variant_name("your source" if rewrite.candidate == ORIGINAL else rewrite.candidate, rewrite.values)
        files = {"rewrite": (rewrite.source, about), "rewrite-patch": (rewrite.patch, "its patch, for patch -p1")}
        for kind, (path, what) in files.items():
            if text := record.rewrite_files.get(name := Path(path or "").name, ""):
                listings.append(Listing(f"{kind}-{number}", name, what, text, is_open=not listings))
    return [listing for listing in listings if listing.text]


def _has_winner(record: Record) -> bool:
    """A bare sweep has a best configuration, though no baseline to improve on."""
    result = record.result
    return result.status == "improved" or bool(result.best_ms and not result.baseline_ms)


def _patched(patch: str) -> list[str]:
    return re.findall(r'^--- .*\n\+\+\+ "?b/(.*?)"?$', patch, re.MULTILINE)


def _extent(patch: str) -> str:
    names = [PurePosixPath(name).name for name in _patched(patch)]
    added, removed = (sum(line.startswith(sign) for line in patch.split("\n")) - len(names) for sign in "+-")
    return f"It adds {counted(added, 'line')} and removes {removed:,}, in {', '.join(names)}."
