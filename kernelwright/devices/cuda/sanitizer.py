"""Launches a CUDA build under NVIDIA's compute-sanitizer, once for each of its tools that we use."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from pathlib import Path

from kernelwright.devices.arguments import Arguments, Outputs
from kernelwright.devices.base import Launch, Memory
from kernelwright.devices.cuda.worker import CudaWorker
from kernelwright.devices.discovery import DriverDevice
from kernelwright.devices.discrete import DiscreteMemory
from kernelwright.devices.driver_worker import DiscreteWorker
from kernelwright.devices.host_memory import bytes_of
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError
from kernelwright.sandbox.remote import Remote

_FINDINGS = {
    "memcheck": ("out_of_bounds", re.compile(r"Invalid __\w+__ (?:read|write|atomic).*(?:\n.*){0,3}")),
    # A race within a warp is worded as a warning.
    "racecheck": ("race", re.compile(r"(?:Error|Warning): Race reported between.*(?:\n.*and \w+ access.*)*")),
}


class SanitizedWorker(DiscreteWorker):
    """Each launch starts and ends its own processes, because a tool's report is whole only at its exit."""

    def __init__(
        self,
        device: DriverDevice,
        memory: Memory,
        sanitizer: Path,
        start: Callable[[Sequence[str | Path], int], Remote],
    ) -> None:
        """`start` starts a driver under the command that it is given."""
        super().__init__(device, memory)
        self._sanitizer, self._start = sanitizer, start

    def launch(
        self,
        program: Program,
        sets: Sequence[Arguments],
        placement: Placement,
        timeout: float,
        *,
        warm_ups: int = 0,
        cold: bool = False,
        resident: bool = False,
        unchanged: Collection[int] = (),
    ) -> Launch:
        for tool in _FINDINGS:
            # Its report would otherwise go to stdout, among the driver's replies.
            start = functools.partial(self._start, [self._sanitizer, "--tool", tool, "--log-file", "/dev/stderr"])
            with closing(DiscreteMemory(self._device, start)) as memory:
                driver = memory.driver
                driver.keeps_output = True
                try:
                    launch = CudaWorker(self._device, memory).launch(program, sets, placement, timeout)
                    outputs = list(map(_read_now, launch.outputs))
                    driver.quit()
                finally:
                    _raise_finding(tool, driver.job.output)
        return Launch(launch.timing, outputs)


def _read_now(outputs: Outputs) -> Outputs:
    arrays = {slot: bytes_of(outputs[slot]) for slot in outputs.arguments.array_slots}
    return Outputs(outputs.arguments, arrays.__getitem__)


def _raise_finding(tool: str, report: str) -> None:
    reason, pattern = _FINDINGS[tool]
    if found := pattern.search(report):
        raise CandidateError(reason, f"compute-sanitizer reports: {found[0].replace('=========', '')[:1000]}")
