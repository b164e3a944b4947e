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

from kernelwright.common.files import home, safe_name
from kernelwright.common.locks import locked
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError, InputError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import parse_value
from kernelwright.kernel.results import Measurement
from kernelwright.kernel.test import Test, read_test
from kernelwright.languages.toolchain import Toolchain
from kernelwright.leaderboard.settings_file import read_settings
from kernelwright.sandbox.policy import Limits
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.sweep.cache_file import write_cache
from kernelwright.sweep.space import space_of
from kernelwright.sweep.stopwatch import Stopwatch
from kernelwright.verify.gate import Gate, GateSettings
from kernelwright.workbench.loading import load_original
from kernelwright.workbench.problem import Problem

log = logging.getLogger(__name__)

SPACE_FILE = "space.yaml"
_KEPT, _AGREEMENT, _MAX_ROUNDS = 3, 1.05, 15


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
    kernel, toolchain = load_original(problem)
    with closing(toolchain):
        identity = ascii((settings, kernel.code, test.script, toolchain.environment()))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        path = home("leaderboard", "spaces") / f"{safe_name(folder.name)}-{digest}.json.gz"
        with locked(path.name):
            if not path.exists():
                _record(kernel, toolchain, test, path)
    return path


def _record(kernel: Kernel, toolchain: Toolchain, test: Test, path: Path) -> None:
    space = space_of(kernel)
    if space is None:
        raise InputError(f"{kernel.source.path} has no knobs.", f"List some in {SPACE_FILE}.")
    if not toolchain.device.can_time:
        raise InputError(
            f"{kernel.source.path} would run on the virtual GPU, whose times mean nothing.", "Use a device."
        )
    log.info("Measuring all %d configurations of %s, once.", space.size, kernel.source.path)
    configurations = space.configurations()
    with closing(Gate(kernel, toolchain, GateSettings(), lambda *_: "")) as gate:
        gate.add(test, ScriptRunner(test, Limits()), seed=0)
        built = toolchain.build_all(kernel, [kernel.code_with(values) for values in configurations])
        programs = [toolchain.signatures.objection(kernel, v) or p for v, p in zip(configurations, built, strict=True)]
        with toolchain.device.lock:
            timed = _time_all(gate, [program for program in programs if isinstance(program, Program)])
    rows = [
        replace(timed[program.digest], values=values)
        if isinstance(program, Program)
        else Measurement(values, program.reason)
        for values, program in zip(configurations, programs, strict=True)
    ]
    knobs = {knob.name: knob.values for knob in kernel.knobs}
    draft = path.with_name(f".{path.name}")
    write_cache(draft, kernel.name, toolchain.environment().get("device", ""), knobs, rows)
    draft.replace(path)


def _time_all(gate: Gate, programs: list[Program]) -> dict[str, Measurement]:
    """By binary, with none cut off. Other work only ever adds time, so each is launched until its fastest few agree."""
    unsettled = list({program.digest: program for program in programs}.values())
    rows = {program.digest: Measurement({}, "ok") for program in unsettled}
    stopwatch = Stopwatch(gate, cold=False)
    with closing(gate.worker()) as worker:
        for turn in range(_MAX_ROUNDS):
            # In a new order each round, so that drift favours no region of the space.
            for program in random.Random(turn).sample(unsettled, len(unsettled)):
                try:
                    if not turn:
                        gate.screen(worker, program)
                    times = [*rows[program.digest].times_ms, round(1e3 * stopwatch.time(worker, program).seconds, 6)]
                    rows[program.digest] = Measurement({}, "ok", tuple(sorted(times)[:_KEPT]))
                except CandidateError as error:
                    rows[program.digest] = Measurement({}, error.reason)
            unsettled = [program for program in unsettled if not _settled(rows[program.digest])]
    return rows


def _settled(row: Measurement) -> bool:
    return row.failed or (len(row.times_ms) == _KEPT and row.times_ms[-1] <= _AGREEMENT * row.times_ms[0])
