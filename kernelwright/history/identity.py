"""What a run's measurements depend on. It changes with whatever would make them untrue, not with where files lie."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from kernelwright.common.stored import to_json
from kernelwright.kernel.test import read_test
from kernelwright.sandbox.policy import BuildSettings
from kernelwright.workbench.imports import headers_found
from kernelwright.workbench.problem import Problem

Identity = dict[str, str]
"""A digest of each part, by the name that a refusal calls it."""

ENVIRONMENT = "device, driver or compiler"
_SCRIPT, _DATA, _HEADERS = "input script", "script's data", "headers or libraries"
REPLAYED_PARTS = (_SCRIPT, _DATA, _HEADERS, "metrics", "objective", "objective_higher_is_better")
"""With `summary_of`, what a replay must share with its recording. It may be on another machine, with other budgets."""


def identity_of(problem: Problem, environment: Mapping[str, str] | None = None) -> Identity:
    """From every field of the problem. A file counts by its contents."""
    text, test = problem.read().text, read_test(problem.inputs) if problem.inputs else None
    settings = problem.build_settings
    others = tuple(source.text for source in settings.sources)
    parts: dict[str, Any] = {part.name: getattr(problem, part.name) for part in fields(problem)}
    parts |= {"source": text, "sources": others, "inputs": None}
    parts["flags"] = [re.sub(r"^(-[IL]|-include(?==?/)).+", r"\1", flag) for flag in settings.flags]
    parts |= {_SCRIPT: test and test.script, _DATA: test.data_paths if test else [], ENVIRONMENT: environment}
    forced = (f'#include "{header}"' for header in settings.forced_includes)
    parts[_HEADERS] = [*headers_found("\n".join([text, *others, *forced]), settings.headers), *_libraries(settings)]
    # A part that is unset is left out, so that a new field leaves the identity of earlier runs as it was.
    defaults = {part.name: part.default for part in fields(problem)}
    return {name: digest(_by_contents(value)) for name, value in parts.items() if value != defaults.get(name)}


def summary_of(problem: Problem) -> str:
    """All that journals of format version 1 know a problem by. A recording's kernels are found by it."""
    tolerance = problem.tolerance and dict(zip(("rtol", "atol"), problem.tolerance, strict=True))
    how = problem.flags, tolerance, problem.cache == "cold"
    return digest(problem.read().text, problem.kernel, problem.knobs, problem.restrictions, how)


def changed_parts(before: Identity, now: Identity) -> list[str]:
    return [name for name in before | now if before.get(name) != now.get(name)]


def digest(*values: Any) -> str:
    return hashlib.sha256(to_json(values).encode()).hexdigest()[:16]


def _by_contents(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_by_contents(item) for item in value]
    if not isinstance(value, Path):
        return value
    with suppress(OSError), value.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None  # whoever reads the file reports that


def _libraries(settings: BuildSettings) -> Iterator[Path]:
    names = [f"lib{flag[2:]}{suffix}" for flag in settings.flags if flag.startswith("-l") for suffix in (".so", ".a")]
    return (folder / name for folder in settings.folders("-L") for name in names if (folder / name).is_file())
