"""Which cases a candidate meets, and in what order."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator

from kernelwright.sandbox.policy import MIB
from kernelwright.verify import integers, shapes
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.reference import Reference, is_cheap, seed_for
from kernelwright.verify.scalars import Scalars
from kernelwright.verify.values import HARD_KINDS
from kernelwright.verify.variations import UNALIGNED, Variation, hard_values, non_finite, together

_LADDER_BYTES, _LADDER_SECONDS = 4 * MIB, 0.01
_EVERY_OFFSET_BYTES = MIB // 2
_AT_SCALE_BYTES, _AT_SCALE_SECONDS = 64 * MIB, 0.15
_ABOVE = ((17.3, 16 * MIB, 0.03), (4.3, 256 * MIB, 0.5), (2.2, 256 * MIB, 1.0), (1.3, 256 * MIB, 1.0))
"""How many times the nominal size, and what the original may take there. The first that fits is used."""
_STEEPEST_GROWTH = 3.5
"""Arrays that grow faster than this power of a size may be growing as two to the power of it."""
_EMULATED_SHARE = 0.3
"""Of those times. An emulated candidate is no faster than its original."""


class Plan:
    """The groups of one reference: the script's own, and variations of them."""

    def __init__(self, reference: Reference, precision: str | None) -> None:
        self.reference, self._precision = reference, precision
        self.remedies: list[Variation] = []
        """For a script whose own data shows too little. Every shape gets each."""
        self._device = reference.oracle.device

    def groups(self, costly: bool = True) -> Iterator[Group]:
        """Cheapest first. Without `costly`, the largest shapes are left out."""
        cheap = list(self.reference.groups(costly=False))
        yield from cheap
        yield from self._varied(cheap, self.remedies)
        yield from self._varied([self.reference.group("medium")], self._first_variations)
        # A wrong rule for ties still picks the right one by chance, so ties get more turns.
        others = [self.reference.group(name) for name in ("ragged", "even")]
        yield from self._varied(others, [self._hard["repeated"]] if self._hard else [])
        if costly:
            rest = [group for group in self.reference.groups() if group not in cheap]
            yield from rest
            yield from self._varied([group for group in rest if not group.cases[0].is_large], self.remedies)

    def further_groups(self) -> Iterator[Group]:
        """What only acceptance pays for. They are made once, and not again for new seeds."""
        yield from (group for group in self._further if not group.is_dropped)

    def non_finite_groups(self) -> Iterator[Group]:
        return self._varied([self.small_group], self._non_finite)

    @functools.cached_property
    def small_group(self) -> Group:
        """The one that most variations are made of."""
        medium, odd = self.reference.group("medium"), self.reference.group("odd")
        is_dear = medium is None or not is_cheap(medium.cases[0])
        return (odd or medium if is_dear else medium) or self.reference.nominal

    @functools.cached_property
    def scalars(self) -> Scalars:
        reference = self.reference
        groups = filter(None, (self.small_group, *map(reference.group, ("odd", "ragged", "medium"))))
        return Scalars(reference.oracle.kernel.signature, list(groups), reference.fixed, reference.rng("scalars"))

    @functools.cached_property
    def integer_chains(self) -> list[dict[str, Variation]]:
        reference, oracle = self.reference, self.reference.oracle
        if not reference.takes_hard_values:
            return []
        inputs, is_parallel = self.small_group.cases[0].inputs, oracle.program.threaded
        signature = oracle.kernel.signature
        return list(integers.integer_chains(signature, inputs, reference.fixed, is_parallel, oracle.has_sanitizers))

    @functools.cached_property
    def _hard(self) -> dict[str, Variation]:
        # Large values would overflow an operand that the user allows to be a half.
        kinds = [kind for kind in HARD_KINDS if kind != "large" or self._precision != "fp16"]
        reference = self.reference
        return {kind: hard_values(kind, reference.fixed) for kind in kinds} if reference.takes_hard_values else {}

    @functools.cached_property
    def _first_variations(self) -> list[Variation]:
        return [*self._hard.values(), self.scalars.all_floats()]

    @functools.cached_property
    def _non_finite(self) -> list[Variation]:
        reference, kinds = self.reference, {"NaN": [math.nan], "infinity": [math.inf, -math.inf]}
        seed = seed_for(reference.seed, "non-finite")
        return [non_finite(*kind, reference.fixed, seed) for kind in kinds.items() if reference.takes_hard_values]

    def _varied(self, bases: Iterable[Group | None], variations: list[Variation]) -> Iterator[Group]:
        for base in dict.fromkeys(filter(None, bases)):
            yield from filter(None, (self.reference.varied(base, variation) for variation in variations))

    @functools.cached_property
    def _further(self) -> list[Group]:
        scalars, small = self.scalars, self.small_group
        chains = [
            *(chain for scalar in (*scalars.floats, *scalars.integers) for chain in scalars.chains(scalar)),
            scalars.stride_chain,
            *(list(chain.values()) for chain in self.integer_chains),
        ]
        chains += [[variation] for variation in self._first_variations if small is not self.reference.group("medium")]
        groups = [group for chain in chains for group in self._chain(chain)]
        if len(equal := self._valid_integers(integers.EQUAL)) > 1:
            groups += self._varied([small], [together(equal)])
        if self._device.runs_host_code:
            groups += self._varied([small, self.reference.group("even")], [UNALIGNED])
        sizes = [*self._between(), *self._above()]
        largest = self._largest_affordable([*self.reference.groups(), *sizes])
        return [*groups, *sizes, *self._varied([largest], [together(blend) for blend in self._blends() if blend])]

    def _blends(self) -> list[list[Variation]]:
        """A rewrite may keep its shortcuts for large sizes, where one launch must meet several variations at once."""
        scalars, hard = self.scalars, self._hard
        other_integers = [self._valid(*itertools.chain(*scalars.chains(one)))[:1] for one in scalars.integers]
        return [
            [
                *self._valid(self._first_variations[-1], hard.get("mixed")),
                *itertools.chain(*other_integers),
                *self._valid_integers(integers.MIXED),
                *self._valid(UNALIGNED if self._device.runs_host_code else None),
            ],
            [*self._valid(hard.get("repeated")), *self._valid_integers(integers.EQUAL)],
            self._valid_integers(integers.LARGE),
            self._valid(*scalars.stride_chain[:1]),
        ]

    def _valid(self, *variations: Variation | None) -> list[Variation]:
        """Those that the original has taken on the small group."""
        return [one for one in variations if one and self.reference.has_taken(self.small_group, one)]

    def _valid_integers(self, kind: str) -> list[Variation]:
        return self._valid(*(chain.get(kind) for chain in self.integer_chains))

    def _chain(self, variations: Iterable[Variation]) -> list[Group]:
        """Up to the first on which the original fails."""
        groups, inputs = [], self.small_group.cases[0].inputs
        for variation in variations:
            if group := self.reference.varied(self.small_group, variation):
                groups.append(group)
            elif variation.change(inputs) is not None:
                break
        return groups

    def _between(self) -> Iterator[Group]:
        """Around each power of two below the nominal size, until launches grow dear."""
        reference = self.reference
        for ladder in shapes.ladders(reference.nominal.sizes, reference.seed):
            nbytes = 0
            for rung in ladder:
                made = list(
                    filter(None, map(reference.further_group, rung if nbytes < _EVERY_OFFSET_BYTES else rung[-1:]))
                )
                yield from made
                if any(not self._fits(group.cases[0], _LADDER_BYTES, _LADDER_SECONDS) for group in made):
                    break
                nbytes = max((group.cases[0].nbytes for group in made), default=nbytes)

    def _above(self) -> Iterator[Group]:
        """Every axis at once, and then each alone, as far as its cost can be foreseen and borne."""
        reference, nominal = self.reference, self.reference.nominal
        smaller = reference.group("large")
        if smaller is None or smaller is nominal or reference.cut_sizes or not all((*smaller.sizes, *nominal.sizes)):
            return
        step = math.log(max(1.1, math.prod(nominal.sizes) / math.prod(smaller.sizes)))
        first, last = (min(group.cases, key=lambda case: case.seconds) for group in (smaller, nominal))
        growth = max(1, math.log(last.nbytes / first.nbytes) / step)
        slowing = min(max(math.log(last.seconds / first.seconds) / step, growth), max(3, growth))

        def furthest(case: Case) -> float | None:
            for factor, nbytes, seconds in _ABOVE[-1:] if growth > _STEEPEST_GROWTH else _ABOVE:
                if self._fits(case, nbytes / factor**growth, seconds / factor**slowing):
                    return factor
            return None

        axes = len(nominal.sizes)
        if (factor := furthest(last)) and (group := reference.further_group(shapes.above(factor, axes))):
            yield group
        for axis in range(min(axes, shapes.MAX_AXES)) if axes > 1 else ():
            if long := reference.further_group(shapes.long(1, axis, axes)):
                yield long
                if (factor := furthest(long.cases[0])) and (
                    group := reference.further_group(shapes.long(factor, axis, axes))
                ):
                    yield group

    def _largest_affordable(self, groups: list[Group]) -> Group | None:
        """No larger than the nominal one. None if that adds nothing to the small group."""
        most = self.reference.nominal.cases[0].nbytes
        fitting = [g for g in groups if self._fits(g.cases[0], min(most, _AT_SCALE_BYTES - 1), _AT_SCALE_SECONDS)]
        largest = max(fitting, key=lambda group: group.cases[0].nbytes, default=None)
        return None if largest is self.small_group else largest

    def _fits(self, case: Case, nbytes: float, seconds: float) -> bool:
        return case.nbytes <= nbytes and case.seconds <= seconds * (1 if self._device.can_time else _EMULATED_SHARE)
