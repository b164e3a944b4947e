"""How a launch's arguments are described to a driver."""

from __future__ import annotations

from collections.abc import Sequence

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.driver import WORKING
from kernelwright.kernel.signature import Signature


def passed_arguments(signature: Signature, arguments: Arguments, offsets: Sequence[int]) -> list[tuple[object, ...]]:
    """One entry per parameter."""

    def place(slot: int) -> tuple[object, ...]:
        if slot in arguments.array_slots:
            return "array", WORKING, offsets[slot], arguments.sizes[slot]
        return "scalar", arguments.scalar(slot).tobytes().hex()

    return [place(slot) for slot in range(len(signature.parameters))]
