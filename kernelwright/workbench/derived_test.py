"""A test for a kernel that came with no input script."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from kernelwright.common.files import home, safe_name
from kernelwright.errors import CandidateError, InputError, ScriptError
from kernelwright.kernel.derive import MAX_ELEMENTS, derive_script
from kernelwright.kernel.signature import Signature
from kernelwright.kernel.test import Test
from kernelwright.languages.uses import counted_with, size_limits
from kernelwright.sandbox.policy import Limits
from kernelwright.sandbox.scripts import ScriptRunner
from kernelwright.verify.oracle import Oracle, StrayPointerError

_FIRST_ELEMENTS = 1024
_LONG_ENOUGH_SECONDS = 0.01
_TRIAL_SECONDS = 10.0


def derive_test(oracle: Oracle, limits: Limits) -> Test:
    """Arrays as long as the one length; or, if the original runs off their ends, that length squared.

    The size grows until a launch is long enough to time, so a quadratic kernel stays affordable.
    """
    signature, counting = oracle.kernel.signature, counted_with(oracle.kernel)
    extents = size_limits(oracle.kernel)
    starter, doubts = derive_script(signature, counting=counting, limits=extents)
    if not doubts:
        with closing(ScriptRunner(Test("signature", starter, "signature"), limits)) as runner:
            for dimensions, known in [(1, extents), (1, {}), (2, {})] if extents else [(1, {}), (2, {})]:
                try:
                    return _grown(oracle, runner, dimensions, counting, known)
                except StrayPointerError as error:
                    raise error.refusal() from None
                except (CandidateError, ScriptError) as error:
                    doubts = doubts or [f"what inputs are valid (on plain ones: {error.message.splitlines()[0]})"]
    path = _save_starter(signature, starter)
    raise InputError(
        f"Cannot derive inputs for {signature}. It is unclear:\n" + "\n".join(f"  - {doubt}" for doubt in doubts),
        f"Edit the starter script {path}, and pass it with --inputs.",
    )


def _grown(oracle: Oracle, runner: ScriptRunner, dimensions: int, counting: set[str], extents: dict[str, int]) -> Test:
    signature, elements = oracle.kernel.signature, _FIRST_ELEMENTS
    while True:
        script = derive_script(signature, dimensions, elements, counting, extents)[0]
        inputs = runner.bound(signature, seed=0, script=script).arguments
        seconds = oracle.answer(inputs, _TRIAL_SECONDS)[1]
        if seconds >= _LONG_ENOUGH_SECONDS or elements >= MAX_ELEMENTS:
            return Test("signature", script, "signature")
        elements *= 4


def _save_starter(signature: Signature, script: str) -> Path:
    """Never over a starter that the user has edited."""
    folder, number = home("starters"), 1
    path = folder / f"{safe_name(signature.name)}_inputs.py"
    while path.exists() and path.read_bytes() != script.encode():
        number += 1
        path = folder / f"{safe_name(signature.name)}_inputs_{number}.py"
    path.write_bytes(script.encode())
    return path
