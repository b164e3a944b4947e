"""`kernelwright check`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from kernelwright.cli import common


def check(
    original: Annotated[Path, typer.Argument(help="The kernel that is the specification.")],
    candidate: Annotated[Path, typer.Argument(help="The rewrite to check.")],
    inputs: common.Inputs = None,
    kernel: common.KernelName = None,
    timeout: common.Timeout = None,
    seed: common.Seed = None,
    rtol: common.Rtol = None,
    atol: common.Atol = None,
    flags: common.Flags = None,
    memory_mb: common.MemoryMb = 4096,
    backend: common.BackendName = None,
    device: common.Device = None,
    as_json: common.Json = False,
) -> None:
    """Say whether a candidate does what the original does."""
    with common.reporting_errors(as_json, accepted=False, reason="bad_input"):
        from kernelwright import api

        verdict = api.check(
            original,
            candidate,
            inputs,
            kernel=kernel,
            timeout=timeout,
            seed=seed,
            rtol=rtol,
            atol=atol,
            flags=flags or (),
            memory_mb=memory_mb,
            backend=backend,
            device=device,
        )
    if as_json:
        common.print_json({"accepted": verdict.accepted, **asdict(verdict), "detail": str(verdict)})
    else:
        print(verdict)
    raise typer.Exit(0 if verdict.accepted else 2 if verdict.reason == "unsupported" else 1)
