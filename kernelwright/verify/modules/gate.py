"""The gate for PyTorch modules and functions, behind `check`, sweeps and acceptance."""

from __future__ import annotations

import functools
import logging
import math
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from kernelwright.devices.torch.device import TorchDevice
from kernelwright.devices.torch.exchange import distrusting
from kernelwright.devices.torch.worker import Call, Mode, TorchWorker
from kernelwright.errors import CandidateError, InputError
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.python.outline import outline_of
from kernelwright.kernel.python.reading import is_module
from kernelwright.kernel.python.sizes import INPUTS, with_sizes
from kernelwright.kernel.results import HINT, Verdict
from kernelwright.kernel.test import MutationScore, Test, TestOutcome
from kernelwright.verify.account import tolerance_used
from kernelwright.verify.cases import Leniency
from kernelwright.verify.gate import GateSettings, new_seed
from kernelwright.verify.modules.cases import Case, Instance
from kernelwright.verify.modules.doubts import doubts, require_agreement
from kernelwright.verify.modules.explaining import account_of, cause_and_hint
from kernelwright.verify.modules.judge import CaseError, ModuleJudge
from kernelwright.verify.modules.mutation import ModuleScorer
from kernelwright.verify.modules.oracle import ModuleOracle
from kernelwright.verify.modules.reference import Reference
from kernelwright.verify.modules.repeating import repeat
from kernelwright.verify.modules.subject import OWN_SCRIPT, Subject

log = logging.getLogger(__name__)

_TIMED_BYTES, _TIMED_SECONDS = 192 * 2**20, 2.0
"""What the timed cases may take together, beyond the two that there always are."""
_SLOWEST_WORK_PER_SECOND = {"virtual": 2e5, "cpu": 2e8, "cuda": 2e10}
_MAX_FINDINGS, _MAX_READINGS = 3, 8
_OF_SHAPES = ("wrong_output", "crash", "out_of_bounds", "compile_error")
_SILENT = ("wrong_output", "input_changed", "out_of_bounds", "race")
"""Above the written sizes, a candidate may refuse to run, but not do these."""


@dataclass
class _Entrant:
    """What a worker holds."""

    kernel: Kernel
    code: str
    path: str
    mode: Mode = "native"
    reading: int = 0
    """Which way its tensors are matched to the original's, of `readings`."""
    readings: int = 1
    repeats: bool = False
    """Whether its first two cases are followed by many calls in a row."""
    loaded: str = ""
    built: Instance | None = None
    names: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    used: set[Leniency] = field(default_factory=set)
    findings: dict[str, None] = field(default_factory=dict)


