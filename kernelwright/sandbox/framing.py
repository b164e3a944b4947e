"""Every message to or from a worker is a frame: its length in eight bytes, and then that many bytes."""

from __future__ import annotations

from typing import IO

HEADER_BYTES = 8


def header(size: int) -> bytes:
    return size.to_bytes(HEADER_BYTES, "little")


def size_in(header: bytes) -> int:
    return int.from_bytes(header, "little")


def framed(payload: bytes) -> bytes:
    return header(len(payload)) + payload


def read_frame(stream: IO[bytes]) -> bytes:
    """Empty at the stream's end."""
    return stream.read(size_in(stream.read(HEADER_BYTES)))


def write_frame(stream: IO[bytes], payload: bytes | memoryview) -> None:
    stream.write(header(len(payload)))
    stream.write(payload)
