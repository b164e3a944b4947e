"""Easier data and smaller scalars, for a script whose own show too little of the kernel."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from kernelwright.kernel.dtypes import Array, is_float, promoted
from kernelwright.verify.plan import Plan
from kernelwright.verify.reference import seed_for
from kernelwright.verify.scalars import Scalar
from kernelwright.verify.variations import REMEDY, Variation, each_array, hard_values

_FLOAT_FACTORS = (1 / 4, 1 / 32, 1 / 1024, 32, 2**15)


def remedies(plan: Plan) -> Iterator[Variation]:
    """The nearest to the script's own come first."""
    return (replace(remedy, kind=REMEDY, cases=3) for remedy in _remedies(plan))


def _remedies(plan: Plan) -> Iterator[Variation]:
    reference, scalars = plan.reference, plan.scalars
    seed = seed_for(reference.seed, "remedy")

    def of_data(description: str, make: Callable[[Array], Array | None]) -> Variation:
        def change(values: Array) -> Array | None:
            return make(promoted(values)) if is_float(values.dtype) and values.any() else None

        return Variation("", description, functools.partial(each_array, change=change, fixed=reference.fixed))

    def of_scalar(scalar: Scalar, make: Callable[[Any], Any], words: str) -> Variation:
        return replace(scalars.variation({scalar: make}), description=f"{scalar.name} {words}")

    yield of_data("uneven values", lambda values: values * np.random.default_rng(seed).uniform(0.5, 1.5, values.shape))
    for scalar in scalars.integers:
        for power in range(1, (int(scalar.value).bit_length() + 1) // 2):
            yield of_scalar(scalar, functools.partial(_divided, by=4**power), f"divided by {4**power}")
    if reference.takes_hard_values:
        yield of_data("diagonally dominant matrices", _dominant)
        yield of_data("positive values", np.abs)
        yield from (hard_values(kind, reference.fixed) for kind in ("mixed", "negative", "repeated"))
        for factor in (1 / 16, 2**-10, 2**10, 2**20, 2**40):
            yield of_data(f"the data times {factor:g}", functools.partial(operator.mul, factor))
        yield of_data(
            "values near one", lambda values: 1 + (values - values.mean()) / np.abs(values).max() / values.size**0.5
        )
        yield of_data("ascending values", lambda values: np.sort(values, axis=None).reshape(values.shape))
        yield from (variation for chain in plan.integer_chains for variation in chain.values())
    for scalar in scalars.floats:
        for factor in _FLOAT_FACTORS:
            yield of_scalar(scalar, functools.partial(operator.mul, factor), f"times {factor:g}")
    for scalar in scalars.integers:
        yield of_scalar(scalar, lambda value: 16 * value or 1, "times 16" if scalar.value else "set to 1")


def _divided(value: int, by: int) -> int:
    return value // by


def _dominant(values: Array) -> Array | None:
    """Symmetric and positive definite too, as factorisations and iterative solvers need."""
    side = values.shape[-1] if values.ndim > 1 else math.isqrt(values.size)
    if values.shape[-2:] not in ((side, side), (side * side,)):
        return None
    matrices = values.reshape(-1, side, side)
    dominant = (matrices + matrices.swapaxes(1, 2)) / 2 + side * np.abs(values).max() * np.eye(side)
    return np.asarray(dominant.reshape(values.shape))
