"""The LLVM instruction count leaderboard, under CompilerGym's names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from kernelwright.errors import InputError
from kernelwright.leaderboard.command import run_command
from kernelwright.leaderboard.llvm.contest import LlvmContest
from kernelwright.leaderboard.llvm.env import LlvmEnv
from kernelwright.leaderboard.llvm.program import PROGRAMS

__all__ = ["CompilerEnv", "LlvmEnv", "eval_llvm_instcount_policy", "make"]

CompilerEnv = LlvmEnv


def eval_llvm_instcount_policy(policy: Callable[[LlvmEnv], object]) -> NoReturn:
    """Turns the calling script into a command that evaluates `policy`, and exits. See its --help."""
    run_command(policy, LlvmContest.NAME, PROGRAMS, lambda flags: LlvmContest(flags.test_dataset))


def make(name: str, **options: Any) -> LlvmEnv:
    """Stands in for `gym.make`."""
    if name not in ("llvm-v0", "llvm-ic-v0"):
        raise InputError(f"There is no environment '{name}'.", "Use 'llvm-ic-v0'.")
    return LlvmEnv(**options)
