"""The command line. Commands import what they need when they run, so that `--help` is quick."""

from __future__ import annotations

import atexit
import gc
import io
import logging
import os
import sys

import typer

from kernelwright.cli import apply, check, compare, doctor, init, leaderboard, tune, up
from kernelwright.common.disk import exiting_on_a_full_disk

app = typer.Typer(
    help="A kernel goes in, a checked and faster one comes out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(tune.run)
app.command()(tune.tune)
app.command()(check.check)
app.command()(apply.apply)
app.command()(init.init)
app.command()(up.up)
app.command()(up.worker)
app.command()(compare.compare)
app.command()(doctor.doctor)
app.command()(leaderboard.leaderboard)


def main() -> None:
    # Nothing here needs BLAS threads, and idle ones spin on the cores that we time on.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # importing Prefect and MLflow makes millions of objects, and no garbage
    atexit.register(gc.freeze)  # nor need they be collected on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII locale must not cost a finished run its table
    # A log that cannot be written is no news of its own, and MLflow raises each database error that it logs.
    logging.raiseExceptions = False
    logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)
    with exiting_on_a_full_disk():
        app(prog_name="kernelwright")
