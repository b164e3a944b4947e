"""`kernelwright run` and `kernelwright tune`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from kernelwright.cli import common
from kernelwright.cli.options import with_problem_options
from kernelwright.errors import InputError

if TYPE_CHECKING:
    from kernelwright.flows.run import Run

Model = Annotated[str | None, Option(help="none, mock, replay:DIR, command:PROGRAM, or PROVIDER:MODEL.")]
Price = Annotated[
    str | None, Option(metavar="IN,OUT[,CACHED]", help="Dollars per million tokens, in place of the listed price.")
]
Record = Annotated[str | None, Option(metavar="NAME|DIR", help="Keep the replies and device results there.")]
Strict = Annotated[bool, Option("--strict", help="In a replay, fail with a diff if a prompt has changed.")]
ReplayDevice = Annotated[bool, Option("--replay-device", help="In a replay, take verdicts and timings from it too.")]
Resume = Annotated[str | None, Option(metavar="RUN", help="Go on with a run that was cut short: its id, or 'last'.")]
Unconfined = Annotated[bool, Option("--allow-unconfined", help="Run a model's code even where there is no sandbox.")]


def run(
    pipeline: Annotated[str, Argument(help="A name from the pipeline file.")] = "default",
    file: common.PipelineFile = None,
    model: Model = None,
    price: Price = None,
    record: Record = None,
    strict: Strict = False,
    replay_device: ReplayDevice = False,
    resume: Resume = None,
    allow_unconfined: Unconfined = False,
    as_json: common.Json = False,
) -> None:
    """Run a named pipeline."""

    def prepare(started: float) -> Run:
        from kernelwright.config.loading import load_project, with_options
        from kernelwright.flows.run import Run

        project = load_project(file)
        replay = {"strict": strict or None, "replay_device": replay_device or None}
        options: dict[str, Any] = {"model": {"name": model, "price": price, **replay}}
        options |= {"record": record, "allow_unconfined": allow_unconfined or None}
        chosen = with_options(project.pipeline(pipeline), options)
        return Run.of_command(pipeline, chosen, project.folder, resume, started)

    _carry_out(prepare, as_json)


@with_problem_options(before="record")
def tune(
    source: Annotated[
        list[str], Argument(metavar="KERNEL", help="A kernel file, PyTorch problems, a folder, a glob, or suite:NAME.")
    ],
    inputs: common.Inputs = None,
    kernel: common.KernelName = None,
    param: Annotated[list[str] | None, Option(metavar="KNOB=V1,V2", help="A knob and its values.")] = None,
    restrict: Annotated[list[str] | None, Option(metavar="EXPR", help="What a configuration must meet.")] = None,
    model: Model = None,
    base_url: Annotated[str | None, Option(help="The model's server, if it is not the provider's own.")] = None,
    price: Price = None,
    strategy: Annotated[str | None, Option(help="one_prompt, explicit, autonomous, evolve, or module:Class.")] = None,
    testing: Annotated[list[str] | None, Option(help="naive, edge_cases, or module:Class.")] = None,
    search: Annotated[str | None, Option(help="guided, brute_force, or a Kernel Tuner strategy.")] = None,
    max_configs: Annotated[int | None, Option(help="Configurations per sweep.")] = None,
    rewrites: Annotated[
        int | None, Option(help="The strategy's model calls. The plan of autonomous takes one, so 3 gives 2 rewrites.")
    ] = None,
    max_calls: Annotated[int | None, Option(help="Model calls in all.")] = None,
    max_tokens: Annotated[int | None, Option(help="Tokens in all.")] = None,
    max_dollars: Annotated[float | None, Option(help="What the model may cost.")] = None,
    max_seconds: Annotated[float | None, Option(help="When to be done, with the best so far confirmed.")] = None,
    warm_start: Annotated[list[Path] | None, Option(metavar="CACHE", help="A Kernel Tuner cache or T4 file.")] = None,
    cache: Annotated[str | None, Option(metavar="warm|cold", help="The state of the caches in timing.")] = None,
    metric: Annotated[
        list[str] | None, Option(metavar="NAME=EXPR", help="A figure to report, as in 'GFLOP/s=2*n**3/time/1e6'.")
    ] = None,
    objective: Annotated[str | None, Option(metavar="NAME", help="The metric to tune for, in place of time.")] = None,
    higher_is_better: Annotated[
        bool | None, Option("--higher-is-better/--lower-is-better", help="For the objective, if that is not plain.")
    ] = None,
    record: Record = None,
    strict: Strict = False,
    replay_device: ReplayDevice = False,
    resume: Resume = None,
    allow_unconfined: Unconfined = False,
    as_json: common.Json = False,
    **problem: Any,
) -> None:
    """Test, tune and rewrite a kernel or a PyTorch module, or a whole set of them."""

    def prepare(started: float) -> Run:
        from kernelwright.config.loading import knobs_from, pipeline_from_options, with_options
        from kernelwright.flows.run import Run

        # The shell may have expanded a glob of problems. More files of C are more likely meant for --source.
        if len(source) > 1 and not all(name.endswith(".py") for name in source):
            raise InputError(
                f"tune takes one kernel, and got {len(source)}: {source[0]}, {source[1]}.",
                "For a set, give its folder or quote its glob. Name each file to link with its own --source.",
            )
        entry: dict[str, Any] = {
            "inputs": inputs,
            "kernel": kernel,
            "knobs": knobs_from(param or [], "--param"),
        }
        entry |= {"restrictions": restrict, "cache": cache, **problem}
        entry |= {"metrics": metric, "objective": objective, "objective_higher_is_better": higher_is_better}
        budget: dict[str, Any] = {
            "rewrites": rewrites,
            "max_configs": max_configs,
            "calls": max_calls,
            "tokens": max_tokens,
        }
        budget |= {"dollars": max_dollars, "seconds": max_seconds}
        kernels = [entry | {"source": name, "warm_start": warm_start} for name in source]
        options: dict[str, Any] = {"kernels": kernels, "budget": budget, "search": search}
        options |= {"strategy": strategy, "testing": testing, "record": record, "allow_unconfined": allow_unconfined}
        replay = {"strict": strict or None, "replay_device": replay_device or None}
        chosen = with_options(
            pipeline_from_options(options), {"model": {"name": model, "base_url": base_url, "price": price, **replay}}
        )
        return Run.of_command("tune", chosen, Path(), resume, started)

    _carry_out(prepare, as_json)


def _carry_out(prepare: Callable[[float], Run], as_json: bool) -> None:
    started = time.monotonic()
    from kernelwright.cli.progress import live_progress, printable
    from kernelwright.tracking.courier import courier

    with common.reporting_errors(as_json, results=[]), courier(), live_progress():
        from kernelwright.flows.launch import launch

        try:
            ended, tracking_uri = launch(lambda: prepare(started))
        except KeyboardInterrupt as interrupt:
            print("Stopped.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
            raise typer.Exit(130) from None
    from kernelwright.flows.run import scoreboard_of

    outcomes, scoreboard = ended.outcomes, scoreboard_of(ended.pipeline, ended.outcomes)
    results = [outcome.result for outcome in outcomes]
    if as_json:
        rows = [{**row.pop("result"), **row} for row in map(asdict, outcomes)]
        scores = {"scores": scoreboard.figures(), "mlflow_run_id": ended.mlflow_run_id} if scoreboard else {}
        common.print_json({"tracking_uri": tracking_uri, "results": rows, **scores})
    elif any(result.run_id for result in results):
        from kernelwright.cli.results import print_results

        print_results(outcomes, tracking_uri, scoreboard)
    for error in dict.fromkeys(result.error for result in results if result.error):
        names = [result.kernel for result in results if result.error == error]
        about = f"{', '.join(names)}: " if len(names) < len(results) else ""
        print(printable(f"Error: {about}{error}"), file=sys.stderr)
    raise typer.Exit(max(result.exit_status for result in results))
