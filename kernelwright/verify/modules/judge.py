"""Holds one call of a candidate against the original's."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kernelwright.devices.host_memory import same_bytes
from kernelwright.devices.torch.worker import Call
from kernelwright.errors import CandidateError
from kernelwright.kernel.dtypes import Array, is_float
from kernelwright.kernel.results import Mismatch
from kernelwright.verify.cases import Leniency
from kernelwright.verify.compare import describe, differs, where
from kernelwright.verify.modules import leeway
from kernelwright.verify.modules.cases import INPUT, OUTPUT, STATE, Case, indexed, numbers, results_of
from kernelwright.verify.modules.leeway import Allowance
from kernelwright.verify.modules.oracle import ModuleOracle
from kernelwright.verify.tolerance import FLIP_SHARE, ROUGH_SHARE, Tolerance, outside_tolerance
from kernelwright.verify.values import OPERAND_TYPES

_VARIED_FACTOR = 2
_NOISELESS = "noiseless"
_LOWERED_RUNS, _LOWERED_FACTOR = 3, 4
_EXACT_DOT = re.compile(r"""["'](?:ieee|tf32x3)["']|allow_tf32\s*=\s*False""")


class CaseError(CandidateError):
    """A failure, with the case that shows it."""

    def __init__(self, reason: str, message: str, case: Case, mismatch: Mismatch | None = None) -> None:
        super().__init__(reason, message)
        self.case, self.mismatch = case, mismatch
        self.precision: Callable[[], str | None] = lambda: None
        """The one that would explain it. Working that out takes time."""


def dots_in_tf32(code: str) -> bool:
    return "tl.dot(" in code and not _EXACT_DOT.search(code)


class ModuleJudge:
    """Every check of a module ends here."""

    def __init__(self, oracle: ModuleOracle) -> None:
        self._oracle, self._tolerance = oracle, oracle.settings.tolerance

    def require_match(self, case: Case, call: Call, names: Mapping[str, str] | None) -> list[Leniency]:
        """The rules that inexact outputs passed by. `names` maps its state to the original's, if that was looked at."""
        ours, theirs = _form(call.outputs.tree), _form(case.answer.outputs.tree)
        if ours != theirs:
            raise CaseError("wrong_output", f"It returns {ours[:300]}, but the original returns {theirs[:300]}.", case)
        if moved := [name for name in call.on_host if name not in case.answer.on_host]:
            said = f"It returns {indexed(OUTPUT, moved[0])} on the host, but the original returns it on the GPU."
            raise CaseError("wrong_output", said, case)
        if packed := [name for name in call.packed if name not in case.answer.packed]:
            said = f"Its {indexed(OUTPUT, packed[0])} has a sparse or opaque layout, but the original's is dense."
            raise CaseError("wrong_output", said, case)
        got = {name: array for name, array in results_of(call).items() if not name.startswith(STATE)}
        for name, array in results_of(call).items():
            known = STATE + (names or {}).get(name.removeprefix(STATE), "")
            # Under a name of its own, it may have prepared a weight on its first call.
            if name.startswith(STATE) and (known in case.wanted or known == name):
                got[known] = array
        used = []
        for name, wanted in case.wanted.items():
            if names is not None or not name.startswith(STATE):
                used += self._require_array(case, name, got.pop(name, case.before.get(name, wanted)), wanted)
        for name, array in got.items():
            self._require_unchanged(case, name, array)
        # Where a size is 1, a sum or a copy may rightly have nothing to do.
        if not case.is_thin and (views := [name for name in call.views if name not in case.answer.views]):
            said = f"Its {indexed(OUTPUT, views[0])} shares an input's memory, but the original's is a new tensor."
            raise CaseError("wrong_output", said, case)
        return used

    def accepts(self, case: Case, name: str, got: Array) -> bool:
        """Without asking whether rounding decides the values that differ."""
        allowance, truth = self._allowance(case, name, None), self._truth(case, name)
        return not leeway.outside(numbers(got), numbers(case.wanted[name]), truth, allowance).size

    def _require_unchanged(self, case: Case, name: str, got: Array) -> None:
        before = case.before[name]
        if got.shape != before.shape or got.dtype != before.dtype:
            if name.startswith(INPUT):
                raise CaseError("input_changed", f"It changed {name} from {_form(before)} to {_form(got)}.", case)
        elif (bad := where(differs, numbers(got), numbers(before))).size:
            mismatch = describe(name, bad, numbers(got), numbers(before), None)
            what = "an input" if name.startswith(INPUT) else "a parameter or buffer"
            raise CaseError("input_changed", f"It changed {what}. {mismatch}", case, mismatch)

    def _require_array(self, case: Case, name: str, got: Array, wanted: Array) -> list[Leniency]:
        if _form(got) != _form(wanted):
            raise CaseError("wrong_output", f"It leaves {name} as {_form(got)}, and not as {_form(wanted)}.", case)
        got, wanted = numbers(got), numbers(wanted)
        if same_bytes(got, wanted):
            return []
        bad, rule = self._wrong_values(case, name, got, self._precision(case))
        if not bad.size:
            return [rule]
        before = case.before.get(name)
        before = numbers(before) if before is not None and _form(before) == _form(case.wanted[name]) else None
        mismatch = describe(name, bad, got, wanted, before, rule.rule)
        lead = "" if name.startswith(OUTPUT) else f"The original changes {name}. "
        error = CaseError("wrong_output", f"{lead}{mismatch}", case, mismatch)
        error.precision = lambda: self._precision_that_explains(case, name, got)
        raise error

    def _precision(self, case: Case) -> str | None:
        """An original that multiplies in TF32 has set its own standard."""
        is_lowered = dots_in_tf32(self._oracle.kernel.code) and any(a.dtype == np.float32 for a in case.inputs.arrays)
        return self._oracle.settings.precision or ("tf32" if is_lowered else None)

    def _wrong_values(self, case: Case, name: str, got: Array, precision: str | None) -> tuple[Array, Leniency]:
        wanted = numbers(case.wanted[name])
        if is_float(got.dtype) and (tolerance := self._tolerance):
            bad = outside_tolerance(got, wanted, self._grown(tolerance, case, name))
            if not bad.size or not case.variation:
                return bad, Leniency(name, f"within rtol {tolerance.rtol:g} and atol {tolerance.atol:g}")
        if case.first and (name, None) not in case.allowances:
            for least in self._cheap_allowances(case, name, precision):
                if not (bad := leeway.outside(got, wanted, wanted, least)).size:
                    return bad, Leniency(name, str(least), least.share)
        allowance, truth = self._allowance(case, name, precision), self._truth(case, name)
        rule = str(allowance)
        if (bad := leeway.outside(got, wanted, truth, allowance)).size:
            nearby = self._oracle.nearby(case, name, precision)
            if not (bad := leeway.unexcused(bad, got, truth, allowance, nearby, self._oracle.has_free_ties)).size:
                rule += ", but for values that rounding decides"
        return bad, Leniency(name, rule, allowance.share)

    def _cheap_allowances(self, case: Case, name: str, precision: str | None) -> Iterator[Allowance]:
        """Most pass by one of these, which saves the time and the memory of running this case in float64."""
        if (name, _NOISELESS) not in case.allowances:
            case.allowances[name, _NOISELESS] = self._measured(case, name, None)
        yield (noiseless := case.allowances[name, _NOISELESS])
        if (
            case.smaller
            and name in case.smaller.wanted
            and (known := self._allowance(case.smaller, name, precision)).scale
        ):
            # No looser than it is there, neither outright nor as a share of the values.
            borrowed = known.absolute * min(1, noiseless.scale / known.scale)
            yield replace(noiseless, absolute=max(noiseless.absolute, borrowed))

    def _grown(self, tolerance: Tolerance, case: Case, name: str) -> Tolerance:
        """The user chose it for the problem's data. On ours, it grows with the values and allows for cancelling."""
        if not case.variation or not case.first or name not in case.first.wanted:
            return tolerance
        scale, usual = (self._allowance(one, name, None).scale for one in (case, case.first))
        return replace(tolerance, atol=tolerance.atol * max(1, scale / usual if usual else 1) + tolerance.rtol * scale)

    def _truth(self, case: Case, name: str) -> Array:
        """A large case's is not kept, so the original's answer stands in, with room for its error."""
        return (case.truths or {}).get(name, numbers(case.wanted[name]))

    def _allowance(self, case: Case, name: str, precision: str | None) -> Allowance:
        if (name, None) not in case.allowances:
            truths = self._oracle.truths(case)
            case.allowances |= {(one, None): self._measured(case, one, truths.get(one)) for one in case.wanted}
        if (name, precision) not in case.allowances:
            assert precision
            case.allowances[name, precision] = self._lowered(case, name, precision)
        return case.allowances[name, precision]

    def _measured(self, case: Case, name: str, truth: Array | None) -> Allowance:
        wanted, floor = numbers(case.wanted[name]), case.variation.floor if case.variation else 0.0
        usual_values = numbers((case.first or case).wanted.get(name, wanted))
        measure = leeway.measured_beside_mask if leeway.is_masked(wanted, usual_values) else leeway.measured
        allowance = measure(wanted, truth, case.terms, has_flips=not floor)
        if not is_float(wanted.dtype):
            return allowance
        absolute, relative, scale = allowance.absolute, allowance.relative, allowance.scale
        if truth is not None and not case.truths:
            absolute, relative = absolute + allowance.noise, 1.25 * relative
        if case.variation:
            absolute = max(_VARIED_FACTOR * absolute, floor * scale)
        if case.first and name in case.first.wanted and (case.variation or case.is_thin or wanted.size < 16):
            # Outputs may all be next to zero, where an error that is nothing beside the usual ones looks huge.
            usual = self._allowance(case.first, name, None)
            absolute, scale = max(absolute, usual.absolute), max(scale, usual.scale)
        if case.is_thin:
            absolute = max(absolute, ROUGH_SHARE * scale)
        return Allowance(absolute, relative, scale, allowance.noise)

    def _lowered(self, case: Case, name: str, precision: str) -> Allowance:
        allowance, wanted = self._allowance(case, name, None), numbers(case.wanted[name])
        if not is_float(wanted.dtype):
            return allowance
        nearby = itertools.islice(self._oracle.nearby(case, name, precision), _LOWERED_RUNS)
        noise = leeway.largest_move(wanted, nearby, FLIP_SHARE * allowance.scale)
        least = 2.0 ** (2 - OPERAND_TYPES[precision][0]) * allowance.scale
        return replace(allowance, absolute=max(allowance.absolute, _LOWERED_FACTOR * noise, least))

    def _precision_that_explains(self, case: Case, name: str, got: Array) -> str | None:
        if self._tolerance or self._oracle.settings.precision or not is_float(got.dtype) or got.itemsize < 4:
            return None
        far = Tolerance(atol=FLIP_SHARE * self._allowance(case, name, None).scale)
        if outside_tolerance(got, numbers(case.wanted[name]), far).size:
            return None
        return next((one for one in ("tf32", "bf16") if not self._wrong_values(case, name, got, one)[0].size), None)


def _form(tree: Any) -> str:
    """All of a tree but the values of its tensors and floats."""
    if isinstance(tree, np.ndarray):
        return f"{tree.dtype}{list(tree.shape)}"
    if isinstance(tree, dict):
        return "{" + ", ".join(sorted(f"{key!r}: {_form(value)}" for key, value in tree.items())) + "}"
    if isinstance(tree, tuple | list):
        return ("({})" if isinstance(tree, tuple) else "[{}]").format(", ".join(map(_form, tree)))
    return "a float" if isinstance(tree, float) else getattr(tree, "kind", None) or repr(tree)
