"""The calls that our driver has and NVIDIA's lacks, as a worker makes them inside the sandbox."""

import ctypes
from typing import Any

from kernelwright.kernel.counts import COUNTS

NAME = "Virtual GPU"
_MESSAGE = ctypes.c_char * 600
_REASONS = {2: "out_of_bounds", 4: "divergent_barrier"}
"""By machine.h's Fault. Any other is a crash."""


class _Outcome(ctypes.Structure):
    """As in machine/machine.h."""

    _fields_ = (
        *(("fault", ctypes.c_int), ("message", _MESSAGE), ("unwritten_read", _MESSAGE), ("race", _MESSAGE)),
        ("counts", ctypes.c_uint64 * len(COUNTS)),
    )


class Extensions:
    """They work beside any binding, which has loaded the same library."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")
        self._views: list[ctypes.c_uint64] = []

    def narrow(self, address: int, size: int, name: str) -> int:
        """An address for one array, by which a kernel can reach nothing else. It lasts until `outcome`."""
        view, title = ctypes.c_uint64(), f"'{name}'".encode()
        if status := self._library.kernelwrightNarrow(
            ctypes.byref(view), ctypes.c_uint64(address), ctypes.c_size_t(size), title
        ):
            raise RuntimeError(f"the driver cannot bound '{name}' (error {status})")
        self._views.append(view)
        return view.value

    def count_traffic(self, is_on: bool) -> None:
        self._library.kernelwrightCountTraffic(is_on)

    def outcome(self) -> dict[str, Any]:
        """Of the last launch."""
        found = _Outcome()
        self._library.kernelwrightLastOutcome(ctypes.byref(found))
        while self._views:
            self._library.cuMemFree_v2(self._views.pop())
        findings = [text.decode(errors="replace") for text in (found.unwritten_read, found.race) if text]
        fault = [_REASONS.get(found.fault, "crash"), found.message.decode(errors="replace")] if found.fault else None
        return {"fault": fault, "findings": findings, "counts": dict(zip(COUNTS, found.counts, strict=True))}
