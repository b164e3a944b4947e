"""Runs an input script in the sandbox, and brings back its arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from kernelwright.common.dtype_format import dtype_from_plain, dtype_to_plain
from kernelwright.errors import CandidateError, ScriptError
from kernelwright.kernel.binding import Binder, Form, Value
from kernelwright.kernel.dtypes import Array, DType
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.test import Test
from kernelwright.sandbox.job import Job, garbled
from kernelwright.sandbox.policy import MIB, Limits
from kernelwright.sandbox.remote import printable
from kernelwright.sandbox.script_job import ScriptJob
from kernelwright.sandbox.script_values import JOINED_BYTES, flattened, rebuilt
from kernelwright.sandbox.script_words import MAX_SHAPES

T = TypeVar("T")

SCRIPT_SECONDS = 60.0


@dataclass(frozen=True)
class ScriptOutput:
    """What one run of a script made."""

    arguments: list[Value]
    expected: list[Value]
    sizes: tuple[int, ...]
    """What each call of `dim` returned."""
    nominal_sizes: tuple[int, ...]
    written_sizes: tuple[int, ...]
    """The nominal ones, before the runner's `cap`."""
    hard_values: bool
    problem_size: tuple[int, ...]
    """Empty if the script gives none."""
    constants: dict[str, Value]
    fixed: frozenset[int]
    """The `id` of each array that it wrapped in `fixed`. Once bound, their slots."""
    observes: bool
    forms: Mapping[int, Form] = field(default_factory=dict)
    """Once bound."""
    timed_shapes: int = 1


