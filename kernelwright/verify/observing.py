"""Has a script's `observe` say what of a launch's outputs matters."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from kernelwright.kernel.binding import Form
from kernelwright.kernel.dtypes import Array, is_float, leaves
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.unbinding import Unbinder
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.verify.cases import Observe
from kernelwright.verify.shapes import Shape


def observer(runner: ScriptRunner, signature: Signature, seed: int, shape: Shape, forms: Mapping[int, Form]) -> Observe:
    """For launches on the data that the script makes from this seed and shape. It raises ScriptError."""
    returns = signature.returns is not None

    def observe(slots: list[Array]) -> dict[int, Array]:
        unbinder = Unbinder(signature, slots, forms)
        values = [*unbinder.arguments(), unbinder.returned()] if returns else unbinder.arguments()
        seen = runner.observe(seed, shape.choices, values, returns)
        written = [array for parameter, array in zip(signature.slots, slots, strict=True) if not parameter.is_const]
        floats = [values for array in written if array.ndim for _, values in leaves(array) if is_float(values.dtype)]
        # A float64 sum of float32 outputs is no more exact than they are, and must not be held to be.
        if floats and all(values.itemsize <= 4 for values in floats):
            with np.errstate(over="ignore"):
                seen = [array.astype(np.float32) if array.dtype == np.float64 else array for array in seen]
        return dict(enumerate(seen, len(slots)))

    return observe


def name_of(signature: Signature, slot: int) -> str:
    """Of a slot, or of an observed array."""
    slots = signature.slots
    return slots[slot].name if slot < len(slots) else f"observe(...)[{slot - len(slots)}]"
