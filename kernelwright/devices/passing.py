"""How a launch's arguments are described to a driver."""

from __future__ import annotations

from collections.abc import Sequence

from kernelwright.devices.arguments import Arguments
from kernelwright.devices.driver import WORKING
from kernelwright.devices.layout import Placement, spreads_of
from kernelwright.devices.spreading import fenced_rows
from kernelwright.devices.staging import Addresses, pointer_runs
from kernelwright.kernel.nesting import pointer_offsets
from kernelwright.kernel.places import Places
from kernelwright.kernel.signature import Signature


def passed_arguments(signature: Signature, arguments: Arguments, offsets: Sequence[int]) -> list[tuple[object, ...]]:
    """One entry per parameter."""

    def place(slot: int) -> tuple[object, ...]:
        if slot in arguments.null_slots:
            return "null", bytes(8).hex()
        if slot in arguments.array_slots:
            return "array", WORKING, offsets[slot], arguments.sizes[slot]
        if slot not in arguments.pointer_slots:
            return "scalar", arguments.scalar(slot).tobytes().hex()
        placed = Addresses(arguments, offsets, Placement.DISCRETE).with_offsets(arguments.scalar(slot))
        return "struct", placed.tobytes().hex(), pointer_offsets(placed.dtype)

    return [place(slot) for slot in range(len(signature.parameters))]


def passed_pointers(signature: Signature, arguments: Arguments, offsets: Sequence[int]) -> dict[str, object] | None:
    """For arguments that hold pointers: where those lie, and the arrays that they may lead to. See cuda/values.py."""
    if not arguments.pointer_slots:
        return None
    places, spreads = Places(signature, arguments.arrays), spreads_of(arguments, Placement.DISCRETE)
    runs = pointer_runs(arguments, offsets, Placement.DISCRETE)
    arrays, rows, tables = [], [], []
    for slot in (slot for slot in arguments.array_slots if slot not in arguments.null_slots):
        start, spread = offsets[slot], spreads.get(slot)
        size = spread.nbytes if spread else arguments.sizes[slot]
        arrays.append((start, size, signature.slots[slot].name if spread else places.array(slot)))
        if spread:
            fenced = fenced_rows(len(spread.sizes))
            rows += [(start + int(spread.starts[n]), int(spread.sizes[n]), places.array(slot, n)) for n in fenced]
        if own := [(at - start, count, stride) for holder, at, count, stride in runs if holder == slot]:
            tables.append((start, size, own))
    return {"arrays": arrays, "rows": rows, "tables": tables}
