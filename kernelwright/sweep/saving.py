"""Leaves a sweep on disk in the formats that other tuners read."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from kernelwright.common.files import write_whole
from kernelwright.errors import InputError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.metrics import TIME
from kernelwright.kernel.results import Sweep
from kernelwright.sweep.cache_file import write_cache
from kernelwright.sweep.t4 import t4_text


def save_sweep(path: Path, kernel: Kernel, device: str, sweep: Sweep) -> None:
    """The cache file is `path`. The T4 file has its own folder, so that each folder is a dataset of one format."""
    if not kernel.knobs:
        return
    knobs = {knob.name: knob.values for knob in kernel.knobs}
    objective = sweep.scorer.objective if sweep.scorer else TIME
    with suppress(InputError, OSError):  # a full disk must not cost the sweep itself
        write_cache(path, kernel.name, device, knobs, sweep.measurements, objective=objective)
        write_whole(path.parent / "t4" / f"{path.stem}.t4.json", t4_text(sweep, kernel.name, device))
