"""Holds one launch's arguments against the original's. Every check in the product ends here."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernelwright.devices import host_memory
from kernelwright.devices.arguments import Outputs, kept
from kernelwright.devices.base import Timing, Worker
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError, OriginalError, ScriptError
from kernelwright.kernel.dtypes import Array, is_float, leaves
from kernelwright.kernel.results import Mismatch
from kernelwright.verify import tolerance as rules
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.compare import chunks, describe, differs, picked, where
from kernelwright.verify.noise import Noise, field_of
from kernelwright.verify.oracle import with_names
from kernelwright.verify.reference import Reference, is_cheap
from kernelwright.verify.shapes import NOMINAL
from kernelwright.verify.tolerance import Allowance, Tolerance

_NONE = np.empty(0, np.intp)
_HARD_FACTOR = 4
"""Hard values are ours, not the user's, and are there to find gross errors. A float8 has no room for it."""
_NEAR_MISS = 30
_ENOUGH_SAMPLES = 200
_MORE_SEEDS = 12
_LUCKY_FLIPS = 3
_MAX_FINDINGS = 3


class CaseError(CandidateError):
    """A failure, with the case that shows it."""

    def __init__(self, reason: str, message: str, reference: Reference, shape: str, mismatch: Mismatch | None = None):
        super().__init__(reason, message)
        self.test, self.seed, self.shape, self.mismatch = reference.test, reference.seed, shape, mismatch


@dataclass(frozen=True)
class _Output:
    """One field of one argument, after one launch."""

    group: Group
    case: Case
    slot: int
    field: str
    name: str
    got: Array
    wanted: Array


