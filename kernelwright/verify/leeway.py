"""Which of an output's values are wrong, given the user's terms and the original's own noise."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from kernelwright.kernel.dtypes import Array, is_float, promoted
from kernelwright.verify import tolerance as rules
from kernelwright.verify.cases import Case, Group, Leniency
from kernelwright.verify.compare import chunks, differs, field_of, picked, where
from kernelwright.verify.noise import Noise
from kernelwright.verify.reference import Reference, is_cheap
from kernelwright.verify.shapes import NOMINAL
from kernelwright.verify.tolerance import Allowance, Tolerance

Excused = dict[tuple[Case, str], tuple[int, float]]
"""Of one binary, the values let through on the word of a larger shape, and how many were to be expected."""

_NONE = np.empty(0, np.intp)
_VARIED_FACTOR = 4
"""Varied inputs are ours, not the user's, and are there to find gross errors. A float8 has no room for it."""
_NEAR_MISS = 30
_ENOUGH_SAMPLES = 200
_MORE_SEEDS = 12
_LUCKY_FLIPS = 3
_CAUGHT_SHARE = 0.25
"""Where the original is inaccurate, a tolerance that catches less of a false answer catches it by luck."""
_NEVER_CONSTANT_BY_CHANCE = 8


@dataclass(frozen=True)
class Output:
    """One field of one argument or observed array, after one launch."""

    group: Group
    case: Case
    slot: int
    field: str
    name: str
    got: Array

    @property
    def wanted(self) -> Array:
        return field_of(self.case.answer(self.slot), self.field)

    @property
    def before(self) -> Array | None:
        before = self.case.before(self.slot)
        return None if before is None else field_of(before, self.field)


