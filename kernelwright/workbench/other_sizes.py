"""Where macros give the sizes of a kernel's arguments, one build shows nothing of their other values."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from kernelwright.errors import CandidateError, InputError
from kernelwright.kernel.definition import declared_head
from kernelwright.kernel.entry_points import Entry
from kernelwright.kernel.expressions import constant_value
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import spelled, with_values
from kernelwright.kernel.macros import read_macros, words_in
from kernelwright.kernel.outline import reachable_code
from kernelwright.kernel.results import Verdict
from kernelwright.kernel.sizes import cutting_macros, extent_macros, signature_macros
from kernelwright.kernel.source import Source
from kernelwright.kernel.test import Test
from kernelwright.kernel.units import top_level
from kernelwright.languages.registry import language_of
from kernelwright.sandbox.policy import Limits
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.verify.gate import Gate

Sizes = dict[str, int]
_CAST = re.compile(r"\(\s*(?:(?:unsigned|long|int|\w+_t)\s*)+\)")
_RESIZING = """
def resized(value, plan):
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        least = min((new for old, new in plan.items() if new < old), default=value)
        new = plan.get(int(value), min(int(value), int(least)))
        return value if new == value else fixed(new) if IS_FIXED else new
    if not isinstance(value, np.ndarray) or not value.ndim:
        return value
    if isinstance(plan, dict):
        shape = [plan.get(length, length) for length in value.shape]
    else:
        value = value.reshape(-1, *plan[0][1:])
        shape = [plan[1][0] if len(value) == plan[0][0] else len(value), *plan[1][1:]]
    return value[np.ix_(*(np.arange(new) % old for old, new in zip(value.shape, shape)))]


input = [resized(value, plan) for value, plan in zip(globals().get("input", globals().get("input_data")), PLANS)]
if globals().get("problem_size") is not None:
    problem_size = [LENGTHS.get(int(extent), int(extent)) for extent in np.atleast_1d(problem_size)]
expected = None
"""
"""The end of the test's script. It cuts each array down, or repeats its values."""


@dataclass(frozen=True)
class Outcome:
    """What came of a candidate at other sizes."""

    passed: tuple[Sizes, ...] = ()
    failed: Sizes | None = None
    verdict: Verdict | None = None
    """The failure's."""


