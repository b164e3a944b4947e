"""Measures the original's own rounding noise. This is paid for only when a candidate is inexact."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from kernelwright.errors import CandidateError, ScriptError
from kernelwright.kernel.dtypes import Array, DType, float_info, is_float, leaves, promoted, saturated
from kernelwright.verify.cases import LARGE_BYTES, Case, Group
from kernelwright.verify.compare import chunks, field_of
from kernelwright.verify.reference import Reference
from kernelwright.verify.tolerance import (
    RELATIVE_FACTOR,
    Allowance,
    allowance_from,
    distance,
    flip_share,
    relative_factor,
    scale_of,
)
from kernelwright.verify.values import OPERAND_TYPES, doubled, nudged, stretched, truncated

_NUDGES, _MORE_NUDGES = 3, 8
_LONG_SUM, _STEP = 1000, 2.0**-7
_ALIKE = 1e-5


class Noise:
    """The oracle's noise, on the cases of one reference."""

    def __init__(self, reference: Reference) -> None:
        self._reference, self._oracle = reference, reference.oracle
        self._homogeneous: dict[tuple[int, str], bool] = {}

    def truth(self, case: Case, slot: int, field: str) -> Array:
        """The wider build's answer, or else the original's."""
        wider = self._wider(case) if self._wider_build_is_sound else {}
        values = field_of(case.answer(slot), field)
        return saturated(field_of(wider[slot], field), values.dtype) if slot in wider else promoted(values)

    def is_measured(self, case: Case, slot: int) -> bool:
        """Against a wider build; or else it is only estimated."""
        return self._wider_build_is_sound and slot in self._wider(case)

    def allowance(self, group: Group, case: Case, slot: int, field: str, precision: str | None = None) -> Allowance:
        """Pooled over the group's seeds, unless the output of `case` is samples enough.

        With `precision`, it is for the noise that operands of that type would add.
        """
        stands_alone = case.is_large and case.answer(slot).nbytes >= LARGE_BYTES // 4
        key = slot, field, case if stands_alone else None, precision
        if key not in group.allowances:
            cases = [one for one in ([case] if stands_alone else (*group.cases, *group.spare)) if slot in one.outputs]
            estimates = functools.partial(self._lowered, precision) if precision else self._estimates
            pairs = (pair for one in cases for pair in estimates(one, slot, field))
            group.allowances[key] = allowance_from([field_of(one.answer(slot), field) for one in cases], pairs)
        return group.allowances[key]

    def is_homogeneous(self, case: Case, slot: int, field: str) -> bool:
        """Whether twice the data gives a power of two times the answer, as sums of products do."""
        if (slot, field) not in self._homogeneous:
            once = promoted(field_of(case.answer(slot), field))
            twice = next(self._answers(case, slot, [doubled]), None)
            self._homogeneous[slot, field] = twice is not None and any(
                distance(field_of(twice, field), factor * once).max() <= _ALIKE * scale_of([once])
                for factor in (2, 4, 8)
            )
        return self._homogeneous[slot, field]

    def sensitivity(self, case: Case, slot: int, field: str, indices: Array) -> Array:
        """How far some outputs move when the inputs move by one ulp."""
        wanted = field_of(case.answer(slot), field).flat[indices]
        moves = np.zeros(len(indices), np.promote_types(wanted.dtype, np.float32))
        # A smaller factor on the move leaves less room for nudges that all cancel by chance.
        attempts = _NUDGES if relative_factor(wanted.dtype) == RELATIVE_FACTOR else _MORE_NUDGES
        for answer in self._nudged(case, slot, field, attempts):
            for _, (most, some, before) in chunks(moves, indices, wanted):
                np.maximum(most, distance(answer.flat[some], before), out=most)
        return moves

    def _estimates(self, case: Case, slot: int, field: str) -> Iterator[tuple[Array, Array]]:
        original = field_of(case.answer(slot), field)
        if self.is_measured(case, slot):
            yield original, self.truth(case, slot, field)
        elif is_float(original.dtype):
            yield original, original
            yield from ((original, other) for other in self._nudged(case, slot, field))
            timeout = self._reference.timeout(case)
            reordered = self._oracle.reordered_answer(case.inputs, [slot], timeout, case.recipe.observe)
            if slot in (reordered := _like_answers(reordered, case)):
                yield original, field_of(reordered[slot], field)
            yield from self._accumulated(case, slot, field)

    def _lowered(self, precision: str, case: Case, slot: int, field: str) -> Iterator[tuple[Array, Array]]:
        """Values that the type holds exactly are moved too, which stands for the rounding of what is made of them."""
        original, rng = field_of(case.answer(slot), field), self._reference.rng(case.label, precision)
        moved = functools.partial(stretched, share=2.0 ** -OPERAND_TYPES[precision][0], rng=rng)
        for answer in self._answers(case, slot, [functools.partial(truncated, precision=precision), moved, moved]):
            yield original, field_of(answer, field)

    def _accumulated(self, case: Case, slot: int, field: str) -> Iterator[tuple[Array, Array]]:
        """A long sum rounds each term to the sum's own ulp, which so small a nudge leaves as it was.

        Larger steps along a line change every rounding, and their fourth difference cancels the smooth
        part. Where the kernel is not smooth that says nothing, so it is held to what such a sum can lose.
        """
        original = field_of(case.answer(slot), field)
        terms = max(values.size for array in case.inputs for _, values in leaves(array)) / max(original.size, 1)
        if terms < _LONG_SUM:
            return
        difference = 6 * original.astype(np.longdouble)
        for steps, weight in ((-2, 1), (-1, -4), (1, -4), (2, 1)):
            rng = self._reference.rng(case.label, "line")
            change = functools.partial(stretched, share=steps * _STEP, rng=rng)
            if (answer := next(self._answers(case, slot, [change]), None)) is None:
                return
            difference += weight * field_of(answer, field).astype(np.longdouble)
        most = math.sqrt(terms) * float(float_info(original.dtype).eps) * scale_of([original]) / 8
        yield original, original.astype(np.longdouble) + np.clip(np.nan_to_num(difference / 4), -most, most)

    def _nudged(self, case: Case, slot: int, field: str, attempts: int = _NUDGES) -> Iterator[Array]:
        """A field's answers, for inputs that are moved by one ulp of the type that it is computed in."""

        def answers(types: Collection[DType] | None) -> Iterator[Array]:
            generators = (self._reference.rng(case.label, "nudge", attempt) for attempt in range(attempts))
            changes = [functools.partial(nudged, rng=rng, types=types) for rng in generators]
            return (field_of(answer, field) for answer in self._answers(case, slot, changes))

        original = field_of(case.answer(slot), field)
        stored, others = self._storage_types(case, original.dtype)
        if others or not stored:
            yield from answers(others if stored else None)
        for dtype in stored:
            ratio = float(float_info(original.dtype).eps) / float(float_info(dtype).eps)
            for answer in answers([dtype]):
                with np.errstate(all="ignore"):
                    moved = original + ratio * (answer.astype(np.float64) - original)
                yield moved

    def _storage_types(self, case: Case, output: DType) -> tuple[set[DType], set[DType]]:
        """The narrow floats of the inputs that nothing is computed in, as a quantised block's scale; and the rest.

        A device does compute in the type of a plain array of halves.
        """
        on_device, stored, others = self._oracle.kernel.signature.on_device, set[DType](), set[DType]()
        for field, values in (leaf for array in case.inputs if array.ndim for leaf in leaves(array)):
            if is_float(values.dtype) and values.any():
                is_stored = values.itemsize <= 2 < output.itemsize and (bool(field) or not on_device)
                (stored if is_stored else others).add(values.dtype)
        return stored - others, others

    def _answers(
        self, case: Case, slot: int, changes: Sequence[Callable[[list[Array]], list[Array]]]
    ) -> Iterator[Array]:
        """For changed inputs, until the original fails on some."""
        for change in changes:
            self._oracle.store.make_room(keep=case)
            inputs = change(case.inputs)
            try:
                answers, _ = self._oracle.answer(inputs, self._reference.timeout(case), recipe=case.recipe)
            except (CandidateError, ScriptError):
                return
            if slot in (answers := _like_answers(dict(enumerate(inputs)) | answers, case)):
                yield answers[slot]

    def _wider(self, case: Case) -> dict[int, Array]:
        if case.truth is None:
            inputs = case.inputs
            self._oracle.store.make_room(2 * case.nbytes, keep=case)
            timeout = 5 * self._reference.timeout(case)
            case.truth = _like_answers(
                self._oracle.wider_answer(inputs, case.outputs, timeout, case.recipe.observe), case
            )
            self._oracle.store.add(case)
        return case.truth

    @functools.cached_property
    def _wider_build_is_sound(self) -> bool:
        """A wider build that went astray would excuse any error. On small inputs it must nearly agree."""
        case = next((case for group in self._reference.groups() for case in group.cases if case.outputs), None)
        if case is None or not self._wider(case):
            return False
        for slot, truth in self._wider(case).items():
            for (_, ours), (_, true) in zip(leaves(case.answer(slot)), leaves(truth), strict=True):
                far = flip_share(ours.dtype) * scale_of([ours])
                reachable = saturated(true, ours.dtype)
                if sum((distance(*pair) > far).sum() for _, pair in chunks(ours, reachable)) > 0.2 * ours.size:
                    return False
        return True


def _like_answers(answers: dict[int, Array] | None, case: Case) -> dict[int, Array]:
    """Rounding may decide how long an observed array is. One of another length says nothing of noise."""
    found = (answers or {}).items()
    return {slot: array for slot, array in found if slot in case.outputs and array.shape == case.answer(slot).shape}
