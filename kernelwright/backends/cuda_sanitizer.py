"""Launches a CUDA build under NVIDIA's compute-sanitizer, once for each of its tools that we use."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from kernelwright.backends.arena import Arena, Placement
from kernelwright.backends.base import Build, Launch
from kernelwright.backends.device_worker import DeviceWorker, Launcher
from kernelwright.backends.driver_job import DriverJob, JobPool
from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import Array

_FINDINGS = {
    "memcheck": ("out_of_bounds", re.compile(r"Invalid __\w+__ (?:read|write|atomic).*(?:\n.*){0,3}")),
    "racecheck": ("race", re.compile(r"Error: Race reported between.*(?:\n.*and \w+ access.*)*")),
}


class SanitizedWorker:
    threads = 0

    def __init__(
        self, launcher: Launcher, arena: Arena, sanitizer: Path, start: Callable[[Sequence[str | Path]], DriverJob]
    ) -> None:
        """`start` starts a driver under the command that it is given."""
        self._launcher, self._arena, self._sanitizer, self._start = launcher, arena, sanitizer, start

    def launch(
        self,
        build: Build,
        argument_sets: Sequence[Sequence[Array]],
        placement: Placement,
        seconds: float,
        untimed: int = 0,
        cold: bool = False,
    ) -> Launch:
        for tool in _FINDINGS:
            launch = self._under(tool, lambda worker: worker.launch(build, argument_sets, placement, seconds))
        return launch

    def close(self) -> None:
        """Each launch ends its own processes."""

    def _under(self, tool: str, run: Callable[[DeviceWorker], Launch]) -> Launch:
        # Its report would otherwise go to stdout, among the driver's replies.
        with closing(self._start([self._sanitizer, "--tool", tool, "--log-file", "/dev/stderr"])) as driver:
            try:
                launch = run(DeviceWorker(self._launcher, self._arena, JobPool(lambda: driver)))
                driver.quit()
            finally:
                _raise_finding(tool, driver.job.output)
        return launch


def _raise_finding(tool: str, report: str) -> None:
    reason, pattern = _FINDINGS[tool]
    if found := pattern.search(report):
        raise CandidateError(reason, f"compute-sanitizer reports: {found[0].replace('=========', '')[:1000]}")
