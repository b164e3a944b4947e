"""Launches cubins, inside the sandbox. A subclass supplies the few calls in which the bindings differ."""

import time
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelwright.devices.cuda.values import passed_values
from kernelwright.devices.driver import HELPER, WORKING, Driver
from kernelwright.devices.virtual_gpu import extensions

Triple = tuple[int, int, int]
_PAUSE = "kernelwright_pause"


@dataclass(frozen=True)
class Loaded:
    """A kernel in its module."""

    module: Any
    kernel: Any
    alignments: list[int]


class CudaDriver(Driver):
    """A buffer is its address on the device."""

    _cache_bytes = _filler = 0
    _extensions: extensions.Extensions | None = None
    _has_clock = True

    @abstractmethod
    def activate(self, number: int) -> int:
        """Makes a device current. Returns the size of its L2 cache."""

    @abstractmethod
    def load_module(self, cubin: bytes) -> Any: ...

    @abstractmethod
    def function_in(self, module: Any, name: str) -> Any: ...

    @abstractmethod
    def address_of(self, module: Any, symbol: str) -> int: ...

    @abstractmethod
    def clear(self, address: int, size: int) -> None: ...

    @abstractmethod
    def allow_shared_bytes(self, kernel: Any, size: int) -> None: ...

    @abstractmethod
    def launch(self, program: Loaded, grid: Triple, block: Triple, values: list[bytes], shared_bytes: int) -> None: ...

    @abstractmethod
    def event(self) -> Any: ...

    @abstractmethod
    def record(self, event: Any) -> None: ...

    @abstractmethod
    def milliseconds(self, start: Any, end: Any) -> float: ...

    def open(self, number: int, name: str) -> None:
        self._cache_bytes = self.activate(number)
        self._start, self._end = self.event(), self.event()
        if name == extensions.NAME:
            self._extensions, self._has_clock = extensions.Extensions(), self._events_tell_time()

    def go(self, program: str, calls: list[dict[str, Any]], cold: bool) -> dict[str, Any]:
        if self._extensions is None:
            return super().go(program, calls, cold)
        self._extensions.count_traffic(calls[0].get("counts_traffic", False))
        try:
            reply = super().go(program, calls, cold)
        except Exception:  # each library has its own
            if (outcome := self._extensions.outcome())["fault"]:
                return outcome
            raise
        outcome = self._extensions.outcome()
        return reply | outcome if all(calls[-1]["grid"]) else reply

    def load_program(self, binary: bytes, entry: str, alignments: list[int]) -> Loaded:
        module = self.load_module(binary)
        return Loaded(module, self.function_in(module, entry), alignments)

    def time_calls(self, program: Loaded, calls: list[dict[str, Any]], cold: bool) -> list[float]:
        return [self._time(program, call, cold) if all(call["grid"]) else 0.0 for call in calls]

    def _time(self, program: Loaded, call: dict[str, Any], cold: bool) -> float:
        with passed_values(call, self._locate, self._read, self._write) as values:
            return self._time_launch(program, call, values, cold)

    def _time_launch(self, program: Loaded, call: dict[str, Any], values: list[bytes], cold: bool) -> float:
        for symbol, offset, size in call["constants"]:
            self.copy_on_device(self.address_of(program.module, symbol), 0, self.buffers[WORKING] + offset, size)
        if call["shared_bytes"]:
            self.allow_shared_bytes(program.kernel, call["shared_bytes"])
        if cold:
            self._evict()
        if (helper := self.programs.get(HELPER, program)) is not program:
            # The device is kept busy while we queue the rest, or Python's time would lie between the events.
            self.launch(Loaded(helper.module, self.function_in(helper.module, _PAUSE), []), (1, 1, 1), (1, 1, 1), [], 0)
        started = time.perf_counter()
        self.record(self._start)
        self.launch(program, tuple(call["grid"]), tuple(call["block"]), values, call["shared_bytes"])
        self.record(self._end)
        self.finish()
        # Without a clock, the host's time serves to set timeouts, and is never reported.
        return self.milliseconds(self._start, self._end) / 1e3 if self._has_clock else time.perf_counter() - started

    def _evict(self) -> None:
        self._filler = self._filler or self.allocate(2 * self._cache_bytes)
        self.clear(self._filler, 2 * self._cache_bytes)

    def _locate(self, buffer: str, offset: int, size: int, name: str) -> int:
        address = int(self.buffers[buffer] + offset)
        return self._extensions.narrow(address, size, name) if self._extensions and name else address

    def _read(self, buffer: str, offset: int, size: int) -> bytes:
        self.download(data := np.empty(size, np.uint8), self.buffers[buffer], offset)
        return data.tobytes()

    def _write(self, buffer: str, offset: int, data: bytes) -> None:
        self.upload(self.buffers[buffer], offset, np.frombuffer(data, np.uint8).copy())

    def _events_tell_time(self) -> bool:
        self.record(self._start)
        self.finish()
        try:
            self.milliseconds(self._start, self._start)
        except Exception:  # each library has its own
            return False
        return True
