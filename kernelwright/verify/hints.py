"""Where launches differ in a way that may not matter: what to write in the input script to say so."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator

import numpy as np

from kernelwright.kernel.dtypes import POINTER, Array, is_float, leaves
from kernelwright.kernel.signature import Signature
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.compare import differs
from kernelwright.verify.tolerance import distance, scale_of

_SCRATCH = re.compile(r"\w*(tmp|temp|scratch|work|buf|aux|space)\w*", re.IGNORECASE)
_MAX_BYTES = 2**24
_ALIKE = 1e-3


def way_out(group: Group) -> str:
    """For inputs that the script itself never makes."""
    if group.shape.is_above_nominal:
        return "If the kernel is never given such sizes, say so with dim(n, at_most=...)."
    if group.variation and group.variation.way_out:
        return f"If the kernel is never given such inputs, {group.variation.way_out}."
    return ""


def observe_hint(signature: Signature, case: Case, got: list[Array]) -> str:
    """`got` is every slot after a launch. Empty unless one `observe` explains all that differs."""
    if case.nbytes > _MAX_BYTES or signature.inner or any(array.dtype == POINTER for array in got):
        return ""
    names = [f"{p.name}_" if keyword.iskeyword(p.name) or p.name == "np" else p.name for p in signature.parameters]
    names += ["returned"] if signature.returns else []
    wanted, count = case.expected, len(signature.parameters)
    differing = [slot for slot in range(len(names)) if not _alike(got[slot], wanted[slot])]
    # The return value counts even where it stays zero.
    outputs = [slot for slot in range(len(names)) if slot in case.changed or slot in differing or slot >= count]
    lengths = {
        names[slot] + ("" if slot >= count else "[0]"): int(wanted[slot].item())
        for slot in outputs
        if wanted[slot].size == 1 and wanted[slot].dtype.kind in "iu" and slot not in differing
    }
    compared, guesses = [names[slot] for slot in outputs if slot not in differing], []
    for slot in differing:
        name, before = names[slot], case.inputs[slot]
        if signature.slots[slot].is_const:
            return ""
        if found := next(_views(name, got[slot], wanted[slot], lengths), None):
            compared.insert(0, found[0])
            guesses.append(found[1])
        elif slot >= count and (is_float(before.dtype) or before.itemsize == 8):
            guesses.append("the return value is a time")
        elif slot < count and (_SCRATCH.fullmatch(name) or _alike(got[slot], before) or slot not in case.changed):
            guesses.append(f"'{name}' is only scratch")
        else:
            return ""
    if not guesses or not compared:
        return ""
    parameters = names if any("returned" in view for view in compared) else names[:count]
    return (
        f"If {' and '.join(guesses)}, say so in the input script:\n"
        f"    def observe({', '.join(parameters)}):\n        return [{', '.join(compared)}]"
    )


def _views(name: str, got: Array, wanted: Array, lengths: dict[str, int]) -> Iterator[tuple[str, str]]:
    """Expressions under which the two agree, each with what it supposes. The strictest come first."""
    for spelt, length in lengths.items():
        if 0 <= length <= len(got):
            used, ours, theirs = f"{name}[: {spelt}]", got[:length], wanted[:length]
            if _alike(ours, theirs):
                yield used, f"'{name}' is unused past {spelt}"
            elif _is_permuted(ours, theirs):
                yield f"np.sort({used}, axis=None)", f"the order of '{name}' is free"
    is_permuted = _is_permuted(got, wanted)
    if got.ndim > 1 and is_permuted and _alike(np.sort(got), np.sort(wanted)):
        yield f"np.sort({name})", f"the order within each row of '{name}' is free"
    if not (is_permuted or got.dtype.names or got.dtype.kind == "c") and _hold_one_sum(got, wanted):
        total = f"{name}.sum(dtype=np.float64)" if is_float(got.dtype) else f"{name}.sum()"
        yield total, f"'{name}' holds partial sums"
    if is_permuted:
        yield f"np.sort({name}, axis=None)", f"the order of '{name}' is free"


def _is_permuted(got: Array, wanted: Array) -> bool:
    """Only values that moved are sorted. Among all of a large array's, a wrong one would find its like."""
    moved = _unlike(got, wanted)
    return _alike(np.sort(got[moved]), np.sort(wanted[moved]))


def _hold_one_sum(got: Array, wanted: Array) -> bool:
    with np.errstate(all="ignore"):
        moved = got.astype(np.float64) - wanted.astype(np.float64)
        return bool(abs(moved.sum()) <= _ALIKE * np.abs(moved).sum())


def _alike(one: Array, other: Array) -> bool:
    return not _unlike(one, other).any()


def _unlike(one: Array, other: Array) -> Array:
    """A mask of whole elements."""
    mask = np.zeros(one.shape, bool)
    for (_, ours), (_, theirs) in zip(leaves(one), leaves(other), strict=True):
        unequal = differs(ours, theirs)
        if is_float(ours.dtype):
            unequal = unequal & ~(distance(ours, theirs) <= _ALIKE * scale_of([theirs]))
        mask |= unequal.any(tuple(range(one.ndim, unequal.ndim)))
    return mask
