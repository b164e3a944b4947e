"""How near the kernel comes to what the device can do. Only measured figures are used."""

from __future__ import annotations

from dataclasses import dataclass

from kernelwright.kernel.appraisal import Appraisal
from kernelwright.kernel.figures import number_of, time_of
from kernelwright.kernel.results import ORIGINAL, Result, ShapeResult
from kernelwright.tracking.record import Record
from kernelwright.tracking.shapes import name_of, shapes_of

_FLOP_METRICS = {"GFLOP/s": 1e9, "TFLOP/s": 1e12}


@dataclass(frozen=True)
class Roofs:
    """One launch's work, the rates that the device was seen to reach, and the times to hold against them."""

    bytes_moved: int
    bytes_per_second: float | None
    flops: float | None
    flops_per_second: float | None
    times_ms: dict[str, float]
    """By whose they are. The last is the best's."""
    shape: str = ""
    """Which one, where several were timed."""
    counted_by: str = ""
    """Who gave `flops`."""

    def bars(self) -> list[tuple[str, str, float, bool]]:
        """A name, a rate in words, its share of the largest, and whether it is the roof. In the unit that binds."""
        is_compute = self._is_compute_bound
        work, unit = (self.flops or 0, "GFLOP/s") if is_compute else (self.bytes_moved, "GB/s")
        rates = [(f"{name}, {time_of(ms)}", 1e3 * work / ms, False) for name, ms in self.times_ms.items()]
        if roof := self.flops_per_second if is_compute else self.bytes_per_second:
            rates.append((f"roof: a {'matrix product' if is_compute else 'plain copy'}", roof, True))
        most = max(rate for _, rate, _ in rates)
        return [(name, f"{number_of(rate / 1e9)} {unit}", rate / most, is_roof) for name, rate, is_roof in rates]

    def sentences(self) -> list[str]:
        at = f" at {self.shape}" if self.shape else ""
        said = [f"A launch{at} must move at least {_size(self.bytes_moved)}: each argument once."]
        if self.flops:
            intensity = number_of(self.flops / self.bytes_moved)
            said.append(f"{self.counted_by} counts {number_of(self.flops / 1e6)} MFLOP, or {intensity} for each byte.")
        said.append(self._standing())
        if not self.flops:
            said.append("Its arithmetic was not counted, so there is no compute roof, and that may be what binds it.")
        elif not self.flops_per_second:
            said.append("The device's peak arithmetic was not measured, so there is no compute roof.")
        return said

    @property
    def _is_compute_bound(self) -> bool:
        moving = self.bytes_moved / self.bytes_per_second if self.bytes_per_second else 0.0
        return bool(self.flops and self.flops_per_second and self.flops / self.flops_per_second > moving)

    def _standing(self) -> str:
        name, ms = list(self.times_ms.items())[-1]
        if self.flops and self.flops_per_second and self._is_compute_bound:
            share, roof = 1e3 * self.flops / ms / self.flops_per_second, "compute roof, which a matrix product"
        elif self.bytes_per_second:
            share, roof = 1e3 * self.bytes_moved / ms / self.bytes_per_second, "bandwidth roof, which a plain copy"
        else:
            return "A plain copy gave no steady time on this machine, so there is no bandwidth roof."
        beyond = " That is only a lower bound of the device's peak, so a kernel can pass it." if share > 1 else ""
        return f"{name[0].upper()}{name[1:]} reaches {number_of(100 * share, 2)}% of the {roof} set here.{beyond}"


def roofs_of(record: Record) -> Roofs | None:
    result = record.result
    if result.appraisal:
        return _of_appraisal(result.appraisal, result.status == "improved")
    pairs = zip(shapes_of(result), record.workloads, strict=False)
    nominal = next((shape for shape, workload in pairs if workload.is_nominal), None)
    timed: Result | ShapeResult = nominal or result
    if not ((profile := record.profile) and profile.bytes_moved and timed.baseline_ms and timed.best_ms):
        return None
    times = {"the original": timed.baseline_ms} | ({"the winner": timed.best_ms} if result.status == "improved" else {})
    metric = next((name for name in _FLOP_METRICS if timed.metrics.get(name, 0) > 0), None)
    flops = timed.metrics[metric] * _FLOP_METRICS[metric] * timed.best_ms / 1e3 if metric else None
    shape = name_of(nominal) if nominal else ""
    return Roofs(profile.bytes_moved, profile.peak_bytes_per_second, flops, None, times, shape, f"Your metric {metric}")


def _of_appraisal(appraisal: Appraisal, is_winner: bool) -> Roofs | None:
    if not ((line := appraisal.roofline) and appraisal.gain):
        return None
    times = {gain.baseline: gain.baseline_ms for gain in appraisal.gains}
    nearest = "the original" if appraisal.candidate == ORIGINAL else "the best rewrite"
    times["the winner" if is_winner else nearest] = appraisal.gain.best_ms
    # An older result holds only the roof that binds.
    moving = line.bytes_per_second or (1e3 * line.bytes_moved / line.least_ms if line.bound == "memory" else None)
    computing = line.flops_per_second or (1e3 * line.flops / line.least_ms if line.bound == "compute" else None)
    return Roofs(line.bytes_moved, moving, line.flops or None, computing, times, counted_by="PyTorch")


def _size(nbytes: int) -> str:
    scale, unit = next((one for one in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if nbytes >= one[0]), (1, "bytes"))
    return f"{number_of(nbytes / scale)} {unit}"