class Leeway:
    """On the cases of one reference."""

    def __init__(self, reference: Reference, noise: Noise, tolerance: Tolerance | None, precision: str | None) -> None:
        self._reference, self._noise, self._tolerance, self._precision = reference, noise, tolerance, precision

    def wrong_values(self, output: Output, excused: Excused) -> tuple[Array, Leniency | None]:
        """Their flat indices, and the rule that was used. There is none where every value is the original's."""
        if not any(differs(*pair).any() for _, pair in chunks(output.got, output.wanted)):
            return _NONE, None
        floats, is_nominal = is_float(output.got.dtype), output.group.shape is NOMINAL and not output.group.base
        if floats and (tolerance := self._own_tolerance(output)):
            bad = rules.outside_tolerance(output.got, output.wanted, tolerance)
            if not bad.size or not output.group.base:
                assert self._tolerance
                rule = f"within rtol {self._tolerance.rtol:g} and atol {self._tolerance.atol:g}"
                return bad, Leniency(output.name, rule)
        if floats and output.group.base:  # most pass by the least that noise could be, which saves measuring it
            noiseless = rules.allowance_from([output.wanted], [(output.wanted, promoted(output.wanted))])
            least = _for_our_inputs(noiseless, output.group, output.case, output.wanted)
            if not rules.outside_tolerance(output.got, output.wanted, Tolerance(atol=least.absolute)).size:
                return _NONE, Leniency(output.name, str(least), least.share)
        if floats:
            bad = self._beyond_rounding(output)
        else:
            truth = self._truth(output)
            bad = where(lambda got, one, other: (got != one) & (got != other), output.got, output.wanted, truth)
        allowance = self.allowance(output)
        rule = str(allowance) if floats or bad.size else "as the original gives it in wider precision"
        if bad.size and self._decided_by_rounding(output, bad, excused):
            bad, rule = _NONE, f"{rule}, but for values that rounding decides"
        if floats:
            self._warn(output, allowance)
            if allowance.rough and not bad.size and _is_no_answer(output):
                return where(differs, output.got, output.wanted), Leniency(output.name, "however rough the original is")
        return bad, Leniency(output.name, rule, allowance.share, is_nominal)

    def surely_rejects(self, output: Output) -> bool:
        """Whether an answer fails by more than luck. It asks nothing of the original beyond its noise."""
        differing = where(differs, output.got, output.wanted).size
        if not differing or not is_float(output.got.dtype):
            return bool(differing)
        if tolerance := self._own_tolerance(output):
            return bool(rules.outside_tolerance(output.got, output.wanted, tolerance).size)
        allowance = self.allowance(output)
        caught = rules.outside(output.got, output.wanted, self._truth(output), allowance.absolute, math.inf).size
        least = _CAUGHT_SHARE * differing if allowance.rough else 0
        return caught > rules.flips_allowed(allowance.flip_rate, output.got.size) and caught >= least

    def allowance(self, output: Output) -> Allowance:
        return self._allowance(output.group, output.case, output.slot, output.field)

    def _allowance(self, group: Group, case: Case, slot: int, field: str) -> Allowance:
        allowance = self._noise.allowance(group, case, slot, field)
        if group.base and is_float((wanted := field_of(case.answer(slot), field)).dtype):
            allowance = _for_our_inputs(allowance, group, case, wanted)
        if self._precision:
            lowered = self._noise.allowance(group, case, slot, field, self._precision)
            allowance = replace(
                allowance,
                absolute=max(allowance.absolute, lowered.absolute),
                relative=max(allowance.relative, lowered.relative),
                flip_rate=max(allowance.flip_rate, lowered.flip_rate),
            )
        return allowance

    def _own_tolerance(self, output: Output) -> Tolerance | None:
        """The user chose it for the script's data. On ours, it grows with the values and allows for cancelling."""
        tolerance, base = self._tolerance, output.group.base
        if tolerance is None or base is None:
            return tolerance
        scale, plain = rules.scale_of([output.wanted]), base.cases[0]
        known = (
            rules.scale_of([field_of(plain.answer(output.slot), output.field)]) if output.slot in plain.outputs else 0
        )
        atol = tolerance.atol * max(1, scale / known if known else 1)
        return replace(tolerance, atol=atol + (tolerance.rtol * scale if output.group.variation else 0))

    def _truth(self, output: Output) -> Array:
        return self._noise.truth(output.case, output.slot, output.field)

    def _warn(self, output: Output, allowance: Allowance) -> None:
        if output.group.base:
            return
        if not self._noise.is_measured(output.case, output.slot):
            self._reference.warnings[
                "The original has no wider-precision build, so its noise was estimated from a reordered build "
                "and from inputs moved by one ulp."
            ] = None
        if allowance.rough:
            self._reference.warnings[
                f"The original's own '{output.name}' is inaccurate on large inputs, so candidates were allowed "
                "twice its error, or 0.1% of the largest value."
            ] = None

    def _beyond_rounding(self, output: Output) -> Array:
        allowance, truth = self.allowance(output), self._truth(output)
        bad = rules.outside(output.got, output.wanted, truth, allowance.absolute, allowance.relative)
        if not bad.size:
            return bad
        if output.group.base and (np.isfinite(truth) != np.isfinite(output.wanted)).any():
            return _NONE  # our inputs have brought the original to where rounding decides whether it is defined
        worst = _largest_distance(bad, output.got, truth)
        if worst <= allowance.absolute:
            return self._unfairly_inexact(output, bad)
        # With few outputs, the original may have been accurate by luck. More seeds tell.
        unsure = allowance.samples < _ENOUGH_SAMPLES and worst <= _NEAR_MISS * allowance.absolute
        if (
            unsure
            and (is_cheap(output.case) or not output.group.base)
            and (known := len(output.group.spare)) < _MORE_SEEDS
        ):
            step = _MORE_SEEDS if is_cheap(output.case) else 2
            if len(self._reference.extend(output.group, known + step)) > known:
                return self._beyond_rounding(output)
        return bad

    def _unfairly_inexact(self, output: Output, bad: Array) -> Array:
        """Of values whose errors are large only beside themselves."""
        # An FFT spreads its error evenly over the array, as is usual for sums of products, and a few values are small.
        is_few = bad.size <= 2 + rules.RARE * output.got.size
        if is_few and self._noise.is_homogeneous(output.case, output.slot, output.field):
            return _NONE
        # Elsewhere it is fair only where terms cancel.
        moves, truth = self._noise.sensitivity(output.case, output.slot, output.field, bad), self._truth(output)
        factor = rules.relative_factor(output.got.dtype)

        def is_unfair(some: Array, move: Array) -> Array:
            return np.asarray(rules.distance(output.got.flat[some], truth.flat[some]) > factor * move)

        return np.asarray(bad[where(is_unfair, bad, moves)])

    def _decided_by_rounding(self, output: Output, bad: Array, excused: Excused) -> bool:
        """Whether the original too has values, such as escape counts, that rounding flips this often."""
        size, floats, reference = output.got.size, is_float(output.got.dtype), self._reference
        if floats and not all(np.isfinite(some).all() for (some,) in picked(bad, output.got)):
            return False
        shapes = [output.group.shape.name]
        if reference.oracle.has_wider_build:
            # A small shape says little about a rare event.
            if bad.size <= 2 + rules.RARE * size:
                shapes.append("medium")
            if bad.size <= 2 + 0.002 * size and (size >= 200 or not floats):
                shapes.append(NOMINAL.name)
        for position, name in enumerate(shapes):
            if (group := reference.group(name) if position else output.group) is None:
                continue
            example = output.case if group is output.group else group.at_hand()
            allowance = self._allowance(group, example, output.slot, output.field)
            flips = bad.size if floats or not position else _without_twins(output, bad)
            if flips > rules.flips_allowed(allowance.flip_rate, size):
                continue
            if _largest_distance(bad, output.got, output.wanted) > allowance.largest_flip:
                continue
            if group is output.group or _rare_enough(output, bad.size, group, allowance, excused):
                reference.warnings[
                    f"Rounding decides some values of '{output.name}' in the original itself, so candidates "
                    "were allowed to differ a few times as often as it does."
                ] = None
                return True
        return False


