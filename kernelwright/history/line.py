"""One original's champions and nights. An edited original starts a new line."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernelwright.common.files import write_whole
from kernelwright.common.stored import from_json, require_version, restore, to_json
from kernelwright.errors import InputError
from kernelwright.history.timing import Timing, difference
from kernelwright.kernel.figures import time_of
from kernelwright.kernel.results import Choice
from kernelwright.kernel.workloads import Sizes, Workload

VERSION = 1
FILE = "line.json"
_MAX_RUNS, _NIGHTS_COMPARED = 60, 7


@dataclass(frozen=True)
class Champion:
    """The best choice so far on one device, at one shape."""

    choice: Choice
    run_id: str
    """Of the run that crowned it."""
    crowned: float
    tuning_speedup: float | None
    """The part of its gain that knobs alone gave. None if it is no rewrite, and so all of it."""


@dataclass(frozen=True)
class Night:
    """One run's timing of a champion."""

    run_id: str
    ended: float
    champion: str
    """The run that crowned the champion that was timed."""
    timing: Timing
    inputs: str
    environment: dict[str, str]
    sizes: Sizes = ()
    """Empty where the script had only one shape."""

    @property
    def title(self) -> str:
        return title(self.environment["device"], self.sizes)


@dataclass(frozen=True)
class Slowdown:
    """How much slower a champion has become, and what changed."""

    ratio: float
    before_ms: float
    now_ms: float
    nights: int
    changed: dict[str, tuple[str, str]]
    """Each part of the environment that differs: what it was, and what it is."""
    shape: str = ""
    """Of several, the one that has slowed most."""
    other_shapes: dict[str, float] = field(default_factory=dict)
    """The ratio at each other one that has slowed."""

    def __str__(self) -> str:
        changes = "; ".join(f"{name} was '{old}' and is '{new}'" for name, (old, new) in self.changed.items())
        nights = f"{self.nights} earlier nights" if self.nights > 1 else "an earlier night"
        others = ", and ".join(f"{ratio:.2f} times at {name}" for name, ratio in self.other_shapes.items())
        return (
            f"The champion{self.shape and f' of {self.shape}'} is {self.ratio:.2f} times slower than on {nights}: "
            f"{time_of(self.now_ms)} against {time_of(self.before_ms)}. "
            + (f"Other shapes are slower too: {others}. " if others else "")
            + (f"What changed: {changes}." if changes else "The compiler, driver and device are the same.")
        )


@dataclass(frozen=True)
class Line:
    """All that earlier runs know of one original."""

    key: str
    champions: dict[str, Champion] = field(default_factory=dict)
    """By `title`."""
    nights: tuple[Night, ...] = ()
    version: int = VERSION

    def merged(self, other: Line) -> Line:
        """Workers share no disk, so each may know something that the other does not."""
        champions = sorted((*self.champions.items(), *other.champions.items()), key=lambda pair: pair[1].crowned)
        known = {(night.run_id, night.champion, night.sizes): night for night in (*self.nights, *other.nights)}
        nights = sorted(known.values(), key=lambda night: night.ended)
        runs = list(dict.fromkeys(night.run_id for night in nights))[-_MAX_RUNS:]
        latest = tuple(night for night in nights if night.run_id in runs)
        forgotten = {night.title for night in nights if night.sizes} - {night.title for night in latest}
        return Line(self.key, {held: champion for held, champion in champions if held not in forgotten}, latest)

    def last_champions(self, device: str) -> dict[Sizes, Champion]:
        """Of each shape that the last run on a device timed."""
        nights = [night for night in self.nights if night.environment["device"] == device]
        last = (night for night in nights if night.run_id == nights[-1].run_id)
        return {night.sizes: self.champions[night.title] for night in last if night.title in self.champions}

    def champion_at(self, device: str, sizes: Sizes) -> Champion | None:
        """A new shape inherits that of the nearest among the last run's; an only shape, that of the largest."""
        if own := self.champions.get(title(device, sizes)):
            return own
        if last := self.last_champions(device):
            return last[min(last, key=lambda other: _distance(sizes, other) if sizes else -math.prod(other))]
        return self.champions.get(device)

    def slowdown(self, tonight: Night, tolerance: float) -> Slowdown | None:
        """Against this champion's earlier nights; on a new device, against the last night elsewhere."""
        alike = [night for night in self.nights if night.inputs == tonight.inputs and night.run_id != tonight.run_id]
        alike = [night for night in alike if night.sizes == tonight.sizes]
        is_new_device = self.champion_at(tonight.environment["device"], tonight.sizes) is None
        earlier = alike[-1:] if is_new_device else [night for night in alike if night.champion == tonight.champion]
        return _slowdown(earlier[-_NIGHTS_COMPARED:], tonight, tolerance) if earlier else None


def title(device: str, sizes: Sizes) -> str:
    """What a champion is the champion of."""
    return f"{device} at {list(sizes)}" if sizes else device


def line_key(name: str, code: str) -> str:
    return hashlib.sha256(to_json([name, code]).encode()).hexdigest()[:16]


def changes(before: dict[str, str], now: dict[str, str]) -> dict[str, tuple[str, str]]:
    pairs = {name: (before.get(name, ""), now.get(name, "")) for name in before | now}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def read_line(path: Path) -> Line | None:
    try:
        document = from_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}.", "Delete it. MLflow has a copy.") from None
    require_version(document, VERSION, path)
    return restore(Line, document, path)


def write_line(path: Path, line: Line) -> None:
    write_whole(path, to_json(line))


def _slowdown(earlier: Sequence[Night], tonight: Night, tolerance: float) -> Slowdown | None:
    # The median night: one lucky night raises no alarm, and a lasting change stops raising one.
    usual = sorted(earlier, key=lambda night: night.timing.ms)[len(earlier) // 2]
    found = difference(usual.timing, tonight.timing)
    if found.ratio <= 1 + tolerance or not found.beyond_noise:
        return None
    changed = changes(usual.environment, tonight.environment)
    return Slowdown(
        found.ratio, usual.timing.ms, tonight.timing.ms, len(earlier), changed, Workload("", tonight.sizes).name
    )


def _distance(one: Sizes, other: Sizes) -> float:
    return sum(abs(math.log(max(1, a) / max(1, b))) for a, b in zip(one, other, strict=False))
