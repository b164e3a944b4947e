"""Runs strategies for one kernel. However a model fails, the run goes on with what it has."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Sequence
from typing import Any

from kernelwright.errors import (
    InputError,
    InvalidTestError,
    KernelwrightError,
    ModelError,
    RecordingEndedError,
    ReplyError,
    SetupError,
)
from kernelwright.models.call import ending_calls
from kernelwright.models.chat import StageChat
from kernelwright.models.exchange import Model
from kernelwright.sandbox.policy import confinement
from kernelwright.strategies.registry import stage_name
from kernelwright.strategies.replies import warn
from kernelwright.strategies.retry import current_kernel
from kernelwright.strategies.testing.base import BaseTestingStrategy
from kernelwright.strategies.tuning.base import BaseTuningStrategy
from kernelwright.workbench.tunable import KernelTest, TunableKernel

log = logging.getLogger(__name__)

_MAX_GRAPH_STEPS = 10_000


def require_sandbox(allow_unconfined: bool) -> None:
    if not allow_unconfined and confinement() == "none":
        raise SetupError(
            "No sandbox is available, so code from a live model or a foreign recording is refused.",
            "Use Linux 5.13 or later with Landlock, or install bubblewrap. To run it anyway: --allow-unconfined.",
        )


def write_tests(kernel: TunableKernel, name: str, model: Model, strategies: Sequence[BaseTestingStrategy]) -> None:
    for strategy in strategies:
        state, _ = _run(strategy, kernel, name, model, {})
        for test in state.get("tests", ()):
            kernel.use(test)


def write_rewrites(
    kernel: TunableKernel, name: str, model: Model, strategy: BaseTuningStrategy, rewrites: int
) -> KernelwrightError | None:
    """Gives the error that ended the strategy early, if one did."""
    return _run(strategy, kernel, name, model, {"rewrites": rewrites})[1] if rewrites else None


def _run(
    strategy: BaseTestingStrategy | BaseTuningStrategy,
    kernel: TunableKernel,
    name: str,
    model: Model,
    more: dict[str, Any],
) -> tuple[dict[str, Any], KernelwrightError | None]:
    stage = stage_name(strategy)
    tests: list[KernelTest] = [kernel.as_kernel_test(outcome.test) for outcome in kernel.tournament.tests]
    token = current_kernel.set(kernel)
    try:
        graph = strategy.create_graph(StageChat(model, name, stage))
        state = {"kernel": kernel, "tests": tests, "messages": [], **more}
        with ending_calls():
            return graph.invoke(state, {"recursion_limit": _MAX_GRAPH_STEPS}) or {}, None
    except RecordingEndedError as error:
        log.debug("%s", error.message)
        return {}, error
    except (ModelError, InvalidTestError, ReplyError) as error:
        warn(kernel.tournament, f"The strategy {stage} stopped: {error.message.splitlines()[0]}")
        return {}, error
    except KernelwrightError:
        raise
    except Exception as error:
        if type(strategy).__module__.startswith("kernelwright."):
            raise
        raise InputError(f"The strategy {stage} failed: {type(error).__name__}: {error}{_where(error)}") from error
    finally:
        current_kernel.reset(token)


def _where(error: Exception) -> str:
    """The deepest line outside the libraries."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if "site-packages" not in f.filename]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