class ScriptRunner:
    """One worker for one script, kept between runs because importing numpy is slow."""

    def __init__(
        self, test: Test, limits: Limits, seconds: float = SCRIPT_SECONDS, started: ScriptJob | None = None
    ) -> None:
        self._test, self._limits, self._seconds = test, limits, seconds
        self._name = test.path or test.name
        self._prepared: tuple[int, Future[ScriptOutput], ScriptJob | None] | None = None
        self._job: ScriptJob | None = started or ScriptJob(test, limits)
        self.cap: int | None = None
        """No nominal size is larger, unless the script's `multiple_of` or `at_least` wants it so."""

    def run(
        self, seed: int, choices: Sequence[tuple[str, float]] = (), script: str | None = None, has_grid: bool = False
    ) -> ScriptOutput:
        """With no `choices`, `dim` gives the nominal sizes. `script` stands in for the test's own.

        The names `problem_size` and `constants` mean something only for a kernel that `has_grid`.
        """
        request = {"script": script or self._test.script, "has_grid": has_grid}
        output = self._ask("run", self._output, seed, choices, (), request)
        if self._test.origin == "model" and (output.fixed or output.observes):
            raise ScriptError(f"{self._name}: only the user's own script may use `fixed` or define `observe`.")
        return output

    def observe(
        self, seed: int, choices: Sequence[tuple[str, float]], values: Sequence[Value], returns: bool
    ) -> list[Array]:
        """What `observe` makes of a launch's arguments, which end with its return value if it `returns` one."""
        arrays: list[Array] = []
        forms = flattened(values, arrays, is_end=lambda _: False)
        types = {dtype: number for number, dtype in enumerate(dict.fromkeys(array.dtype for array in arrays))}
        buffers = [memoryview(b"".join([array.tobytes() for array in arrays if array.nbytes < JOINED_BYTES]))]
        buffers += [array.reshape(-1).view(np.uint8).data for array in arrays if array.nbytes >= JOINED_BYTES]
        request = {
            "script": self._test.script,
            "arguments": forms,
            "types": list(map(dtype_to_plain, types)),
            "arrays": [(types[array.dtype], array.shape) for array in arrays],
            "returns": returns,
        }
        return self._ask("observe", lambda _, seen: [np.atleast_1d(a) for a in seen], seed, choices, buffers, request)

    def prepare(self, signature: Signature, seed: int) -> None:
        """Has a second process make the nominal arguments, for the call of `bound` that will want them."""
        helper, pool = ScriptRunner(self._test, self._limits, self._seconds), ThreadPoolExecutor(1)
        helper.cap = self.cap

        def make() -> ScriptOutput:
            with closing(helper):
                return helper.bound(signature, seed)

        self.drop_prepared()
        self._prepared = seed, pool.submit(make), helper._job
        pool.shutdown(wait=False)

    def drop_prepared(self) -> None:
        if self._prepared and (job := self._prepared[2]):
            job.job.kill()
        self._prepared = None

    def bound(
        self, signature: Signature, seed: int, choices: Sequence[tuple[str, float]] = (), script: str | None = None
    ) -> ScriptOutput:
        """As `run`, but its `arguments` are one array per slot of the signature."""
        if self._prepared and not choices and seed == self._prepared[0]:
            prepared = self._prepared[1].result()
            self._prepared = None
            return prepared
        output = self.run(seed, choices, script, has_grid=signature.on_device)
        binder = Binder(signature.inner)
        try:
            arguments = signature.bind(output.arguments, output.problem_size, output.constants, binder)
        except ScriptError as error:
            raise ScriptError(f"{self._name}: {error.message}", error.hint) from None
        fixed = frozenset(binder.slots_by_id[known] for known in output.fixed if known in binder.slots_by_id)
        return replace(output, arguments=arguments, fixed=fixed, forms=binder.forms)

    def close(self) -> None:
        self.drop_prepared()
        if self._job:
            self._job.close()
            self._job = None

    def _ask(
        self,
        action: str,
        read: Callable[[dict[str, Any], list[Any]], T],
        seed: int,
        choices: Sequence[tuple[str, float]],
        buffers: Sequence[memoryview],
        request: Mapping[str, object],
    ) -> T:
        """`read` makes the result of the reply's header and arrays."""
        if self._job is None or not self._job.is_alive:
            self._job = ScriptJob(self._test, self._limits)
        request = {**request, "name": self._name, "seed": seed, "choices": choices, "cap": self.cap}
        request |= {"folder": str(self._job.folder), "max_bytes": self._limits.memory_mb * MIB}
        try:
            with self._job.asking(action, self._seconds, buffers, **request) as header:
                if "failure" not in header:
                    return self._receive(self._job.job, header, read)
        except CandidateError as error:
            raise ScriptError(f"The input script {self._name} failed ({error.reason}). {error}") from None
        failure = printable(header["failure"])
        hint = f"Use smaller sizes. The limit is {self._limits.memory_mb} MB (--memory-mb)."
        raise ScriptError(f"The input script failed. {failure}", hint if "MemoryError" in failure else "")

    def _receive(self, job: Job, header: dict[str, Any], read: Callable[[dict[str, Any], list[Any]], T]) -> T:
        """The script shares a process with the worker, so no part of the reply is trusted."""
        try:
            arrays = self._allocate(list(map(dtype_from_plain, header["types"])), header["arrays"])
            small = [array for array in arrays if array.nbytes < JOINED_BYTES]
            joined, used = memoryview(bytearray(sum(array.nbytes for array in small))), 0
            job.receive_frame_into(joined, self._seconds)
            for array in small:
                array.reshape(-1).view(np.uint8).data[:] = joined[used : used + array.nbytes]
                used += array.nbytes
            for array, entry in zip(arrays, header["arrays"], strict=True):
                if array.nbytes >= JOINED_BYTES and not entry[2]:
                    job.receive_frame_into(array.reshape(-1).view(np.uint8).data, self._seconds)
            return read(header, arrays)
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError, AttributeError):
            raise garbled() from None

    @staticmethod
    def _output(header: dict[str, Any], arrays: list[Array]) -> ScriptOutput:
        sizes, nominal, written = (tuple(map(int, header[f"{key}sizes"])) for key in ("", "nominal_", "written_"))
        return ScriptOutput(
            arguments=[rebuilt(form, arrays) for form in header["arguments"]],
            expected=[rebuilt(form, arrays) for form in header["expected"]],
            sizes=sizes,
            nominal_sizes=nominal,
            written_sizes=written,
            hard_values=bool(header["hard_values"]),
            problem_size=tuple(int(np.int64(extent)) for extent in header["problem_size"][:3]),
            constants={name: rebuilt(form, arrays) for name, form in header["constants"].items()},
            fixed=frozenset(id(arrays[position]) for position in header["fixed"]),
            observes=bool(header["observes"]),
            timed_shapes=min(int(header["timed_shapes"]), MAX_SHAPES),
        )

    def _allocate(self, types: list[DType], described: list[Any]) -> list[Array]:
        if any(dtype.hasobject for dtype in types):
            raise ValueError("objects")
        arrays, total = [], 0
        for entry in described:
            dtype = types[entry[0]]
            total += math.prod(map(int, entry[1])) * dtype.itemsize
            if total > self._limits.memory_mb * MIB:
                raise CandidateError(
                    "memory_limit", f"Its arrays are over the limit of {self._limits.memory_mb} MB (--memory-mb)."
                )
            arrays.append(np.zeros(entry[1], dtype))
        return arrays
