"""What a sweep tells the user beside its rows. Each thing is said once."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from typing import Any

from kernel_tuner import util

from kernelwright.tuner.bench.values import Outcome
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.errors import KernelFailedError, described
from kernelwright.tuner.rows import REASON, Row, key_of, say

_FAILURES = {
    "compile_error": "does not compile",
    "crash": "crashed",
    "timeout": "did not finish",
    "wrong": "gave a wrong answer",
}
_MAX_CAUSES, _MAX_WARNINGS = 5, 5


class Notices:
    """Hears of each outcome."""

    def __init__(self, call: TuningCall) -> None:
        self._call = call
        self._said: set[object] = set()
        self._causes: set[object] = set()
        self._disagreeing: set[str] = set()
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
        self._causes.add(cause)
        self._said.add(failure)

    def _disagreed(self, configuration: Row, other: Mapping[str, Any] | None, how: str) -> None:
        where = described(configuration)
        if where not in self._disagreeing and len(self._disagreeing) < _MAX_WARNINGS:
            warnings.warn(
                f"{where} disagrees with {described(other) if other else 'another configuration'}: {how} "
                "Pass answer= or verify= to say which is right.",
                stacklevel=1,
            )
        self._disagreeing.add(where)

    def _once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            say(text)
