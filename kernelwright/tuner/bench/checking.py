"""Holds a launch's results against `answer` and `verify`, or else against the first configuration's."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kernelwright.devices import host_memory
from kernelwright.devices.arguments import Outputs
from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import Array
from kernelwright.tuner.bench.arguments import Argument, is_cupy, is_tensor, on_host
from kernelwright.tuner.bench.values import Instance, Setup

_AT_ONCE = 2**16
_RTOL = 1e-5
"""numpy's default, which Kernel Tuner leaves as it is."""
_PEER_TOLERANCES = {1: 0.25, 2: 2e-2, 4: 1e-3}
"""By the bytes of a float, as a share of the value plus the array's mean size. Sums differ by their order."""
_DOUBLE_TOLERANCE = 1e-8


class Checker:
    """A result that it has seen before costs only its digest."""

    def __init__(self, setup: Setup, arguments: Sequence[Argument]) -> None:
        """Raises TypeError and ValueError where Kernel Tuner does."""
        self._arguments, self._atol, self._verify = arguments, setup.atol, setup.verify
        self._answer = None if setup.answer is None else _read_answer(setup.answer, arguments, bool(setup.verify))
        self._slots = [slot for slot, argument in enumerate(arguments) if argument.is_array]
        if self._answer:
            self._slots = [slot for slot in self._slots if self._answer[slot] is not None]
        self._seen: dict[tuple[int, ...], str] = {}
        self.peer: Instance | None = None
        """With no answer, the configuration that the others are compared with."""
        self._peer_results: dict[int, tuple[int, Array]] = {}

    def check(self, instance: Instance, outputs: Outputs) -> str:
        """Raises CandidateError for a wrong result. Gives any disagreement with the peer."""
        digests = {s: outputs.digests[s] if outputs.digests else host_memory.digest(outputs[s]) for s in self._slots}
        if (key := tuple(digests.values())) not in self._seen:
            if self._verify:
                self._seen[key] = self._by_verify(outputs)
            elif self._answer:
                self._seen[key] = self._by_answer(self._answer, outputs)
            else:
                self._seen[key] = self._by_peer(instance, outputs, digests)
        if self._seen[key] and self.peer is None:
            raise CandidateError("wrong", self._seen[key])
        return self._seen[key]

    def _by_verify(self, outputs: Outputs) -> str:
        assert self._verify
        results = [a.copied(outputs[s]) if s in self._slots else None for s, a in enumerate(self._arguments)]
        return "" if self._verify(self._answer, results, atol=self._atol) else "`verify` returned false."

    def _by_answer(self, answer: Sequence[Any], outputs: Outputs) -> str:
        for slot in self._slots:
            if found := _difference(self._arguments[slot].shaped(outputs[slot]), answer[slot], self._atol):
                return f"Argument {slot} differs from the answer {found} (atol={self._atol})."
        return ""

    def _by_peer(self, instance: Instance, outputs: Outputs, digests: dict[int, int]) -> str:
        if self.peer is None:
            self.peer = instance
            for slot, digest in digests.items():
                is_changed = digest != outputs.arguments.digests[slot]
                kept = host_memory.copy_of(outputs[slot]) if is_changed else self._arguments[slot].flat
                self._peer_results[slot] = digest, kept
        for slot, (digest, theirs) in self._peer_results.items():
            shaped = self._arguments[slot].shaped
            if digest != digests[slot] and (found := _difference(shaped(outputs[slot]), shaped(theirs), None)):
                return f"Argument {slot} differs {found}."
        return ""


def _read_answer(answer: Sequence[Any], arguments: Sequence[Argument], has_verify: bool) -> list[Any]:
    if len(answer) and len(answer) != len(arguments):
        raise TypeError(
            f"The length of argument list and provided results do not match: {len(arguments)} and {len(answer)}. "
            "Put None in `answer` for each argument that is not checked."
        )
    if has_verify:  # which may write to them
        return [None if a is None else np.array(on_host(a) if is_tensor(a) or is_cupy(a) else a) for a in answer]
    read = [None if expected is None else on_host(expected) for expected in answer]
    for slot, (expected, argument) in enumerate(zip(read, arguments, strict=False)):
        if expected is None:
            continue
        subject, ours = f"Element {slot} of the expected results list", argument.stored
        if not argument.is_array:
            raise TypeError(f"{subject} is for a scalar, which a kernel cannot change. Put None there.")
        if not np.can_cast(ours.dtype, expected.dtype):
            raise TypeError(
                f"{subject} has a dtype that is not compatible with the argument's: {expected.dtype} != {ours.dtype}."
            )
        if expected.size != ours.size:
            raise ValueError(f"{subject} has a size different from the argument's: {expected.size} != {ours.size}.")
    return read


def _difference(got: Array, expected: Array, atol: float | None) -> str:
    """Where they first differ, or nothing. Without `atol`, the tolerance follows from the type."""
    shape, got, expected = got.shape, got.ravel(), expected.ravel()
    if got.dtype == expected.dtype and host_memory.same_bytes(got, expected):
        return ""
    for field, ours, theirs in _numbers(got, expected):
        rtol, own_atol = (_RTOL, atol) if atol is not None else _peer_tolerance(theirs)
        for first in range(0, len(ours), _AT_ONCE):
            one, other = (_computable(side[first : first + _AT_ONCE]) for side in (ours, theirs))
            if (is_same := one == other).all():
                continue
            with np.errstate(all="ignore"):
                is_close = np.isclose(other, one, rtol, own_atol, equal_nan=True) if rtol else is_same
            if not is_close.all():
                at = tuple(np.argwhere(~is_close)[0])
                index = ", ".join(map(str, np.unravel_index(first + at[0], shape or (1,))))
                return f"at [{index}]{field}: {one[at]!s} against {other[at]!s}"
    return ""


def _numbers(got: Array, expected: Array, path: str = "") -> Iterator[tuple[str, Array, Array]]:
    """A struct's fields one by one, so that its padding does not count."""
    if got.dtype.names and expected.dtype.names:
        for ours, theirs in zip(got.dtype.names, expected.dtype.names, strict=True):
            yield from _numbers(got[ours], expected[theirs], f"{path}.{ours}")
    else:
        yield path, got, expected


def _is_float(array: Array) -> bool:
    return "float" in array.dtype.name or array.dtype.kind == "c"


def _computable(array: Array) -> Array:
    if array.dtype.kind in "SU" or array.dtype.name.startswith("void"):
        return np.ascontiguousarray(array)[..., np.newaxis].view(np.uint8)
    return array.astype(np.float32) if _is_float(array) and array.itemsize < 4 else array


def _peer_tolerance(array: Array) -> tuple[float, float]:
    if not _is_float(array):
        return 0.0, 0.0
    share = _PEER_TOLERANCES.get(array.itemsize // (2 if array.dtype.kind == "c" else 1), _DOUBLE_TOLERANCE)
    sizes = np.abs(_computable(array[:: math.isqrt(len(array)) // 256 * 2 + 1]))
    finite = sizes[np.isfinite(sizes)]
    return share, share * float(finite.mean(dtype=np.float64)) if finite.size else 0.0
