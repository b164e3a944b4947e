"""Launches cubins, inside the sandbox. A subclass supplies the few calls in which the bindings differ."""

import sys
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from kernelwright.devices.driver import HELPER, WORKING, Driver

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

    def load_program(self, binary: bytes, entry: str, alignments: list[int]) -> Loaded:
        module = self.load_module(binary)
        return Loaded(module, self.function_in(module, entry), alignments)

    def time_calls(self, program: Loaded, calls: list[dict[str, Any]], cold: bool) -> list[float]:
        return [self._time(program, call, cold) if all(call["grid"]) else 0.0 for call in calls]

    def _time(self, program: Loaded, call: dict[str, Any], cold: bool) -> float:
        for symbol, offset, size in call["constants"]:
            self.copy_on_device(self.address_of(program.module, symbol), 0, self.buffers[WORKING] + offset, size)
        values = [self._value(*argument) for argument in call["arguments"]]
        if call["shared_bytes"]:
            self.allow_shared_bytes(program.kernel, call["shared_bytes"])
        if cold:
            self._filler = self._filler or self.allocate(2 * self._cache_bytes)
            self.clear(self._filler, 2 * self._cache_bytes)
        if (helper := self.programs.get(HELPER, program)) is not program:
            # The device is kept busy while we queue the rest, or Python's time would lie between the events.
            self.launch(Loaded(helper.module, self.function_in(helper.module, _PAUSE), []), (1, 1, 1), (1, 1, 1), [], 0)
        self.record(self._start)
        self.launch(program, tuple(call["grid"]), tuple(call["block"]), values, call["shared_bytes"])
        self.record(self._end)
        self.finish()
        return self.milliseconds(self._start, self._end) / 1e3

    def _value(self, kind: str, what: str, offset: int = 0, _size: int = 0) -> bytes:
        return int(self.buffers[what] + offset).to_bytes(8, sys.byteorder) if kind == "array" else bytes.fromhex(what)
