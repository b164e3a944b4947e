"""Runs a policy on each benchmark in turn, and writes a row as each run ends."""

from __future__ import annotations

import hashlib
import logging
import os
import random
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kernelwright.common.disk import disk_error, disk_errors
from kernelwright.common.files import home
from kernelwright.common.locks import locked
from kernelwright.errors import InputError, KernelwrightError
from kernelwright.leaderboard.checkpoint import Checkpoints
from kernelwright.leaderboard.contest import Contest
from kernelwright.leaderboard.progress import showing_progress
from kernelwright.leaderboard.results import Plan, Row, append_result, read_results, write_results

log = logging.getLogger(__name__)

Policy = Callable[[Any], object]
KEPT = "The rows so far are kept: add --resume to go on from them."


@dataclass(frozen=True)
class Evaluation:
    """One policy's runs on a dataset."""

    contest: Contest
    policy: Policy
    plan: Plan
    results: Path

    def run(self, max_benchmarks: int, resume: bool) -> list[Row]:
        names = list(self.contest.dataset.files)[: max_benchmarks or None]
        for name in names:
            self.contest.prepare(name)
        key = f"evaluation-{hashlib.sha256(os.fsencode(self.results.resolve())).hexdigest()[:16]}"
        with locked(key):
            rows = self._begin(resume)
            checkpoints = Checkpoints(self.policy, home("leaderboard", key))
            checkpoints.restore(rows)
            done = {(row.name, row.run) for row in rows}
            left = [(name, run) for name in names for run in range(1, self.plan.runs + 1) if (name, run) not in done]
            with showing_progress(rows, len(rows) + len(left)) as update:
                for name, run in left:
                    rows.append(self._run(name, run))
                    checkpoints.save(rows)
                    with disk_errors(self.results):
                        append_result(self.results, rows[-1])
                    update()
        return rows

    def _begin(self, resume: bool) -> list[Row]:
        path, rows = self.results, []
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file.", "Give --leaderboard_results a file's name.")
        if path.exists() and path.stat().st_size:
            if resume:
                rows = read_results(path)
                self._require_same_plan(rows)
            else:
                spare = next(spare for n in range(1, sys.maxsize) if not (spare := Path(f"{path}.{n}")).exists())
                log.warning("%s exists, so it is now %s. Use --resume to add to a file.", path, path.rename(spare))
        write_results(path, rows)
        return rows

    def _require_same_plan(self, rows: list[Row]) -> None:
        for row in rows:
            if row.plan != self.plan or row.name not in self.contest.dataset.files:
                terms = row.plan.terms
                raise InputError(
                    f"{self.results} is from another evaluation: {terms.environment}, {terms.setting}, "
                    f"--n={row.plan.runs}, --seed={row.plan.seed}, and the dataset {row.location} ({terms.digest}).",
                    "Resume with the same flags and dataset, or give --leaderboard_results another file.",
                )

    def _run(self, name: str, run: int) -> Row:
        # A run's seed depends on no other run, so resuming changes nothing.
        seed = int.from_bytes(hashlib.sha256(ascii((self.plan.seed, name, run)).encode()).digest()[:4])
        env = self.contest.start(name, seed)
        env.pin()
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (policies draw from it)
        started = time.perf_counter()
        try:
            self.policy(env)
        except (Exception, SystemExit) as error:
            log.debug("The policy failed on %s.", env.benchmark, exc_info=True)
            raise _blamed(disk_error(error) or error, f"{env.benchmark}, run {run}") from None
        walltime = time.perf_counter() - started
        log.debug("%s, run %d: reward %r in %.3f s", env.benchmark, run, env.episode_reward, walltime)
        location = self.contest.dataset.location
        return Row(env.benchmark, env.episode_reward, walltime, env.commandline(), self.plan, location, run)


def _blamed(error: BaseException, run: str) -> KernelwrightError:
    ours = str(Path(__file__).parent.parent) + os.sep
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    in_script = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f", at {in_script[-1].filename}:{in_script[-1].lineno}" if in_script else ""
    if isinstance(error, KernelwrightError):
        error.message, error.hint = f"On {run}{place}: {error.message}", f"{error.hint}\n{KEPT}".strip()
        return error
    return KernelwrightError(
        f"The policy raised {type(error).__name__} on {run}{place}: {error}",
        f"The log file has the traceback. {KEPT}",
    )
