"""Other values for the scalars that a script holds still: factors, seeds, strides and thresholds."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelwright.kernel.derive import BLOCK_SIZE
from kernelwright.kernel.dtypes import Array, is_float, leaves
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.nesting import Rows
from kernelwright.kernel.signature import Parameter, Signature
from kernelwright.languages.uses import as_path, compared_values
from kernelwright.verify.cases import Group
from kernelwright.verify.values import is_zero
from kernelwright.verify.variations import Variation, each_array, replaced

# What a kernel takes for granted of a scalar shows in no run of it, so names are all that there is to go by.
_STRIDE = re.compile(r"ld[a-z]{1,3}|inc[a-z]?|\w*(stride|pitch)\w*|(\w+_)?ld(_\w+)?", re.IGNORECASE)
_BOUND = re.compile(
    r"\w*(min|max)\w*|(\w+_)?(lo|low|lower|hi|high|upper|start|begin|first|end|last|stop|from|to|left|right)(_\w+)?",
    re.IGNORECASE,
)
_MAGNITUDE = re.compile(
    r"\w*(eps|sigma|radius|tol|soft|temp|cutoff|mass|variance|width|length)\w*|[rh]|r?_?cut|d[txyz]|std", re.IGNORECASE
)
_SIGNED = re.compile(r"\w*(thr|val|key|bias|factor|scale|alpha|beta|zero|delta)\w*", re.IGNORECASE)
_SEED = re.compile(r"\w*(seed|salt|stream)\w*", re.IGNORECASE)
_BIT_COUNT = re.compile(r"\w*(shift|bits|log|levels?)\w*", re.IGNORECASE)
_PAST_SMALL_TABLES, _PAST_LARGE_TABLES = 37, 1061
_MAX_SINGLED_OUT = 8
_LONGEST_STEP = 4
"""A stride up to this, and the same at every size, steps over elements and not over rows."""


@dataclass(frozen=True, eq=False)
class Scalar:
    """A scalar argument, or one field of it."""

    slot: int
    field: str
    name: str
    value: Array

    @property
    def is_float(self) -> bool:
        return is_float(self.value.dtype)

    def is_called(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(re.split(r"\.|->", self.name)[-1]))

    def in_(self, inputs: Sequence[Array]) -> Array:
        return _unboxed(dict(leaves(inputs[self.slot]))[self.field], inputs[self.slot])


class Scalars:
    """Those of one script."""

    def __init__(
        self,
        signature: Signature,
        groups: Sequence[Group],
        fixed: Collection[int],
        counting: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        """An integer is held still if it is the same in all of `groups`. The first gives the data.

        `counting` names those that bound a loop or index an array.
        """
        self._signature, self._groups, self._inputs = signature, groups, groups[0].cases[0].inputs
        self._all = [
            Scalar(slot, field, _name(parameter, field), _unboxed(value, self._inputs[slot]))
            for slot, parameter in signature.passed.items()
            if not parameter.is_array or _is_boxed([group.cases[0].inputs[slot] for group in groups], parameter)
            for field, value in leaves(self._inputs[slot])
        ]
        free = [scalar for scalar in self._all if scalar.slot not in fixed]
        integers = [scalar for scalar in free if not scalar.is_float and not scalar.value.ndim]
        self.floats = [scalar for scalar in free if scalar.is_float]
        self._strides = [scalar for scalar in integers if scalar.is_called(_STRIDE) and scalar.value > 0]
        self.integers = [scalar for scalar in integers if scalar not in self._strides and self._is_held(scalar)]
        uncounted = [scalar for scalar in self.integers if as_path(scalar.name) not in counting]
        self._numbers = [scalar for scalar in uncounted if scalar.value > 1 and not self._is_block_size(scalar)]
        """Those that do not set how long a launch takes."""
        self._less = rng.uniform(0.55, 0.8)
        self._factors = [rng.uniform(2.2, 2.4) * np.array([1, 1.6, 100]), self._less * np.array([1 / 16, 1 / 1024])]
        self._singled_out: dict[tuple[Scalar, float], Variation] = {}
        self._chains: dict[Scalar, list[list[Variation]]] = {}

    def all_floats(self) -> Variation:
        """Each by another factor, so that two which were equal are told apart."""
        shares = {s: self._less ** (1 if s.is_called(_BOUND) else 1 + n / 4) for n, s in enumerate(self.floats)}
        return self.variation({scalar: functools.partial(_scaled, factor=share) for scalar, share in shares.items()})

    def chains(self, scalar: Scalar) -> list[list[Variation]]:
        """Within a chain, where the original fails on one it would on the rest."""
        if scalar not in self._chains:
            makes: list[list[Callable[[Any], Any]]]
            if scalar.is_float:
                makes = [[functools.partial(_scaled, factor=factor) for factor in each] for each in self._factors]
                makes.append([lambda _: 1])
                if not scalar.is_called(_MAGNITUDE):
                    makes += [[functools.partial(_scaled, factor=-self._less)], [lambda _: 0]]
            else:
                makes = [[functools.partial(_given, value=n) for n in each] for each in self._other_integers(scalar)]
            room = 3 if not scalar.is_float and scalar.value == 1 else 1  # a 1 may be a stride by any name
            self._chains[scalar] = [[self.variation({scalar: make}, room) for make in chain] for chain in makes]
        return self._chains[scalar]

    @functools.cached_property
    def strides(self) -> list[Variation]:
        """The longer a stride, the more it grows, so that nested ones never come to overlap."""
        ordered = sorted(self._strides, key=lambda scalar: int(scalar.value))

        def longer(first: int, make_odd: bool) -> Variation:
            makes = {
                # One that the script never makes odd may be padded on purpose.
                scalar: functools.partial(_stride, factor=first + n, odd=make_odd and 1 in self._seen(scalar) % 2)
                for n, scalar in enumerate(ordered)
            }
            return self.variation(makes, room=first + len(ordered))

        steps = [scalar for scalar in ordered if scalar.value <= _LONGEST_STEP and np.ptp(self._seen(scalar)) == 0]
        dense = self.variation(dict.fromkeys(steps, lambda _: 1))
        return [longer(2, False), longer(3, True), dense] if ordered else []

    def singled_out(self, kernel: Kernel) -> list[Variation]:
        """The values for which a source has code of its own: its modes, and its shortcuts."""
        steps = [scalar for scalar in self._strides if np.ptp(self._seen(scalar)) == 0]
        found = []
        for scalar in (*self.floats, *self.integers, *steps):
            for value in compared_values(kernel, scalar.name)[:_MAX_SINGLED_OUT]:
                # A test for a sign or for zero may only be a guard against what never comes.
                is_guard = (value <= 0 and scalar.is_called(_MAGNITUDE)) or (value == 0 and scalar in steps)
                if not is_guard and not scalar.value.ndim and (scalar.is_float or isinstance(value, int)):
                    given = functools.partial(_given, value=value)
                    room = min(abs(int(value)), _LONGEST_STEP) + 1 if scalar in steps else 1
                    found.append(self._singled_out.setdefault((scalar, value), self.variation({scalar: given}, room)))
        return found

    @property
    def switches(self) -> list[Variation]:
        """For each scalar that may be a flag, its other setting."""
        return [self.chains(scalar)[0][0] for scalar in self.integers if scalar.value in (0, 1)]

    def least(self, scalar: Scalar) -> Variation:
        """Of a float's chains, the value nearest to zero that is not zero."""
        return self.chains(scalar)[1][-1]

    def largest(self) -> Variation:
        """Each integer near the top of its type, where products of two overflow."""
        tops = {scalar: int(np.iinfo(scalar.value.dtype).max) - 4 - 2 * n for n, scalar in enumerate(self._numbers)}
        return self.variation({scalar: functools.partial(_given, value=top) for scalar, top in tops.items()})

    def variation(self, makes: Mapping[Scalar, Callable[[Any], Any]], room: int = 1) -> Variation:
        """Each function gives a new value for the old. The arrays are made `room` times as long."""

        def change(inputs: list[Array]) -> list[Array] | None:
            changed = inputs
            for scalar, make in makes.items():
                old = scalar.in_(inputs)
                new = make(old.astype(float) if scalar.is_float else int(old))
                if scalar.is_float or np.iinfo(old.dtype).min <= new <= np.iinfo(old.dtype).max:
                    changed = replaced(changed, scalar.slot, scalar.field, np.asarray(new, old.dtype)) or changed
                    changed = _with_sentinel(changed, old, new) if not scalar.is_float and old < 0 else changed
            if changed is inputs or self._order_of_bounds(changed) != self._order_of_bounds(inputs):
                return None
            return self._lengthened(changed, room)

        names = ", ".join(scalar.name for scalar in makes)
        which = f"other values of {names}" if len(makes) > 1 else f"another value of {names}"
        return Variation("other scalars", which, change, f"wrap {names} in fixed(...)")

    def _lengthened(self, inputs: list[Array], room: int) -> list[Array]:
        arrays = [slot for slot, p in self._signature.passed.items() if p.is_array and not p.is_reference]
        longer = [slot for slot in arrays if inputs[slot].size > 1]
        return Rows(inputs).lengthened(longer, room) if room > 1 else inputs

    def _order_of_bounds(self, inputs: list[Array]) -> list[bool]:
        """A lower bound above its upper one is no input that a rewrite must expect."""
        bounds = [scalar.in_(inputs) for scalar in self._all if scalar.is_called(_BOUND) and not scalar.value.ndim]
        pairs = [pair for pair in itertools.permutations(bounds, 2) if pair[0].dtype == pair[1].dtype]
        return [bool(one < other) for one, other in pairs]

    def _seen(self, scalar: Scalar) -> Array:
        return np.array([scalar.in_(case.inputs) for group in self._groups for case in group.cases])

    def _is_block_size(self, scalar: Scalar) -> bool:
        return self._signature.is_launcher and scalar.is_called(BLOCK_SIZE) and bool(scalar.value > 1)

    def _is_held(self, scalar: Scalar) -> bool:
        """A size is for `dim` to vary, even where it cannot."""
        value = int(scalar.value)
        if (self._seen(scalar) != value).any():
            return False
        if value <= 1 or scalar.is_called(_SEED):
            return True
        sizes = [set(each) for each in zip(*(group.sizes for group in self._groups), strict=False)]
        if not sizes:
            return not self._divides_an_array(value)
        return not any(len(size) == 1 and min(size) > 1 and value % min(size) == 0 for size in sizes)

    def _divides_an_array(self, value: int) -> bool:
        arrays = zip(*(group.cases[0].inputs for group in self._groups), strict=True)
        return any(all(array.ndim and array.size % value == 0 for array in each) for each in arrays)

    def _other_integers(self, scalar: Scalar) -> list[list[int]]:
        value, size = int(scalar.value), scalar.value.itemsize
        if size == 1 and value in (0, 1):
            return [[1 - value]]
        if self._is_block_size(scalar):  # whole warps stay so
            return [[value // 2] if value % 64 == 0 else [], [2 * value]]
        if scalar.is_called(_SEED):
            return [[value + 1], [int(self._less * np.iinfo(scalar.value.dtype).max) | 1]]
        if value < 0:
            return [[value - 1], [value + 1, 0, -value]]
        if value <= 1:
            return [[1 - value], [2, 3] if value else [3, _PAST_SMALL_TABLES, *([2**32 + 3] if size == 8 else [])]]
        lower, higher = [value - 1, value // 2, 1], [value + 1, 2 * value + 1, max(_PAST_SMALL_TABLES, 8 * value + 1)]
        higher += [_PAST_LARGE_TABLES] if higher[-1] < _PAST_LARGE_TABLES else []
        if scalar in self._numbers:
            lower.insert(1, 1 << value.bit_length() - 1)
            higher += [
                top
                for top in (2**16 + 3, 2**24 + 3, 2**31 + 3, int(np.iinfo(scalar.value.dtype).max))
                if top > higher[-1]
            ]
        if scalar.is_called(_BIT_COUNT):
            lower, higher = [value - 1, value // 2, 1], [value + 1, value + 3]
        elif value >= 4 and value.bit_count() == 1 and self._divides_an_array(value):
            lower, higher = [value // 2], [2 * value]  # such as a transform's length, which can be nothing else
        if scalar.is_called(_SIGNED):
            lower += [-value]
        elif (largest := self._largest_datum_within(value)) is not None:
            lower = [less for less in lower if less > largest]
        if scalar.is_called(_BOUND) and scalar in self._numbers:
            lower.append(int(np.iinfo(scalar.value.dtype).min))
        none = [] if self._divides_an_array(value) else [[0]]  # no steps, or nothing allowed; a size is never zero
        return [list(dict.fromkeys(lower)), higher, *none]

    def _largest_datum_within(self, value: int) -> int | None:
        """Where the scalar seems to bound an array's values, as a count of bins does."""
        arrays = [values for array in self._inputs if array.ndim for _, values in leaves(array)]
        tops = [int(values.max(initial=0)) for values in arrays if values.dtype.kind in "iu"]
        return max((top for top in tops if value // 2 <= top <= value), default=None)


def _with_sentinel(inputs: list[Array], old: Array, new: int) -> list[Array]:
    """Where the scalar names the one negative value among indices, as an `ignore` label does, the data follows it."""

    def change(values: Array) -> Array | None:
        is_marked = values.dtype == old.dtype and values.size > 1 and ((values < 0) == (values == old)).all()
        return np.where(values == old, new, values) if is_marked else None

    return each_array(inputs, change, ()) or inputs


def _name(parameter: Parameter, field: str) -> str:
    is_pointer = parameter.is_array and not parameter.is_reference
    return parameter.name + (field.replace(".", "->", 1) if is_pointer and parameter.targets else field)


def _is_boxed(arrays: list[Array], parameter: Parameter) -> bool:
    """Whether it is a scalar that is passed by its address, as a struct of settings is."""
    is_given = parameter.is_const or bool(parameter.targets) or not is_zero(arrays[0])
    return is_given and all(array.shape == (1,) for array in arrays)


def _unboxed(values: Array, argument: Array) -> Array:
    return values[0, ...] if argument.ndim else values


def _scaled(value: Array, factor: float) -> Array:
    return np.where(value == 0, factor, value * factor)


def _stride(value: int, factor: int, odd: bool) -> int:
    return value * factor | odd


def _given(_: object, value: float) -> float:
    return value
