"""A launcher's library, as a driver's process calls it inside the sandbox."""

import ctypes
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

POINTER, VALUE, REFERENCE = "pointer", "value", "reference"
"""How a parameter is passed. What a reference names lies on the host during the call."""
CONSTANT = "kernelwright_constant"
WATCH = "./kernelwright-watch.so"
"""The name by which a launcher asks for the library of watch.cpp."""


class Report(ctypes.Structure):
    """As in watch.cpp."""

    _fields_ = (
        ("held_bytes", ctypes.c_size_t),
        *((name, ctypes.c_int) for name in ("threads_left", "has_exited", "exit_status")),
        *(("exception", ctypes.c_char * 400), ("failed_launch", ctypes.c_char * 400)),
        ("last_launch", ctypes.c_char * 200),
    )

    def text(self, field: str) -> str:
        return str(getattr(self, field).decode(errors="replace"))

    def fault(self) -> list[str] | None:
        """A reason and a message."""
        if self.failed_launch:
            return ["resource_limit", self.text("failed_launch")]
        if self.has_exited:
            return ["crash", f"It called exit({self.exit_status}) instead of returning."]
        if self.exception:
            return ["crash", f"It threw {self.text('exception')}"]
        if self.threads_left:
            return ["hidden_work", "It returned without joining a thread, whose work could go untimed. Join every one."]
        return None


class Launcher:
    """It stays loaded until the process ends: nothing less is sure to make host code forget."""

    def __init__(self, name: str, binary: bytes, entry: str, watch: bytes) -> None:
        with suppress(FileExistsError), open(WATCH, "xb") as file:
            file.write(watch)
        # Under a new name, even a library that is loaded already starts with fresh variables.
        path = Path(f"launcher-{name}.so").absolute()
        with path.open("xb") as file:
            file.write(binary)
        self._library = ctypes.CDLL(str(path))
        path.unlink()
        self._entry, self._call = self._library[entry], self._library.kernelwright_call
        self._constant = self._library[CONSTANT]
        self._constant.restype = ctypes.c_void_p
        self._arguments: ctypes.Array[ctypes.c_void_p] | None = None

    def address_of_constant(self, number: int) -> int:
        return int(self._constant(number) or 0)

    def begin(self, passing: Sequence[str], values: Sequence[bytearray], junk: int) -> None:
        """All that need not be timed. `values` must outlive the call, which changes those of references."""
        words = [
            int.from_bytes(value, sys.byteorder)
            if kind == POINTER
            else ctypes.addressof(ctypes.c_char.from_buffer(value))
            for kind, value in zip(passing, values, strict=True)
        ]
        self._arguments = (ctypes.c_void_p * len(words))(*words)
        self._library.kernelwright_begin(junk)

    def call(self) -> None:
        self._call(self._entry, self._arguments)

    def end(self) -> Report:
        self._library.kernelwright_end(ctypes.byref(report := Report()))
        return report
