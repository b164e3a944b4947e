"""Runs an input script in the sandbox, and brings back its arrays."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelwright.errors import CandidateError, ScriptError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.test import Test
from kernelwright.sandbox.job import Job
from kernelwright.sandbox.policy import MIB, Limits
from kernelwright.sandbox.script_job import ScriptJob

SCRIPT_SECONDS = 60.0
_MAX_HEADER_BYTES = MIB


@dataclass(frozen=True)
class ScriptOutput:
    arguments: list[Array]
    expected: list[Array | None]
    sizes: tuple[int, ...]
    """What each call of `dim` returned."""
    nominal_sizes: tuple[int, ...]
    hard_values: bool
    problem_size: tuple[int, ...]
    """Empty if the script gives none."""
    constants: dict[str, Array]


class ScriptRunner:
    """One worker for one script, kept between runs because importing numpy is slow."""

    def __init__(
        self, test: Test, limits: Limits, seconds: float = SCRIPT_SECONDS, started: ScriptJob | None = None
    ) -> None:
        self._test, self._limits, self._seconds = test, limits, seconds
        self._name = test.path or test.name
        self._job: ScriptJob | None = started or ScriptJob(test, limits)

    def run(
        self, seed: int, choices: Sequence[tuple[str, float]] = (), script: str | None = None, on_device: bool = False
    ) -> ScriptOutput:
        """With no `choices`, `dim` gives the nominal sizes. `script` stands in for the test's own.

        Only `on_device` do the names `problem_size` and `constants` mean anything.
        """
        job = self._job = self._job or ScriptJob(self._test, self._limits)
        request: dict[str, object]
        request = {"script": script or self._test.script, "name": self._name, "seed": seed, "choices": choices}
        request |= {"on_device": on_device, "folder": str(job.folder)}
        try:
            job.forget_output()
            job.resume()
            job.send(json.dumps(request).encode() + b"\n", self._seconds)
            reply = self._receive(job)
            job.pause()
            job.enforce_limits()
        except CandidateError as error:
            self.close()
            raise ScriptError(f"The input script {self._name} failed ({error.reason}). {error}") from None
        except BaseException:
            self.close()
            raise
        if isinstance(reply, str):
            hint = f"Use smaller sizes. The limit is {self._limits.memory_mb} MB (--memory-mb)."
            raise ScriptError(f"The input script failed. {reply}", hint * ("MemoryError" in reply))
        return reply

    def close(self) -> None:
        if self._job:
            self._job.close()
            self._job = None

    def _receive(self, job: Job) -> ScriptOutput | str:
        """The script shares a process with the worker, so no part of the reply is trusted."""
        try:
            length = int.from_bytes(job.receive(8, self._seconds), "little")
            if length > _MAX_HEADER_BYTES:
                raise ValueError("too long")
            header = json.loads(job.receive(length, self._seconds))
            if "error" in header:
                return "".join(c for c in str(header["error"]) if c.isprintable() or c == "\n")
            arrays = self._allocate(header["arrays"])
            for array in arrays:
                if array is not None:
                    job.receive_into(array.reshape(-1).view(np.uint8).data, self._seconds)
            count = int(header["arguments"])
            arguments = [array for array in arrays[:count] if array is not None]
            sizes, nominal_sizes = (tuple(map(int, header[key])) for key in ("sizes", "nominal_sizes"))
            names = list(map(str, header["constants"]))
            constants = {name: a for name, a in zip(names, arrays[count:], strict=False) if a is not None}
            problem_size = tuple(int(np.int64(extent)) for extent in header["problem_size"][:3])
            expected, hard_values = arrays[count + len(names) :], bool(header["hard_values"])
            return ScriptOutput(arguments, expected, sizes, nominal_sizes, hard_values, problem_size, constants)
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            raise CandidateError("crash", "It garbled the worker's reply.") from None

    def _allocate(self, described: list[Any]) -> list[Array | None]:
        arrays: list[Array | None] = []
        total = 0
        for entry in described:
            if entry is None:
                arrays.append(None)
                continue
            dtype = np.lib.format.descr_to_dtype(_as_descr(entry[0]))
            if dtype.hasobject:
                raise ValueError("objects")
            total += math.prod(map(int, entry[1])) * dtype.itemsize
            if total > self._limits.memory_mb * MIB:
                raise CandidateError(
                    "memory_limit", f"Its arrays are over the limit of {self._limits.memory_mb} MB (--memory-mb)."
                )
            arrays.append(np.empty(entry[1], dtype))
        return arrays


def _as_descr(descr: Any) -> Any:
    """Undoes JSON's turning of tuples into lists."""
    if isinstance(descr, str):
        return descr
    return [(name, _as_descr(field), *map(tuple, shape)) for name, field, *shape in descr]
