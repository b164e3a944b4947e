"""`kernelwright up` and `kernelwright worker`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from typer import Argument, Option

from kernelwright.cli import common, options


def up(
    file: common.PipelineFile = None,
    prefect_port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 4200,
    mlflow_port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 5000,
    host: Annotated[str, Option(help="Where to listen. Beyond loopback, set KERNELWRIGHT_PASSWORD.")] = "127.0.0.1",
) -> None:
    """Start Prefect and MLflow, and serve every pipeline with its schedule."""
    stdout = sys.stdout

    def ready(prefect: str, mlflow: str) -> None:
        lines = [f"Prefect: {prefect}", f"MLflow:  {mlflow}", f"Serving {project.path}. Ctrl-C stops it all."]
        print("\n".join(lines), file=stdout, flush=True)

    with _until_stopped():
        from kernelwright.config.loading import load_project
        from kernelwright.service import up as service

        project = load_project(file)
        service.up(project, host, prefect_port, mlflow_port, ready)


def worker(
    pool: Annotated[str, Argument(help="A pipeline's `pool`; for `auto`, that is cpu, opencl or cuda.")],
    file: common.PipelineFile = None,
    device: options.Device = None,
) -> None:
    """Tune a work pool's kernels on one of this machine's devices."""
    stdout = sys.stdout
    with _until_stopped():
        from kernelwright.config.loading import load_project
        from kernelwright.service import up as service

        service.worker(
            load_project(file), pool, device, lambda: print(f"Serving the pool {pool}.", file=stdout, flush=True)
        )


@contextmanager
def _until_stopped() -> Iterator[None]:
    from kernelwright.cli.progress import live_progress

    with common.reporting_errors(as_json=False), live_progress(may_idle=True), suppress(KeyboardInterrupt):
        yield
