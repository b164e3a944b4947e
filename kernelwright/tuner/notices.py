"""What a sweep tells the user beside its rows. Each thing is said once."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from kernel_tuner import util

from kernelwright.tuner.bench.values import Outcome
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.errors import KernelFailedError, described, warn_at_users_line
from kernelwright.tuner.rows import REASON, Row, best_of, key_of, say

_FAILURES = {
    "compile_error": "does not compile",
    "crash": "crashed",
    "timeout": "did not finish",
    "wrong": "gave a wrong answer",
}
_MAX_CAUSES, _MAX_WARNINGS = 5, 3


class Notices:
    """Hears of each outcome."""

    def __init__(self, call: TuningCall) -> None:
        self._call = call
        self._said: set[object] = set()
        self._causes: set[object] = set()
        self._disagreements: dict[str, str] = {}
        self._unsaid_failures = 0
        self.fatal: dict[str, KernelFailedError] = {}
        """By a configuration's key, the error with which Kernel Tuner would have ended."""

    def tell(self, configuration: Row, outcome: Outcome | None, other: Row | None) -> None:
        """With no outcome, the block is too large. `other` is the configuration that it disagrees with."""
        if outcome is None or outcome.failure == "refused":
            if self._call.verbose:
                reason = "too many resources requested for launch" if outcome else "too many threads per block"
                print(f"skipping config {util.get_instance_string(configuration)} reason: {reason}")
        elif outcome.failure:
            self._failed(configuration, outcome.failure, outcome.message)
        elif outcome.is_lower_bound:
            self._once(
                "A launch that was far slower than the best was stopped. Such a row's time is a lower bound, "
                "and is printed as time>. To measure every row in full, pass iterations=7."
            )
        elif outcome.disagreement:
            self._disagreed(configuration, other, outcome.disagreement)

    def tell_of_cached(self, row: Row) -> None:
        if REASON in row:
            self._once(f"{self._call.cache} holds configurations that failed. To try them again, delete their rows.")

    def sum_up(self, results: Sequence[Row]) -> None:
        """What was held back so as not to flood the screen, where it matters."""
        if self._unsaid_failures:
            failed = len({described(self._call.configuration_of(row)) for row in results if REASON in row})
            say(f"{failed} configurations failed in all. Each row's '{REASON}' says why.")
        unsaid = dict(list(self._disagreements.items())[_MAX_WARNINGS:])
        for row in best_of(self._call, results):
            if warning := unsaid.get(described(self._call.configuration_of(row))):
                warn_at_users_line(warning)

    def _failed(self, configuration: Row, failure: str, message: str) -> None:
        where = described(configuration)
        if failure in ("wrong", "compile_error"):
            what = "Kernel result verification" if failure == "wrong" else "Compiling"
            self.fatal[key_of(configuration.values())] = KernelFailedError(
                "wrong_output" if failure == "wrong" else failure,
                f"No configuration is right. {what} failed for: {where}\n{message}",
            )
        cause = failure, re.sub(r"[-+.e\d]*\d", "", message)
        is_new = cause not in self._causes and len(self._causes) < _MAX_CAUSES
        if is_new or self._call.verbose or failure not in self._said:
            say(f"{where} {_FAILURES[failure]}, and is a failed row. {message}".rstrip())
        else:
            self._unsaid_failures += 1
        self._causes.add(cause)
        self._said.add(failure)

    def _disagreed(self, configuration: Row, other: Mapping[str, Any] | None, how: str) -> None:
        where, peer = described(configuration), described(other) if other else "another configuration"
        warning = f"{where} disagrees with {peer}: {how} Pass answer= or verify= to say which is right."
        if where not in self._disagreements and len(self._disagreements) < _MAX_WARNINGS:
            warn_at_users_line(warning)
        self._disagreements[where] = warning

    def _once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            say(text)
