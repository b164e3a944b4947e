"""The cases of one test and seed, in the order in which a candidate meets them."""

from __future__ import annotations

import functools
import re
import zlib
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernelwright.devices.host_memory import same_bytes
from kernelwright.devices.torch.values import Values
from kernelwright.errors import CandidateError, OriginalError
from kernelwright.kernel.dtypes import Array, is_float
from kernelwright.verify.compare import chunks
from kernelwright.verify.modules.cases import Case, Instance, numbers
from kernelwright.verify.modules.shapes import Shapes
from kernelwright.verify.modules.sizing import Sizes
from kernelwright.verify.modules.subject import Subject
from kernelwright.verify.modules.variations import (
    ENORMOUS,
    FAR,
    LARGE,
    MIXED,
    NEAR_ONE,
    REPEATED,
    SCALARS,
    TINY,
    VARIATIONS,
    Variation,
    rescaled,
    varied,
)

_SPREADS = ("signed", "mild", "none")
_THIN = 3
_KEPT_BYTES = 48 * 2**20
"""A larger case is made anew for each candidate, unless it is timed."""
_BLOCK = re.compile(r"\b(?:1024|2048|4096|8192|16384|32768|65536)\b")


@dataclass(frozen=True)
class _Recipe:
    sizes: tuple[tuple[str, int], ...]
    draw: int = 0
    variation: Variation | None = None
    state: int = 0
    may_be_plain: bool = False
    """Where the original cannot take the variation."""


