"""Looks for what changes no answer here, and may elsewhere: overruns, undefined behaviour and leaks."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass

from kernelwright.devices.base import Memory, Timing, Worker
from kernelwright.devices.cpu.sanitized import BAD_INDEX, SanitizerError
from kernelwright.devices.layout import Placement
from kernelwright.devices.program import Program, Variant
from kernelwright.errors import CandidateError
from kernelwright.kernel.kernel import Kernel
from kernelwright.languages.toolchain import Toolchain
from kernelwright.sandbox.policy import MIB
from kernelwright.verify.cases import Case, Group
from kernelwright.verify.judge import CaseError, Judge

_SECONDS = 4.0
"""For all of a candidate's launches."""
_MIN_TIMEOUT = 1.0
_ORIGINAL_SECONDS, _ORIGINAL_SLOWDOWN = 20.0, 30
"""It runs only after a finding, which is worth waiting for."""
_MAX_BYTES = 1024 * MIB
_MAX_ORIGINAL_SECONDS = 0.05
"""Dearer cases would take much of a sweep's time. Thin shapes reach the same lengths cheaply."""
_TINY_BYTES = 16 * 1024
"""Up to here every case of a group is run, and above only one."""
_MEASURABLE_SECONDS = 1e-3
_LEAK_CALLS = 8
"""And one for each thread, which may get its scratch only when it first gets work."""
_MIN_LEAK_CALLS = 3
"""Enough where calls are slow, or leak much."""
_MUCH_LEAKED = 256 * MIB


@dataclass(frozen=True)
class _Finding:
    """A candidate's is excused by one of the same `kind` in the original."""

    kind: str
    reason: str
    message: str


class _UnsettledError(CandidateError):
    """A finding, and the reason why the original could not be asked about it."""


class SanitizerSearch:
    """Runs one candidate's sanitized build. Its answers are not compared: the plain build's were."""

    def __init__(self, toolchain: Toolchain, memory: Memory, kernel: Kernel, code: str) -> None:
        self._toolchain, self._memory, self._kernel, self._code = toolchain, memory, kernel, code
        self._excused: dict[str, None] = {}
        self._cleanup = ExitStack()
        self._original: _Subject | None = None

    def build(self) -> Program | None:
        """For another thread, while the plain build is checked. None where there are no sanitizers."""
        if not self._toolchain.compiler_for(self._kernel.source).sanitizers():
            return None
        return self._toolchain.build(self._kernel, self._code, Variant.SANITIZED)

    def run(self, groups: Iterable[tuple[Judge, Group]], pending: Future[Program | None]) -> str:
        """Says what it did, or raises CaseError."""
        name = self._toolchain.compiler_for(self._kernel.source).sanitizers()
        try:
            program = pending.result()
        except CandidateError:
            return f"{name} were not run: this source does not compile with them."
        if program is None:
            return "No sanitizers were run: install libasan and libubsan for GCC, or libclang-rt-dev for Clang."
        cases = _cases(groups)
        try:
            with self._cleanup:
                left_out = self._search(program, cases)
        except CaseError:
            raise
        except _UnsettledError as error:
            return f"{name} could not run the original ({error.reason}), so this was let through: {error.message}"
        except CandidateError as error:
            return f"{name} could not finish ({error.reason})."
        if left_out == len(cases):
            return f"{name} were not run: every case is too large or too slow for them."
        said = f"{name} found nothing"
        if self._excused:
            said += f" that the original does not do too ({', '.join(self._excused)})"
        if left_out:
            said += f", but {left_out} of the largest cases {'were' if left_out > 1 else 'was'} left out"
        return f"{said}."

    def _search(self, program: Program, cases: Sequence[tuple[Judge, Group, Case]]) -> int:
        """How many cases were left out."""
        device, left_out, seconds_left, slowdown = self._memory.device, 0, _SECONDS, 0.0
        with closing(device.worker(self._memory, device.cores)) as worker:
            candidate = _Subject(worker, program)
            for judge, group, case in cases:
                if (
                    case.nbytes > _MAX_BYTES
                    or case.seconds > _MAX_ORIGINAL_SECONDS
                    or slowdown * case.seconds >= seconds_left
                ):
                    left_out += 1
                    continue
                started = time.monotonic()
                try:
                    findings = candidate.examine(case, max(seconds_left, _MIN_TIMEOUT))
                except CandidateError as error:
                    if error.reason != "timeout":
                        raise
                    findings, left_out = [], left_out + 1
                seconds_left -= time.monotonic() - started
                if case.seconds >= _MEASURABLE_SECONDS:
                    slowdown = candidate.seconds / case.seconds
                if findings := [finding for finding in findings if not self._only_prefetches(finding)]:
                    self._require_excuse(findings, judge, group, case)
        return left_out

    def _require_excuse(self, findings: Sequence[_Finding], judge: Judge, group: Group, case: Case) -> None:
        try:
            self._original = self._original or self._start_original(judge.reference.oracle.kernel)
            its_own = self._original.examine(case, _ORIGINAL_SECONDS + _ORIGINAL_SLOWDOWN * case.seconds)
        except CandidateError as error:
            raise _UnsettledError(error.reason, findings[0].message) from None
        kinds = {finding.kind for finding in its_own}
        for finding in findings:
            if finding.kind in kinds:
                self._excused[finding.kind] = None
            elif judge.reference.counts(group, case):
                raise judge.failure(finding.reason, finding.message, group, case)

    def _start_original(self, kernel: Kernel) -> _Subject:
        """In memory of its own, so that no answer lies where a candidate can read it."""
        program, device = self._toolchain.build(kernel, kernel.code, Variant.SANITIZED), self._memory.device
        memory = self._cleanup.enter_context(closing(device.memory()))
        return _Subject(self._cleanup.enter_context(closing(device.worker(memory, device.cores))), program)

    def _only_prefetches(self, finding: _Finding) -> bool:
        """The check of indices takes `&a[i + 64]` for an access. AddressSanitizer still watches the line."""
        place = re.fullmatch(rf"{BAD_INDEX}, at .*:(\d+)\.", finding.message)
        lines = self._kernel.source.text.splitlines()
        return bool(place and "prefetch" in "".join(lines[int(place[1]) - 1 : int(place[1])]).lower())