class ModuleGate:
    """Holds candidates against the original, on every test that it has been given."""

    def __init__(
        self, original: Kernel, device: TorchDevice, settings: GateSettings, reproduce: Callable[[str, Test, int], str]
    ) -> None:
        """`reproduce` gives the command that checks a candidate's file with a test and a seed."""
        self.original, self.device, self._settings, self._reproduce = original, device, settings, reproduce
        self.oracle = ModuleOracle(original, device, settings)
        self.references: list[Reference] = []
        """One per test. The first sets the timed size."""
        self._judge, self._scorer = ModuleJudge(self.oracle), ModuleScorer(original, self._catches)
        self._entrants = weakref.WeakKeyDictionary[TorchWorker, _Entrant]()
        self._readings: dict[str, int] = {}
        self._warnings: list[str] = []

    @property
    def shrunk(self) -> dict[str, tuple[int, int]]:
        """Each size that did not fit this machine: as it is written, and as it is checked and timed."""
        return self.references[0].subject.shrunk if self.references else {}

    @property
    def switches(self) -> Mapping[str, object]:
        """The original's settings of precision and threads, where they are not PyTorch's defaults."""
        return self.oracle.switches

    @property
    def conditions(self) -> str:
        """What both sides run under."""
        mode = "training mode" if self._settings.training else "eval mode"
        switches = ", ".join(f"{name}={value}" for name, value in self.switches.items())
        threads = f"{self.device.cores} thread{'s' if self.device.cores > 1 else ''}"
        precision = f"the original's {switches}" if switches else "PyTorch's default precision"
        return f"{f'{mode}, ' if is_module(self.original) else ''}no_grad, {threads}, {precision}"

    def own_test(self) -> Test:
        """The problem's `get_inputs`."""
        if INPUTS not in outline_of(self.original.code).bindings:
            raise InputError(
                f"There are no inputs for {self.original.name}, and a Python signature does not tell them.",
                "Pass --inputs with a script such as `input = [torch.randn(dim(64), dim(1024))]`.",
            )
        return Test(INPUTS, OWN_SCRIPT, "signature")

    def add(self, test: Test, seed: int) -> TestOutcome:
        """Raises ScriptError or OriginalError where the original cannot serve with it."""
        reference = Reference(Subject(test, self.oracle), seed)
        require_agreement(reference)
        cases, nominal = reference.small_cases(), reference.timed(0)
        warnings = tuple(doubts(reference, self._judge))
        self._warnings += () if self.references else warnings
        self.references.append(reference)
        shapes, subject = tuple(dict.fromkeys(case.label for case in (*cases, nominal))), reference.subject
        outcome = TestOutcome(test, seed, "", shapes, nominal.label, 1e3 * nominal.seconds, warnings)
        return replace(outcome, cut_sizes=tuple(subject.shrunk.values()), sizes=tuple(subject.nominal.values()))

    def check(self, candidate: Kernel, code: str, path: str, fresh_seeds: bool = False) -> Verdict:
        """Every case of every test, from a new worker."""
        references = self.references
        if fresh_seeds:
            references = [Reference(known.subject, new_seed()) for known in references]
        entrant = _Entrant(candidate, code, path, repeats=code != self.original.code)
        try:
            passed, notes = self._meet(
                entrant, lambda: (case for one in references for case in one.cases(code, is_fresh=fresh_seeds))
            )
        except CandidateError as error:
            if self._is_right_only_as_written(error, entrant):
                error.message += "\nIt is right at the problem's own sizes, but must be so at others too."
            return self.rejection(error, path, code)
        done = account_of(passed, bool(references[0].first.instance.tensors), self.conditions)
        notes += [f"{finding} It changed no answer here." for finding in entrant.findings]
        detail = f"{done} {tolerance_used(entrant.used, self._settings.precision)}"
        return Verdict(None, detail, references[0].seed, warnings=(*self._warnings, *notes))

    def screen(self, candidate: Kernel, code: str) -> Verdict:
        """A few small cases: enough to spare most wrong configurations a call at the timed size."""
        reference, path = self.references[0], candidate.source.path
        try:
            passed, _ = self._meet(_Entrant(candidate, code, path), lambda: reference.cases(quick=True))
        except CandidateError as error:
            return self.rejection(error, path, code)
        return Verdict(None, f"It matched in {len(passed)} small calls.", reference.seed)

    def score(self, seconds: float = math.inf) -> MutationScore:
        return self._scorer.score(seconds, len(self.references))

    def timed_cases(self, n: int) -> list[Case]:
        """Two at least, and up to `n` where they are cheap: one shape and state, with other inputs in each."""
        first = self.references[0].timed(0)
        affordable = min(_TIMED_BYTES // max(first.nbytes, 1), int(_TIMED_SECONDS / first.seconds))
        return [self.references[0].timed(draw) for draw in range(min(n, max(2, affordable)))]

    def start(self, kernel: Kernel, code: str, case: Case, mode: Mode = "native") -> TorchWorker:
        """A new worker, loaded and built for `case`. The caller closes it."""
        worker = self._worker(_Entrant(kernel, code, kernel.source.path, mode, self._readings.get(kernel.code, 0)))
        try:
            self.ready(worker, case)
        except BaseException:
            worker.close()
            raise
        return worker

    def ready(self, worker: TorchWorker, case: Case) -> None:
        """Builds the module anew if `case` has another state, or if the original's calls change theirs."""
        entrant, instance = self._entrants[worker], case.instance
        if (code := with_sizes(entrant.code, instance.sizes)) != entrant.loaded:
            worker.load(code, entrant.path)
            entrant.loaded, entrant.built = code, None
        if entrant.built is not instance:
            recipe = entrant.kernel.name, instance.init, instance.seed, instance.state, entrant.mode
            report = worker.build(*recipe, reading=entrant.reading, training=self._settings.training)
            entrant.built, known = instance, instance.tensors
            with distrusting():
                entrant.readings = max(entrant.readings, min(int(report.get("readings", 1)), _MAX_READINGS))
                entrant.names = {ours: one for ours, one in dict(report.get("names", {})).items() if one in known}
                entrant.missing = [name for name in instance.randomised if name in report.get("missing", ())]

    def run(self, worker: TorchWorker, case: Case, timeout: float | None = None, observe: bool = False) -> Call:
        """There is no call without a check. Raises CandidateError."""
        entrant = self._entrants[worker]
        try:
            self.ready(worker, case)
            call = worker.call(case.inputs, case.seed, timeout or self.timeout(case), observe)
        except CandidateError as error:
            raise CaseError(error.reason, error.message, case) from None
        if case.answer.state_after.arrays:
            entrant.built = None
        self._require_match(entrant, case, call, entrant.names)
        return call

    def judge(self, worker: TorchWorker, case: Case, call: Call) -> None:
        """For a timed call, which does not look at the state. Raises CandidateError."""
        entrant = self._entrants[worker]
        if case.answer.state_after.arrays:
            entrant.built = None
        self._require_match(entrant, case, call, None)

    def timeout(self, case: Case) -> float:
        return self._settings.timeout or 5 + 30 * case.seconds + case.work / _SLOWEST_WORK_PER_SECOND[self.device.kind]

    def rejection(self, error: CandidateError, path: str, code: str = "", timed: bool = False) -> Verdict:
        """With the candidate's `code`, it may name the cause. What a `timed` call found may need one to show."""
        if not isinstance(error, CaseError):
            return Verdict(error.reason, error.message)
        case = error.case
        cause, hint = cause_and_hint(error, code, self.original.code, self._settings.training)
        lines = [error.message, cause, f"Case: {case.label} (test {case.test.name}, seed {case.test_seed})."]
        detail = "\n".join(filter(None, lines)) + (f"{HINT}{hint}" if hint else "")
        reproduce = self._reproduce(path, case.test, case.test_seed) + (" --time" if timed else "")
        return Verdict(
            error.reason, detail, case.test_seed, case.label, error.mismatch, reproduce, tuple(self._warnings)
        )

    def close(self) -> None:
        self.references.clear()
        self.oracle.rest()

    def _is_right_only_as_written(self, error: CandidateError, failed: _Entrant) -> bool:
        """Looked into only where that is cheap."""
        nominal = self.references[0].timed(0)
        if not isinstance(error, CaseError) or error.reason not in _OF_SHAPES or nominal.is_large or self.shrunk:
            return False
        if error.case.variation or error.case.sizes == nominal.sizes or error.case.test != nominal.test:
            return False
        if error.case.first and error.case.sizes == error.case.first.sizes:
            return False
        try:
            self._meet_once(_Entrant(failed.kernel, failed.code, failed.path), [nominal])
        except CandidateError:
            return False
        return True

    def _worker(self, entrant: _Entrant) -> TorchWorker:
        worker = self.device.worker(entrant.code == self.original.code, self.switches)
        self._entrants[worker] = entrant
        return worker

    def _require_match(self, entrant: _Entrant, case: Case, call: Call, names: dict[str, str] | None) -> None:
        entrant.findings |= dict.fromkeys(call.timing.findings)
        try:
            used = self._judge.require_match(case, call, names)
        except CaseError as error:
            if causes := [*entrant.findings, *call.timing.causes]:
                error.message += f"\nThe likely cause: {' '.join(causes[:_MAX_FINDINGS])}"
            elif entrant.missing and error.mismatch:
                error.message += (
                    f"\nThe likely cause: it has no parameter or buffer for the original's "
                    f"{', '.join(entrant.missing[:_MAX_FINDINGS])}, which held random values, as after training."
                )
            raise
        is_nominal = not case.variation and case.sizes == self.references[0].subject.nominal
        entrant.used.update(replace(one, is_nominal=is_nominal) for one in used)

    def _meet(self, entrant: _Entrant, cases: Callable[[], Iterable[Case]]) -> tuple[list[tuple[str, str]], list[str]]:
        """The calls that it passed, and warnings. It is right if it is so under any one reading of its state."""
        known, errors = self._readings.get(entrant.kernel.code), []
        entrant.reading = known or 0
        while True:
            try:
                outcome = self._meet_once(entrant, cases())
            except CaseError as error:
                errors.append(error)
                entrant.reading += 1
                if known is not None or not errors[0].mismatch or entrant.reading >= entrant.readings:
                    # The reading that got furthest is the right one.
                    raise next((one for one in errors if one.case.first), errors[0]) from None
            else:
                self._readings[entrant.kernel.code] = entrant.reading
                return outcome

    def _meet_once(self, entrant: _Entrant, cases: Iterable[Case]) -> tuple[list[tuple[str, str]], list[str]]:
        passed, notes, worker = list[tuple[str, str]](), list[str](), None
        try:
            for case in cases:
                if case.is_large:
                    log.debug("checking with %s", case.label, extra={"transient": True})
                if not (worker and worker.is_alive):
                    worker, entrant.loaded = self._worker(entrant), ""
                try:
                    self.run(worker, case)
                    if entrant.repeats and len(passed) == 1 and case.first and case.instance is case.first.instance:
                        repeat(worker, (case.first, case), self.timeout(case), functools.partial(self.judge, worker))
                    passed.append((repr(case.sizes), case.variation.description if case.variation else ""))
                except CaseError as error:
                    if not entrant.loaded:
                        raise CandidateError(error.reason, error.message) from None
                    if not case.is_above_written or error.reason in _SILENT:
                        raise
                    said = error.message.splitlines()[0]
                    notes.append(f"Above the written sizes, with {case.label}, it fails. {said}")
        finally:
            if worker:
                worker.close()
        return passed, notes[:1]

    def _catches(self, code: str, first_test: int) -> bool | None:
        """Whether the small cases reject a mutant of the original. None if it does not even run."""
        mutant = replace(self.original, source=replace(self.original.source, text=code))
        cases = (case for reference in self.references[first_test:] for case in reference.small_cases())
        try:
            self._meet_once(_Entrant(mutant, code, mutant.source.path), cases)
        except CandidateError as error:
            return True if isinstance(error, CaseError) and (error.case.first or error.reason != "crash") else None
        return False
