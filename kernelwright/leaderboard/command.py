"""The command that a policy's script becomes."""

from __future__ import annotations

import argparse
import inspect
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from kernelwright.common.disk import cannot_write, disk_errors, exiting_on_a_full_disk
from kernelwright.common.limits import require_sound_limits
from kernelwright.errors import InputError, KernelwrightError
from kernelwright.leaderboard.contest import Contest
from kernelwright.leaderboard.dataset import DatasetKind
from kernelwright.leaderboard.flags import parse_flags
from kernelwright.leaderboard.harness import KEPT, Evaluation, Policy
from kernelwright.leaderboard.results import Plan
from kernelwright.leaderboard.scores import geometric_mean
from kernelwright.leaderboard.validation import faults
from kernelwright.sandbox.policy import UNCONFINED_WARNING, confinement

log = logging.getLogger(__name__)

_INTERRUPTED = 130


def run_command(
    policy: Policy,
    environment: str,
    kind: DatasetKind,
    open_contest: Callable[[argparse.Namespace], Contest],
    budget: int | None = None,
) -> NoReturn:
    flags = parse_flags(environment, kind, budget)
    results: Path = flags.leaderboard_results
    with exiting_on_errors():
        if inspect.isclass(policy) or not callable(policy):
            raise InputError(
                f"{policy!r} is not a policy.", "Give a function, or an instance of a class with __call__."
            )
        if results.resolve() == flags.leaderboard_logfile.resolve():
            raise InputError(f"The results and the log are both {results}.", "Give them different files.")
        with _logging_to(flags.leaderboard_logfile):
            if confinement() == "none":
                log.warning(UNCONFINED_WARNING)
            contest = open_contest(flags)
            plan = Plan(contest.terms, flags.seed, flags.n)
            log.info("Evaluating on %s (%s). Rows go to %s.", contest.dataset.name, plan.terms.setting, results)
            rows = Evaluation(contest, policy, plan, results).run(flags.max_benchmarks, flags.resume)
            if flags.validate and (found := faults(contest, rows)):
                raise KernelwrightError(f"{len(found)} of {len(rows)} rows fail validation.", "\n".join(found))
        checked, mean = "validated" if flags.validate else "not validated", geometric_mean(row.reward for row in rows)
        print(f"Geometric mean reward {mean:.4f} over {len(rows)} runs, {checked}.")
    sys.exit(0)


@contextmanager
def exiting_on_errors() -> Iterator[None]:
    try:
        with exiting_on_a_full_disk():
            require_sound_limits()
            yield
    except KeyboardInterrupt:
        print(f"Interrupted. {KEPT}", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    except (KernelwrightError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", InputError.exit_status))


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    """Everything goes to the file, and what the user should see goes to stderr too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file, screen = _LogFile(path, encoding="utf-8", errors="replace"), logging.StreamHandler()
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    screen.setLevel(logging.INFO)
    logger = logging.getLogger("kernelwright.leaderboard")
    before = logger.level, logger.handlers, logger.propagate
    logger.setLevel(logging.DEBUG)
    logger.handlers, logger.propagate = [file, screen], False
    try:
        yield
    finally:
        logger.setLevel(before[0])
        logger.handlers, logger.propagate = before[1:]
        with disk_errors(path):
            file.close()


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """The default prints a traceback for each line that a full disk refuses."""
        if isinstance(error := sys.exception(), OSError):
            raise cannot_write(Path(self.baseFilename), error)
        super().handleError(record)
