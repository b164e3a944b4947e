"""The job for one kernel, from its tests to its result. The flow and the library both run this."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from kernelwright.api.shipping import shippable
from kernelwright.errors import BudgetError, ModelError, ModelOutageError
from kernelwright.history.defence import Defence
from kernelwright.history.patch import UserFiles
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.python.reading import is_module
from kernelwright.kernel.results import Result
from kernelwright.kernel.test import MutationScore, Test
from kernelwright.models.budget import tokens_of
from kernelwright.models.exchange import Exchange, Model
from kernelwright.strategies.registry import DEFAULT_TESTING, stage_name
from kernelwright.workbench.scores import with_metrics
from kernelwright.workbench.tunable import TunableKernel

if TYPE_CHECKING:
    from kernelwright.strategies.testing.base import BaseTestingStrategy
    from kernelwright.strategies.tuning.base import BaseTuningStrategy

log = logging.getLogger(__name__)

_SCORING_SHARE, _MIN_SCORING_SECONDS = 0.1, 0.5
"""Of the job so far."""


@dataclass(frozen=True)
class Authors:
    """The model as it writes tests and as it writes rewrites, and the strategies that ask it."""

    tester: Model
    testing: Sequence[BaseTestingStrategy]
    rewriter: Model
    strategy: BaseTuningStrategy
    rewrites: int


@dataclass(frozen=True)
class Job:
    """All that may differ from one kernel's job to another's."""

    name: str
    folder: Path
    test: Test | None = None
    """The user's, which sets the timed size."""
    authors: Authors | None = None
    knobs_are_listed: bool = False
    defence: Defence | None = None
    progress: Callable[[float, str], None] = lambda share, step: None
    files: UserFiles | None = None
    """Those to patch."""

    def run(self, kernel: TunableKernel) -> Result:
        tournament, started = kernel.tournament, time.monotonic()
        self._announce(tournament.kernel)
        if self.test:
            tournament.add_test(self.test)
        if _is_module(tournament.kernel):
            tournament.require_a_test()  # its own inputs set the timed size, and not a model's
        self._write_tests(kernel)
        tournament.require_a_test()
        self.progress(0.15, "tuning")
        if not (self.defence and self.defence.enter_champion()):
            tournament.tune_original(self.knobs_are_listed)
        end = self._write_rewrites(kernel)
        outage = end if type(end) in (ModelError, ModelOutageError) else None
        self.progress(0.9, "confirming the best, and scoring the tests")
        result = tournament.finish(self.name, self.folder, end.message if isinstance(end, BudgetError) else None)
        if outage and len(tournament.trials) == 1 and result.status != "improved":
            result = replace(result, unchanged_reason=None, unchanged_detail=None)
            return replace(result, status="failed", error=f"No rewrite could be had. {outage}", exit_status=1)
        if self.defence:
            result = self.defence.settle(result)
        result = with_metrics(result, tournament.trials)
        result = shippable(result, tournament, self.files)
        seconds = max(_MIN_SCORING_SECONDS, _SCORING_SHARE * (time.monotonic() - started))
        return _with_score(result, tournament.score_tests(seconds))

    def _announce(self, kernel: Kernel) -> None:
        """What can be known of the model's part before anything is paid for."""
        if self.authors and self.authors.rewrites:
            from kernelwright.strategies.prompting import require_room_for

            require_room_for(kernel)
            if spending := self.authors.strategy._spending(self.authors.rewrites):
                log.info("%s", spending)

    def _write_tests(self, kernel: TunableKernel) -> None:
        if self.authors:
            from kernelwright.strategies.stages import write_tests  # LangGraph is slow to import

            testing = self.authors.testing
            if _is_module(kernel.tournament.kernel):  # the gate varies its own inputs, which is all that this would add
                testing = [strategy for strategy in testing if stage_name(strategy) != DEFAULT_TESTING]
            write_tests(kernel, self.name, self.authors.tester, testing)

    def _write_rewrites(self, kernel: TunableKernel) -> Exception | None:
        """Gives the error that ended the strategy early, if one did."""
        if (authors := self.authors) is None:
            return None
        from kernelwright.strategies.stages import write_rewrites

        return write_rewrites(kernel, self.name, authors.rewriter, authors.strategy, authors.rewrites)


def with_spending(result: Result, exchanges: Sequence[Exchange]) -> Result:
    """A replay costs nothing, and one unknown price makes the sum unknown."""
    costs = [exchange.reply.dollars for exchange in exchanges if not exchange.reply.replayed]
    return replace(
        result,
        replayed=any(exchange.reply.replayed for exchange in exchanges),
        model_calls=len(exchanges),
        tokens=sum(map(tokens_of, exchanges)),
        dollars=None if None in costs else sum(cost or 0.0 for cost in costs),
    )


def _is_module(kernel: Kernel) -> bool:
    return kernel.source.is_python and is_module(kernel)


def _with_score(result: Result, score: MutationScore) -> Result:
    if not score.total:
        return result
    result = replace(result, mutation_score=score.fraction)
    if score.fraction >= MutationScore.LOW:
        return result
    weak = (
        f"The tests caught only {score.caught} of {score.total} deliberate mistakes in the original, "
        f"so they may pass a wrong kernel. One that survived: {score.survivors[0]}"
    )
    return replace(result, warnings=(*result.warnings, weak))
