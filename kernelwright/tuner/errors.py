"""Errors that are ours, and also of the class that a script for Kernel Tuner would catch."""

from __future__ import annotations

import inspect
import site
import sysconfig
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kernelwright.errors import CandidateError, InputError

_LIBRARIES = (f"{Path(__file__).parents[1]}/", sysconfig.get_path("stdlib"), *site.getsitepackages())
_NOT_THE_USERS = (*_LIBRARIES, "<string>", "<frozen")


class ArgumentError(InputError, ValueError):
    """An argument of `tune_kernel` or `run_kernel` cannot be used."""


class KernelFailedError(CandidateError, RuntimeError):
    """No configuration gave a right result."""


class UserCodeError(InputError):
    """A function or an expression of the user's failed. Its own exception is the cause."""

    def __init__(self, what: str, error: BaseException, configuration: Mapping[str, Any] | None = None) -> None:
        self.what, self.error = what, error
        where = f" for {described(configuration)}" if configuration else ""
        super().__init__(f"{what} failed{where}: {type(error).__name__}: {error}", _line_of(error))


@contextmanager
def blamed_on(what: str, configuration: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Around the user's code. `what` starts a sentence, as in "The metric 'GB/s'"."""
    try:
        yield
    except UserCodeError:
        raise
    except Exception as error:
        raise UserCodeError(what, error, configuration) from error


def warn_at_users_line(text: str) -> None:
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe())]
    level = next((level for level, file in enumerate(files, 1) if not file.startswith(_LIBRARIES)), 1)
    warnings.warn(text, stacklevel=level)


def described(configuration: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in configuration.items())


def named(argument: str, code: Any) -> str:
    """An argument, with its text or its function's name if it has one."""
    if isinstance(code, str):
        return f"{argument} ({code!r})"
    name = getattr(code, "__name__", "<lambda>")
    return argument if name == "<lambda>" else f"{argument} ({name})"


def _line_of(error: BaseException) -> str:
    """The deepest line outside the libraries."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_NOT_THE_USERS)]
    if not frames:
        return ""
    return f"See {frames[-1].filename}, line {frames[-1].lineno}: {frames[-1].line or ''}".removesuffix(": ")
