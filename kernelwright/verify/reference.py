"""The cases of one test and one seed. Each is made once, when it is first needed."""

from __future__ import annotations

import functools
import hashlib
import logging
from collections.abc import Callable, Iterator

import numpy as np

from kernelwright.devices.arguments import Arguments
from kernelwright.errors import CandidateError, OriginalError, ScriptError
from kernelwright.kernel.dtypes import Array, float_info, is_float, leaves
from kernelwright.kernel.test import Test
from kernelwright.sandbox.policy import MIB
from kernelwright.sandbox.scripts import ScriptOutput, ScriptRunner
from kernelwright.verify.cases import Case, Group, Recipe
from kernelwright.verify.compare import describe, differs, where
from kernelwright.verify.oracle import Oracle
from kernelwright.verify.shapes import NOMINAL, Shape, long_shapes, plan_shapes
from kernelwright.verify.tolerance import distance, scale_of
from kernelwright.verify.values import HARD_KINDS, sample_of, with_hard_values, with_junk

log = logging.getLogger(__name__)

ORIGINAL_SECONDS = 60.0
_SMALL_SHAPE_SECONDS = 10.0
_COSTLY_SHAPES = ("large", NOMINAL.name)


def seed_for(seed: int, *purpose: object) -> int:
    return int.from_bytes(hashlib.sha256(repr((seed, purpose)).encode()).digest()[:7], "little")


def is_cheap(case: Case) -> bool:
    return case.nbytes < MIB and case.seconds < 0.005