class Judge:
    """Judges launches on the cases of one reference."""

    def __init__(self, reference: Reference, tolerance: Tolerance | None) -> None:
        self.reference, self._tolerance = reference, tolerance
        self._noise = Noise(reference)
        self._excused: dict[str, dict[tuple[Case, str], tuple[int, float]]] = {}
        """By binary, the values let through on the word of a larger shape, and how many were to be expected."""
        self._excused_now: dict[tuple[Case, str], tuple[int, float]] = {}
        self._slots = reference.oracle.kernel.signature.slots

    def groups(self, costly: bool = True) -> Iterator[Group]:
        for group in self.reference.groups(costly):
            self._require_expected(group)
            yield group

    def run(
        self,
        worker: Worker,
        program: Program,
        group: Group,
        cases: Sequence[Case],
        placement: Placement,
        timeout: float,
        *,
        warm_ups: int = 0,
        cold: bool = False,
        resident: bool = False,
    ) -> Timing:
        """Launches a candidate and checks every argument. There is no launch without a check.

        If `resident`, an argument whose digest is that of a right one is not read.
        """
        sets = [case.arguments for case in cases]
        try:
            launch = worker.launch(program, sets, placement, timeout, warm_ups=warm_ups, cold=cold, resident=resident)
            news = [self._news(case, outputs) for case, outputs in zip(cases, launch.outputs, strict=True)]
        except CandidateError as error:
            message = str(with_names(error, self.reference.oracle.kernel.signature))
            raise CaseError(error.reason, message, self.reference, group.describe(cases[-1])) from None
        self._excused_now = self._excused.setdefault(program.digest, {})
        try:
            for case, arrays in zip(cases, news, strict=True):
                self._require_match(group, case, arrays)
        except CaseError as error:
            worker.abandon()
            if findings := list(worker.findings.get(program.digest, {}).values()):
                error.message += f"\nThe likely cause: {' '.join(findings[:_MAX_FINDINGS])}"
            raise
        return launch.timing

    def _news(self, case: Case, outputs: Outputs) -> dict[int, Array]:
        """By slot, the arrays that are not yet known to be right. They are copies: judging may free the device's."""
        news = {}
        for slot in outputs.arguments.array_slots:
            if outputs.digests and case.is_known(slot, outputs.digests[slot]):
                continue
            got = outputs[slot]
            if host_memory.same_bytes(got, case.answer(slot)):
                continue
            if not case.passed or (slot, host_memory.digest(got)) not in case.passed:
                news[slot] = kept(got)
        return news

    def _require_match(self, group: Group, case: Case, arrays: dict[int, Array]) -> None:
        for slot, got in arrays.items():
            if mismatch := self._mismatch(group, case, slot, got):
                is_input = slot not in case.outputs and not self._is_output(group, slot)
                reason, lead = ("input_changed", "It changed an input. ") if is_input else ("wrong_output", "")
                raise CaseError(reason, f"{lead}{mismatch}", self.reference, group.describe(case), mismatch)
            if all(excused is not case for excused, _ in self._excused_now):
                case.passed.add((slot, host_memory.digest(got)))

    def _require_expected(self, group: Group) -> None:
        """A script's own answers must pass as a candidate would."""
        case, expected = group.cases[0], group.claimed
        if not expected:
            return
        script = self.reference.test.path or self.reference.test.name
        parameters = self.reference.oracle.kernel.signature.parameters
        if len(expected) not in (len(parameters), len(self._slots)):
            raise ScriptError(
                f"{script}: `expected` has {len(expected)} entries, but the kernel takes {len(parameters)} arguments.",
                "Give one entry per argument, with None for inputs.",
            )
        for slot, claimed in enumerate(expected):
            actual, name = case.answer(slot), self._slots[slot].name
            if claimed is None or not actual.ndim:
                continue
            if claimed.size != actual.size or len(claimed.dtype.names or ()) != len(actual.dtype.names or ()):
                raise ScriptError(f"{script}: `expected` for '{name}' has another shape or type than the argument.")
            with np.errstate(all="ignore"):
                claimed = claimed.astype(actual.dtype, copy=False).reshape(actual.shape)  # noqa: PLW2901
            if mismatch := self._mismatch(group, case, slot, claimed):
                raise OriginalError(
                    f"{script}: `expected` disagrees with the original for {case.label}. At {mismatch.argument}"
                    f"{list(mismatch.index)} it has {mismatch.got}, but the original gives {mismatch.wanted}; "
                    f"{mismatch.count:,} of {mismatch.size:,} values differ.",
                    "Fix whichever is wrong, or set a tolerance with --rtol and --atol.",
                )
        group.claimed = []

    def _is_output(self, group: Group, slot: int) -> bool:
        """On a small shape the original may happen to leave an output alone."""
        first = self.reference.group("odd") or group
        return any(slot in case.outputs for case in (*group.cases, *first.cases))

    def _mismatch(self, group: Group, case: Case, slot: int, array: Array) -> Mismatch | None:
        for field, got in leaves(array):
            wanted = field_of(case.answer(slot), field)
            output = _Output(group, case, slot, field, self._slots[slot].name + field, got, wanted)
            bad, rule = self._wrong_values(output)
            if bad.size:
                return describe(output.name, bad, got, wanted, field_of(case.inputs[slot], field), rule)
        return None

    def _wrong_values(self, output: _Output) -> tuple[Array, str]:
        """Their flat indices, and the rule that they break."""
        if output.slot not in output.case.outputs:
            return where(differs, output.got, output.wanted), ""
        if not any(differs(*pair).any() for _, pair in chunks(output.got, output.wanted)):
            return _NONE, ""
        floats = is_float(output.got.dtype)
        if self._tolerance and floats:
            rule = f"within rtol {self._tolerance.rtol:g} and atol {self._tolerance.atol:g}"
            return rules.outside_tolerance(output.got, output.wanted, self._tolerance), rule
        if floats:
            bad = self._beyond_rounding(output)
        else:
            bad = where(
                lambda got, one, other: (got != one) & (got != other), output.got, output.wanted, self._truth(output)
            )
        allowance = self._allowance(output)
        if bad.size and self._decided_by_rounding(output, bad):
            bad = _NONE
        if floats and allowance.rough:
            if output.group.hard_kind:
                return _NONE, ""
            self.reference.warnings[
                f"The original's own '{output.name}' is inaccurate on large inputs, so candidates were allowed "
                "twice its error, or 0.1% of the largest value."
            ] = None
        return bad, str(allowance)

    def _allowance(self, output: _Output) -> Allowance:
        return self._noise.allowance(output.group, output.case, output.slot, output.field)

    def _truth(self, output: _Output) -> Array:
        return self._noise.truth(output.case, output.slot, output.field)

    def _beyond_rounding(self, output: _Output) -> Array:
        allowance, truth = self._allowance(output), self._truth(output)
        hard = output.group.hard_kind is not None
        factor = rules.relative_factor(output.got.dtype)
        absolute = allowance.absolute * (min(_HARD_FACTOR, factor / 2) if hard else 1)
        bad = rules.outside(output.got, output.wanted, truth, absolute, math.inf if hard else allowance.relative)
        if not bad.size:
            return bad
        worst = _largest_distance(bad, output.got, truth)
        if worst <= absolute:
            # Only relative errors are large. That is fair where terms cancel, and only there.
            moves = self._noise.sensitivity(output.case, output.slot, output.field, bad)

            def is_unfair(some: Array, move: Array) -> Array:
                return np.asarray(rules.distance(output.got.flat[some], truth.flat[some]) > factor * move)

            return np.asarray(bad[where(is_unfair, bad, moves)])
        # With few outputs, the original may have been accurate by luck. More seeds tell.
        unsure = allowance.samples < _ENOUGH_SAMPLES and worst <= _NEAR_MISS * absolute
        if unsure and (known := len(output.group.spare)) < _MORE_SEEDS:
            step = _MORE_SEEDS if is_cheap(output.case) else 2
            if len(self.reference.extend(output.group, known + step)) > known:
                return self._beyond_rounding(output)
        return bad

    def _decided_by_rounding(self, output: _Output, bad: Array) -> bool:
        """Whether the original too has values, such as escape counts, that rounding flips this often."""
        size, floats = output.got.size, is_float(output.got.dtype)
        if floats and not all(np.isfinite(some).all() for (some,) in picked(bad, output.got)):
            return False
        shapes = [output.group.shape.name]
        if self.reference.oracle.has_wider_build:
            # A small shape says little about a rare event.
            if bad.size <= 2 + rules.RARE * size:
                shapes.append("medium")
            if bad.size <= 2 + 0.002 * size and (size >= 200 or not floats):
                shapes.append(NOMINAL.name)
        for position, name in enumerate(shapes):
            if (group := self.reference.group(name) if position else output.group) is None:
                continue
            example = output.case if group is output.group else group.at_hand()
            allowance = self._noise.allowance(group, example, output.slot, output.field)
            if bad.size > rules.flips_allowed(allowance.flip_rate, size):
                continue
            if _largest_distance(bad, output.got, output.wanted) > allowance.largest_flip:
                continue
            if group is output.group or self._rare_enough(output, bad.size, group, allowance):
                self.reference.warnings[
                    f"Rounding decides some values of '{output.name}' in the original itself, so candidates "
                    "were allowed to differ a few times as often as it does."
                ] = None
                return True
        return False

    def _rare_enough(self, output: _Output, count: int, larger: Group, allowance: Allowance) -> bool:
        """A rare event excuses a small case now and then. A skipped element spoils one after another."""
        example = larger.cases[0]
        on_larger = allowance.flip_rate * field_of(example.answer(output.slot), output.field).size
        self._excused_now[output.case, output.name] = count, on_larger * output.case.nbytes / example.nbytes
        seen, expected = map(sum, zip(*self._excused_now.values(), strict=True))
        return bool(seen <= _LUCKY_FLIPS + rules.flips_allowed(expected, 1))


def _largest_distance(indices: Array, one: Array, other: Array) -> float:
    """NaN if any is."""
    return float(np.max([rules.distance(*pair).max() for pair in picked(indices, one, other)]))
