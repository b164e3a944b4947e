"""A benchmark: every configuration of one kernel, with its time."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from pathlib import Path

from kernelwright.errors import InputError
from kernelwright.kernel.knobs import Configuration, Value
from kernelwright.leaderboard.dataset import Dataset, DatasetKind
from kernelwright.leaderboard.tuning.live import SPACE_FILE, measured_here
from kernelwright.sweep.cache_file import is_t4_metadata, read_cache


def _benchmark_name(path: Path) -> str | None:
    if path.is_dir():
        return path.name if (path / SPACE_FILE).exists() else None
    match = re.fullmatch(r"(.+)\.json(\.gz)?", path.name, re.IGNORECASE | re.DOTALL)
    if not match or ("metadata" in path.name.lower() and is_t4_metadata(path)):
        return None
    return match[1]


SPACES = DatasetKind(
    bundled_name="suite-v1",
    bundled_folder=Path(__file__).with_name("spaces"),
    holds=f"Kernel Tuner cache files or T4 results files (.json, .json.gz) or of kernels' folders with a {SPACE_FILE}",
    benchmark_name=_benchmark_name,
    resolve=lambda path: measured_here(path) if path.is_dir() else path,
)


class TimedSpace:
    """A search space whose every time is known."""

    def __init__(self, path: Path) -> None:
        recorded = read_cache(path)
        if cut_off := sum(row.status == "cut_off" for row in recorded.measurements):
            raise InputError(
                f"{path} has {cut_off} rows that a sweep stopped early, so their times are only bounds.",
                f"Give the kernel's folder, with a {SPACE_FILE}, to have every configuration measured in full.",
            )
        self.knobs = recorded.knobs
        places = {name: {value: n for n, value in enumerate(values)} for name, values in self.knobs.items()}
        # A file lists its rows as a search found them, which would give the good ones away.
        rows = sorted(recorded.measurements, key=lambda row: [places[name][row.values[name]] for name in places])
        self.configurations = tuple(row.values for row in rows)
        self.times_ms = tuple(None if row.failed else row.time_ms for row in rows)
        self.optimum_ms = min((time for time in self.times_ms if time is not None), default=0.0)
        if not self.optimum_ms > 0:
            raise InputError(f"{path} has no positive best time.", "Take it out of the dataset.")
        self._actions = {self._key(values): action for action, values in enumerate(self.configurations)}

    def action_of(self, configuration: Mapping[str, Value]) -> int | None:
        return self._actions.get(self._key(configuration)) if configuration.keys() == self.knobs.keys() else None

    def configuration(self, action: int) -> Configuration:
        return dict(self.configurations[action])

    def _key(self, configuration: Mapping[str, Value]) -> tuple[Value, ...]:
        return tuple(configuration[name] for name in self.knobs)


def load_space(dataset: Dataset, name: str) -> TimedSpace:
    return _load(dataset.files[name], dataset.digest)


@functools.lru_cache(maxsize=16)
def _load(path: Path, _dataset_digest: str) -> TimedSpace:
    return TimedSpace(path)
