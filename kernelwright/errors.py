"""One exception class per kind of mistake. Each says what, where, and what to do."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class KernelwrightError(Exception):
    """An error that is shown to the user as a message, never as a traceback."""

    exit_status = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message


class InputError(KernelwrightError):
    """Something that the user gave us cannot be used."""

    exit_status = 2


class SetupError(InputError):
    """The machine lacks something that we need."""


class SourceError(InputError):
    """A kernel's source cannot be read or compiled."""


class KnobError(InputError):
    """A knob, a value or a restriction does not fit the kernel."""


class ScriptError(InputError):
    """An input script failed, or its arguments do not fit the signature."""


class OriginalError(InputError):
    """The original kernel cannot serve as the specification."""


class ConfigError(InputError):
    """A pipeline file is not valid."""


class TransientError(KernelwrightError):
    """A failure that may pass next time. Tasks retry these and nothing else."""


class WorkerLostError(TransientError):
    """A worker was killed from outside, or never started."""


class ModelError(KernelwrightError):
    """The model gave no reply."""


class ModelOutageError(ModelError):
    """The model gave no reply, but may give one next time."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait
        """How many seconds the provider wants before the next try."""


class RecordingEndedError(ModelError):
    """A recording holds no reply for this place."""


class BudgetError(ModelError):
    """The run may not ask the model again."""


class ReplayMismatchError(KernelwrightError):
    """A strict replay was asked for something other than what was recorded."""


class ReplyError(KernelwrightError):
    """A reply does not hold what was asked for."""


class InvalidTestError(KernelwrightError):
    """A generated input script failed, or the original failed on it."""


class CandidateError(KernelwrightError):
    """A candidate failed to build, run or match. `reason` is a verdict's reason code."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def described(error: Exception) -> str:
    """For where one kernel's failure, even by a fault of ours, must not stop the others."""
    is_known = isinstance(error, KernelwrightError | OSError)
    return str(error) if is_known else f"A fault in kernelwright: {type(error).__name__}: {error}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint that names the nearest valid spelling, or else lists the choices."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.lower(), by_lowercase, n=1):
        return f"Did you mean '{by_lowercase[nearest[0]]}'?"
    return f"Choose from: {', '.join(sorted(by_lowercase.values()))}." if by_lowercase else ""
