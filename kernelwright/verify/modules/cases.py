"""One call of a module: its sizes, state and inputs, and what the original makes of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from kernelwright.devices.torch.values import Values
from kernelwright.devices.torch.worker import Call
from kernelwright.kernel.dtypes import Array, leaves
from kernelwright.kernel.test import Test
from kernelwright.verify.modules.leeway import Allowance
from kernelwright.verify.modules.sizing import Sizes
from kernelwright.verify.modules.variations import Variation

LARGE_BYTES = 16 * 2**20
OUTPUT, INPUT, STATE = "output", "input", "self."
"""How the names of compared arrays begin."""
_COUNTER = "num_batches_tracked"
_SHOWN = 6


@dataclass(frozen=True, eq=False)
class Instance:
    """What both sides are built from."""

    init: Values
    state: Values
    seed: int
    sizes: Sizes
    """Those that the original reads as globals."""
    has_modes: bool
    """Whether it holds a layer that acts otherwise in training."""

    @property
    def tensors(self) -> dict[str, Array]:
        return dict(self.state.tree["values"])

    @property
    def randomised(self) -> list[str]:
        return list(self.state.tree["starts"])


@dataclass(eq=False)
class Case:
    """It keeps what has been measured of it, so that a further candidate need not pay for that."""

    test: Test
    test_seed: int
    sizes: Sizes
    instance: Instance
    inputs: Values
    seed: int
    """Of the random streams during the call."""
    answer: Call
    work: float
    variation: Variation | None = None
    first: Case | None = None
    """The test's first case, which says what size its outputs usually are."""
    smaller: Case | None = None
    """For a large case: the same kind of data in fewer rows, on which the original's noise is cheap to measure."""
    named_sizes: Collection[str] = ()
    """Those that its label shows."""
    is_thin: bool = False
    """A size is 1 or nearly, so a norm divides by next to nothing."""
    is_above_written: bool = False
    truths: dict[str, Array] | None = None
    allowances: dict[tuple[str, str | None], Allowance] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        """The original's, from a call that was not set up for timing."""
        return self.answer.timing.seconds

    @property
    def nbytes(self) -> int:
        return self.inputs.nbytes + self.answer.outputs.nbytes

    @property
    def is_large(self) -> bool:
        return self.nbytes > LARGE_BYTES

    @property
    def shape(self) -> str:
        described = [f"{array.dtype}{list(array.shape)}" for array in self.inputs.arrays]
        return ", ".join([*described[:_SHOWN], *(["..."] if described[_SHOWN:] else [])]) or "no tensors"

    @property
    def label(self) -> str:
        named = ", ".join(f"{name}={size}" for name, size in self.sizes.items() if name in self.named_sizes)
        label = f"{self.shape} ({named})" if named else self.shape
        return f"{label} with {self.variation.description}" if self.variation else label

    @property
    def terms(self) -> float:
        """No fewer than its longest sum has, as a rule."""
        tensors = (*self.inputs.arrays, *self.instance.tensors.values())
        least = min((array.size for array in self.wanted.values()), default=1)
        rows = (math.prod(array.shape[1:]) for array in self.instance.tensors.values())
        extents = (extent for array in tensors for extent in array.shape)
        return max([1, *rows, *extents, *(array.size / max(least, 1) for array in self.inputs.arrays)])

    @functools.cached_property
    def wanted(self) -> dict[str, Array]:
        return results_of(self.answer)

    @functools.cached_property
    def before(self) -> dict[str, Array]:
        """Whatever a call may change, under the same names."""
        inputs = ((indexed(INPUT, name), array) for name, array in self.inputs.named().items())
        return dict((*inputs, *((STATE + name, array) for name, array in self.instance.tensors.items())))


def results_of(call: Call) -> dict[str, Array]:
    """What it returned and what it changed, by name. A number that it returned is an array too."""
    return dict(_results(call))


def _results(call: Call) -> Iterator[tuple[str, Array]]:
    yield from ((indexed(OUTPUT, name), array) for name, array in call.outputs.named().items())
    for name, value in call.outputs.scalars().items():
        if type(value) is float:
            with np.errstate(over="ignore"):
                yield indexed(OUTPUT, name), np.array(value, np.float32)
    yield from ((indexed(INPUT, name), array) for name, array in call.inputs_after.named().items())
    yield from ((STATE + name, array) for name, array in call.state_after.named().items() if _COUNTER not in name)


def indexed(root: str, name: str) -> str:
    """As Python would spell the way to it."""
    return root + "".join(f"[{key if key.isdigit() else repr(key)}]" for key in name.split(".") if name)


def numbers(array: Array) -> Array:
    """Contiguous plain numbers. A complex number's parts lie along one more axis."""
    return next(leaves(np.asarray(array, order="C")))[1]
