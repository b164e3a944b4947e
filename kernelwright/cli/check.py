"""`kernelwright check`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from kernelwright.cli import common
from kernelwright.cli.options import with_problem_options
from kernelwright.cli.progress import heartbeat
from kernelwright.errors import InputError


@with_problem_options(before="as_json")
def check(
    original: Annotated[Path, typer.Argument(help="The kernel that is the specification.")],
    candidate: Annotated[Path, typer.Argument(help="The rewrite to check.")],
    inputs: common.Inputs = None,
    kernel: common.KernelName = None,
    candidate_kernel: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The candidate's entry point, if it has several or is a template."),
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="MACRO=VALUE", help="A macro or a launch size, such as block_size_x=32.")
    ] = None,
    candidate_param: Annotated[
        list[str] | None, typer.Option(metavar="MACRO=VALUE", help="The same, for the candidate alone.")
    ] = None,
    seed: common.Seed = None,
    as_json: common.Json = False,
    **problem: Any,
) -> None:
    """Say whether a candidate does what the original does."""
    with common.reporting_errors(as_json, accepted=False, reason="bad_input"), heartbeat():
        from kernelwright.api.checking import check_against, settings_from
        from kernelwright.workbench.problem import Problem

        given: dict[str, Any]
        given = {name: tuple(v) if isinstance(v, list) else v for name, v in problem.items() if v is not None}
        given["params"] = settings_from(_split(param, "--param"))
        given["candidate_params"] = settings_from(_split(candidate_param, "--candidate-param"))
        given["candidate_kernel"] = candidate_kernel
        verdict = check_against(Problem(original, kernel, inputs=inputs, seed=seed, **given), candidate)
    if as_json:
        common.print_json({"accepted": verdict.accepted, **asdict(verdict), "detail": str(verdict)})
    else:
        print(verdict)
    raise typer.Exit(0 if verdict.accepted else 2 if verdict.reason == "unsupported" else 1)


def _split(settings: list[str] | None, option: str) -> dict[str, str]:
    found = {}
    for setting in settings or ():
        name, _, value = map(str.strip, setting.partition("="))
        if not name or not value:
            raise InputError(f"{option} {setting}: expected a macro and its value.", "Write it as block_size_x=128.")
        found[name] = value
    return found
