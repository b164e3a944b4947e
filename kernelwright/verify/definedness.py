"""Whether the original has one answer for a case. Where it has not, it is no specification."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from kernelwright.errors import CandidateError, OriginalError, ScriptError
from kernelwright.kernel.dtypes import Array, float_info, is_float, leaves
from kernelwright.kernel.nesting import Rows, pointers_in, pooled
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.compare import describe, differs, where
from kernelwright.verify.hints import observe_hint
from kernelwright.verify.observing import name_of
from kernelwright.verify.oracle import Oracle
from kernelwright.verify.tolerance import distance, scale_of

_REPEATS_OF_THREADS = 3
_SANITIZED_SLOWDOWN = 10


def require_repeatable(oracle: Oracle, case: Case, timeout: float) -> None:
    answers, took = oracle.answer(case.inputs, timeout, case, case.recipe)
    case.seconds = min(case.seconds, took)
    if difference := _difference(oracle, case, answers):
        after = [answers.get(slot, array) for slot, array in enumerate(case.inputs)]
        hint = "" if case.recipe.observe else observe_hint(oracle.kernel.signature, case, after)
        raise OriginalError(
            f"The original disagrees with itself on a second run with {case.label}: {difference}",
            f"Look for a data race, uninitialised memory, or state kept between calls. {hint}".strip(),
        )


def is_well_defined(oracle: Oracle, group: Group, case: Case, timeout: float) -> bool:
    """For inputs of our making. It is asked only when a candidate differs, so a right one never pays for it."""
    assert group.base
    plain = group.base.at_hand()
    try:
        # What it does on the script's own data too, such as a hash's overflow, is its habit and no sign.
        found = oracle.findings(case, _SANITIZED_SLOWDOWN * timeout)
        if found and found - oracle.findings(plain, _SANITIZED_SLOWDOWN * timeout):
            return False
        for _ in range(_REPEATS_OF_THREADS if oracle.program.threaded else 1):
            if _difference(oracle, case, oracle.answer(case.inputs, timeout, case, case.recipe)[0]):
                return False
    except (CandidateError, ScriptError):
        return False
    if not oracle.kernel.signature.on_device or group.variation is None:
        return True
    # A device reads past an array without a fault, and a changed scalar may have outgrown the problem size.
    changes = (_with_longer_arrays, _with_larger_problem)
    return all(
        _is_unmoved(oracle, case, change, timeout) or not _is_unmoved(oracle, plain, change, timeout)
        for change in changes
    )


def _is_unmoved(
    oracle: Oracle, case: Case, change: Callable[[Oracle, list[Array]], list[Array]], timeout: float
) -> bool:
    inputs = change(oracle, case.inputs)
    try:
        answers, _ = oracle.answer(inputs, timeout, recipe=replace(case.recipe, observe=None))
        rows = Rows(inputs)
        answers = {slot: _cut_back(rows.split(slot, array), case.inputs, slot) for slot, array in answers.items()}
        if case.recipe.observe:
            answers |= case.recipe.observe([answers.get(slot, array) for slot, array in enumerate(case.inputs)])
    except (CandidateError, ScriptError):
        return False
    return not _difference(oracle, case, answers)


def _cut_back(longer: list[Array], inputs: list[Array], slot: int) -> Array:
    pairs = zip(longer, Rows(inputs).split(slot, inputs[slot]), strict=True)
    return pooled([row.reshape(-1)[: like.size].reshape(like.shape) for row, like in pairs], inputs[slot].dtype)


def _with_longer_arrays(oracle: Oracle, inputs: list[Array]) -> list[Array]:
    return Rows(inputs).lengthened([slot for slot in oracle.kernel.signature.passed if inputs[slot].ndim], 2)


def _with_larger_problem(_: Oracle, inputs: list[Array]) -> list[Array]:
    extents = tuple(2 * extent if extent > 1 else extent for extent in inputs[-1].item())
    return [*inputs[:-1], np.array(extents, inputs[-1].dtype)]


def _difference(oracle: Oracle, case: Case, answers: Mapping[int, Array]) -> str:
    """Between the case's answers and these, beyond what another order of sums explains."""
    for slot in case.outputs if case.recipe.observe else range(len(case.inputs)):
        before, name = case.before(slot), name_of(oracle.kernel.signature, slot)
        if (again := answers.get(slot, before)) is case.answer(slot):
            continue
        if again is None or again.shape != case.answer(slot).shape:
            return f"{name} has another shape."
        pointers = zip(pointers_in(again), pointers_in(case.answer(slot)), strict=True)
        if any((second != first).any() for (_, second), (_, first) in pointers):
            return f"a pointer in {name} leads elsewhere."
        earlier = dict(leaves(before, name)) if before is not None else {}
        for (field, second), (_, first) in zip(leaves(again, name), leaves(case.answer(slot)), strict=True):
            if (bad := _beyond_reordering(second, first)).size:
                return str(describe(field, bad, second, first, earlier.get(field)))
    return ""


def _beyond_reordering(second: Array, first: Array) -> Array:
    if not is_float(first.dtype):
        return where(differs, second, first)
    # Without the limit, the coarsest types could differ by anything.
    rounding = min(10 * float(float_info(first.dtype).eps) ** 0.5, 0.5) * scale_of([first])
    return where(lambda one, other: differs(one, other) & ~(distance(one, other) <= rounding), second, first)
