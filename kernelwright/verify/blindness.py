"""Proves, before any candidate is judged, that the tests can fail."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kernelwright.errors import OriginalError, ScriptError
from kernelwright.kernel.dtypes import POINTER, Array, is_float, leaves, promoted
from kernelwright.kernel.nesting import Rows, is_null
from kernelwright.kernel.places import Places
from kernelwright.kernel.signature import RETURNED
from kernelwright.kernel.source import without_comments
from kernelwright.languages.uses import COMPUTED, written_values
from kernelwright.sandbox.policy import MIB
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.compare import differs, field_of
from kernelwright.verify.leeway import Leeway, Output
from kernelwright.verify.observing import name_of
from kernelwright.verify.plan import Plan
from kernelwright.verify.remedies import remedies
from kernelwright.verify.values import sample_of
from kernelwright.verify.variations import Variation

_ZEROS, _CONSTANT, _UNTOUCHED, _STALE = "zeros", "a constant", "the array left untouched", "the answer for other data"
_FAKES = (_ZEROS, _CONSTANT, _UNTOUCHED, _STALE)
_PROBED_BYTES, _PROBED_SECONDS = 8 * MIB, 0.05
"""Past these, a smaller shape stands for the nominal one: measuring noise there is left until a candidate needs it."""
_INFINITY = re.compile(r"\b(INFINITY|HUGE_VALF?|CUDART_INF\w*|infinity|__builtin_inff?)\b")
_NAN = re.compile(r"\b(NAN|CUDART_NAN\w*|quiet_NaN|(__builtin_)?nanf?\s*\()")


@dataclass(frozen=True)
class _Target:
    """One field of an array that the kernel is there to compute."""

    slot: int
    field: str
    name: str


@dataclass
class _Evidence:
    """What became of false answers."""

    rejected: set[str]
    let_through: set[str]
    """They differed from the original's, and passed."""