class Reference:
    """What the oracle says of one test, shape by shape."""

    def __init__(self, test: Test, seed: int, runner: ScriptRunner, oracle: Oracle, timeout: float | None) -> None:
        self.test, self.seed, self.oracle = test, seed, oracle
        self.warnings: dict[str, None] = {}
        """In order, without repeats."""
        self.cut_sizes: tuple[tuple[int, int], ...] = ()
        """Each size that the device could not bear: as it is written, and as it is checked."""
        self._runner, self._timeout = runner, timeout
        self._shapes, self._long_shapes = plan_shapes(seed), dict[str, Shape]()
        self._groups: dict[tuple[str, str | None], Group | None] = {}
        self._by_sizes: dict[tuple[int, ...], Group] = {}
        self._samples: dict[Case, dict[int, Array]] = {}
        self._junk_is_safe = True
        self._hard_values = True

    def groups(self, costly: bool = True) -> Iterator[Group]:
        """Cheapest first. Without `costly`, the two largest shapes are left out."""
        seen = set()
        for name, hard_kind in self._order(costly):
            group = self.group(name, hard_kind)
            if group is not None and group not in seen:
                seen.add(group)
                yield group
        if costly and not any(case.outputs for group in seen for case in group.cases):
            raise OriginalError(
                f"The original changes none of its arguments with the inputs of {self._name}, "
                "so nothing can be checked.",
                "Give it inputs that make it write to an array argument, or return its result. Globals are not seen.",
            )

    @property
    def nominal(self) -> Group:
        group = self.group(NOMINAL.name)
        assert group is not None
        return group

    def group(self, name: str, hard_kind: str | None = None) -> Group | None:
        """None if the script or the original cannot handle it."""
        if (name, hard_kind) not in self._groups:
            shape = self._shapes.get(name) or self._long_shapes[name]
            self._groups[name, hard_kind] = self._hard_group(shape, hard_kind) if hard_kind else self._try_group(shape)
        return self._groups[name, hard_kind]

    def extend(self, group: Group, count: int) -> list[Case]:
        """Adds spare cases to the group until it has `count` of them, where that is possible."""
        for index in range(len(group.spare), count):
            try:
                make = functools.partial(self._inputs, group.shape, 100 + index, group.hard_kind)
                group.spare.append(self._case(make(), make, self.timeout(group.cases[0])))
            except (ScriptError, CandidateError):
                break
            group.allowances.clear()
        return group.spare[:count]

    def with_junk_outputs(self, case: Case) -> Case | None:
        """The same inputs, with junk where the outputs go. None if there is no such case."""
        return self._junk_case(case.inputs, lambda: case.inputs, case, 0)

    def prepare(self) -> None:
        """Has the first nominal case's data made on another core, while the small cases are."""
        self.oracle.store.make_room()
        self._runner.prepare(self.oracle.kernel.signature, seed_for(self.seed, NOMINAL.name, 0))

    def discard(self) -> None:
        """Frees its large cases."""
        self._runner.drop_prepared()
        for group in filter(None, self._groups.values()):
            for case in (*group.cases, *group.spare):
                self.oracle.store.discard(case)

    def rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(seed_for(self.seed, *purpose))

    @staticmethod
    def timeout(like: Case) -> float:
        """How long a variation of a case may take before it counts as a hang."""
        return 2 + 30 * like.seconds

    @property
    def _name(self) -> str:
        return self.test.path or self.test.name

    def _order(self, costly: bool) -> Iterator[tuple[str, str | None]]:
        yield from ((name, None) for name in self._shapes if name not in _COSTLY_SHAPES)
        yield from (("medium", kind) for kind in HARD_KINDS)
        # A wrong rule for ties still picks the right one by chance, so ties get more turns.
        yield from ((name, "repeated") for name in ("ragged", "even"))
        yield from ((name, None) for name in (*self._long_shapes, *_COSTLY_SHAPES) if costly)

    def _case(
        self,
        inputs: list[Array],
        make: Callable[[], list[Array]],
        timeout: float,
        junk: bool = False,
        like: Case | None = None,
    ) -> Case:
        return self.oracle.case(inputs, Recipe(make, lambda: self._is_seeded), timeout, junk, like)

    @functools.cached_property
    def _is_seeded(self) -> bool:
        """Whether the script makes the same data again, as told from the first shape that it could make."""
        made = (group for group in self._groups.values() if group and not group.hard_kind)
        shape = next((group.shape for group in made), NOMINAL)
        signature = self.oracle.kernel.signature
        try:
            one, other = (
                Arguments(self._runner.bound(signature, 0, shape.choices).arguments).digests for _ in range(2)
            )
        except ScriptError:
            return False
        return one == other

    def _run_script(self, shape: Shape, index: int) -> ScriptOutput:
        if shape is NOMINAL:
            log.debug("making data at the nominal size", extra={"transient": True})
            self.oracle.store.make_room()
        return self._runner.bound(self.oracle.kernel.signature, seed_for(self.seed, shape.name, index), shape.choices)

    def _inputs(self, shape: Shape, index: int, hard_kind: str | None = None) -> list[Array]:
        inputs = self._run_script(shape, index).arguments
        return _hardened(inputs, hard_kind) if hard_kind else inputs

    def _try_group(self, shape: Shape) -> Group | None:
        try:
            return self._group(shape)
        except (ScriptError, CandidateError) as error:
            if shape is not NOMINAL:
                _ = self.nominal  # if that fails too, the shape is not to blame
                who = "the original fails" if isinstance(error, CandidateError) else "the script fails"
                self.warnings[
                    f"Some sizes were not checked, because {who} on them; dim(n, multiple_of=, at_least=) states "
                    f"which sizes are valid. {error.message.splitlines()[0]}"
                ] = None
                return None
            if isinstance(error, ScriptError):
                raise
            raise self._original_fails(error) from None

    def _original_fails(self, error: CandidateError) -> OriginalError:
        hint = "Fix the kernel or the inputs."
        if error.reason == "timeout":
            hint += " --timeout allows more time."
        return OriginalError(f"The original fails ({error.reason}) with the inputs of {self._name}. {error}", hint)

    def _group(self, shape: Shape) -> Group:
        output = self._run_script(shape, 0)
        if output.sizes in self._by_sizes:
            return self._by_sizes[output.sizes]
        self._hard_values = output.hard_values or self.test.origin == "model"
        at_nominal = output.sizes == output.nominal_sizes
        if output.written_sizes != output.nominal_sizes and not self.cut_sizes:
            self._note_cut(output.written_sizes, output.nominal_sizes)
        if not output.sizes:
            self.warnings[f"Only one size was checked: {self._name} does not call dim()."] = None
        is_long = shape.name in self._long_shapes  # cheap for the original, but perhaps not for a rewrite
        costly = at_nominal or is_long or shape.name in _COSTLY_SHAPES
        timeout = self._timeout or (ORIGINAL_SECONDS if costly else _SMALL_SHAPE_SECONDS)
        first = self._case(output.arguments, functools.partial(self._inputs, shape, 0), timeout)
        self._samples[first] = self._output_samples(first)
        group = Group(NOMINAL if at_nominal else shape, None, [first])
        count = 2 if at_nominal or not costly else 1
        if is_cheap(first):
            count = 4
        for index in range(1, 1 if is_long else count):
            if first.is_large:
                group.unmade.append(functools.partial(self._late_case, shape, index, first, timeout))
            else:
                group.cases.append(self._further_case(shape, index, first, timeout))
        if first.seconds < 0.05 or (at_nominal and self.oracle.program.threaded and not self.oracle.has_repeated):
            self._require_repeatable(first, timeout)
            self.oracle.has_repeated |= at_nominal
        if self.test.origin == "user":
            group.claimed = output.expected
        self._by_sizes[output.sizes] = group
        if at_nominal:
            self._runner.drop_prepared()  # a script with one size comes to it without being asked
            self._groups[NOMINAL.name, None] = group
        if not output.sizes:
            self._groups.update({(name, None): group for name in self._shapes})
        return group

    def _note_cut(self, written: tuple[int, ...], cut: tuple[int, ...]) -> None:
        self.cut_sizes, self._long_shapes = tuple(zip(written, cut, strict=False)), long_shapes(written, cut)
        before, after = (" x ".join(f"{size:,}" for size in sizes) for sizes in (written, cut))
        self.warnings[
            f"The processor cannot bear the sizes {before}, so they were cut to {after}. "
            "A mistake that only larger ones show is not found without a GPU."
        ] = None

    def _further_case(self, shape: Shape, index: int, first: Case, timeout: float) -> Case:
        make = functools.partial(self._inputs, shape, index)
        inputs = make()
        junked = self._junk_case(inputs, make, first, index) if index % 2 else None
        return junked or self._case(inputs, make, timeout)

    def _late_case(self, shape: Shape, index: int, first: Case, timeout: float) -> Case:
        """It is made while a candidate is checked, which must not be blamed for it."""
        try:
            return self._further_case(shape, index, first, timeout)
        except CandidateError as error:
            raise self._original_fails(error) from None

    def _junk_case(self, inputs: list[Array], make: Callable[[], list[Array]], first: Case, index: int) -> Case | None:
        def junked(plain: list[Array]) -> list[Array] | None:
            return with_junk(plain, samples, self.rng(first.label, index))

        if not self._junk_is_safe:
            return None
        samples = self._samples[first]
        if (with_junk_in_them := junked(inputs)) is None:
            return None
        try:
            return self._case(with_junk_in_them, lambda: junked(make()) or make(), self.timeout(first), True, first)
        except CandidateError:
            self._junk_is_safe = False
            self.warnings["Outputs were taken to start at zero, because the original fails with junk in them."] = None
            return None

    def _output_samples(self, case: Case) -> dict[int, Array]:
        """By slot, enough of each output to tell its scale."""
        slots = self.oracle.kernel.signature.parameters
        # An output whose right answer is zero looks unchanged, so any zeroed array that may be written counts.
        writable = [slot for slot, parameter in enumerate(slots) if parameter.is_array and not parameter.is_const]
        return {slot: sample_of(case.answer(slot)) for slot in writable}

    def _hard_group(self, shape: Shape, kind: str) -> Group | None:
        base = self.group(shape.name)
        if base is None or not self._hard_values:
            return None
        group = Group(base.shape, kind)
        for plain in [case for case in base.cases if not case.junk][: 2 if is_cheap(base.cases[0]) else 1]:
            if (inputs := _hardened(plain.inputs, kind)) is plain.inputs:
                return None
            try:
                case = self._case(inputs, functools.partial(_hardened_case, plain, kind), self.timeout(plain))
            except CandidateError:
                return None
            if _all_finite(plain) and not _all_finite(case):
                return None
            group.cases.append(case)
        return group

    def _require_repeatable(self, case: Case, timeout: float) -> None:
        answers, took = self.oracle.answer(case.inputs, timeout, like=case)
        case.seconds = min(case.seconds, took)
        for slot, parameter in enumerate(self.oracle.kernel.signature.slots):
            if (again := answers.get(slot, case.inputs[slot])) is case.answer(slot):
                continue
            sides = (leaves(side, parameter.name) for side in (again, case.answer(slot), case.inputs[slot]))
            for (name, second), (_, first), (_, before) in zip(*sides, strict=True):
                if (bad := _beyond_reordering(second, first)).size:
                    raise OriginalError(
                        f"The original disagrees with itself on a second run with {case.label}: "
                        f"{describe(name, bad, second, first, before)}",
                        "Look for a data race, uninitialised memory, or state kept between calls.",
                    )


def _beyond_reordering(second: Array, first: Array) -> Array:
    if not is_float(first.dtype):
        return where(differs, second, first)
    # Without the limit, the coarsest types could differ by anything.
    rounding = min(10 * float(float_info(first.dtype).eps) ** 0.5, 0.5) * scale_of([first])
    return where(lambda one, other: differs(one, other) & ~(distance(one, other) <= rounding), second, first)


def _hardened(inputs: list[Array], kind: str) -> list[Array]:
    """`inputs` itself, if nothing in them can be made harder."""
    with np.errstate(all="ignore"):
        return with_hard_values(inputs, kind) or inputs


def _hardened_case(plain: Case, kind: str) -> list[Array]:
    return _hardened(plain.inputs, kind)


def _all_finite(case: Case) -> bool:
    return all(np.isfinite(values).all() for array in case.expected for _, values in leaves(array))
