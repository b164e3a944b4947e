"""What is compared only where arguments hold pointers: the pointers, and the arrays of a list one by one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelwright.kernel.dtypes import Array, leaves
from kernelwright.kernel.nesting import Rows, pointers_in
from kernelwright.kernel.places import Places
from kernelwright.kernel.results import Mismatch
from kernelwright.kernel.signature import RETURNED, Signature
from kernelwright.verify.cases import Case
from kernelwright.verify.compare import describe, differs
from kernelwright.verify.values import zero_rows


def located(signature: Signature, case: Case, slot: int, field: str, mismatch: Mismatch) -> Mismatch:
    """With its place as the source would write it."""
    if not any(slot in (inner.slot, inner.holder) for inner in signature.inner):
        return mismatch
    name, index = Places(signature, case.inputs).value(slot, field.split(".")[1:], mismatch.index)
    return replace(mismatch, argument=name, index=index)


def moved_pointer(signature: Signature, case: Case, slot: int, got: Array) -> tuple[str, str] | None:
    """A reason and a message, if one of the slot's pointers leads elsewhere than the original leaves it.

    Those that the original moves or returns are outputs, of which `observe` says what matters.
    """
    is_returned = signature.slots[slot].name == RETURNED
    fields = zip(pointers_in(got), pointers_in(case.answer(slot)), strict=True)
    for (path, ours), (_, theirs) in fields:
        is_output = is_returned or (dict(pointers_in(case.inputs[slot]))[path] != theirs).any()
        if (ours == theirs).all() or (is_output and case.recipe.observe):
            continue
        places, index = Places(signature, case.inputs), tuple(np.argwhere(ours != theirs)[0])
        name = places.pointer_name(slot, path, index)
        found, wanted = (places.pointer(int(pointers[index])) for pointers in (ours, theirs))
        if not is_output:
            return "input_changed", f"It overwrote a pointer. {name} is now {found}."
        said = f"{name} is {found}, but should be {wanted}."
        return "wrong_output", f"Its {said}" if is_returned else f"The pointer {said} Names are as before the launch."
    return None


def changed_row(signature: Signature, case: Case, slot: int, got: Array, others: Sequence[Case]) -> Mismatch | None:
    """Where a list of one length holds inputs beside outputs, a change to an input. `others` tell which those are."""
    rows = Rows(case.inputs) if case.rows and slot in case.changed else None
    if (
        rows is None
        or slot not in rows.pools
        or any(Rows(one.inputs).count(slot) != rows.count(slot) for one in others)
    ):
        return None
    is_input = ~zero_rows(rows, slot, case.inputs[slot])  # zeros may be scratch
    for one in (case, *others):
        is_input &= ~_differing_rows(Rows(one.inputs), slot, one.inputs[slot], one.answer(slot))
    if not is_input.any():
        return None
    in_input = np.repeat(is_input, rows.sizes(slot)).reshape(got.shape)
    for (field, ours), (_, theirs) in zip(leaves(got), leaves(case.inputs[slot]), strict=True):
        within = in_input.reshape(in_input.shape + (1,) * (ours.ndim - in_input.ndim))
        if (bad := np.flatnonzero(differs(ours, theirs) & within)).size:
            return located(signature, case, slot, field, describe("", bad, ours, theirs, None))
    return None


def _differing_rows(rows: Rows, slot: int, one: Array, other: Array) -> Array:
    found = np.zeros(rows.count(slot), np.bool_)
    for (_, ours), (_, theirs) in zip(leaves(one), leaves(other), strict=True):
        found |= rows.any_in_each(slot, differs(ours, theirs))
    return found