class SightTest:
    """Adds remedies to the plan where the script's own data is blind. Raises OriginalError where none helps."""

    def __init__(self, plan: Plan, leeway: Leeway) -> None:
        self._plan, self._leeway, self._reference = plan, leeway, plan.reference
        self._kernel = plan.reference.oracle.kernel
        self._constants: dict[_Target, Array] = {}

    def run(self) -> None:
        targets = self._targets()
        if not targets and (returned := self._kernel.signature.returns) and returned.dtype == POINTER:
            self._require_varying_pointer()
        for target in targets:
            self._require_sight_at_scale(target)
        still = {target: cause for target in targets if (cause := self._stillness(target))}
        for target, cause in still.items():
            if len(still) == len(targets) or not self._may_stand_still(target):
                raise self._refusal(target, cause, "Give it data for which that array varies")
            self._reference.warnings[f"{cause}, so how a candidate computes it was not checked."] = None

    @functools.cached_property
    def _probe(self) -> Group:
        nominal = self._reference.nominal
        is_affordable = nominal.cases[0].nbytes <= _PROBED_BYTES and nominal.cases[0].seconds <= _PROBED_SECONDS
        return nominal if is_affordable else self._reference.group("medium") or self._plan.small_group

    @functools.cached_property
    def _remedies(self) -> list[Variation]:
        return list(remedies(self._plan))

    def _targets(self) -> list[_Target]:
        cases = [case for group in self._reference.groups() for case in group.cases]
        examples = {slot: case for case in reversed(cases) for slot in case.outputs}
        signature = self._kernel.signature
        for slot, parameter in enumerate(signature.slots) if not cases[0].recipe.observe else ():
            is_given = not is_null(cases[0].inputs[slot]) and Rows(cases[0].inputs).count(slot)
            if (
                is_given
                and parameter.is_array
                and not parameter.is_const
                and written_values(self._kernel, parameter.name)
            ):
                examples.setdefault(slot, cases[0])
        return [
            _Target(slot, field, name_of(signature, slot) + field)
            for slot, case in sorted(examples.items())
            for field, _ in leaves(case.answer(slot))
            # A struct may hold inputs beside its outputs.
            if not field or any(self._is_changed(one, slot, field) for one in cases if not one.is_large)
        ]

    def _require_varying_pointer(self) -> None:
        """For a kernel whose only output is the pointer that it returns."""
        signature, groups = self._kernel.signature, self._plan.groups(costly=False)
        cases, slot = [case for group in groups for case in group.cases], len(signature.parameters)
        pointers = {int(case.answer(slot).view(np.uint64)[0]) for case in cases}
        if len(pointers) == 1 and all(case.changed == [slot] for case in cases):
            cause = f"The return value is {Places(signature, cases[0].inputs).pointer(pointers.pop())} in every test"
            raise self._refusal(_Target(slot, "", RETURNED), cause, "Give it data for which that varies")

    def _require_sight_at_scale(self, target: _Target) -> None:
        """Small shapes prove nothing of the timed one, where errors have had time to grow."""
        group = self._reference.nominal
        if self._is_finite(group.cases[0], target):
            group = self._probe
            evidence = self._evidence(target, [group])
            if not (passed := [fake for fake in _FAKES[:3] if fake in evidence.let_through - evidence.rejected]):
                return
            cause = f"The tolerance for '{target.name}' is so wide that {passed[0]} would pass"
            cause += f" with {group.cases[0].label}"
            way_out = "If rounding errors grow in the original, give it fewer steps; if you set --rtol or --atol, less"
        else:
            cause = f"Most of '{target.name}' is NaN or infinite with {group.cases[0].label}"
            way_out = "Give it data on which the original stays finite"
        for remedy in (*self._plan.remedies, *self._remedies):
            if (eased := self._reference.varied(group, remedy)) and self._is_clear(target, eased):
                self._adopt(remedy)
                self._reference.ease = self._reference.ease or remedy
                self._reference.warnings[
                    f"{cause}. So candidates were also checked with {remedy.description}, where the tests can fail. "
                    "Times are still taken on the script's own inputs."
                ] = None
                return
        raise self._refusal(target, cause, way_out)

    def _is_clear(self, target: _Target, group: Group) -> bool:
        evidence, case = self._evidence(target, [group]), group.cases[0]
        if _ZEROS not in evidence.rejected or evidence.let_through - evidence.rejected - {_STALE}:
            return False
        answer = field_of(case.answer(target.slot), target.field)
        if answer.size > 1 and answer.min() == answer.max():
            return False
        return not self._leeway.allowance(self._output(target, group, case, answer)).rough

    def _stillness(self, target: _Target) -> str:
        """Why some false answer is rejected nowhere. Empty if each is, or if it is simply the right one."""
        evidence = self._evidence(target, [self._probe, *self._reference.groups(costly=False)])
        if evidence.rejected == {*_FAKES} - {_STALE}:  # an answer that goes by the scalars alone
            evidence = self._evidence(target, self._plan.groups(costly=False), evidence)
        for remedy in self._remedies if len(evidence.rejected) < len(_FAKES) else ():
            known = len(evidence.rejected)
            if known < len(_FAKES) and (eased := self._reference.varied(self._plan.small_group, remedy)):
                evidence = self._evidence(target, [eased], evidence)
                if len(evidence.rejected) > known:
                    self._adopt(remedy)
        missed = [fake for fake in _FAKES if fake not in evidence.rejected]
        if passed := [fake for fake in missed if fake in evidence.let_through]:
            cause = f"The tolerance for '{target.name}' is so wide that {passed[0]} would pass in every test"
            raise self._refusal(target, cause, "Give it data for which that array varies by more than rounding")
        if missed in ([], [_STALE]) or self._is_only_filled(target):  # the same for any data, as a table of sines is
            return ""
        if _UNTOUCHED in missed and target.name != RETURNED:
            return f"The original leaves '{target.name}' as it finds it in every test"
        return f"'{target.name}' is {self._constants.get(target, 0)} throughout in every test"

    def _evidence(self, target: _Target, groups: Iterable[Group], known: _Evidence | None = None) -> _Evidence:
        evidence = known or _Evidence(set(), set())
        for group in groups:
            for case in group.cases:
                if len(evidence.rejected) == len(_FAKES):
                    return evidence
                if (case.recipe.observe and target.slot not in case.outputs) or not self._is_finite(case, target):
                    continue
                for fake, values in self._fakes(target, group, case):
                    output = self._output(target, group, case, values)
                    if fake in evidence.rejected or not differs(values, output.wanted).any():
                        continue
                    is_rejected = target.slot not in case.outputs or self._leeway.surely_rejects(output)
                    (evidence.rejected if is_rejected else evidence.let_through).add(fake)
        return evidence

    def _fakes(self, target: _Target, group: Group, case: Case) -> Iterator[tuple[str, Array]]:
        def part(array: Array) -> Array:
            return field_of(array, target.field)

        answer = part(case.answer(target.slot))
        # Junk shows through an output that is added to, and would pass for something that the kernel computed.
        if not case.junk and answer.size:
            yield _ZEROS, np.zeros_like(answer)
            middle = np.sort(promoted(sample_of(answer)))[sample_of(answer).size // 2].astype(answer.dtype)
            first = self._constants.setdefault(target, middle)
            yield _CONSTANT, np.full_like(answer, first if answer.min() == answer.max() else middle)
        untouched = _untouched(case, target.slot)
        others = [one for one in (group.base or group).cases if one is not case and not one.junk and not case.junk]
        stale = [(_STALE, other.answer(target.slot)) for other in others[:1] if target.slot in other.outputs]
        for fake, array in [(_UNTOUCHED, untouched), *stale]:
            if array is not None and array.dtype == case.answer(target.slot).dtype:
                # One of another length is as wrong as one that is wrong throughout.
                yield fake, part(array) if part(array).shape == answer.shape else _far_from(answer)

    def _is_finite(self, case: Case, target: _Target) -> bool:
        """In most of what the original changes, apart from values that it means to be so."""
        values = sample_of(field_of(case.answer(target.slot), target.field))
        if not is_float(values.dtype) or np.isfinite(values).all():
            return True
        if (before := case.before(target.slot)) is not None:
            values = values[differs(values, sample_of(field_of(before, target.field)))]
        given = [sample_of(part) for array in case.inputs for _, part in leaves(array) if is_float(part.dtype)]
        code, lost = without_comments(self._kernel.code), 0
        for spelling, test in ((_INFINITY, np.isinf), (_NAN, np.isnan)):
            if not spelling.search(code) and not any(test(part).any() for part in given):
                lost += int(test(values).sum())
        return 2 * lost <= values.size

    @staticmethod
    def _is_changed(case: Case, slot: int, field: str) -> bool:
        before = case.before(slot)
        return before is None or bool(differs(field_of(case.answer(slot), field), field_of(before, field)).any())

    def _written(self, target: _Target) -> set[str]:
        return written_values(self._kernel, target.name.removesuffix(target.field))

    def _is_only_filled(self, target: _Target) -> bool:
        """Whether the source stores one and the same thing in it, and has done so."""
        written = self._written(target)
        is_stored = target.name == RETURNED or any(target.slot in case.changed for case in self._probe.cases)
        return len(written) == 1 and COMPUTED not in written and (is_stored or written == {"0"})

    def _may_stand_still(self, target: _Target) -> bool:
        """A status that no valid input raises, or an array that this kernel turns out not to write."""
        cases = [case for group in self._reference.groups(costly=False) for case in group.cases]
        if not any(target.slot in case.outputs for case in cases) or target.field:
            return True
        answers, written = [case.answer(target.slot) for case in cases], self._written(target)
        is_status = all(answer.size == 1 and not is_float(answer.dtype) for answer in answers)
        return is_status or (bool(written) and COMPUTED not in written)

    def _adopt(self, remedy: Variation) -> None:
        if remedy not in self._plan.remedies:
            self._plan.remedies.append(remedy)

    def _output(self, target: _Target, group: Group, case: Case, values: Array) -> Output:
        return Output(group, case, target.slot, target.field, target.name, values)

    def _refusal(self, target: _Target, cause: str, way_out: str) -> OriginalError:
        if self._reference.test.origin == "signature":
            way_out = f"That script was derived from the signature: edit a copy, and pass it with --inputs. {way_out}"
        return OriginalError(
            f"The tests of {self._reference.name} cannot fail, so no candidate is judged. {cause}, "
            "and neither easier data nor other scalars helped.",
            f"{way_out}. If '{target.name}' does not matter, leave it out of what the script's `observe` returns.",
        )


def _untouched(case: Case, slot: int) -> Array | None:
    if not case.recipe.observe:
        return case.inputs[slot]
    try:
        return case.recipe.observe(case.inputs).get(slot)
    except ScriptError:  # a candidate's outputs that `observe` fails on are rejected, as those of another length are
        return np.zeros(case.answer(slot).size + 1, case.answer(slot).dtype)


def _far_from(answer: Array) -> Array:
    return np.full_like(answer, np.nan) if is_float(answer.dtype) else ~answer
