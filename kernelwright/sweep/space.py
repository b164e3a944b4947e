"""A kernel's knobs and restrictions as a search space."""

from __future__ import annotations

import math

from kernelwright.errors import KnobError
from kernelwright.kernel.expressions import compile_expression
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration
from kernelwright.sweep.kernel_tuner_adapter import Space

MAX_COMBINATIONS = 2_000_000


def space_of(kernel: Kernel) -> Space | None:
    """None for a kernel with no knobs."""
    names = [knob.name for knob in kernel.knobs]
    rules = {text: compile_expression(text, names) for text in kernel.restrictions}
    if not names:
        return None
    if (combinations := math.prod(len(knob.values) for knob in kernel.knobs)) > MAX_COMBINATIONS:
        raise KnobError(
            f"The knobs have {combinations:,} combinations; the limit is {MAX_COMBINATIONS:,}.", "List fewer values."
        )

    def allowed(values: Configuration) -> bool:
        for text, rule in rules.items():
            try:
                if not rule(values):
                    return False
            except ZeroDivisionError:
                return False
            except (ArithmeticError, TypeError, ValueError) as error:
                raise KnobError(f"The restriction {text!r} fails for {values}: {error}.") from None
        return True

    space = Space(kernel.knobs, allowed if rules else None)
    if not space.size:
        raise KnobError(f"No configuration meets the restrictions: {'; '.join(rules)}.", "Loosen them, or add values.")
    return space