class Reference:
    """Raises OriginalError or ScriptError unless the original runs on the nominal sizes."""

    def __init__(self, subject: Subject, seed: int) -> None:
        self.subject, self.seed, self._oracle = subject, seed, subject.oracle
        self._shapes = Shapes(subject.sizing, subject.nominal, subject.budgets, seed)
        self.is_costly = self._shapes.is_costly
        self._cases: dict[_Recipe, Case | None] = {}
        self._instances: dict[Hashable, Instance] = {}
        self.spread = _SPREADS[0]
        """How far the state could be randomised."""
        self._first: Case | None = None
        self.first = self._first = self._first_case()

    def cases(self, code: str = "", quick: bool = False, is_fresh: bool = False) -> Iterator[Case]:
        """Small ones first. `code` is the candidate's, whose block sizes say which lengths are worth a try.

        If it `is_fresh`, the test's known seed has a reference too.
        """
        yield from filter(None, map(self._case, self._recipes(quick, code)))
        if not quick:
            yield from filter(None, map(self._case, self._past_blocks(code)))
            sizing, nominal = self.subject.sizing, self.subject.nominal
            if not is_fresh or sizing.estimate(nominal).nbytes <= _KEPT_BYTES:  # the known seed's is still in memory
                yield self.timed(0)
            yield from filter(None, [self._case(_Recipe(_frozen(nominal), 1, MIXED, may_be_plain=True))])
            if not is_fresh and not self.is_costly:
                yield from filter(None, map(self._case, self._hard_as_timed()))

    def small_cases(self) -> list[Case]:
        return list(filter(None, map(self._case, self._recipes(quick=False))))

    def again(self) -> Case | None:
        """The first case on other data."""
        return self._case(_Recipe(_frozen(self.first.sizes), 1))

    def timed(self, draw: int) -> Case:
        recipe = _Recipe(_frozen(self.subject.nominal), draw)
        if not (case := self._cases.get(recipe)):
            case = self._cases[recipe] = self._required(recipe)
        return case

    def _recipes(self, quick: bool, code: str = "") -> Iterator[_Recipe]:
        """Calls of one shape follow each other, so that new values arrive at the same addresses."""
        first = _frozen(self.first.sizes)
        yield from (_Recipe(first), _Recipe(first, 1))
        yield from (_Recipe(first, 2, variation) for variation in (self._variations()[: 1 if quick else None]))
        if quick or self.is_costly:
            yield from self._larger(code)[:1]
            return
        if self.first.instance.tensors and not self._shapes.is_heavy:
            yield _Recipe(first, state=1)
        yield from self._other_small
        yield from self._larger(code)

    def _variations(self) -> list[Variation]:
        if self.is_costly:
            return [MIXED, LARGE]
        oracle, settings, unfair = self._oracle, self._oracle.settings, []
        if settings.precision or settings.tolerance or _attends(oracle.kernel.code):
            unfair.append(ENORMOUS)
        if settings.precision:
            unfair.append(FAR)
        if oracle.has_free_ties and not all(is_float(numbers(array).dtype) for array in self.first.wanted.values()):
            unfair.append(REPEATED)
        return [variation for variation in (*VARIATIONS, SCALARS) if variation not in unfair]

    @functools.cached_property
    def _other_small(self) -> list[_Recipe]:
        # Each size that is 1 makes Triton compile again.
        shapes = self._shapes.small(each_alone=self._oracle.device.kind != "virtual")
        return [_Recipe(sizes) for sizes in self._distinct(shapes)]

    def _larger(self, code: str) -> list[_Recipe]:
        sizing, budgets = self.subject.sizing, self.subject.budgets
        timed = (
            sizing.shrunk(sizes, budgets.cut) if self.subject.shrunk else sizes for sizes in self.subject.timed_shapes
        )
        long = () if self.is_costly else self._shapes.long(_has_tiles_that_grow(code))
        shapes = self._distinct([self._shapes.ragged(), *long, *timed])
        return [_Recipe(sizes, 0, MIXED, may_be_plain=True) for sizes in shapes]

    def _hard_as_timed(self) -> Iterator[_Recipe]:
        """A kernel may have a fast path for round or written sizes, which the odd ones never take."""
        sizing, budgets, nominal = self.subject.sizing, self.subject.budgets, self.subject.nominal
        sizes = self._shapes.few_rows()
        is_small = budgets.small.holds(sizing.estimate(sizes))
        for variation in self._variations():
            if variation is not MIXED and (is_small or variation in (LARGE, TINY, FAR)):
                yield _Recipe(_frozen(sizes), 2, variation)
        if sizes != nominal and not self.subject.shrunk:
            yield _Recipe(_frozen(nominal), 2, LARGE)

    def _past_blocks(self, code: str) -> Iterator[_Recipe]:
        """Where sizes were cut, a kernel may take a whole row to fit a block that the written one does not."""
        block, sizing = max(map(int, _BLOCK.findall(code)), default=0), self.subject.sizing
        if not block or self.is_costly:
            return
        tried = [*(dict(recipe.sizes) for recipe in self._larger(code)), self.subject.nominal]
        for tie in self._shapes.ties:
            reached = max(one[tie[0]] for one in tried)
            if reached <= block < sizing.written[tie[0]] and (sizes := self._shapes.with_length(tie, block + 3)):
                yield _Recipe(_frozen(sizes), 0, MIXED, may_be_plain=True)

    def _distinct(self, shapes: Iterable[Sizes]) -> list[tuple[tuple[str, int], ...]]:
        known = _frozen(self.first.sizes), _frozen(self.subject.nominal)
        return [sizes for sizes in dict.fromkeys(map(_frozen, shapes)) if sizes not in known]

    def _first_case(self) -> Case:
        """With the widest spread of the state that leaves the original's answer as finite as it was."""
        for sizes in (self._shapes.odd, self._shapes.least):
            if (case := self._with_a_spread(_Recipe(_frozen(sizes)))) and not _share_not_finite(case) > 0.5:
                return case
        recipe = _Recipe(_frozen(self.subject.nominal))
        return self._with_a_spread(recipe) or self._required(recipe)

    def _with_a_spread(self, recipe: _Recipe) -> Case | None:
        tried = {}
        for self.spread in _SPREADS:
            self._cases.clear()
            if case := self._case(recipe):
                tried[self.spread] = case
                if not _share_not_finite(case) or not case.instance.randomised:
                    break
        if not tried:
            return None
        self.spread = min(tried, key=lambda spread: _share_not_finite(tried[spread]))
        self._cases = {recipe: tried[self.spread]}
        return tried[self.spread]

    def _required(self, recipe: _Recipe) -> Case:
        try:
            made = self._made(recipe)
        except CandidateError as error:
            raise self.subject.unusable(error) from None
        try:
            return self._answered(recipe, *made[:2])
        except CandidateError as error:
            shapes = ", ".join(f"{array.dtype}{list(array.shape)}" for array in made[1].arrays)
            hint = (
                "Its sizes were shrunk to fit this machine. Make them smaller yourself." if self.subject.shrunk else ""
            )
            raise OriginalError(f"The original fails on its inputs ({shapes}). {error.message}", hint) from None

    def _case(self, recipe: _Recipe) -> Case | None:
        """None where the original cannot take it."""
        if recipe in self._cases:
            return self._cases[recipe]
        case = next(self._attempts(recipe), None)
        if not case or case.nbytes <= _KEPT_BYTES:
            self._cases[recipe] = case
        return case

    def _attempts(self, recipe: _Recipe) -> Iterator[Case]:
        try:
            instance, plain, fixed = self._made(recipe)
        except CandidateError:
            return
        for variation, inputs in _changes(plain, fixed, recipe):
            try:
                case = self._answered(replace(recipe, variation=variation), instance, inputs)
            except CandidateError:
                continue
            usual = _share_not_finite(self._first) if self._first else 1
            if (share := _share_not_finite(case)) <= usual or (usual and share < 1 and not variation):
                yield case

    def _made(self, recipe: _Recipe) -> tuple[Instance, Values, set[str]]:
        sizes = dict(recipe.sizes)
        # One instance serves every shape that it can, so that what it remembers of one shows in the next.
        if (key := (self.subject.instance_key(sizes), recipe.state, self.spread)) not in self._instances:
            self._instances[key] = self.subject.instance(sizes, self._seed_for("state", recipe.state), self.spread)
        inputs, fixed = self.subject.inputs(sizes, self._seed_for("inputs", recipe.draw))
        if recipe.draw and self._ignores_seed:
            inputs = inputs.replaced(rescaled(_free(inputs, fixed), recipe.draw))
        return self._instances[key], inputs, fixed

    @functools.cached_property
    def _ignores_seed(self) -> bool:
        """It seeds itself, or draws nothing. A remembered answer would then be right, and fast."""
        return are_same(self.first.inputs, self.subject.inputs(self.first.sizes, self._seed_for("inputs", 1))[0])

    def _answered(self, recipe: _Recipe, instance: Instance, inputs: Values) -> Case:
        sizes, seed, sizing = dict(recipe.sizes), self._seed_for("call", recipe.draw), self.subject.sizing
        answer = self._oracle.answer(sizes, instance, inputs, seed)
        case = Case(self.subject.test, self.seed, sizes, instance, inputs, seed, answer, sizing.estimate(sizes).work)
        case.variation, case.first = recipe.variation, self._first
        case.named_sizes = [label for tie in sizing.ties for label in tie if not label.startswith(("dim ", "dim("))]
        case.is_thin = any(size <= _THIN and size < self.subject.nominal[label] for label, size in sizes.items())
        case.is_above_written = any(size > max(sizing.written[label], 64) for label, size in sizes.items())
        case.smaller = self._smaller_than(case) if case.is_large and self._first and not self.is_costly else None
        return case

    def _smaller_than(self, large: Case) -> Case | None:
        if (sizes := self._shapes.few_rows()) == large.sizes:
            return None
        case = self._case(_Recipe(_frozen(sizes), 2, large.variation))
        return case if case and not (case.is_large or case.is_thin) else None

    def _seed_for(self, purpose: str, number: int) -> int:
        return zlib.crc32(f"{self.seed} {purpose} {number}".encode())


