"""The whole job as one call, with no Prefect and no MLflow."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langchain_core.language_models import BaseChatModel

from kernelwright.api.job import Authors, Job, with_spending
from kernelwright.common.disk import disk_errors
from kernelwright.common.files import home, safe_name
from kernelwright.common.limits import require_sound_limits
from kernelwright.kernel.knobs import Configuration
from kernelwright.kernel.results import Result, Trial
from kernelwright.models.chat import as_model
from kernelwright.models.prices import read_price
from kernelwright.models.recorder import Recorder
from kernelwright.strategies import registry
from kernelwright.strategies.stages import require_sandbox
from kernelwright.strategies.testing.base import BaseTestingStrategy
from kernelwright.strategies.testing.naive import NaiveLLMTester
from kernelwright.strategies.tuning.base import BaseTuningStrategy
from kernelwright.workbench.tunable import KernelTest, TunableKernel


class Transformed(NamedTuple):
    """What `make_kernel_tunable` gives."""

    kernel: TunableKernel
    best_params: Configuration
    history: list[Trial]


class LLMKernelTransformer:
    """Has a model test and rewrite a kernel, and keeps the fastest that is right."""

    def __init__(
        self,
        kernel_code: str,
        llm: BaseChatModel,
        tuning_strategy: BaseTuningStrategy | None = None,
        tests: Sequence[KernelTest] | None = None,
        testing_strategies: Sequence[BaseTestingStrategy] | None = None,
        *,
        rewrites: int = registry.DEFAULT_REWRITES,
        allow_unconfined: bool = False,
        metrics: Mapping[str, str] | None = None,
        objective: str | None = None,
        objective_higher_is_better: bool | None = None,
        price: Sequence[float] | None = None,
    ) -> None:
        """The first of `tests` sets the timed size. With none, the naive strategy writes one.

        `rewrites` counts the strategy's model calls, and the plan of the default one takes the first.
        `price` is in dollars per million tokens: input, output, and optionally cached input.
        """
        require_sound_limits()
        self._tunable = functools.partial(
            TunableKernel, metrics=metrics, objective=objective, objective_higher_is_better=objective_higher_is_better
        )
        self._code, self._tests = kernel_code, tests or ()
        self._llm, self._price = llm, None if price is None else read_price(price)
        self._rewrites, self._allow_unconfined = rewrites, allow_unconfined
        if testing_strategies is None:
            testing_strategies = [] if tests else [NaiveLLMTester()]
        self._testers = testing_strategies
        self._strategy = tuning_strategy or registry.tuning_strategy(registry.DEFAULT_TUNING)
        self.result: Result | None = None
        """The speedup, its interval, the cost and any warnings, once the job is done."""

    @disk_errors()
    def make_kernel_tunable(self) -> Transformed:
        """The best kernel, with the winning values as its defaults; those values; and every trial."""
        require_sandbox(self._allow_unconfined)
        kernel = self._tunable(self._code)
        tournament = kernel.tournament
        for test in self._tests:
            kernel.use(test)
        folder = home("library", safe_name(kernel.name))
        model = Recorder(as_model(self._llm, self._price), folder.parent)
        authors = Authors(model, self._testers, model, self._strategy, self._rewrites)
        self.result = with_spending(Job(kernel.name, folder, authors=authors).run(kernel), model.exchanges)
        best = kernel.rewritten(tournament.best_code)
        return Transformed(best, self.result.best_params, list(tournament.trials.values()))
