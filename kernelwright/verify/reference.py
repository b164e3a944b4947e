"""The cases of one test and one seed. Each is made once, when it is first needed."""

from __future__ import annotations

import functools
import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from kernelwright.devices.arguments import Arguments
from kernelwright.errors import CandidateError, OriginalError, ScriptError
from kernelwright.kernel.binding import Form
from kernelwright.kernel.dtypes import POINTER, Array, is_float, leaves
from kernelwright.kernel.nesting import holds_pointers
from kernelwright.kernel.test import Test
from kernelwright.kernel.workloads import Sizes
from kernelwright.sandbox.policy import MIB
from kernelwright.sandbox.scripts import ScriptOutput, ScriptRunner
from kernelwright.verify.cases import Case, Group, Observe, Recipe
from kernelwright.verify.definedness import is_well_defined, require_repeatable
from kernelwright.verify.observing import observer
from kernelwright.verify.oracle import Oracle, StrayPointerError
from kernelwright.verify.shapes import NOMINAL, Shape, between, long_shapes, plan_shapes, timed_shapes
from kernelwright.verify.values import is_zero, sample_of, with_junk
from kernelwright.verify.variations import REMEDY, Variation, after

log = logging.getLogger(__name__)

ORIGINAL_SECONDS = 60.0
_SMALL_SHAPE_SECONDS = 10.0
_COSTLY_SHAPES = ("large", NOMINAL.name)


def seed_for(seed: int, *purpose: object) -> int:
    return int.from_bytes(hashlib.sha256(repr((seed, purpose)).encode()).digest()[:7], "little")


def is_cheap(case: Case) -> bool:
    return case.weight < MIB and case.seconds < 0.005


