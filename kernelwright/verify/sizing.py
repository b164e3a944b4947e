"""Sizes between and above those that every check has, as far as the original's cost allows."""

from __future__ import annotations

import math
from collections.abc import Iterator

from kernelwright.sandbox.policy import MIB
from kernelwright.verify import shapes
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.reference import Reference

_LADDER_BYTES, _LADDER_SECONDS = 4 * MIB, 0.01
_EVERY_RUNG_BYTES = MIB // 2
_ABOVE = ((17.3, 6 * MIB, 0.03), (4.3, 256 * MIB, 0.5), (2.2, 256 * MIB, 1.0), (1.3, 256 * MIB, 1.0))
"""How many times the nominal size, and what the original may take there. The first that fits is used."""
_FAR_LENGTHS = (2**16 + 4099, 2**20 + 4099)
"""Past what 16 bits can count, and what a capped grid may cover."""
_FAR_BYTES, _FAR_SECONDS = 13 * MIB, 0.1
_STEEPEST_GROWTH = 3.5
"""Arrays that grow faster than this power of a size may be growing as two to the power of it."""
_EMULATED_SHARE = 0.3
"""Of the longer times. An emulated candidate is no faster than its original."""


def fits(reference: Reference, case: Case, nbytes: float, seconds: float) -> bool:
    share = 1 if reference.oracle.device.can_time else _EMULATED_SHARE
    return case.weight <= nbytes and case.seconds <= seconds * share


def sizes_between(reference: Reference) -> Iterator[Group]:
    """Around each power of two below the nominal size."""
    for ladder in shapes.ladders(reference.nominal.sizes, reference.seed):
        nbytes = 0
        for rung in ladder:
            made = list(filter(None, map(reference.further_group, rung if nbytes < _EVERY_RUNG_BYTES else rung[-1:])))
            yield from made
            cases = [group.cases[0] for group in made]
            if any(case.weight > _LADDER_BYTES or case.seconds > _LADDER_SECONDS for case in cases):
                break
            nbytes = max((case.weight for case in cases), default=nbytes)


def sizes_above(reference: Reference) -> Iterator[Group]:
    """Every axis at once, and then each alone."""
    nominal, smaller = reference.nominal, reference.group("large")
    if smaller is None or smaller is nominal or reference.cut_sizes or not all((*smaller.sizes, *nominal.sizes)):
        return
    axes, growth = len(nominal.sizes), _Growth(smaller, nominal)
    for axis in [None, *range(min(axes, shapes.MAX_AXES))] if axes > 1 else [0]:
        start = (
            nominal
            if axis is None or axes == 1
            else reference.further_group(shapes.long(1, axis, axes), may_exist=True)
        )
        if start is None:
            continue
        if start is not nominal:
            yield start
        options = _ABOVE[-1:] if growth.of_bytes > _STEEPEST_GROWTH else _ABOVE
        factor = next((factor for factor, *limits in options if growth.allows(reference, start, factor, *limits)), None)
        if factor is None:
            continue
        if group := reference.further_group(
            shapes.above(factor, axes) if axis is None else shapes.long(factor, axis, axes)
        ):
            yield group
            if axis is not None:
                yield from _far(reference, axis, start, group)


def _far(reference: Reference, axis: int, before: Group, last: Group) -> Iterator[Group]:
    nominal = reference.nominal.sizes
    for length in _FAR_LENGTHS:
        if len(last.sizes) != len(nominal) or length <= last.sizes[axis]:
            continue
        growth, factor = _Growth(before, last), length / last.sizes[axis]
        if growth.of_bytes > _STEEPEST_GROWTH or not growth.allows(reference, last, factor, _FAR_BYTES, _FAR_SECONDS):
            return
        if (group := reference.further_group(shapes.long(length / nominal[axis], axis, len(nominal)))) is None:
            return
        group.is_far = True
        yield group
        before, last = last, group


class _Growth:
    """The powers of the sizes' product by which the original's bytes and time have grown between two groups."""

    def __init__(self, smaller: Group, larger: Group) -> None:
        step = math.log(max(1.1, math.prod(larger.sizes) / math.prod(smaller.sizes)))
        first, last = _quickest(smaller), _quickest(larger)
        self.of_bytes = max(1, math.log(last.nbytes / first.nbytes) / step)
        self._of_time = min(max(math.log(last.seconds / first.seconds) / step, self.of_bytes), max(3, self.of_bytes))

    def allows(self, reference: Reference, start: Group, factor: float, nbytes: float, seconds: float) -> bool:
        return fits(reference, _quickest(start), nbytes / factor**self.of_bytes, seconds / factor**self._of_time)


def _quickest(group: Group) -> Case:
    return min(group.cases, key=lambda case: case.seconds)
