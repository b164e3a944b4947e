"""Runs a pipeline from this process, with the servers that it needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from kernelwright.common.disk import DiskError, require_room, scratch_root
from kernelwright.common.files import home
from kernelwright.common.redaction import redact
from kernelwright.errors import KernelwrightError
from kernelwright.flows.server import starting_prefect

if TYPE_CHECKING:
    from kernelwright.flows.run import Run


def launch(prepare: Callable[[], Run]) -> tuple[Run, str]:
    """The run as it ended, and where MLflow keeps it. The server starts while `prepare` tries the input."""
    with starting_prefect() as connected:
        import httpx

        from kernelwright.flows.run import Outcome
        from kernelwright.kernel.results import Result
        from kernelwright.tracking.store import brief, tracking_uri

        run = prepare()
        if len(run.refused) == len(run.kernels):  # no server need be waited for to say so
            failures = [Result(n, "failed", error=str(e), exit_status=e.exit_status) for n, e in run.refused.items()]
            run.outcomes += map(Outcome, failures)
            return run, redact(tracking_uri())
        try:
            from kernelwright.flows.dead_runs import run_watched
            from kernelwright.flows.pipeline import pipeline_flow

            with connected():
                why = run_watched(pipeline_flow, run).message or ""
        except httpx.HTTPError as error:
            why = f"the Prefect server failed. {brief(error)}"
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"To go on, repeat the command with --resume {run.id}")
            raise
    if len(run.outcomes) < len(run.kernels):
        raise _ended_early(why, run.id)
    return run, redact(tracking_uri())


def _ended_early(why: str, run_id: str) -> KernelwrightError:
    """A server whose disk is full says only that it failed."""
    try:
        require_room(home())
        require_room(scratch_root())
    except DiskError as error:
        return DiskError(error.message, f"{error.hint} To go on, add --resume {run_id}.")
    return KernelwrightError(f"The run ended early: {redact(why)}", f"Try --resume {run_id}.")