def _for_our_inputs(allowance: Allowance, group: Group, case: Case, wanted: Array) -> Allowance:
    """Wider, because such a group has few cases to measure noise on."""
    is_barely_measured = wanted.size < _ENOUGH_SAMPLES and not is_cheap(case)
    floor = max(
        rules.FLIP_SHARE if allowance.rough else 0,
        rules.ROUGH_SHARE if is_barely_measured else 0,
        group.variation.floor if group.variation else 0,
    )
    absolute = allowance.absolute * min(_VARIED_FACTOR, rules.relative_factor(wanted.dtype) / 2)
    return replace(allowance, absolute=max(absolute, floor * allowance.scale), relative=math.inf)


def _without_twins(output: Output, bad: Array) -> int:
    """Symmetric data meets each rounding twice, so two values that differ in the same way are one piece of bad luck."""
    _, counts = np.unique(np.stack([output.got.flat[bad], output.wanted.flat[bad]]), axis=1, return_counts=True)
    return int(((counts + 1) // 2).sum())


def _rare_enough(output: Output, count: int, larger: Group, allowance: Allowance, excused: Excused) -> bool:
    """A rare event excuses a small case now and then. A skipped element spoils one after another."""
    example = larger.cases[0]
    on_larger = allowance.flip_rate * field_of(example.answer(output.slot), output.field).size
    excused[output.case, output.name] = count, on_larger * output.case.nbytes / example.nbytes
    seen, expected = map(sum, zip(*excused.values(), strict=True))
    return bool(seen <= _LUCKY_FLIPS + rules.flips_allowed(expected, 1))


def _is_no_answer(output: Output) -> bool:
    """One value throughout, or the array as it was found, where the original's is far from either."""
    got, wanted, before = output.got, output.wanted, output.before
    is_idle = got.min() == got.max() or (before is not None and not differs(got, before).any())
    if not is_idle or got.size < _NEVER_CONSTANT_BY_CHANCE:
        return False
    return _largest_distance(np.arange(got.size), got, wanted) > rules.flip_share(got.dtype) * rules.scale_of([wanted])


def _largest_distance(indices: Array, one: Array, other: Array) -> float:
    """NaN if any is."""
    return float(np.max([rules.distance(*pair).max() for pair in picked(indices, one, other)]))
