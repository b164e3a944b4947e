"""Launches cubins. A subclass supplies the few calls in which pycuda and cupy differ."""

import base64
import sys
import time
from abc import ABC, abstractmethod
from typing import Any

from .memory import map_arena

Triple = tuple[int, int, int]
_PAUSE = "kernelwright_pause"


class CudaDriver(ABC):
    def __init__(self, arena_fd: int) -> None:
        self._arena_fd = arena_fd
        self._module: Any = None
        self._kernel: Any = None
        self._pause: Any = None
        self._mirror = self._mirror_bytes = self._filler = self._cache_bytes = 0

    @abstractmethod
    def devices(self) -> dict[str, Any]: ...

    @abstractmethod
    def activate(self, number: int) -> int:
        """Makes a device current. Returns the size of its L2 cache."""

    @abstractmethod
    def load_module(self, cubin: bytes) -> Any:
        """The module is unloaded with its last reference."""

    @abstractmethod
    def address_of(self, module: Any, symbol: str) -> int: ...

    @abstractmethod
    def allocate(self, size: int) -> int: ...

    @abstractmethod
    def free(self, address: int) -> None: ...

    @abstractmethod
    def upload(self, address: int, data: Any) -> None: ...

    @abstractmethod
    def download(self, data: Any, address: int) -> None: ...

    @abstractmethod
    def clear(self, address: int, size: int) -> None: ...

    @abstractmethod
    def allow_shared_bytes(self, kernel: Any, size: int) -> None: ...

    @abstractmethod
    def launch(self, kernel: Any, grid: Triple, block: Triple, values: list[bytes], shared_bytes: int) -> None: ...

    @abstractmethod
    def event(self) -> Any: ...

    @abstractmethod
    def milliseconds(self, start: Any, end: Any) -> float: ...

    def open(self, number: int, name: str) -> None:
        self._cache_bytes = self.activate(number)

    def load(self, binary: str, entry: str, alignments: list[int]) -> None:
        self._module, self.alignments = self.load_module(base64.b64decode(binary)), alignments
        self._kernel, self._pause = self._module.get_function(entry), self._module.get_function(_PAUSE)

    def map(self, size: int, accessible: None) -> None:
        """The device holds a copy of the whole arena, guard zones included. Its memory is kept between launches."""
        self._arena = map_arena(self._arena_fd, size)
        if size > self._mirror_bytes:
            self._free_mirror()
            self._mirror, self._mirror_bytes = self.allocate(size), size

    def go(self, calls: list[dict[str, Any]], cold: bool) -> dict[str, Any]:
        started, cpu_started = time.perf_counter(), time.process_time()
        self.upload(self._mirror, self._arena)
        seconds = [self._time(call, cold) if all(call["grid"]) else 0.0 for call in calls]
        self.download(self._arena, self._mirror)
        return {"seconds": seconds, "whole": time.perf_counter() - started, "cpu": time.process_time() - cpu_started}

    def retire(self) -> None:
        """A kernel's variables go with its module, so the next worker starts from nothing."""
        self._module = self._kernel = self._pause = None
        self._free_mirror()

    def _free_mirror(self) -> None:
        if self._mirror:
            self.free(self._mirror)
        self._mirror = self._mirror_bytes = 0

    def _time(self, call: dict[str, Any], cold: bool) -> float:
        for symbol, offset, size in call["constants"]:
            self.upload(self.address_of(self._module, symbol), self._arena[offset : offset + size])
        values = [
            (self._mirror + offset).to_bytes(8, sys.byteorder)
            if kind == "array"
            else self._arena[offset : offset + size].tobytes()
            for kind, offset, size in call["arguments"]
        ]
        if call["shared_bytes"]:
            self.allow_shared_bytes(self._kernel, call["shared_bytes"])
        if cold:
            self._filler = self._filler or self.allocate(2 * self._cache_bytes)
            self.clear(self._filler, 2 * self._cache_bytes)
        start, end = self.event(), self.event()
        # The device is kept busy while we queue the rest, or Python's time would lie between the events.
        self.launch(self._pause, (1, 1, 1), (1, 1, 1), [], 0)
        start.record()
        self.launch(self._kernel, tuple(call["grid"]), tuple(call["block"]), values, call["shared_bytes"])
        end.record()
        end.synchronize()
        return self.milliseconds(start, end) / 1e3