class OtherSizes:
    """Builds both sides with other values of the size macros, and fits the test's arguments to those."""

    def __init__(
        self,
        gate: Gate,
        limits: Limits,
        open_gate: Callable[[Kernel], Gate],
        save_test: Callable[[Test], Test],
        save_code: Callable[[str, str], str],
    ) -> None:
        """`gate` has the original and the test. `save_code` takes a suffix and a text, and gives a path."""
        self._gate, self._limits, self._open_gate = gate, limits, open_gate
        self._save_test, self._save_code = save_test, save_code
        self._original, self._toolchain = gate.oracle.kernel, gate.toolchain
        self._text = f"{self._original.imported}\n{self._original.code}"

    @functools.cached_property
    def sizes(self) -> Sizes:
        """As the user's build has them."""
        kernel, macros = self._original, read_macros(self._text)
        listed = {knob.name for knob in kernel.knobs if knob.is_listed}
        known = {name for name, own in macros.by_name.items() if any(_number(d.body) for d in own)}
        if not (known := (known | {name for name, value in kernel.flagged.items() if _number(str(value))}) - listed):
            return {}
        flagged = "".join(f"#define {name} {value}\n" for name, value in kernel.flagged.items())
        extents = extent_macros(flagged + self._text, kernel.signature)
        strides, declared = self._strides(), signature_macros(self._text, kernel.name, conditions=False)
        chosen = set(filter(self._is_meant_to_vary, known & words_in(reachable_code(self._text, kernel.name))))
        chosen = chosen if language_of(kernel.source).style == "cpu" else set()  # a GPU's may go with its launch
        names = sorted(known & (extents | declared | strides.keys() | chosen))
        values = self._values(kernel.source, names) if names else {}
        return {
            name: size
            for name, size in values.items()
            if size > 1
            if name in extents
            or (name in declared and self._shapes_argument(name, size))
            or any(self._has_rows_of(slot, size, values) for slot in strides.get(name, ()))
            or (name in chosen and self._changes_answer(name, size))
        }

    @property
    def are_meant_to_vary(self) -> bool:
        return bool(self.sizes) and all(map(self._is_meant_to_vary, self.sizes))

    @property
    def constants(self) -> Sizes:
        """The sizes in the signature that are no macros, and so cannot be set."""
        source, kernel = top_level(self._text), self._original
        extents = {extent for parameter in kernel.signature.parameters for extent in parameter.extents}
        names = words_in(declared_head(kernel)) & source.by_name.keys() - read_macros(self._text).by_name.keys()
        written = " ".join(" ".join(unit.tokens) for name in sorted(names) for unit in source.by_name[name])
        found = {name: _number(body) for name, body in re.findall(r"(\w+) = ([^,;}]+)", written) if name in names}
        return {name: size for name, size in found.items() if extents & {name, size} and size}

    def check(self, candidate: Kernel, code: str, larger: bool) -> Outcome:
        """Smaller sizes cost little. Of each kind, the first that the original can bear counts."""
        passed: list[Sizes] = []
        for kind in (self._smaller(), self._larger() if larger else ()):
            for sizes in (sizes for sizes in kind if sizes != self.sizes):
                if (verdict := self._verdict(candidate, code, sizes)) is None:
                    continue
                if not verdict.accepted:
                    return Outcome(tuple(passed), sizes, verdict)
                passed.append(sizes)
                break
        return Outcome(tuple(passed))

    def _smaller(self) -> Iterator[Sizes]:
        """Odd and unlike each other first, and then in the same proportions."""
        yield {name: min(size, (size // 4 + 2 * n) | 1) for n, (name, size) in enumerate(self.sizes.items())}
        yield {name: max(1, size // 2) for name, size in self.sizes.items()}

    def _larger(self) -> Iterator[Sizes]:
        yield {name: (size + 2 + 2 * n) | 1 for n, (name, size) in enumerate(self.sizes.items())}
        yield {name: 2 * size for name, size in self.sizes.items()}

    def _verdict(self, candidate: Kernel, code: str, sizes: Sizes) -> Verdict | None:
        """None where the original does not work with them."""
        reference = self._gate.judges[0].reference
        try:
            original = self._with_sizes(self._original, self._original.code, sizes)
            if self._values(original.source, sizes) != sizes:  # a header outside the source has the last word
                return None
            test = self._save_test(self._resized(reference.test, original, sizes))
            with closing(self._open_gate(original)) as gate:
                gate.add(test, ScriptRunner(test, self._limits), reference.seed)
                try:
                    resized = self._with_sizes(candidate, code, sizes)
                except CandidateError as error:
                    return Verdict(error.reason, error.message)
                verdict = gate.check(resized, resized.code, self._save_code(resized.source.suffix, resized.code))
        except (CandidateError, InputError):
            return None
        verdict = replace(verdict, reproduce=None) if test.files else verdict  # its script is stored nowhere
        return None if verdict.reason == "unsupported" else verdict

    def _with_sizes(self, kernel: Kernel, code: str, sizes: Sizes) -> Kernel:
        """A name that is no macro of this source is left alone: it may mean something else there."""
        macros = {*read_macros(f"{self._original.imported}\n{code}").by_name, *kernel.flagged}
        own = {name: size for name, size in sizes.items() if name in macros}
        source = replace(kernel.source, text=with_values(replace(kernel.source, text=code), own, (), kernel.flagged))
        return replace(
            kernel,
            source=source,
            signature=self._toolchain.describe(source, Entry(kernel.name, kernel.signature)).signature,
        )

    def _resized(self, test: Test, resized: Kernel, sizes: Sizes) -> Test:
        pairs = zip(self._original.signature.parameters, resized.signature.parameters, strict=True)
        lengths: dict[int, int] = {}
        for count in (1, 2, 3):
            for names in itertools.combinations_with_replacement(sizes, count):
                old, new = (math.prod(values[name] for name in names) for values in (self.sizes, sizes))
                lengths[old] = max(new, lengths.get(old, 0))
        plans: list[object] = []
        for before, after in pairs:
            named = [name for name in sizes if name.lower() == before.name.lower()]
            if before.extents and all(isinstance(extent, int) for extent in before.extents):
                plans.append((before.extents, after.extents))
            elif before.is_array:
                plans.append(lengths)
            else:  # where it is unclear which size a scalar is, the least keeps it inside the arrays
                plans.append({self.sizes[n]: sizes[n] for n in sorted(named or sizes, key=sizes.__getitem__)[::-1]})
        values = f"PLANS, LENGTHS, IS_FIXED = {plans}, {lengths}, {'fixed(' in test.script}"
        script = f"{test.script}\n\n# With {spelled(sizes)}.\n{values}\n{_RESIZING}"
        # Its data files lie beside the script that it extends.
        return replace(test, name=f"{test.name}-resized", script=script, path=test.path if test.files else "")

    def _values(self, source: Source, names: Collection[str]) -> Sizes:
        """By the real preprocessor, which knows the flags and each header."""
        probe = source.text + "".join(f'\nkernelwright_size "{name}" {name}' for name in names) + "\n"
        expanded = self._toolchain.expanded(source, probe) or ""
        found = {name: _number(body) for name, body in re.findall(r'kernelwright_size "(\w+)"(.*)', expanded)}
        return {name: size for name, size in found.items() if size}

    def _strides(self) -> dict[str, list[int]]:
        """The names that multiply an index into an array argument, as N does in `a[i * N + j]`, with its slots."""
        code, macros = reachable_code(self._text, self._original.name), read_macros(self._text)
        found: dict[str, list[int]] = {}
        for slot, parameter in enumerate(self._original.signature.parameters):
            indices = " ".join(re.findall(rf"\b{re.escape(parameter.name)}\s*\[([^\]]*)\]", code))
            factors = re.findall(r"\w+(?=\s*[*(])|(?<=\*)\s*\w+", indices) if parameter.is_array else []
            for name in macros.reached(map(str.strip, factors)):
                found.setdefault(name, []).append(slot)
        return found

    def _has_rows_of(self, slot: int, size: int, values: Sizes) -> bool:
        """A tile multiplies an index too, but the test's array does not keep to it in every case."""
        groups = self._gate.judges[0].reference.groups(costly=False)
        shapes = [group.cases[0].inputs[slot].shape for group in groups]
        kept = set.intersection(*map(set, shapes)) if shapes else set()
        return size in kept or any(size * other in kept for other in values.values())

    def _shapes_argument(self, name: str, size: int) -> bool:
        if any(size in parameter.extents for parameter in self._original.signature.parameters):
            return True
        try:
            return self._with_sizes(self._original, self._original.code, {name: 2 * size}).signature != (
                self._original.signature
            )
        except (CandidateError, InputError):
            return True

    def _is_meant_to_vary(self, name: str) -> bool:
        """Whether a build can choose it without an edit."""
        macros = read_macros(self._text)
        is_tested = any(name in branch.tested for branch in macros.branches)
        return is_tested or name in self._original.flagged or len(macros.by_name[name]) > 1

    def _changes_answer(self, name: str, size: int) -> bool:
        """As a count of steps or a radius does. A tile does not, or is right at no smaller value."""
        original, gate, judge = self._original, self._gate, self._gate.judges[0]
        if name in cutting_macros(self._text, original.name):
            return False
        try:
            program = self._toolchain.build(original, self._with_sizes(original, original.code, {name: size - 1}).code)
            with closing(gate.worker()) as worker:
                for group in judge.groups(costly=False):
                    gate.run_group(worker, program, judge, group, gate.timeout)
        except CandidateError as error:
            return error.reason == "wrong_output"
        return False


def tie(sizes: Sizes, outcome: Outcome) -> str | None:
    """What to say of a candidate that is not known to be right at other sizes."""
    if outcome.failed and outcome.verdict:
        cause = " ".join(outcome.verdict.detail.splitlines()[:2])[:300]
        return f"It is tied to {spelled(sizes)}. With {spelled(outcome.failed)} it fails. {cause}"
    if sizes and not outcome.passed:
        return f"It is tied to {spelled(sizes)}: the original or its inputs work with no other setting tried."
    return None


def _number(body: str) -> int:
    """0 unless it is a count, such as `1000` or `(1 << 20)`."""
    return max(0, constant_value(_CAST.sub("", body)[:200]) or 0) if re.match(r"[\s(]*(?:\d|[\w\s]+\))", body) else 0
