"""Timed shapes, and the rules that choose a variant for any size."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernelwright.kernel.dtypes import Array, leaves
from kernelwright.kernel.signature import Signature

Sizes = tuple[int, ...]
"""What each call of `dim` returns."""


@dataclass(frozen=True)
class Workload:
    """One timed shape."""

    label: str
    """The arguments' shapes and values."""
    sizes: Sizes
    scalars: dict[str, int] = field(default_factory=dict)
    """The integers that the sizes decide and a caller passes, by how the kernel spells them: `n`, `p.rows`, `a->n`."""
    nbytes: int = 0
    original_ms: float = 0.0
    """From launches that were not set up for timing."""
    is_nominal: bool = False
    """The largest is. It stands for all where one size is wanted."""

    @property
    def name(self) -> str:
        return " x ".join(f"{size:,}" for size in self.sizes)


@dataclass(frozen=True)
class Limit:
    """It holds where the product of some scalars is below a number."""

    factors: tuple[str, ...]
    below: int

    def holds(self, scalars: Mapping[str, int]) -> bool:
        return math.prod(scalars[name] for name in self.factors) < self.below

    def __str__(self) -> str:
        return f"{' * '.join(self.factors)} < {self.below}"


@dataclass(frozen=True)
class Rule:
    """Of a list of rules, the first whose limits all hold decides. The last has none."""

    limits: tuple[Limit, ...]
    variant: int

    def __str__(self) -> str:
        return " and ".join(map(str, self.limits)) or "otherwise"


def variant_for(rules: Sequence[Rule], scalars: Mapping[str, int]) -> int:
    return next(rule.variant for rule in rules if all(limit.holds(scalars) for limit in rule.limits))


def scalars_of(signature: Signature, inputs: Sequence[Array]) -> dict[str, int | float]:
    """The plain numbers that a caller passes, alone or in one struct, by how the kernel spells them."""
    found: dict[str, int | float] = {}
    for parameter, array in zip(signature.parameters, inputs, strict=False):
        is_pointer = parameter.is_array and not parameter.is_reference
        # A host cannot read what a device pointer points to.
        if parameter.is_handle or array.size != 1 or (is_pointer and (signature.on_device or not array.dtype.names)):
            continue
        for path, leaf in () if parameter.has_private_fields else leaves(array):
            if leaf.size == 1 and leaf.ndim == array.ndim and leaf.dtype.kind in "iuf":
                found[parameter.name + (path.replace(".", "->", 1) if is_pointer else path)] = leaf.item()
    return found


def at_shape(shape: int | None) -> str:
    """What ends the name of a step."""
    return "" if shape is None else f" at shape {shape + 1}"
