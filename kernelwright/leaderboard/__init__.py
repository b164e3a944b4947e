"""Score any tuning policy on a fixed test set."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

from kernelwright.leaderboard.command import run_command
from kernelwright.leaderboard.tuning.contest import KernelContest
from kernelwright.leaderboard.tuning.env import DEFAULT_BUDGET, KernelEnv
from kernelwright.leaderboard.tuning.policies import SearchPolicy
from kernelwright.leaderboard.tuning.recorded import SPACES

__all__ = ["KernelEnv", "SearchPolicy", "eval_kernel_policy"]


def eval_kernel_policy(policy: Callable[[KernelEnv], object]) -> NoReturn:
    """Turns the calling script into a command that evaluates `policy`, and exits. See its --help."""
    run_command(
        policy,
        KernelContest.NAME,
        SPACES,
        lambda flags: KernelContest(flags.test_dataset, flags.budget),
        DEFAULT_BUDGET,
    )
