"""Holds one launch's arguments against the original's. Every check in the product ends here."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

from kernelwright.devices import host_memory
from kernelwright.devices.arguments import Outputs, kept
from kernelwright.devices.base import Timing, Worker
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program
from kernelwright.errors import CandidateError, OriginalError, ScriptError
from kernelwright.kernel.dtypes import Array, is_float, leaves
from kernelwright.kernel.results import Mismatch
from kernelwright.kernel.unbinding import with_claims
from kernelwright.verify.blindness import SightTest
from kernelwright.verify.cases import Case, Group, Leniency
from kernelwright.verify.compare import describe, differs, where
from kernelwright.verify.float_mode import require_same_float_mode
from kernelwright.verify.hints import observe_hint, way_out
from kernelwright.verify.leeway import Excused, Leeway, Output
from kernelwright.verify.nested import changed_row, located, moved_pointer
from kernelwright.verify.noise import Noise
from kernelwright.verify.observing import name_of
from kernelwright.verify.oracle import with_names
from kernelwright.verify.plan import Plan
from kernelwright.verify.reference import Reference
from kernelwright.verify.tolerance import FLIP_SHARE, Tolerance, outside_tolerance, scale_of

_MAX_FINDINGS = 3
_OBSERVED = -1
"""Stands for the slots that `observe` has passed together."""


class CaseError(CandidateError):
    """A failure, with the case that shows it."""

    def __init__(self, reason: str, message: str, reference: Reference, shape: str, mismatch: Mismatch | None = None):
        super().__init__(reason, message)
        self.test, self.seed, self.shape, self.mismatch = reference.test, reference.seed, shape, mismatch
        self.advice: Callable[[], str] = str
        """How the user can say that the difference does not matter. Working that out takes time."""


class Judge:
    """Judges launches on the cases of one reference."""

    def __init__(self, reference: Reference, tolerance: Tolerance | None, precision: str | None = None) -> None:
        self.reference, self.plan = reference, Plan(reference, precision)
        self.leniencies: dict[str, set[Leniency]] = {}
        """By a program's digest, the rules that its inexact outputs have passed by."""
        self._noise, self._has_terms = Noise(reference), bool(tolerance or precision)
        self._leeway = Leeway(reference, self._noise, tolerance, precision)
        self._excused: dict[str, Excused] = {}
        self._signature = reference.oracle.kernel.signature

    def groups(self, costly: bool = True) -> Iterator[Group]:
        for group in self.plan.groups(costly):
            self._require_expected(group)
            yield group

    def require_sight(self) -> None:
        """Raises OriginalError unless false answers can be told from the original's."""
        # A device compiles the wider build at its first launch, which can be while the nominal data is being made.
        for case in next(self.reference.groups()).cases[:1]:
            for slot in case.outputs[:1]:
                self._noise.is_measured(case, slot)
        for group in self.reference.groups():
            self._require_expected(group)
        SightTest(self.plan, self._leeway).run()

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
        sets, used = [case.arguments for case in cases], set[Leniency]()
        try:
            launch = worker.launch(program, sets, placement, timeout, warm_ups=warm_ups, cold=cold, resident=resident)
            require_same_float_mode(launch.timing, self.reference.oracle.float_mode)
            news = [self._news(case, outputs, used) for case, outputs in zip(cases, launch.outputs, strict=True)]
        except CandidateError as error:
            message = str(with_names(error, self._signature, sets[-1].arrays))
            raise self.failure(error.reason, message, group, cases[-1]) from None
        try:
            for case, arrays in zip(cases, news, strict=True):
                used.update(self._require_match(group, case, arrays, self._excused.setdefault(program.digest, {})))
        except CaseError as error:
            worker.abandon()
            if findings := list(worker.findings.get(program.digest, {}).values()):
                error.message += f"\nThe likely cause: {' '.join(findings[:_MAX_FINDINGS])}"
            raise
        if not (group.variation and group.variation.only_warns):
            self.leniencies.setdefault(program.digest, set()).update(used)
        return launch.timing

    def failure(self, reason: str, message: str, group: Group, case: Case) -> CaseError:
        error = CaseError(reason, message, self.reference, group.describe(case))
        error.advice = functools.partial(way_out, group)
        return error

    @staticmethod
    def _news(case: Case, outputs: Outputs, used: set[Leniency]) -> dict[int, Array]:
        """By slot, the arrays that are not yet known to be right. They are copies: judging may free the device's."""
        news = {}
        for slot in outputs.arguments.array_slots:
            if outputs.digests and case.is_known(slot, outputs.digests[slot]):
                continue
            got = outputs[slot]
            if host_memory.same_bytes(got, case.answer(slot)):
                continue
            if case.passed and (key := (slot, host_memory.digest(got))) in case.passed:
                used.update(case.passed[key])
            else:
                news[slot] = kept(got)
        return news

    def _require_match(self, group: Group, case: Case, arrays: dict[int, Array], excused: Excused) -> list[Leniency]:
        free = self._free_slots(case) if case.recipe.observe else set()
        if self._signature.inner or self._signature.returns:
            self._require_nested_match(group, case, arrays)
        keyed = [((slot, host_memory.digest(got)), {slot: got}) for slot, got in arrays.items() if slot not in free]
        used = []
        if digests := tuple((slot, host_memory.digest(arrays[slot])) for slot in sorted(free & arrays.keys())):
            key = _OBSERVED, hash(digests)
            used += case.passed.get(key, [])
            keyed += [] if key in case.passed else [(key, self._observed(group, case, arrays))]
        for key, compared in keyed:
            rules = []
            for slot, got in compared.items():
                for output in self._fields(group, case, slot, got):
                    mismatch, rule = self._mismatch(output, excused)
                    if mismatch:
                        raise self._rejection(output, mismatch, arrays)
                    rules += [rule] if rule else []
            if all(one is not case for one, _ in excused):
                case.passed[key] = rules
            used += rules
        return used

    def _require_nested_match(self, group: Group, case: Case, arrays: dict[int, Array]) -> None:
        """Pointers must be the original's, and so must each array in a list that it only reads."""
        first = self.reference.group("odd") or group
        for slot, got in arrays.items():
            if found := moved_pointer(self._signature, case, slot, got):
                reason, message = found
                raise self.failure(reason, message, group, case)
            if mismatch := changed_row(self._signature, case, slot, got, first.cases):
                message = f"It changed an input. {mismatch}"
                raise CaseError("input_changed", message, self.reference, group.describe(case), mismatch)

    def _free_slots(self, case: Case) -> set[int]:
        returned = [len(self._signature.parameters)] if self._signature.returns else []
        return {*self.reference.free_slots, *case.changed, *returned}

    def _observed(self, group: Group, case: Case, arrays: dict[int, Array]) -> dict[int, Array]:
        assert case.recipe.observe
        try:
            seen = case.recipe.observe(_after(case, arrays))
        except ScriptError as error:
            message = f"`observe` fails on its outputs, though not on the original's. {error.message}"
            raise self.failure("wrong_output", message, group, case) from None
        ours, theirs = ([(a.dtype, a.shape) for a in side] for side in (seen.values(), map(case.answer, case.outputs)))
        if ours != theirs:
            got, wanted = (", ".join(f"{dtype}{list(shape)}" for dtype, shape in side) for side in (ours, theirs))
            message = f"`observe` gives {got} for its outputs, but {wanted} for the original's."
            raise self.failure("wrong_output", message, group, case)
        return seen

    def _rejection(self, output: Output, mismatch: Mismatch, arrays: dict[int, Array]) -> CaseError:
        group, case = output.group, output.case
        is_input = output.slot not in case.outputs and not self._is_output(group, output.slot)
        reason, lead = ("input_changed", "It changed an input. ") if is_input else ("wrong_output", "")
        error = CaseError(reason, f"{lead}{mismatch}", self.reference, group.describe(case), mismatch)
        error.advice = functools.partial(self._advice, output, arrays)
        return error

    def _advice(self, output: Output, arrays: dict[int, Array]) -> str:
        case = output.case
        if precision := self._precision_that_explains(output):
            return (
                f"Its errors are no larger than those of operands rounded to {precision}, as tensor cores round them. "
                f"--precision {precision} allows that."
            )
        # Only the script's own data tells of an order or a tail. In ours, a slip may look like one.
        if advice := way_out(output.group):
            return advice
        return "" if case.recipe.observe else observe_hint(self._signature, case, _after(case, arrays))

    def _precision_that_explains(self, output: Output) -> str | None:
        got, wanted = output.got, output.wanted
        if self._has_terms or output.slot not in output.case.outputs or not is_float(got.dtype):
            return None
        if outside_tolerance(got, wanted, Tolerance(atol=FLIP_SHARE * scale_of([wanted]))).size:
            return None
        leeways = ((name, Leeway(self.reference, self._noise, None, name)) for name in ("tf32", "bf16"))
        return next((name for name, leeway in leeways if not leeway.wrong_values(output, {})[0].size), None)

    def _require_expected(self, group: Group) -> None:
        """A script's own answers must pass as a candidate would."""
        case, expected = group.cases[0], group.claimed
        if not expected:
            return
        script, parameters = self.reference.name, self._signature.parameters
        own = len(parameters) + (self._signature.returns is not None)
        if len(expected) not in (len(parameters), own, len(self._signature.slots)):
            raise ScriptError(
                f"{script}: `expected` has {len(expected)} entries, but the kernel takes {len(parameters)} arguments.",
                "Give one entry per argument, with None for inputs.",
            )
        actual = case.expected
        try:
            claimed = with_claims(self._signature, actual, expected[:own])
        except ScriptError as error:
            raise ScriptError(f"{script}: {error.message}", error.hint) from None
        arrays = {slot: array for slot, array in enumerate(claimed) if array.ndim and array is not actual[slot]}
        try:
            self._require_match(group, case, arrays, {})
        except CaseError as error:
            said = error.message
            if mismatch := error.mismatch:
                said = (
                    f"At {mismatch.argument}{list(mismatch.index) or ''} it has {mismatch.got}, but the original gives "
                    f"{mismatch.wanted}; {mismatch.count:,} of {mismatch.size:,} values differ."
                )
            raise OriginalError(
                f"{script}: `expected` disagrees with the original for {case.label}. {said}",
                "Fix whichever is wrong, or set a tolerance with --rtol and --atol.",
            ) from None
        group.claimed = []

    def _is_output(self, group: Group, slot: int) -> bool:
        """On a small shape the original may happen to leave an output alone."""
        first = self.reference.group("odd") or group
        return any(slot in case.changed for case in (*group.cases, *first.cases))

    def _fields(self, group: Group, case: Case, slot: int, array: Array) -> Iterator[Output]:
        name = name_of(self._signature, slot)
        return (Output(group, case, slot, field, name + field, got) for field, got in leaves(array))

    def _mismatch(self, output: Output, excused: Excused) -> tuple[Mismatch | None, Leniency | None]:
        if output.slot in output.case.outputs:
            bad, used = self._leeway.wrong_values(output, excused)
        else:
            bad, used = where(differs, output.got, output.wanted), None
        if not bad.size:
            return None, used
        mismatch = describe(output.name, bad, output.got, output.wanted, output.before, used.rule if used else "")
        return located(self._signature, output.case, output.slot, output.field, mismatch), used


def _after(case: Case, differing: dict[int, Array]) -> list[Array]:
    """Every slot after a launch, given those that are not as the original leaves them."""
    return [differing.get(slot, array) for slot, array in enumerate(case.expected)]
