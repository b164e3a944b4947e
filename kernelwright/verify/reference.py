"""The cases of one test and one seed. Each is made once, when it is first needed."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np

from kernelwright.errors import CandidateError, OriginalError, ScriptError
from kernelwright.kernel.dtypes import Array, leaves
from kernelwright.kernel.test import Test
from kernelwright.sandbox.policy import MIB
from kernelwright.sandbox.scripts import ScriptOutput, ScriptRunner
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.compare import describe, differs, same_bytes
from kernelwright.verify.original import Original
from kernelwright.verify.shapes import NOMINAL, Shape, plan_shapes
from kernelwright.verify.tolerance import distance, scale_of
from kernelwright.verify.values import HARD_KINDS, with_hard_values, with_junk

ORIGINAL_SECONDS = 60.0
_SMALL_SHAPE_SECONDS = 10.0
_COSTLY_SHAPES = ("large", NOMINAL.name)


def is_cheap(case: Case) -> bool:
    return case.nbytes < MIB and case.seconds < 0.005


class Reference:
    def __init__(self, test: Test, seed: int, runner: ScriptRunner, original: Original, timeout: float | None) -> None:
        self.test, self.seed, self.original = test, seed, original
        self.warnings: dict[str, None] = {}
        """In order, without repeats."""
        self._runner, self._timeout = runner, timeout
        self._shapes = plan_shapes(seed)
        self._groups: dict[tuple[str, str | None], Group | None] = {}
        self._by_sizes: dict[tuple[int, ...], Group] = {}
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
            shape = self._shapes[name]
            self._groups[name, hard_kind] = self._hard_group(shape, hard_kind) if hard_kind else self._try_group(shape)
        return self._groups[name, hard_kind]

    def extend(self, group: Group, count: int) -> list[Case]:
        """Adds spare cases to the group until it has `count` of them, where that is possible."""
        for index in range(len(group.spare), count):
            try:
                inputs = self._inputs(group.shape, 100 + index)[0]
                hard = with_hard_values(inputs, group.hard_kind) if group.hard_kind else None
                group.spare.append(self._case(hard or inputs, self.patience(group.cases[0])))
            except (ScriptError, CandidateError):
                break
            group.allowances.clear()
        return group.spare[:count]

    def rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(self._seed_for(*purpose))

    @staticmethod
    def patience(like: Case) -> float:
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
        yield from ((name, None) for name in _COSTLY_SHAPES if costly)

    def _seed_for(self, *purpose: object) -> int:
        return int.from_bytes(hashlib.sha256(repr((self.seed, purpose)).encode()).digest()[:7], "little")

    def _inputs(self, shape: Shape, index: int) -> tuple[list[Array], ScriptOutput]:
        signature = self.original.kernel.signature
        output = self._runner.run(self._seed_for(shape.name, index), shape.choices, on_device=signature.on_device)
        try:
            return signature.bind(output.arguments, output.problem_size, output.constants), output
        except ScriptError as error:
            raise ScriptError(f"{self._name}: {error.message}", error.hint) from None

    def _case(self, inputs: list[Array], seconds: float, junk: bool = False) -> Case:
        parameters = self.original.kernel.signature.parameters
        label = ", ".join(
            f"{p.name}[{' x '.join(map(str, a.shape))}]" if a.ndim else f"{p.name}={a[()]!s}"
            for p, a in zip(parameters, inputs, strict=False)
        )
        try:
            expected, took = self.original.answer(inputs, seconds)
        except CandidateError as error:
            raise CandidateError(error.reason, f"{error}\nThe arguments were: {label}.") from None
        return Case(inputs, expected, took, label, junk)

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
            raise OriginalError(
                f"The original fails ({error.reason}) with the inputs of {self._name}. {error}",
                "Fix the kernel or the inputs." + " --timeout allows more time." * (error.reason == "timeout"),
            ) from None

    def _group(self, shape: Shape) -> Group:
        inputs, output = self._inputs(shape, 0)
        if output.sizes in self._by_sizes:
            return self._by_sizes[output.sizes]
        self._hard_values = output.hard_values or self.test.origin == "model"
        at_nominal = output.sizes == output.nominal_sizes
        if not output.sizes:
            self.warnings[f"Only one size was checked: {self._name} does not call dim()."] = None
        costly = at_nominal or shape.name in _COSTLY_SHAPES
        seconds = self._timeout or (ORIGINAL_SECONDS if costly else _SMALL_SHAPE_SECONDS)
        first = self._case(inputs, seconds)
        group = Group(NOMINAL if at_nominal else shape, None, [first])
        cheap = is_cheap(first)
        for index in range(1, 4 if cheap else 2 if at_nominal or not costly else 1):
            more = self._inputs(shape, index)[0]
            group.cases.append((index % 2 and self._junk_case(more, first, index)) or self._case(more, seconds))
        if first.seconds < 0.05 or (at_nominal and self.original.build.threaded and not self.original.has_repeated):
            self._require_repeatable(first, seconds)
            self.original.has_repeated |= at_nominal
        if self.test.origin == "user":
            group.claimed = output.expected
        self._by_sizes[output.sizes] = group
        if at_nominal:
            self._groups[NOMINAL.name, None] = group
        if not output.sizes:
            self._groups.update({(name, None): group for name in self._shapes})
        return group

    def _junk_case(self, inputs: list[Array], first: Case, index: int) -> Case | None:
        slots = self.original.kernel.signature.parameters
        # An output whose right answer is zero looks unchanged, so any zeroed array that may be written counts.
        writable = [slot for slot, parameter in enumerate(slots) if parameter.is_array and not parameter.is_const]
        examples = {slot: first.expected[slot] for slot in writable}
        junked = with_junk(inputs, examples, self.rng(first.label, index)) if self._junk_is_safe else None
        if junked is None:
            return None
        try:
            return self._case(junked, self.patience(first), junk=True)
        except CandidateError:
            self._junk_is_safe = False
            self.warnings["Outputs were taken to start at zero, because the original fails with junk in them."] = None
            return None

    def _hard_group(self, shape: Shape, kind: str) -> Group | None:
        base = self.group(shape.name)
        if base is None or not self._hard_values:
            return None
        group = Group(base.shape, kind)
        for plain in [case for case in base.cases if not case.junk][: 2 if is_cheap(base.cases[0]) else 1]:
            with np.errstate(all="ignore"):
                inputs = with_hard_values(plain.inputs, kind)
            try:
                case = self._case(inputs, self.patience(plain)) if inputs else None
            except CandidateError:
                return None
            if case is None or (_all_finite(plain) and not _all_finite(case)):
                return None
            group.cases.append(case)
        return group

    def _require_repeatable(self, case: Case, seconds: float) -> None:
        again, took = self.original.answer(case.inputs, seconds)
        case.seconds = min(case.seconds, took)
        for slot, parameter in enumerate(self.original.kernel.signature.slots):
            if same_bytes(again[slot], case.expected[slot]):
                continue
            sides = (leaves(side[slot], parameter.name) for side in (again, case.expected, case.inputs))
            for (name, second), (_, first), (_, before) in zip(*sides, strict=True):
                unequal = differs(second, first)
                if first.dtype.kind == "f":
                    rounding = 10 * float(np.finfo(first.dtype).eps) ** 0.5 * scale_of([first])
                    unequal &= ~(distance(second, first) <= rounding)
                if unequal.any():
                    raise OriginalError(
                        f"The original disagrees with itself on a second run with {case.label}: "
                        f"{describe(name, np.flatnonzero(unequal), second, first, before)}",
                        "Look for a data race, uninitialised memory, or state kept between calls.",
                    )


def _all_finite(case: Case) -> bool:
    return all(np.isfinite(values).all() for array in case.expected for _, values in leaves(array))
