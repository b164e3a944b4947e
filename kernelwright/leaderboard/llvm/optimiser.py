"""Modules that live in a sandboxed process with libLLVM, and outlive its crashes."""

from __future__ import annotations

import atexit
import functools
import struct
import threading
from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kernelwright.errors import CandidateError
from kernelwright.leaderboard.llvm.toolchain import Toolchain
from kernelwright.sandbox.framing import framed
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import Policy
from kernelwright.sandbox.tools import build_tool

Counters = NDArray[np.int64]
"""Instructions, blocks and functions, then instructions by their opcode in LLVM's C API."""

_SECONDS = 600.0
"""For work that no policy chose, such as -Oz on a large program."""
_REQUEST = struct.Struct("=QQ")
"""An operation and a handle. Data follows in the same frame; a reply's frame begins with whether it failed."""
_Operation = IntEnum("_Operation", ["LOAD", "CLONE", "RUN", "COUNT", "TEXT", "BITCODE", "FREE"], start=0)


class _Process:
    def __init__(self, toolchain: Toolchain) -> None:
        link = ["-O2", str(toolchain.library), f"-Wl,-rpath,{toolchain.library.parent}", "-ldl"]
        tool = build_tool(Path(__file__).with_name("optimiser.c"), link)
        self._job = Job([tool], Policy(readable=[tool, *toolchain.readable]))
        self.alive = True
        self.unused: deque[int] = deque()
        """The garbage collector may run in the middle of a request, so freeing waits for the next one."""

    def ask(self, operation: _Operation, address: int, data: bytes = b"", seconds: float = _SECONDS) -> bytes:
        frees = [framed(_REQUEST.pack(_Operation.FREE, self.unused.popleft())) for _ in range(len(self.unused))]
        try:
            self._job.forget_output()
            self._job.send(b"".join([*frees, framed(_REQUEST.pack(operation, address) + data)]), _SECONDS)
            frame = self._job.receive_frame(seconds)
        except BaseException:
            self.close()
            raise
        failed, reply = frame[0], frame[1:]
        if failed:
            raise CandidateError("refused", reply.decode(errors="replace").strip())
        return reply

    def close(self) -> None:
        if self.alive:
            self.alive = False
            self._job.close()


@dataclass
class _Handle:
    process: _Process
    address: int

    def __del__(self) -> None:
        self.process.unused.append(self.address)


class Optimiser:
    """Starts the process when it is needed, and again after a crash. Threads take turns."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self.lock = threading.RLock()
        self._process: _Process | None = None

    def create(self, operation: _Operation, address: int = 0, data: bytes = b"") -> _Handle:
        if not (self._process and self._process.alive):
            self._process = _Process(self.toolchain)
        return _Handle(self._process, *struct.unpack("P", self._process.ask(operation, address, data)))

    def close(self) -> None:
        if self._process:
            self._process.close()


@functools.cache
def optimiser_of(toolchain: Toolchain) -> Optimiser:
    optimiser = Optimiser(toolchain)
    atexit.register(optimiser.close)
    return optimiser


class Module:
    """IR or bitcode, and the passes that have run on it. Any method may raise CandidateError."""

    def __init__(self, optimiser: Optimiser, source: bytes) -> None:
        self._optimiser, self._source = optimiser, source
        self._pipelines: list[bytes] = []
        self._handle: _Handle | None = None

    def run(self, pipeline: str, seconds: float = _SECONDS) -> Counters:
        """If it fails, the module stays as it was."""
        counters = np.frombuffer(self._ask(_Operation.RUN, pipeline.encode(), seconds), np.int64)
        self._pipelines.append(pipeline.encode())
        return counters

    def counters(self) -> Counters:
        return np.frombuffer(self._ask(_Operation.COUNT), np.int64)

    def text(self) -> str:
        return self._ask(_Operation.TEXT).decode(errors="replace")

    def bitcode(self) -> bytes:
        return self._ask(_Operation.BITCODE)

    def clone(self) -> Module:
        twin = Module(self._optimiser, self._source)
        twin._pipelines = list(self._pipelines)
        with self._optimiser.lock:
            twin._handle = self._optimiser.create(_Operation.CLONE, self._loaded().address)
        return twin

    def unload(self) -> None:
        self._handle = None

    def _ask(self, operation: _Operation, data: bytes = b"", seconds: float = _SECONDS) -> bytes:
        with self._optimiser.lock:
            handle = self._loaded()
            return handle.process.ask(operation, handle.address, data, seconds)

    def _loaded(self) -> _Handle:
        """A crash loses every module. Each comes back, when it is next used, by running its passes again."""
        if not (self._handle and self._handle.process.alive):
            handle = self._optimiser.create(_Operation.LOAD, data=self._source)
            for pipeline in self._pipelines:
                handle.process.ask(_Operation.RUN, handle.address, pipeline)
            self._handle = handle
        return self._handle