class _Subject:
    """A sanitized program in its worker."""

    def __init__(self, worker: Worker, program: Program) -> None:
        self._worker, self._program = worker, program
        self._held = 0
        self.seconds = 0.0
        """Of its latest launch."""

    def examine(self, case: Case, timeout: float) -> list[_Finding]:
        """The gravest first. Raises CandidateError where a launch fails for a reason that is no finding."""

        def launch() -> Timing:
            return self._worker.launch(self._program, [case.arguments], Placement.END_GUARDED, timeout).timing

        deadline = time.monotonic() + timeout
        try:
            timing = launch()
            self.seconds = timing.seconds
            return [*map(_undefined, timing.findings), *self._leaks(timing, launch, deadline)]
        except SanitizerError as error:
            self._held = 0
            if error.reason == "crash":
                raise
            earlier = list(map(_undefined, error.findings))
            if error.message in error.findings:
                return earlier
            kind = "overruns" if error.reason == "out_of_bounds" else "misuse of memory"
            return [_Finding(kind, error.reason, error.message), *earlier]

    def _leaks(self, first: Timing, launch: Callable[[], Timing], deadline: float) -> list[_Finding]:
        """A cache stops growing when the same call is made again. A leak does not."""
        before, self._held = self._held, first.held_bytes
        calls = 0
        while self._held > before:
            leaked = self._held - first.held_bytes
            is_enough = leaked > _MUCH_LEAKED or time.monotonic() > deadline
            if calls >= (_MIN_LEAK_CALLS if is_enough else _LEAK_CALLS + self._worker.memory.device.cores):
                message = f"It leaks memory: each of {calls} equal calls kept {leaked // calls:,} bytes more."
                return [_Finding("leaks", "leak", f"{message} Free what a call allocates, or use it again.")]
            before, self._held = self._held, launch().held_bytes
            calls += 1
        return []


def _undefined(finding: str) -> _Finding:
    what = finding.partition(", at ")[0]
    if what == BAD_INDEX:
        return _Finding("overruns", "out_of_bounds", finding)
    return _Finding(what[0].lower() + what[1:], "undefined_behaviour", finding)


def _cases(groups: Iterable[tuple[Judge, Group]]) -> list[tuple[Judge, Group, Case]]:
    """Smallest first, so that time runs out on the largest."""
    cases = [
        (judge, group, case)
        for judge, group in groups
        if not group.is_far
        for case in (group.cases if group.cases[0].nbytes <= _TINY_BYTES else [group.at_hand()])
    ]
    return sorted(cases, key=lambda entry: entry[2].nbytes)
