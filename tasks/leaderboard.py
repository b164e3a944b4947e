"""Runs a policy's script."""

from __future__ import annotations

import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from kernelwright.errors import InputError, KernelwrightError, WorkerLostError

_STDERR = 2


class ScriptEvaluation:
    """A call after one that was killed goes on from the rows that it left."""

    def __init__(self, script: Sequence[str], results: Path) -> None:
        """`script` is the file and its flags."""
        self._script, self._results = script, results
        self._earlier = self._written()

    def __call__(self) -> None:
        # The next task validates the rows.
        flags = [f"--leaderboard_results={self._results}", "--novalidate"]
        flags += ["--resume"] if self._written() != self._earlier else []
        status = subprocess.run([sys.executable, "--", *self._script, *flags], stdout=_STDERR, check=False).returncode
        if -status in (signal.SIGKILL, signal.SIGTERM):
            raise WorkerLostError(f"{self._script[0]} was killed from outside.", "The machine may be short of memory.")
        if status:
            kind = InputError if status == InputError.exit_status else KernelwrightError
            raise kind(f"{self._script[0]} ended with status {status}.")
        if self._written() == self._earlier:
            hint = "End it with a call of eval_kernel_policy or eval_llvm_instcount_policy."
            raise InputError(f"{self._script[0]} wrote no results.", hint)

    def _written(self) -> int | None:
        return self._results.stat().st_mtime_ns if self._results.exists() else None
