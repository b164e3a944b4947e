"""The bytes that a CUDA call gets for each argument, inside the sandbox."""

import sys
from collections.abc import Callable
from typing import Any

Locate = Callable[[str, int, int, str], int]
"""From a buffer, an offset, a size and a parameter's name to that array's address on the device."""
Write = Callable[[str, int, bytes], None]
"""Puts bytes at an offset of a buffer."""


def values_of(call: dict[str, Any], locate: Locate, write: Write) -> list[bytes]:
    names = call.get("names") or ["" for _ in call["arguments"]]
    return [_value(locate, name, *argument) for name, argument in zip(names, call["arguments"], strict=True)]


def _value(locate: Locate, name: str, kind: str, what: str, offset: int = 0, size: int = 0) -> bytes:
    return locate(what, offset, size, name).to_bytes(8, sys.byteorder) if kind == "array" else bytes.fromhex(what)
