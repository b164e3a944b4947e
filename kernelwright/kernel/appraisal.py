"""How PyTorch code compares with what PyTorch gives for nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

EAGER, COMPILED = "eager", "torch.compile"


@dataclass(frozen=True)
class Gain:
    """A speedup over one baseline, from interleaved pairs of calls."""

    baseline: str
    speedup: float
    interval: tuple[float, float]
    confirmed: bool
    baseline_ms: float
    best_ms: float

    def __str__(self) -> str:
        return f"{self.speedup:.2f}x ({self.interval[0]:.2f} to {self.interval[1]:.2f}) over {self.baseline}"


@dataclass(frozen=True)
class Roofline:
    """The least time that a problem's bytes and operations allow on this device."""

    bytes_moved: int
    """Each input, parameter and output once."""
    flops: int
    """Of matrix products, convolutions and attention, which PyTorch can count."""
    bound: Literal["memory", "compute"]
    least_ms: float
    share: float
    """`least_ms` over the time taken."""
    bytes_per_second: float | None = None
    flops_per_second: float | None = None
    """These two are the roofs: what a copy and a matrix product reached."""

    def __str__(self) -> str:
        return f"{self.share:.0%} of the {self.bound} roofline"


@dataclass(frozen=True)
class Appraisal:
    """One right candidate, against both baselines. Where nothing can be timed, it has no gains."""

    candidate: str = ""
    """Its name. In a result that is unchanged, this is the fastest right rewrite, or else the original."""
    gains: tuple[Gain, ...] = ()
    """Over eager, and over torch.compile unless that cannot run the original."""
    own_share: float | None = None
    """In kernels of its own, and not in PyTorch's operators."""
    own_share_of: Literal["time", "bytes"] = "time"
    roofline: Roofline | None = None
    conditions: str = ""
    """What held for every side: the mode, the threads and the precision."""
    shrunk: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Each size that did not fit this machine: as written, and as run."""
    warnings: tuple[str, ...] = ()

    def over(self, baseline: str) -> Gain | None:
        return next((gain for gain in self.gains if gain.baseline == baseline), None)

    @property
    def gain(self) -> Gain | None:
        """Over the faster baseline."""
        return min(self.gains, key=lambda gain: gain.speedup, default=None)

    def __str__(self) -> str:
        own = None if self.own_share is None else f"{self.own_share:.0%} of its {self.own_share_of} in its own kernels"
        return "; ".join(str(part) for part in (*self.gains, own, self.roofline) if part)