class Reference:
    """What the oracle says of one test, shape by shape."""

    def __init__(
        self,
        test: Test,
        seed: int,
        runner: ScriptRunner,
        oracle: Oracle,
        timeout: float | None,
        first: Reference | None = None,
    ) -> None:
        """What the `first` test says with `observe`, `fixed` and `hard_values` holds for this one too."""
        self.test, self.seed, self.oracle, self._first = test, seed, oracle, first
        self.fixed: frozenset[int] = first.fixed if first else frozenset()
        self.takes_hard_values: bool = first.takes_hard_values if first else True
        self.free_slots: set[int] = first.free_slots if first else set()
        """The outputs and the scratch arrays. Under `observe`, a candidate may leave anything in them."""
        self.ease: Variation | None = None
        """Where the script's own inputs are blind, what comes before every variation and further size."""
        self.warnings: dict[str, None] = {}
        """In order, without repeats."""
        self.cut_sizes: tuple[tuple[int, int], ...] = ()
        """Each size that the device could not bear: as it is written, and as it is checked."""
        self._runner, self._timeout = runner, timeout
        self._shapes, self._long_shapes = plan_shapes(seed), dict[str, Shape]()
        self._timed_shapes: dict[str, Shape] = {}
        self._groups: dict[str, Group | None] = {}
        self._varied: dict[tuple[Group, Variation], Group | None] = {}
        self._by_sizes: dict[tuple[int, ...], Group] = {}
        self._samples: dict[Case, dict[int, Array]] = {}
        self._junk_is_safe = self._integer_junk_is_safe = True
        self._observes = False
        self._forms: dict[int, Form] = {}

    def groups(self, costly: bool = True) -> Iterator[Group]:
        """With the script's own data, cheapest first. Without `costly`, the largest shapes are left out."""
        seen = set()
        for name in self._order(costly):
            group = self.group(name)
            if group is not None and group not in seen:
                seen.add(group)
                yield group
        if costly and not any(case.changed for group in seen for case in group.cases):
            raise OriginalError(
                f"The original changes none of its arguments with the inputs of {self.name}, "
                "so nothing can be checked.",
                "Give it inputs that make it write to an array argument, or return its result. Globals are not seen.",
            )

    @property
    def nominal(self) -> Group:
        group = self.group(NOMINAL.name)
        assert group is not None
        return group

    def timed_groups(self) -> list[Group]:
        """One for each of the script's timed shapes, in order. Empty unless it lists several."""
        _ = self.nominal
        return [group for name in self._timed_shapes if (group := self.group(name))]

    @contextmanager
    def between(self, sizes: Sizes) -> Iterator[Group | None]:
        """Like a timed group, but made for one use. None if the script or the original cannot handle it."""
        known, group = set(self._by_sizes), None
        with suppress(ScriptError, CandidateError):
            group = self._group(between(sizes))
        try:
            yield group if group and group.cases and not group.is_dropped else None
        finally:
            if group and group.sizes not in known:
                for case in (*self._by_sizes.pop(group.sizes).cases, *group.spare):
                    self._samples.pop(case, None)
                    self.oracle.store.discard(case)

    @property
    def name(self) -> str:
        return self.test.path or self.test.name

    def group(self, name: str) -> Group | None:
        """None if the script or the original cannot handle it."""
        if name not in self._groups:
            self._groups[name] = self._try_group((self._shapes | self._long_shapes | self._timed_shapes)[name])
        return self._groups[name]

    def further_group(self, shape: Shape, may_exist: bool = False) -> Group | None:
        """Of one case. None also if another group has its sizes, unless that `may_exist`."""
        like = self.nominal.cases[0]
        try:
            output = self._run_script(shape, 0)
            if known := self._by_sizes.get(output.sizes):
                return known if may_exist and known.cases else None
            group = self._by_sizes[output.sizes] = Group(shape, output.sizes, self.ease, self.nominal)
            inputs = (self.ease and _changed(output.arguments, self.ease)) or output.arguments
            recipe = replace(self._recipe(shape, 0, self.ease), is_varied=True)
            case = self._with_safe_junk(inputs, recipe, like, self._samples[like])
            group.cases.append(case or self.oracle.case(inputs, recipe, self.timeout(like)))
        except (ScriptError, CandidateError):
            return None
        self._samples[group.cases[0]] = self._samples[like]
        group.is_dropped = not _is_finite(group.cases[0]) and bool(self.ease or _is_finite(like))
        return None if group.is_dropped else group

    def varied(self, base: Group, variation: Variation) -> Group | None:
        """None if it changes nothing, or if the original cannot handle it."""
        if (base, variation) not in self._varied:
            try:
                self._varied[base, variation] = self._varied_group(base, variation)
            except (ScriptError, CandidateError):
                self._varied[base, variation] = None
        group = self._varied[base, variation]
        return None if group is None or group.is_dropped else group

    def counts(self, group: Group, case: Case) -> bool:
        """Whether a failure on this case is a candidate's fault. If not, the group is dropped."""
        group.is_dropped = group.base is not None and not is_well_defined(self.oracle, group, case, self.timeout(case))
        return not group.is_dropped

    def has_taken(self, base: Group, variation: Variation) -> bool:
        """Whether `varied` has given a group for these."""
        return self._varied.get((base, variation)) is not None

    def extend(self, group: Group, count: int) -> list[Case]:
        """Adds spare cases to the group until it has `count` of them, where that is possible."""
        for index in range(len(group.spare), count):
            try:
                recipe = self._recipe(group.shape, 100 + index, group.variation)
                recipe = replace(recipe, is_varied=group.base is not None)
                group.spare.append(self.oracle.case(recipe.make(), recipe, self.timeout(group.cases[0])))
            except (ScriptError, CandidateError):
                break
            group.allowances.clear()
        return group.spare[:count]

    def with_junk_outputs(self, case: Case) -> Case | None:
        """The same inputs, with junk where the outputs go. None if there is no such case."""
        return self._junk_case(case.inputs, replace(case.recipe, make=lambda: case.inputs), case, 0)

    def prepare(self) -> None:
        """Has the first nominal case's data made on another core, while the small cases are."""
        self.oracle.store.make_room()
        self._runner.prepare(self.oracle.kernel.signature, seed_for(self.seed, NOMINAL.name, 0))

    def discard(self) -> None:
        """Frees its large cases."""
        self._runner.drop_prepared()
        for group in filter(None, (*self._by_sizes.values(), *self._varied.values())):
            for case in (*group.cases, *group.spare):
                self.oracle.store.discard(case)

    def rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(seed_for(self.seed, *purpose))

    @staticmethod
    def timeout(like: Case) -> float:
        """How long a variation of a case may take before it counts as a hang."""
        return 2 + 30 * like.seconds

    def _order(self, costly: bool) -> Iterator[str]:
        yield from (name for name in self._shapes if name not in _COSTLY_SHAPES)
        if costly:
            yield from self._long_shapes
            yield from _COSTLY_SHAPES

    def _recipe(self, shape: Shape, index: int, variation: Variation | None = None) -> Recipe:
        make = functools.partial(self._inputs, shape, index, variation)
        observe = (self._first or self)._observer(shape, index)
        return Recipe(make, lambda: self._is_seeded, observe)

    def _observer(self, shape: Shape, index: int) -> Observe | None:
        if not self._observes:
            return None
        signature, seed = self.oracle.kernel.signature, seed_for(self.seed, shape.name, index)
        return observer(self._runner, signature, seed, shape, self._forms)

    @functools.cached_property
    def _is_seeded(self) -> bool:
        """Whether the script makes the same data again, as told from the first shape that it could make."""
        shape = next((group.shape for group in self._groups.values() if group), NOMINAL)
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

    def _inputs(self, shape: Shape, index: int, variation: Variation | None = None) -> list[Array]:
        inputs = self._run_script(shape, index).arguments
        return (variation and _changed(inputs, variation)) or inputs

    def _try_group(self, shape: Shape) -> Group | None:
        try:
            return self._group(shape)
        except (ScriptError, CandidateError) as error:
            if not shape.is_timed:
                _ = self.nominal  # if that fails too, the shape is not to blame
                who = "the original fails" if isinstance(error, CandidateError) else "the script fails"
                self.warnings[
                    f"Some sizes were not checked, because {who} on them; dim(n, multiple_of=, at_least=) states "
                    f"which sizes are valid. {error.message.splitlines()[0]}"
                ] = None
                return None
            if isinstance(error, ScriptError):
                raise (
                    error if shape is NOMINAL else ScriptError(f"At {shape.name}: {error.message}", error.hint)
                ) from None
            raise self._original_fails(error) from None

    def _original_fails(self, error: CandidateError) -> OriginalError:
        if isinstance(error, StrayPointerError):
            return error.refusal()
        hint = "Fix the kernel or the inputs."
        if error.reason == "timeout":
            hint += " --timeout allows more time."
        return OriginalError(f"The original fails ({error.reason}) with the inputs of {self.name}. {error}", hint)

    def _group(self, shape: Shape) -> Group:
        output = self._run_script(shape, 0)
        if output.sizes in self._by_sizes:
            return self._by_sizes[output.sizes]
        self._heed(output)
        at_nominal = output.sizes == output.nominal_sizes
        if output.written_sizes != output.nominal_sizes and not self.cut_sizes:
            self._note_cut(output.written_sizes, output.nominal_sizes)
        if not output.sizes:
            self.warnings[f"Only one size was checked: {self.name} does not call dim()."] = None
        is_long = shape.name in self._long_shapes  # cheap for the original, but perhaps not for a rewrite
        costly = at_nominal or is_long or shape.is_timed or shape.name in _COSTLY_SHAPES
        timeout = self._timeout or (ORIGINAL_SECONDS if costly else _SMALL_SHAPE_SECONDS)
        first = self.oracle.case(output.arguments, self._recipe(shape, 0), timeout)
        self._samples[first] = self._output_samples(first)
        group = Group(NOMINAL if at_nominal else shape, output.sizes, cases=[first])
        self.free_slots |= {*first.changed, *(slot for slot in self._writable if is_zero(first.inputs[slot]))}
        count = 2 if at_nominal or shape.is_timed or not costly else 1
        if is_cheap(first):
            count = 4
        for index in range(1, 1 if is_long else count):
            if first.is_large:
                group.unmade.append(functools.partial(self._late_case, shape, index, first, timeout))
            else:
                group.cases.append(self._further_case(shape, index, first, timeout))
        if first.seconds < 0.05 or (at_nominal and self.oracle.program.threaded and not self.oracle.has_repeated):
            require_repeatable(self.oracle, first, timeout)
            self.oracle.has_repeated |= at_nominal
        if self.test.origin == "user":
            group.claimed = output.expected
        self._by_sizes[output.sizes] = group
        if at_nominal:
            self._runner.drop_prepared()  # a script with one size comes to it without being asked
            self._groups[NOMINAL.name] = group
        if not output.sizes:
            self._groups.update(dict.fromkeys(self._shapes, group))
        return group

    def _heed(self, output: ScriptOutput) -> None:
        self._forms.update(output.forms)
        self._timed_shapes = self._timed_shapes or timed_shapes(output.timed_shapes)
        if self._first is None:
            self.fixed, self._observes = self.fixed | output.fixed, output.observes
            self.takes_hard_values = output.hard_values or self.test.origin == "model"
        elif self.test.origin == "user":
            self.fixed, self.takes_hard_values = self.fixed | output.fixed, output.hard_values
        else:
            self._require_fixed_scalars(self._first, output.arguments)

    def _require_fixed_scalars(self, first: Reference, inputs: list[Array]) -> None:
        slots = self.oracle.kernel.signature.slots
        given = [group.cases[0].inputs for group in first.groups(costly=False)]
        for slot in first.fixed:
            values = {each[slot].tobytes() for each in given if not each[slot].ndim and not slots[slot].targets}
            if len(values) == 1 and inputs[slot].tobytes() not in values:
                name = slots[slot].name
                raise ScriptError(f"{self.name}: '{name}' must be {given[0][slot]}, as the user's script fixes it.")

    def _note_cut(self, written: tuple[int, ...], cut: tuple[int, ...]) -> None:
        self.cut_sizes, self._long_shapes = tuple(zip(written, cut, strict=False)), long_shapes(written, cut)
        before, after = (" x ".join(f"{size:,}" for size in sizes) for sizes in (written, cut))
        self.warnings[
            f"The processor cannot bear the sizes {before}, so they were cut to {after}. "
            "A mistake that only larger ones show is not found without a GPU."
        ] = None

    def _further_case(self, shape: Shape, index: int, first: Case, timeout: float) -> Case:
        recipe = self._recipe(shape, index)
        inputs = recipe.make()
        junked = self._junk_case(inputs, recipe, first, index) if index % 2 else None
        return junked or self.oracle.case(inputs, recipe, timeout)

    def _late_case(self, shape: Shape, index: int, first: Case, timeout: float) -> Case:
        """It is made while a candidate is checked, which must not be blamed for it."""
        try:
            return self._further_case(shape, index, first, timeout)
        except CandidateError as error:
            raise self._original_fails(error) from None

    def _junk_case(self, inputs: list[Array], recipe: Recipe, first: Case, index: int) -> Case | None:
        if not self._junk_is_safe:
            return None
        try:
            return self._with_junk(inputs, recipe, first, index, self._samples[first])
        except (CandidateError, ScriptError):
            self._junk_is_safe = False
            self.warnings["Outputs were taken to start at zero, because the original fails with junk in them."] = None
            return None

    def _with_safe_junk(
        self, inputs: list[Array], recipe: Recipe, like: Case, samples: dict[int, Array]
    ) -> Case | None:
        """Junk in a count may be too much only with inputs of ours, which are still worth a launch without it."""
        floats = {slot: sample for slot, sample in samples.items() if is_float(sample.dtype)}
        if not self._junk_is_safe:
            return None
        if self._integer_junk_is_safe and len(floats) < len(samples):
            with suppress(CandidateError):
                return self._with_junk(inputs, recipe, like, 0, samples)
            case = self._with_junk(inputs, recipe, like, 0, floats) or self.oracle.case(
                inputs, recipe, self.timeout(like)
            )
            self._integer_junk_is_safe = False  # each fault costs a device its worker
            return case
        return self._with_junk(inputs, recipe, like, 0, floats)

    def _with_junk(
        self, inputs: list[Array], recipe: Recipe, like: Case, index: int, samples: dict[int, Array]
    ) -> Case | None:
        def junked(plain: list[Array]) -> list[Array] | None:
            return with_junk(plain, samples, self.rng(like.label, index))

        def make() -> list[Array]:
            return junked(plain := recipe.make()) or plain

        if (with_junk_in_them := junked(inputs)) is None:
            return None
        return self.oracle.case(with_junk_in_them, replace(recipe, make=make), self.timeout(like), True, like)

    @property
    def _writable(self) -> list[int]:
        passed = self.oracle.kernel.signature.passed.items()
        return [slot for slot, p in passed if p.is_array and not p.is_const and p.dtype != POINTER]

    def _output_samples(self, case: Case) -> dict[int, Array]:
        """By slot, enough of each output to tell its scale."""
        # An output whose right answer is zero looks unchanged, so any zeroed array that may be written counts.
        slots = [slot for slot in self._writable if slot not in self.fixed]
        slots = [slot for slot in slots if slot in case.changed or not self._takes_no_junk(case, slot)]
        if case.recipe.observe and self.oracle.kernel.signature.on_device:
            # A rewrite with fewer blocks writes fewer partial results, and leaves the rest as the script made them.
            seen = {case.answer(slot).size for slot in case.outputs}
            slots = [slot for slot in slots if case.inputs[slot].size in seen]
        return {slot: sample_of(case.answer(slot)) for slot in slots}

    def _takes_no_junk(self, case: Case, slot: int) -> bool:
        """For a slot that the original only reads. A struct's arrays are seldom const, and a short one may be zero."""
        array = case.inputs[slot]
        is_inner = any(inner.slot == slot for inner in self.oracle.kernel.signature.inner)
        return holds_pointers(array.dtype) or (is_inner and not (is_float(array.dtype) and is_zero(array)))

    def _varied_group(self, base: Group, variation: Variation) -> Group | None:
        is_eased = self.ease is not None and variation.kind != REMEDY
        variation = after(self.ease, variation) if self.ease and is_eased else variation
        like, group = base.cases[0], Group(base.shape, base.sizes, variation, base)
        sources = [case for case in base.cases if not case.junk] or base.cases
        count = variation.cases if is_cheap(like) else min(2, variation.cases)
        samples, timeout = self._samples[like], self.timeout(like)
        for index in range(count):
            source = sources[index % len(sources)]
            if (inputs := _changed(source.inputs, variation)) is None:
                break
            make = functools.partial(_changed_case, source, variation)
            recipe = replace(
                source.recipe, make=make, unaligned=variation.unaligned, read_only=variation.read_only, is_varied=True
            )
            takes_junk = index == count - 1 and not variation.follows_original
            case = self._with_safe_junk(inputs, recipe, like, samples) if takes_junk else None
            if case is None and index >= len(sources):
                break
            case = case or self.oracle.case(inputs, recipe, timeout)
            if not variation.only_warns and not _is_finite(case) and (is_eased or _is_finite(source)):
                return None
            group.cases += [source, case] if variation.follows_original else [case]
            samples = {slot: sample_of(case.answer(slot)) for slot in samples}
        return group if group.cases else None


def _changed(inputs: list[Array], variation: Variation) -> list[Array] | None:
    with np.errstate(all="ignore"):
        return variation.change(inputs)


def _changed_case(source: Case, variation: Variation) -> list[Array]:
    return _changed(source.inputs, variation) or source.inputs


def _is_finite(case: Case) -> bool:
    return all(np.isfinite(values).all() for slot in case.outputs for _, values in leaves(case.answer(slot)))
