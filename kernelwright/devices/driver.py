"""What every driver does, inside the sandbox: named buffers, transfers through a shared window, and programs."""

from __future__ import annotations

import base64
import mmap
import sys
import time
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

WORKING, HELPER = "working", "helper"
WINDOW_BYTES = 16 * 2**20


class Driver(ABC):
    """The requests that a driver serves. A subclass supplies its library's calls."""

    def __init__(self, shared_fd: str = "-1") -> None:
        self.shared_fd = int(shared_fd)
        self.buffers: dict[str, Any] = {}
        self.programs: dict[str, Any] = {}
        self._window: Any = None
        self._bytes_moved = 0

    @abstractmethod
    def devices(self) -> dict[str, Any]:
        """Under `devices`, the fields of each one's DeviceFacts."""

    @abstractmethod
    def open(self, number: int, name: str) -> None: ...

    def create(self, buffer: str, size: int) -> dict[str, Any]:
        try:
            self.buffers[buffer] = self.allocate(size)
        except Exception as error:  # each library has its own
            print(error, file=sys.stderr, flush=True)
        return {"created": buffer in self.buffers}

    def drop(self, buffers: list[str]) -> None:
        for name in buffers:
            self.free(self.buffers.pop(name))

    def write(self, pieces: list[tuple[str, int, int, int]]) -> None:
        for name, offset, at, size in pieces:
            self.upload(self.buffers[name], offset, self._through_window(at, size))

    def read(self, pieces: list[tuple[str, int, int, int]]) -> None:
        for name, offset, at, size in pieces:
            self.download(self._through_window(at, size), self.buffers[name], offset)

    def copy(self, pieces: list[tuple[str, int, int]]) -> None:
        """Whole buffers into the working one, on the device."""
        for name, offset, size in pieces:
            self.copy_on_device(self.buffers[WORKING], offset, self.buffers[name], size)
        self.finish()

    def traffic(self) -> dict[str, Any]:
        """The bytes that have gone between host and device, either way."""
        return {"bytes": self._bytes_moved}

    def load(self, program: str, binary: str, entry: str, alignments: list[int]) -> None:
        self.programs[program] = self.load_program(base64.b64decode(binary), entry, alignments)

    def go(self, program: str, calls: list[dict[str, Any]], cold: bool) -> dict[str, Any]:
        started, cpu_started = time.perf_counter(), time.process_time()
        seconds = self.time_calls(self.programs[program], calls, cold)
        return {"seconds": seconds, "whole": time.perf_counter() - started, "cpu": time.process_time() - cpu_started}

    def unload(self, programs: list[str]) -> None:
        """A kernel's variables go with it, so its next launch starts from nothing."""
        for name in programs:
            self.unload_program(self.programs.pop(name))

    @abstractmethod
    def allocate(self, size: int) -> Any: ...

    @abstractmethod
    def free(self, buffer: Any) -> None: ...

    @abstractmethod
    def upload(self, buffer: Any, offset: int, data: Any) -> None: ...

    @abstractmethod
    def download(self, data: Any, buffer: Any, offset: int) -> None: ...

    @abstractmethod
    def copy_on_device(self, target: Any, offset: int, source: Any, size: int) -> None: ...

    @abstractmethod
    def finish(self) -> None:
        """Waits until the device is idle."""

    @abstractmethod
    def load_program(self, binary: bytes, entry: str, alignments: list[int]) -> Any: ...

    def unload_program(self, program: Any) -> None:  # noqa: B027 (most libraries do it with the last reference)
        pass

    @abstractmethod
    def time_calls(self, program: Any, calls: list[dict[str, Any]], cold: bool) -> list[float]:
        """Each call's seconds, by the device's clock."""

    def _through_window(self, at: int, size: int) -> Any:
        if self._window is None:
            self._window = np.frombuffer(mmap.mmap(self.shared_fd, WINDOW_BYTES), np.uint8)
        self._bytes_moved += size
        return self._window[at : at + size]
