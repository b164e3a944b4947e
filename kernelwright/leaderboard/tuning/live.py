"""Live kernels. A reward needs the optimum, so the whole space is measured on this machine, once."""

from __future__ import annotations

import hashlib
import logging
import random
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from kernelwright.backends.base import Backend, Build
from kernelwright.backends.parallel import build_all
from kernelwright.errors import CandidateError, InputError
from kernelwright.files import home, locked, safe_name
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import parse_value
from kernelwright.kernel.results import Measurement
from kernelwright.kernel.test import Test, read_test
from kernelwright.leaderboard.settings_file import read_settings
from kernelwright.sandbox.policy import Limits
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.sweep.cache_file import write_cache
from kernelwright.sweep.space import space_of
from kernelwright.sweep.stopwatch import Stopwatch
from kernelwright.verify.gate import Gate, GateSettings
from kernelwright.verify.original import Original
from kernelwright.workbench.loading import load_original
from kernelwright.workbench.protocol import Problem

log = logging.getLogger(__name__)

SPACE_FILE = "space.yaml"
_KEPT, _AGREEMENT, _MOST_ROUNDS = 3, 1.05, 15


class _SpaceFile(BaseModel, extra="forbid"):
    version: Literal["1"]
    source: str
    inputs: str = "inputs.py"
    kernel: str | None = None
    knobs: dict[str, list[str]]
    restrictions: tuple[str, ...] = ()


def measured_here(folder: Path) -> Path:
    """The cache file of the kernel in `folder`. It is measured again if its files or the device change."""
    settings = read_settings(folder / SPACE_FILE, _SpaceFile)
    test = read_test(folder / settings.inputs)
    knobs = {name: tuple(map(parse_value, values)) for name, values in settings.knobs.items()}
    problem = Problem(folder / settings.source, settings.kernel, knobs, settings.restrictions)
    kernel, backend = load_original(problem)
    with closing(backend):
        identity = ascii((settings, kernel.code, test.script, backend.environment()))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        path = home("leaderboard", "spaces") / f"{safe_name(folder.name)}-{digest}.json.gz"
        with locked(path.name):
            if not path.exists():
                _record(kernel, backend, test, path)
    return path


def _record(kernel: Kernel, backend: Backend, test: Test, path: Path) -> None:
    space = space_of(kernel)
    if space is None:
        raise InputError(f"{kernel.source.path} has no knobs.", f"List some in {SPACE_FILE}.")
    if not backend.can_time:
        raise InputError(f"{kernel.source.path} would run on an emulator, whose times mean nothing.", "Use a device.")
    log.info("Measuring all %d configurations of %s, once.", space.size, kernel.source.path)
    configurations = space.configurations()
    with closing(Gate(Original(kernel, backend), backend, GateSettings(), lambda *_: "")) as gate:
        gate.add(test, ScriptRunner(test, Limits()), seed=0)
        builds = build_all(backend, kernel, [kernel.code_with(values) for values in configurations])
        with locked(backend.device_key):
            timed = _time_all(gate, [build for build in builds if isinstance(build, Build)])
    rows = [
        replace(timed[build.digest], values=values) if isinstance(build, Build) else Measurement(values, build.reason)
        for values, build in zip(configurations, builds, strict=True)
    ]
    knobs = {knob.name: knob.values for knob in kernel.knobs}
    draft = path.with_name(f".{path.name}")
    write_cache(draft, kernel.name, backend.environment().get("device", ""), knobs, rows)
    draft.replace(path)


def _time_all(gate: Gate, builds: list[Build]) -> dict[str, Measurement]:
    """By binary, with none cut off. Other work only ever adds time, so each is launched until its fastest few agree."""
    unsettled = list({build.digest: build for build in builds}.values())
    rows = {build.digest: Measurement({}, "ok") for build in unsettled}
    stopwatch = Stopwatch(gate, cold=False)
    with closing(gate.backend.worker(gate.arena)) as worker:
        for turn in range(_MOST_ROUNDS):
            # In a new order each round, so that drift favours no region of the space.
            for build in random.Random(turn).sample(unsettled, len(unsettled)):
                try:
                    if not turn:
                        gate.screen(worker, build)
                    times = [*rows[build.digest].times_ms, round(1e3 * stopwatch.time(worker, build).seconds, 6)]
                    rows[build.digest] = Measurement({}, "ok", tuple(sorted(times)[:_KEPT]))
                except CandidateError as error:
                    rows[build.digest] = Measurement({}, error.reason)
            unsettled = [build for build in unsettled if not _settled(rows[build.digest])]
    return rows


def _settled(row: Measurement) -> bool:
    return row.failed or (len(row.times_ms) == _KEPT and row.times_ms[-1] <= _AGREEMENT * row.times_ms[0])
