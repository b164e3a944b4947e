"""Which cases a candidate meets, and in what order."""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Iterable, Iterator

from kernelwright.kernel.kernel import Kernel
from kernelwright.languages.uses import counted_with
from kernelwright.sandbox.policy import MIB
from kernelwright.verify import integers
from kernelwright.verify.cases import LARGE_BYTES, Group
from kernelwright.verify.patterns import Patterns
from kernelwright.verify.reference import Reference, is_cheap, seed_for
from kernelwright.verify.scalars import Scalars
from kernelwright.verify.sizing import fits, sizes_above, sizes_between
from kernelwright.verify.values import HARD_KINDS, is_zero
from kernelwright.verify.variations import (
    UNALIGNED,
    Variation,
    edited,
    hard_values,
    non_finite,
    read_only,
    together,
    uneven,
)

_PATTERNED, _AT_SCALE = (MIB // 2, 0.004), (LARGE_BYTES - 1, 0.04)
"""The bytes and the original's seconds, at most, of a case that many variations are made of, and of one for a few."""
_EDGE_SHAPES = ("smallest", "thin 1", "thin 2", "ragged")
_MIXTURES = 6
_SLOWED_SECONDS = 0.03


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

    def timed_groups(self) -> Iterator[Group]:
        """The script's timed shapes, if it lists several. They are made once, and not again for new seeds."""
        groups = self.reference.timed_groups()
        others = [group for group in groups if group is not self.reference.nominal]
        yield from others
        yield from self._varied([group for group in others if not group.cases[0].is_large], self.remedies)

    def further_groups(self, candidate: Kernel) -> Iterator[Group]:
        """What only acceptance pays for. They are made once, and not again for new seeds."""
        yield from _kept(self._other_values)
        if candidate.signature.is_launcher:
            yield from _kept(self._repeated_calls)
        # Another mode is other code, with edges of its own.
        scalars, kernels = self.scalars, (self.reference.oracle.kernel, candidate)
        modes = [*scalars.switches, *(variation for kernel in kernels for variation in scalars.singled_out(kernel))]
        modes = [mode for mode in dict.fromkeys(modes) if self.reference.varied(self.small_group, mode)]
        yield from self._varied([self.small_group, *map(self.reference.group, _EDGE_SHAPES)], modes)
        yield from _kept(self._other_sizes)
        yield from _kept(self._sizes_above)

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
        kernel = reference.oracle.kernel
        return Scalars(kernel.signature, list(groups), reference.fixed, counted_with(kernel), reference.rng("scalars"))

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
    def _other_values(self) -> list[Group]:
        scalars, small, reference = self.scalars, self.small_group, self.reference
        chains = [
            *(chain for scalar in (*scalars.floats, *scalars.integers) for chain in scalars.chains(scalar)),
            *(list(chain.values()) for chain in self.integer_chains),
            *([variation] for variation in self._first_variations),
        ]
        groups = [group for chain in chains for group in self._chain(chain)]
        if not any(map(self._has_slowed, groups)):
            groups += self._varied([small], [scalars.largest()])
        if len(equal := self._valid_integers(integers.EQUAL)) > 1:
            groups += self._varied([small], [together(equal)])
        # A path for aligned data may be taken only where the sizes are round.
        layouts = [*scalars.strides, *([UNALIGNED] if self._device.runs_host_code else [])]
        groups += self._varied([small, reference.group("even"), reference.group("ragged")], layouts)
        parameters = reference.oracle.kernel.signature.passed.items()
        constant = tuple(slot for slot, parameter in parameters if parameter.is_array and parameter.is_const)
        if reference.takes_hard_values:
            even = [slot for slot in constant if slot not in reference.fixed]
            groups += self._varied([small], [uneven(slot, reference.seed) for slot in even])
        # A loop's tail is other code than its body, and only some lengths have one.
        tails = [reference.group(name) for name in ("odd", "swapped", "tiny", "ragged")]
        wide = self._valid_integers(integers.EXTREME) or self._valid_integers(integers.HUGE)
        groups += self._varied(tails, [together(wide)] if wide else [])
        if self._device.runs_host_code:  # only such code can remember a result, or find its way round a const
            groups += self._varied(
                self._small_and_large(), [self._edited, *([read_only(constant)] if constant else [])]
            )
        return [*groups, *self._varied([small], self._mixtures())]

    @functools.cached_property
    def _repeated_calls(self) -> list[Group]:
        return list(self._varied(self._small_and_large(), [self._edited]))

    @functools.cached_property
    def _edited(self) -> Variation:
        inputs = self.small_group.cases[0].inputs
        unique = [slot for slot, array in enumerate(inputs) if integers.keeps_threads_apart(array, inputs)]
        return edited({*self.reference.fixed, *unique}, self.reference.seed)

    def _small_and_large(self) -> list[Group]:
        return [self.small_group, self._largest_affordable(list(self.reference.groups()), *_AT_SCALE)]

    @functools.cached_property
    def _other_sizes(self) -> list[Group]:
        between, small = list(sizes_between(self.reference)), self.small_group
        bases = [*self.reference.groups(), *between]
        patterned = self._patterned(self._largest_affordable(bases, *_PATTERNED))
        largest = self._largest_affordable(bases, *_AT_SCALE)
        blends = [together(blend) for blend in self._blends() if blend and largest is not small]
        return [*between, *patterned, *self._varied([largest], blends)]

    @functools.cached_property
    def _sizes_above(self) -> list[Group]:
        return sorted(sizes_above(self.reference), key=lambda group: group.is_far)

    def _patterned(self, base: Group) -> Iterator[Group]:
        reference = self.reference
        if not reference.takes_hard_values:
            return
        junked = [slot for slot, array in enumerate(self.small_group.cases[0].inputs) if is_zero(array)]
        is_parallel, seed = reference.oracle.program.threaded, seed_for(reference.seed, "patterns")
        for whole, *parts in Patterns(base.cases[0].inputs, {*reference.fixed, *junked}, is_parallel, seed).families():
            yield from list(self._varied([base], [whole])) or self._varied([base], parts)

    def _mixtures(self) -> list[Variation]:
        """Each has one other value of some scalars, and one kind of hard data."""
        scalars, draw = self.scalars, random.Random(self.reference.seed)
        choices = [self._valid(*itertools.chain(*scalars.chains(one))) for one in (*scalars.floats, *scalars.integers)]
        choices.append(self._valid(*self._hard.values(), *(v for each in self.integer_chains for v in each.values())))
        if len(choices := [each for each in choices if each]) < 2:
            return []
        return [together([draw.choice(each) for each in choices]) for _ in range(_MIXTURES)]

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
            self._valid(*scalars.strides[:1]),
            self._valid(*map(scalars.least, scalars.floats)),
        ]

    def _valid(self, *variations: Variation | None) -> list[Variation]:
        """Those that the original has taken on the small group."""
        return [one for one in variations if one and self.reference.has_taken(self.small_group, one)]

    def _valid_integers(self, kind: str) -> list[Variation]:
        return self._valid(*(chain.get(kind) for chain in self.integer_chains))

    def _chain(self, variations: Iterable[Variation]) -> list[Group]:
        """Up to the first on which the original fails, or which makes it slow."""
        groups, inputs = [], self.small_group.cases[0].inputs
        for variation in variations:
            if group := self.reference.varied(self.small_group, variation):
                groups.append(group)
                if self._has_slowed(group):
                    break
            elif variation.change(inputs) is not None:
                break
        return groups

    def _has_slowed(self, group: Group) -> bool:
        """Then a scalar counts steps, and a larger one would run into the time limit."""
        return group.cases[0].seconds > _SLOWED_SECONDS + 4 * self.small_group.cases[0].seconds

    def _largest_affordable(self, groups: list[Group], nbytes: float, seconds: float) -> Group:
        fitting = [group for group in groups if fits(self.reference, group.cases[0], nbytes, seconds)]
        return max([self.small_group, *fitting], key=lambda group: math.prod(group.sizes))


def _kept(groups: list[Group]) -> Iterator[Group]:
    return (group for group in groups if not group.is_dropped)
