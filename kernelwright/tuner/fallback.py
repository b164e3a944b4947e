"""Hands to Kernel Tuner's own runner what ours does not run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from kernel_tuner import interface
from kernel_tuner.accuracy import Tunable

from kernelwright.tuner.bench.values import CannotRunError
from kernelwright.tuner.rows import say

_LANGUAGES = ("C", "OPENCL", "CUDA", "NVCUDA", "PYCUDA", "CUPY")


def require_ours(given: Mapping[str, Any]) -> None:
    """Raises CannotRunError for what the arguments alone show. The bench may find more."""
    is_parallel = given.get("parallel")
    if is_parallel is None and "parallel" in given:
        is_parallel = os.environ.get(interface.environment_key_parallel)
    if is_parallel:
        raise CannotRunError("`parallel`")
    lang = (given["lang"] or "C").upper()
    if given.get("simulation_mode") and lang != "JULIA":  # nothing runs
        return
    if lang not in _LANGUAGES:
        raise CannotRunError(f"the language {given['lang']}")
    if observers := given.get("observers"):
        raise CannotRunError(f"observers ({', '.join(type(observer).__name__ for observer in observers)})")
    if given["texmem_args"]:
        raise CannotRunError("textures (`texmem_args`)")
    if any(isinstance(value, Tunable) for value in (*given["arguments"], given.get("answer"))):
        raise CannotRunError("`Tunable` arguments")
    if "cuda_sm_percentage" in given.get("tune_params", ()):
        raise CannotRunError("`cuda_sm_percentage`")


def hand_over(function: str, given: Mapping[str, Any], reason: CannotRunError) -> Any:
    """It is said even to a quiet call: the kernel is about to run in the caller's process."""
    say(f"Kernel Tuner's own runner is used, with no sandbox, for {reason}.")
    return getattr(interface, function)(**given)