def _changes(plain: Values, fixed: set[str], recipe: _Recipe) -> Iterator[tuple[Variation | None, Values]]:
    """Every input at once; and then one at a time, since another may have to stay positive."""
    variation = recipe.variation
    if variation is SCALARS:
        is_free = [type(value) is float and str(at) not in fixed for at, value in enumerate(plain.tree)]
        if any(is_free):
            yield variation, Values([0.7 * one if free else one for one, free in zip(plain.tree, is_free, strict=True)])
    elif variation:
        if changed := varied(_free(plain, fixed), variation):
            yield variation, plain.replaced(changed)
        for name in list(changed)[:3] if len(changed) > 1 else ():
            yield variation, plain.replaced({name: changed[name]})
        if recipe.may_be_plain and (changed := varied(_free(plain, fixed), NEAR_ONE)):
            yield NEAR_ONE, plain.replaced(changed)
    if not variation or recipe.may_be_plain:
        yield None, plain


def _free(inputs: Values, fixed: set[str]) -> dict[str, Array]:
    return {name: array for name, array in inputs.named().items() if name.partition(".")[0] not in fixed}


def are_same(one: Values, other: Values) -> bool:
    """Whether their tensors are."""
    pairs = zip(one.arrays, other.arrays, strict=False)
    return all(ours.shape == theirs.shape and same_bytes(numbers(ours), numbers(theirs)) for ours, theirs in pairs)


def _has_tiles_that_grow(code: str) -> bool:
    """And no fixed block above 256. A product of tiles 2,048 wide takes ten seconds to compile, and fits no GPU."""
    return (
        "tl.dot(" in code and "next_power_of_2" in code and not re.search(r"\b512\b", code) and not _BLOCK.search(code)
    )


def _attends(code: str) -> bool:
    """Fused attention scales its scores inside the exponential, and so cannot take ones that are enormous."""
    has_product = re.search(r"matmul|bmm|einsum|\s@\s", code)
    return bool(re.search(r"(?i)attention|transformer", code) or (has_product and "softmax" in code.lower()))


def _share_not_finite(case: Case) -> float:
    arrays = [values for array in case.wanted.values() if is_float((values := numbers(array)).dtype)]
    count = sum(piece.size - int(np.isfinite(piece).sum()) for array in arrays for _, (piece,) in chunks(array))
    return count / max(1, sum(array.size for array in arrays))


def _frozen(sizes: Sizes) -> tuple[tuple[str, int], ...]:
    return tuple(sizes.items())
