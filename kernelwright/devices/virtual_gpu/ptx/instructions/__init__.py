"""What each instruction means, family by family, after NVIDIA's PTX ISA manual."""

from __future__ import annotations

from kernelwright.devices.virtual_gpu.ptx.instructions import (
    asynchronous,
    collectives,
    comparisons,
    control,
    conversions,
    floats,
    integers,
    memory,
    tensor_cores,
    video,
)
from kernelwright.devices.virtual_gpu.ptx.operation import Operation

_FAMILIES = (asynchronous, collectives, comparisons, control, conversions, integers, memory, tensor_cores, video)
_TRANSLATORS = {name: translator for family in _FAMILIES for name, translator in family.TRANSLATORS.items()}


def translated(operation: Operation) -> str:
    """As C++ statements."""
    is_for_floats = operation.name in floats.TRANSLATORS and not floats.TYPES.isdisjoint(operation.modifiers)
    translator = (floats.TRANSLATORS if is_for_floats else _TRANSLATORS).get(operation.name)
    if translator is None:
        raise operation.unsupported()
    code = translator(operation)
    if operation.modifiers:
        raise operation.unsupported()
    return code
