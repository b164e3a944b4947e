"""The original as the specification: its answers, its time, and the variants that show its noise."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np

from kernelwright.devices.arguments import Arguments, kept
from kernelwright.devices.base import OutOfBoundsError
from kernelwright.devices.host_memory import same_bytes
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program, Variant
from kernelwright.devices.staging import RowOverrunError
from kernelwright.errors import CandidateError, OriginalError, ScriptError, SourceError
from kernelwright.kernel.dtypes import Array
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.nesting import ELSEWHERE, WRAP_IT, pointers_in
from kernelwright.kernel.places import Places
from kernelwright.kernel.signature import Signature
from kernelwright.languages.registry import language_of
from kernelwright.languages.toolchain import Toolchain
from kernelwright.languages.widen import widen_name
from kernelwright.verify.cases import LARGE_BYTES, Case, CaseStore, Observe, Recipe


class StrayPointerError(CandidateError):
    """The original returned or stored a pointer into memory of its own."""

    def __init__(self, place: str) -> None:
        super().__init__("unsupported", f"Its {place} points into none of its arguments, so it cannot be compared.")

    def refusal(self) -> OriginalError:
        return OriginalError(f"The original cannot be checked. {self.message}", WRAP_IT)


def with_names(error: CandidateError, signature: Signature, inputs: Sequence[Array]) -> CandidateError:
    """A worker knows arguments by position; people know them by name."""
    if isinstance(error, OutOfBoundsError):
        name = Places(signature, inputs).array(error.slot, error.row if isinstance(error, RowOverrunError) else 0)
        return CandidateError(error.reason, error.message.replace(f"argument {error.slot + 1}", f"'{name}'", 1))
    return error


class Oracle:
    """One per problem. It has memory and workers of its own, so no answer ever enters a candidate's process."""

    def __init__(self, kernel: Kernel, toolchain: Toolchain) -> None:
        self.kernel, self.device, self._toolchain = kernel, toolchain.device, toolchain
        self._memory = toolchain.device.memory()
        try:
            self.program = toolchain.build(kernel, kernel.code)
        except CandidateError as error:
            raise SourceError(f"{kernel.source.path} cannot be used. {error}") from None
        self.has_repeated = False
        """Whether it has agreed with itself at a nominal size. Showing that once is enough."""
        self.float_mode: set[str] = set()
        """The fields of the floating-point mode that it has left changed."""
        self.store = CaseStore()
        self._worker = toolchain.device.worker(self._memory)
        self._variant_worker = toolchain.device.worker(self._memory)

    def case(
        self,
        inputs: list[Array],
        recipe: Recipe,
        timeout: float,
        junk: bool = False,
        like: Case | None = None,
    ) -> Case:
        """An answer that equals that of `like` is shared with it."""
        label = Places(self.kernel.signature, inputs).label()
        case = Case(self.store, label, junk, recipe, functools.partial(self._remake, timeout))
        try:
            self._answer_case(case, recipe.arguments(inputs), timeout, like)
        except StrayPointerError:
            raise
        except CandidateError as error:
            raise CandidateError(error.reason, f"{error}\nThe arguments were: {label}.") from None
        return case

    def answer(
        self, inputs: Sequence[Array], timeout: float, like: Case | None = None, recipe: Recipe | None = None
    ) -> tuple[dict[int, Array], float]:
        """By slot, the arguments that a launch changes and what the recipe observes; and its time."""
        arguments = recipe.arguments(inputs) if recipe else Arguments(inputs)
        worker = self._variant_worker if recipe and recipe.is_varied else self._worker
        try:
            launch = worker.launch(self.program, [arguments], Placement.END_GUARDED, timeout)
        except CandidateError as error:
            raise with_names(error, self.kernel.signature, inputs) from None
        self.float_mode.update(launch.timing.float_mode)
        known, answers = (like and like.answers) or {}, {}
        for slot in arguments.array_slots:
            if not same_bytes(after := launch.outputs[0][slot], inputs[slot]):
                answers[slot] = known[slot] if slot in known and same_bytes(after, known[slot]) else kept(after)
        for slot in answers.keys() & arguments.pointer_slots:
            self._require_known_targets(inputs, slot, answers[slot])
        if recipe and recipe.observe:
            answers |= recipe.observe([answers.get(slot, array) for slot, array in enumerate(inputs)])
        return answers, launch.timing.seconds

    @property
    def has_sanitizers(self) -> bool:
        return bool(self._toolchain.compiler_for(self.kernel.source).sanitizers())

    def findings(self, case: Case, timeout: float) -> set[str]:
        """The places at which sanitizers, or the device's own checks, find fault with it. Raises CandidateError."""
        program = self.program
        with suppress(CandidateError):
            if self.has_sanitizers:
                program = self._toolchain.build(self.kernel, self.kernel.code, Variant.SANITIZED)
        with closing(self.device.worker(self._memory)) as worker:
            launch = worker.launch(program, [case.arguments], Placement.START_GUARDED, timeout)
        return {finding.partition(", at ")[2] for finding in launch.timing.findings}

    def instructions(self, inputs: Sequence[Array], timeout: float) -> int:
        """How many a launch executes, on a device that counts them."""
        launch = self._worker.launch(self.program, [Arguments(inputs)], Placement.END_GUARDED, timeout)
        return launch.timing.counts.get("instructions", 0)  # an empty grid is never launched

    @property
    def has_wider_build(self) -> bool:
        return self._wider is not None

    def wider_answer(
        self, inputs: Sequence[Array], wanted: Sequence[int], timeout: float, observe: Observe | None = None
    ) -> dict[int, Array] | None:
        """The slots in `wanted`, computed in wider precision. None if that cannot be done."""
        if self._wider is None:
            return None
        signature, program = self._wider
        pairs = zip(self.kernel.signature.slots, signature.slots, strict=True)
        arguments = Arguments(inputs, [None if own.takes_same_as(wide) else wide.dtype for own, wide in pairs])
        return self._variant_answer(program, arguments, wanted, timeout, observe)

    def reordered_answer(
        self, inputs: Sequence[Array], wanted: Sequence[int], timeout: float, observe: Observe | None = None
    ) -> dict[int, Array] | None:
        try:
            program = self._toolchain.build(self.kernel, self.kernel.code, Variant.REORDERED)
        except CandidateError:
            return None
        return self._variant_answer(program, Arguments(inputs), wanted, timeout, observe)

    def close(self) -> None:
        self._worker.close()
        self._variant_worker.close()
        self._memory.close()

    def _require_known_targets(self, inputs: Sequence[Array], slot: int, after: Array) -> None:
        for path, pointers in pointers_in(after):
            for index in np.argwhere(pointers == ELSEWHERE)[:1]:
                raise StrayPointerError(Places(self.kernel.signature, inputs).pointer_name(slot, path, index))

    def _answer_case(self, case: Case, arguments: Arguments, timeout: float, like: Case | None = None) -> None:
        case.answers, seconds = self.answer(arguments.arrays, timeout, like, case.recipe)
        case.seconds = min(case.seconds or seconds, seconds)
        case.held, case.nbytes = arguments, sum(arguments.sizes)
        case.rows = sum(len(sizes) // 8 for sizes in arguments.rows.values())
        case.changed = [slot for slot in case.answers if slot < len(arguments.arrays)]
        case.outputs = [slot for slot in case.answers if slot not in case.changed] or case.changed
        self.store.add(case)

    def _remake(self, timeout: float, case: Case) -> None:
        self.store.make_room()
        arguments = case.recipe.arguments(case.recipe.make())
        if arguments.digests != case.input_digests:
            raise ScriptError(
                f"The input script made other data for {case.label} than it did before, from the same seed.",
                "Draw every number from `rng`, and leave its data files as they are during a run.",
            )
        if case.answers is not None:
            case.held = arguments
            self.store.add(case)
            return
        try:
            self._answer_case(case, arguments, timeout)
        except CandidateError as error:
            raise OriginalError(f"The original fails ({error.reason}) with {case.label}, this time. {error}") from None

    def _variant_answer(
        self, program: Program, arguments: Arguments, wanted: Sequence[int], timeout: float, observe: Observe | None
    ) -> dict[int, Array] | None:
        is_large = sum(arguments.sizes) >= 2 * LARGE_BYTES
        if is_large:  # a wider build takes twice the room
            self._toolchain.device.release_memory()
        try:
            (outputs,) = self._variant_worker.launch(program, [arguments], Placement.END_GUARDED, timeout).outputs
            if observe:
                answers = observe([outputs[slot] for slot in range(len(arguments.arrays))])
            else:
                answers = {slot: kept(outputs[slot]) for slot in wanted}
        except (CandidateError, ScriptError):
            return None
        if is_large:
            self._memory.release()
        return answers

    @functools.cached_property
    def _wider(self) -> tuple[Signature, Program] | None:
        code = language_of(self.kernel.source).widened(self.kernel)
        if code is None:
            return None
        try:
            kernel = self._toolchain.describe(replace(self.kernel.source, text=code), widen_name(self.kernel.name))
            return kernel.signature, self._toolchain.build(kernel, code, Variant.WIDER)
        except (CandidateError, SourceError):
            return None
