"""`kernelwright check`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from kernelwright.cli import common
from kernelwright.cli.options import with_problem_options
from kernelwright.cli.progress import heartbeat


@with_problem_options(before="as_json")
def check(
    original: Annotated[Path, typer.Argument(help="The kernel that is the specification.")],
    candidate: Annotated[Path, typer.Argument(help="The rewrite to check.")],
    inputs: common.Inputs = None,
    kernel: common.KernelName = None,
    candidate_kernel: Annotated[
        str | None, typer.Option(metavar="NAME", help="The candidate's entry point, if there are several.")
    ] = None,
    params: Annotated[
        list[str] | None,
        typer.Option("--param", metavar="MACRO=VALUE", help="A macro or a launch size, such as block_size_x=32."),
    ] = None,
    candidate_params: Annotated[
        list[str] | None,
        typer.Option("--candidate-param", metavar="MACRO=VALUE", help="The same, for the candidate alone."),
    ] = None,
    seed: common.Seed = None,
    as_json: common.Json = False,
    **problem: Any,
) -> None:
    """Say whether a candidate does what the original does."""
    with common.reporting_errors(as_json, accepted=False, reason="bad_input"), heartbeat():
        from kernelwright.api.checking import check_against
        from kernelwright.workbench.problem import Problem

        problem |= {"candidate_kernel": candidate_kernel, "params": params, "candidate_params": candidate_params}
        given: dict[str, Any]
        given = {name: tuple(v) if isinstance(v, list) else v for name, v in problem.items() if v is not None}
        verdict = check_against(Problem(original, kernel, inputs=inputs, seed=seed, **given), candidate)
    if as_json:
        common.print_json({"accepted": verdict.accepted, **asdict(verdict), "detail": str(verdict)})
    else:
        print(verdict)
    raise typer.Exit(0 if verdict.accepted else 2 if verdict.reason == "unsupported" else 1)
