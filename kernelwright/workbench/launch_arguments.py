"""A kernel's geometry in terms of its own parameters, so that the user's host code can launch it as we did."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence

from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.finishing import dim3
from kernelwright.kernel.geometry import AXES, Geometry
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.outline import reachable_code
from kernelwright.kernel.signature import Signature


def launch_arguments(geometry: Geometry, original: Signature, cases: Sequence[Sequence[Array]]) -> tuple[str, ...]:
    """The grid, the block and the shared bytes, with the original's names. Empty unless those can say them."""
    pairs = zip(geometry.signature.parameters, original.parameters, strict=True)
    words = {own.name: theirs.name for own, theirs in pairs}
    for axis, letter in enumerate(AXES):
        if extent := _extent(original, cases, axis):
            words[f"problem_size_{letter}"] = extent
    *grid, shared = (
        re.sub(r"\w+", lambda w: words.get(w[0], w[0]), text) for text in (*geometry.grid, geometry.shared_bytes)
    )
    if any("problem_size_" in text for text in (*grid, shared)):
        return ()
    return dim3(grid), dim3(list(map(str, geometry.block))), shared


def _extent(signature: Signature, cases: Sequence[Sequence[Array]], axis: int) -> str | None:
    """The problem size along it, as the one product of integer parameters that gives it in every case."""
    extents = [int(case[-1].item()[axis]) for case in cases]
    if set(extents) == {1}:
        return "1"
    slots = [s for s, p in enumerate(signature.parameters) if not p.is_array and p.dtype and p.dtype.kind in "iu"]
    for count in (1, 2, 3) if len(set(extents)) > 1 else ():
        for factors in itertools.combinations_with_replacement(slots, count):
            if extents == [math.prod(int(case[slot]) for slot in factors) for case in cases]:
                names = [signature.parameters[slot].name for slot in factors]
                return names[0] if count == 1 else f"((size_t){' * '.join(names)})"
    return None


def is_batched(kernel: Kernel, cases: Sequence[Sequence[Array]]) -> bool:
    """Whether the host may give the grid an axis, such as a batch, that the tests leave at one block."""
    axes = set(re.findall(r"blockIdx\.([yz])", reachable_code(kernel.code, kernel.name)))
    return any(all(case[-1][axis] == 1 for case in cases) for axis in axes)
