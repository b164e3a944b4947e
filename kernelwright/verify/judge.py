"""Holds one launch's arguments against the original's. Every check in the product ends here."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernelwright.backends.arena import Placement
from kernelwright.backends.base import Build, Launch, Worker
from kernelwright.errors import CandidateError, OriginalError, ScriptError
from kernelwright.kernel.dtypes import Array, leaves
from kernelwright.kernel.results import Mismatch
from kernelwright.verify import tolerance as rules
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.compare import describe, differs, same_bytes
from kernelwright.verify.noise import Noise, field_of
from kernelwright.verify.original import with_names
from kernelwright.verify.reference import Reference, is_cheap
from kernelwright.verify.shapes import NOMINAL
from kernelwright.verify.tolerance import Allowance, Tolerance

_NONE = np.empty(0, np.intp)
_HARD_FACTOR = 4
"""Hard values are ours, not the user's, and are there to find gross errors."""
_NEAR_MISS = 30
_ENOUGH_SAMPLES = 200
_MORE_SEEDS = 12
_LUCKY_FLIPS = 3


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
    def __init__(self, reference: Reference, tolerance: Tolerance | None) -> None:
        self.reference, self._tolerance = reference, tolerance
        self._noise = Noise(reference)
        self._excused: dict[str, dict[tuple[Case, str], tuple[int, float]]] = {}
        """By binary, the values let through on the word of a larger shape, and how many were to be expected."""
        self._excused_now: dict[tuple[Case, str], tuple[int, float]] = {}
        self._slots = reference.original.kernel.signature.slots

    def groups(self, costly: bool = True) -> Iterator[Group]:
        for group in self.reference.groups(costly):
            self._require_expected(group)
            yield group

    def run(
        self,
        worker: Worker,
        build: Build,
        group: Group,
        cases: Sequence[Case],
        placement: Placement,
        seconds: float,
        untimed: int = 0,
        cold: bool = False,
    ) -> Launch:
        """Launches a candidate and checks every argument. There is no launch without a check."""
        try:
            launch = worker.launch(build, [case.inputs for case in cases], placement, seconds, untimed, cold)
        except CandidateError as error:
            message = str(with_names(error, self.reference.original.kernel.signature))
            raise CaseError(error.reason, message, self.reference, group.describe(cases[-1])) from None
        self._excused_now = self._excused.setdefault(build.digest, {})
        try:
            for case, outputs in zip(cases, launch.outputs, strict=True):
                self._require_match(group, case, outputs)
        except CaseError:
            worker.close()  # whatever it damaged must not be blamed on the next candidate
            raise
        return launch

    def _require_match(self, group: Group, case: Case, outputs: Sequence[Array]) -> None:
        for slot, got in enumerate(outputs):
            if not got.ndim or same_bytes(got, case.expected[slot]):
                continue
            if slot in case.passed and same_bytes(got, case.passed[slot]):
                continue
            if mismatch := self._mismatch(group, case, slot, got):
                is_input = slot not in case.outputs and not self._is_output(group, slot)
                reason, lead = ("input_changed", "It changed an input. ") if is_input else ("wrong_output", "")
                raise CaseError(reason, f"{lead}{mismatch}", self.reference, group.describe(case), mismatch)
            if all(excused is not case for excused, _ in self._excused_now):
                case.passed[slot] = got.copy()

    def _require_expected(self, group: Group) -> None:
        """A script's own answers must pass as a candidate would."""
        case, expected = group.cases[0], group.claimed
        if not expected:
            return
        script = self.reference.test.path or self.reference.test.name
        parameters = self.reference.original.kernel.signature.parameters
        if len(expected) not in (len(parameters), len(self._slots)):
            raise ScriptError(
                f"{script}: `expected` has {len(expected)} entries, but the kernel takes {len(parameters)} arguments.",
                "Give one entry per argument, with None for inputs.",
            )
        for slot, claimed in enumerate(expected):
            actual, name = case.expected[slot], self._slots[slot].name
            if claimed is None or not actual.ndim:
                continue
            if claimed.size != actual.size or len(claimed.dtype.names or ()) != len(actual.dtype.names or ()):
                raise ScriptError(f"{script}: `expected` for '{name}' has another shape or type than the argument.")
            with np.errstate(all="ignore"):
                claimed = claimed.astype(actual.dtype).reshape(actual.shape)  # noqa: PLW2901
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
            wanted = field_of(case.expected[slot], field)
            output = _Output(group, case, slot, field, self._slots[slot].name + field, got, wanted)
            bad, rule = self._wrong_values(output)
            if bad.size:
                return describe(output.name, bad, got, wanted, field_of(case.inputs[slot], field), rule)
        return None

    def _wrong_values(self, output: _Output) -> tuple[Array, str]:
        """Their flat indices, and the rule that they break."""
        unequal = differs(output.got, output.wanted)
        if output.slot not in output.case.outputs or not unequal.any():
            return np.flatnonzero(unequal), ""
        is_float = output.got.dtype.kind == "f"
        if self._tolerance and is_float:
            rule = f"within rtol {self._tolerance.rtol:g} and atol {self._tolerance.atol:g}"
            return rules.outside_tolerance(output.got, output.wanted, self._tolerance), rule
        bad = self._beyond_rounding(output) if is_float else np.flatnonzero(unequal)
        allowance = self._allowance(output)
        if not is_float:
            bad = bad[output.got.flat[bad] != self._truth(output).flat[bad]]
        if bad.size and self._decided_by_rounding(output, bad):
            bad = _NONE
        if is_float and allowance.rough:
            if output.group.hard_kind:
                return _NONE, ""
            self.reference.warnings[
                f"The original's own '{output.name}' is inaccurate on large inputs, so candidates were allowed "
                "twice its error, or 0.1% of the largest value."
            ] = None
        return bad, str(allowance)

    def _allowance(self, output: _Output) -> Allowance:
        return self._noise.allowance(output.group, output.slot, output.field)

    def _truth(self, output: _Output) -> Array:
        return self._noise.truth(output.case, output.slot, output.field)

    def _beyond_rounding(self, output: _Output) -> Array:
        allowance, truth = self._allowance(output), self._truth(output)
        hard = output.group.hard_kind is not None
        absolute = allowance.absolute * (_HARD_FACTOR if hard else 1)
        bad = rules.outside(output.got, output.wanted, truth, absolute, math.inf if hard else allowance.relative)
        if not bad.size:
            return bad
        errors = rules.distance(output.got.flat[bad], truth.flat[bad])
        if (errors <= absolute).all():
            # Only relative errors are large. That is fair where terms cancel, and only there.
            moves = self._noise.sensitivity(output.case, output.slot, output.field, bad)
            return np.asarray(bad[errors > rules.RELATIVE_FACTOR * moves])
        # With few outputs, the original may have been accurate by luck. More seeds tell.
        unsure = allowance.samples < _ENOUGH_SAMPLES and (errors <= _NEAR_MISS * absolute).all()
        if unsure and (known := len(output.group.spare)) < _MORE_SEEDS:
            step = _MORE_SEEDS if is_cheap(output.case) else 2
            if len(self.reference.extend(output.group, known + step)) > known:
                return self._beyond_rounding(output)
        return bad

    def _decided_by_rounding(self, output: _Output, bad: Array) -> bool:
        """Whether the original too has values, such as escape counts, that rounding flips this often."""
        size, is_float = output.got.size, output.got.dtype.kind == "f"
        if is_float and not np.isfinite(output.got.flat[bad]).all():
            return False
        shapes = [output.group.shape.name]
        if self.reference.original.has_wider_build:
            # A small shape says little about a rare event.
            shapes += ["medium"] * (bad.size <= 2 + rules.RARE * size)
            shapes += [NOMINAL.name] * (bad.size <= 2 + 0.002 * size and (size >= 200 or not is_float))
        for position, name in enumerate(shapes):
            group = self.reference.group(name) if position else output.group
            allowance = self._noise.allowance(group, output.slot, output.field) if group else Allowance()
            if bad.size > rules.flips_allowed(allowance.flip_rate, size):
                continue
            if rules.distance(output.got.flat[bad], output.wanted.flat[bad]).max() > allowance.largest_flip:
                continue
            if group and (group is output.group or self._rare_enough(output, bad.size, group, allowance)):
                self.reference.warnings[
                    f"Rounding decides some values of '{output.name}' in the original itself, so candidates "
                    "were allowed to differ a few times as often as it does."
                ] = None
                return True
        return False

    def _rare_enough(self, output: _Output, count: int, larger: Group, allowance: Allowance) -> bool:
        """A rare event excuses a small case now and then. A skipped element spoils one after another."""
        example = larger.cases[0]
        on_larger = allowance.flip_rate * field_of(example.expected[output.slot], output.field).size
        self._excused_now[output.case, output.name] = count, on_larger * output.case.nbytes / example.nbytes
        seen, expected = map(sum, zip(*self._excused_now.values(), strict=True))
        return bool(seen <= _LUCKY_FLIPS + rules.flips_allowed(expected, 1))
