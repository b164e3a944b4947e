"""Has a model rewrite a sweep's best configuration, through the ordinary job and its gate."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelwright.api.job import Authors, Job, with_spending
from kernelwright.errors import InputError, KernelwrightError
from kernelwright.kernel.results import ORIGINAL, Result
from kernelwright.models.exchange import Model
from kernelwright.models.prices import read_price
from kernelwright.models.recorder import Recorder
from kernelwright.models.registry import ModelSettings, open_model
from kernelwright.strategies import registry
from kernelwright.tracking.gathering import with_findings
from kernelwright.tracking.record import Record
from kernelwright.tracking.wording import gain_of
from kernelwright.tuner.bench.values import CannotRunError
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.errors import ArgumentError
from kernelwright.tuner.problem import problem_of, script_of
from kernelwright.tuner.rows import ERROR, Row, say, winner_of
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.tournament import Tournament
from kernelwright.workbench.tunable import TunableKernel


def open_author(model: Any, given: Mapping[str, Any], price: Sequence[float] | None) -> Model | None:
    if model in (None, "none"):
        return None
    if given["simulation_mode"]:
        raise ArgumentError("A rewrite has to be run, so `model` cannot go with `simulation_mode`.")
    from langchain_core.language_models import BaseChatModel

    from kernelwright.models.chat import as_model
    from kernelwright.strategies.stages import require_sandbox

    if not isinstance(model, str | BaseChatModel):
        raise ArgumentError("model should be a name, such as 'openai:gpt-5', or a LangChain chat model.")
    if not isinstance(model, str) or ModelSettings(model).writes_foreign_code:
        require_sandbox(allow_unconfined=False)
    rates = None if price is None else read_price(price)
    return open_model(ModelSettings(model, price=rates)) if isinstance(model, str) else as_model(model, rates)


def rewrite(call: TuningCall, results: Sequence[Row], env: Mapping[str, Any], model: Model, folder: Path) -> Record:
    """The speedup is over the best row. If the job cannot be done, its result has failed and says why."""
    recorder, started = Recorder(model, folder.parent), time.time()
    try:
        # Where nothing is timed there is no best, and any right configuration serves as the original.
        start = winner_of(env) or next((row for row in results if ERROR not in row), None)
        if start is None or ERROR in start:
            raise InputError("No configuration ran, so there is nothing to rewrite.")
        record = _run_job(call, call.configuration_of(start), recorder, folder)
    except KernelwrightError as error:
        record = Record(Result(call.name, "failed", error=str(error), exit_status=error.exit_status), 0, 0)
    except CannotRunError as error:
        record = Record(Result(call.name, "failed", error=f"The gate cannot run {error}.", exit_status=2), 0, 0)
    exchanges = tuple(recorder.exchanges)
    result = with_spending(record.result, exchanges)
    if result.error or not call.quiet:
        say(_summary(result))
        for warning in result.warnings if result.status == "improved" or result.right_rewrites else ():
            say(warning)
    return replace(record, result=result, started=started, ended=time.time(), exchanges=exchanges)


def _run_job(call: TuningCall, configuration: Row, model: Model, folder: Path) -> Record:
    testing = [registry.testing_strategy(registry.DEFAULT_TESTING)]
    strategy = registry.tuning_strategy(registry.DEFAULT_TUNING)
    authors = Authors(model, testing, model, strategy, registry.DEFAULT_REWRITES)
    problem = problem_of(call, configuration, folder)
    with LocalWorkbench(problem, folder) as workbench, tempfile.TemporaryDirectory() as arrays:
        tournament = Tournament(workbench)
        test = script_of(call, configuration, workbench.kernel.signature, Path(arrays))
        job = Job(call.name, folder, test, authors, knobs_are_listed=True)
        result = job.run(TunableKernel.of(tournament, workbench.arrays))
        return with_findings(Record(result, 0, 0), tournament)


def _summary(result: Result) -> str:
    if result.error:
        return f"The kernel was not rewritten. {result.error}"
    if result.status == "improved" and result.best_candidate != ORIGINAL:
        return f"A rewrite is {gain_of(result)} as fast as the best configuration: {result.best_source}"
    if result.right_rewrites:
        return f"Rewrites that are right, but not timed: {', '.join(one.source for one in result.right_rewrites)}"
    return f"No rewrite beat the best configuration. {result.unchanged_detail or ''}".rstrip()
