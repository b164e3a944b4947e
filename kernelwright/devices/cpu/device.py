"""The processor as a device."""

from __future__ import annotations

from collections.abc import Mapping

from kernelwright.devices.arena import Arena
from kernelwright.devices.base import CPU, Device, Memory, Worker
from kernelwright.devices.cpu.facts import describe_cpu
from kernelwright.devices.cpu.worker import NativeWorker

_MANY_THREADS = 67
"""Past a table of 64."""


class Processor(Device):
    """Runs C and C++ with OpenMP, on arguments in shared memory."""

    runs_host_code = True

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        """With an `environment`, workers get that, and nothing of ours is said to OpenMP."""
        super().__init__(CPU)
        self._environment = environment
        self.thread_counts = tuple(sorted({1, 2, 3, self.cores, 2 * self.cores + 1}))

    def worker(self, memory: Memory, threads: int | None = None) -> Worker:
        assert isinstance(memory, Arena)
        if self._environment is not None:
            return NativeWorker(memory, self._environment)
        environment = {"OMP_NUM_THREADS": str(threads or self.cores), "OMP_PROC_BIND": "true"}
        if threads:
            # Only checks choose a count. Idle threads then sleep: busy cores mean work, and a busy machine is no trap.
            environment["OMP_WAIT_POLICY"] = "passive"
        return NativeWorker(memory, environment)

    def race_worker(self, memory: Memory) -> Worker:
        return self.worker(memory, max(3, min(self.cores, 8)))

    def unusual_workers(self, memory: Memory) -> dict[str, Worker]:
        assert isinstance(memory, Arena)
        teams = {
            f"{_MANY_THREADS} threads": {"OMP_NUM_THREADS": str(_MANY_THREADS)},
            "fewer threads than it asks for": {"OMP_NUM_THREADS": "4", "OMP_THREAD_LIMIT": "1"},
        }
        return {name: NativeWorker(memory, team | {"OMP_WAIT_POLICY": "passive"}) for name, team in teams.items()}

    def environment(self) -> dict[str, str]:
        return {"backend": "c", **describe_cpu(), "threads": str(self.cores)}

    def _new_memory(self) -> Memory:
        return Arena(self)
