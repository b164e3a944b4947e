"""Measures the original's own rounding noise. This is paid for only when a candidate is inexact."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

import numpy as np

from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import Array, leaves
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.reference import Reference
from kernelwright.verify.tolerance import FLIP_SHARE, Allowance, allowance_from, distance, scale_of
from kernelwright.verify.values import nudged, stretched

_NUDGES = 3
_LONG_SUM, _STEP = 1000, 2.0**-7


def field_of(array: Array, field: str) -> Array:
    """`field` is a name from `leaves`, such as '.x', or '' for a plain array."""
    return next(values for name, values in leaves(array) if name == field)


class Noise:
    def __init__(self, reference: Reference) -> None:
        self._reference, self._original = reference, reference.original

    def truth(self, case: Case, slot: int, field: str) -> Array:
        """The wider build's answer, or else the original's."""
        wider = self._wider(case) if self._wider_build_is_sound else {}
        if slot in wider:
            return field_of(wider[slot], field)
        values = field_of(case.expected[slot], field)
        return values.astype(np.promote_types(values.dtype, np.float32)) if values.dtype.kind == "f" else values

    def allowance(self, group: Group, slot: int, field: str) -> Allowance:
        """Pooled over the group's seeds."""
        if (slot, field) not in group.allowances:
            cases = [case for case in (*group.cases, *group.spare) if slot in case.outputs]
            pairs = [pair for case in cases for pair in self._estimates(case, slot, field)]
            group.allowances[slot, field] = allowance_from(pairs)
        return group.allowances[slot, field]

    def sensitivity(self, case: Case, slot: int, field: str, indices: Array) -> Array:
        """How far some outputs move when the inputs move by one ulp."""
        wanted = field_of(case.expected[slot], field).flat[indices]
        moves = [distance(field_of(answer[slot], field).flat[indices], wanted) for answer in self._nudged(case)]
        return np.asarray(np.max(moves, axis=0)) if moves else np.zeros(len(indices))

    def _estimates(self, case: Case, slot: int, field: str) -> Iterator[tuple[Array, Array]]:
        original = field_of(case.expected[slot], field)
        if self._wider_build_is_sound and slot in self._wider(case):
            yield original, self.truth(case, slot, field)
        elif original.dtype.kind == "f":
            self._reference.warnings[
                "The original has no wider-precision build, so its noise was estimated from a reordered build "
                "and from inputs moved by one ulp."
            ] = None
            yield original, original
            reordered = self._original.reordered_answer(case.inputs, [slot], self._reference.patience(case))
            others = [answer[slot] for answer in self._nudged(case)] + ([reordered[slot]] if reordered else [])
            yield from ((original, field_of(other, field)) for other in others)
            yield from self._accumulated(case, slot, field)

    def _accumulated(self, case: Case, slot: int, field: str) -> Iterator[tuple[Array, Array]]:
        """A long sum rounds each term to the sum's own ulp, which so small a nudge leaves as it was.

        Larger steps along a line change every rounding, and their fourth difference cancels the smooth
        part. Where the kernel is not smooth that says nothing, so it is held to what such a sum can lose.
        """
        original = field_of(case.expected[slot], field)
        terms = max(array.size for array in case.inputs) / max(original.size, 1)
        if terms < _LONG_SUM:
            return
        difference = 6 * original.astype(np.longdouble)
        for steps, weight in ((-2, 1), (-1, -4), (1, -4), (2, 1)):
            inputs = stretched(case.inputs, steps * _STEP, self._reference.rng(case.label, "line"))
            try:
                answer = self._original.answer(inputs, self._reference.patience(case))[0]
            except CandidateError:
                return
            difference += weight * field_of(answer[slot], field).astype(np.longdouble)
        most = math.sqrt(terms) * float(np.finfo(original.dtype).eps) * scale_of([original]) / 8
        yield original, original + np.clip(np.nan_to_num(difference / 4), -most, most)

    def _nudged(self, case: Case) -> Iterator[list[Array]]:
        for attempt in range(_NUDGES):
            inputs = nudged(case.inputs, self._reference.rng(case.label, "nudge", attempt))
            try:
                yield self._original.answer(inputs, self._reference.patience(case))[0]
            except CandidateError:
                return

    def _wider(self, case: Case) -> dict[int, Array]:
        if case.truth is None:
            seconds = 5 * self._reference.patience(case)
            case.truth = self._original.wider_answer(case.inputs, case.outputs, seconds) or {}
        return case.truth

    @functools.cached_property
    def _wider_build_is_sound(self) -> bool:
        """A wider build that went astray would excuse any error. On small inputs it must nearly agree."""
        case = next((case for group in self._reference.groups() for case in group.cases if case.outputs), None)
        if case is None or not self._wider(case):
            return False
        for slot, truth in self._wider(case).items():
            for (_, ours), (_, true) in zip(leaves(case.expected[slot]), leaves(truth), strict=True):
                far = distance(ours, true) > FLIP_SHARE * scale_of([ours])
                if far.sum() > 0.2 * far.size:
                    return False
        return True
