"""What a strategy of Kernel Tuner's calls a runner, in front of our bench."""

from __future__ import annotations

import logging
import math
import os
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Any
from weakref import WeakKeyDictionary

from kernel_tuner import util

from kernelwright.tuner import rows
from kernelwright.tuner.bench.bench import Bench
from kernelwright.tuner.bench.values import Instance, Outcome
from kernelwright.tuner.cache import CacheFile
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.errors import UserCodeError, described
from kernelwright.tuner.instances import instance_of, threads_per_block
from kernelwright.tuner.notices import Notices
from kernelwright.tuner.rows import ERROR, Row, key_of

log = logging.getLogger(__name__)

_PREPARED_AT_ONCE = 256
"""Enough to keep every compiler busy, without holding the sources of a whole space."""


class Runner:
    """Turns configurations into rows. Each is measured once, printed and stored; a batch is built in parallel."""

    simulation_mode = False

    def __init__(self, call: TuningCall, bench: Bench, cache: CacheFile | None) -> None:
        self.dev, self.units, self.quiet = bench, bench.units, call.quiet
        self.known: dict[str, Row] = dict(cache.earlier) if cache else {}
        self.notices = Notices(call)
        self._call, self._cache = call, cache
        self._configurations: WeakKeyDictionary[Instance, Row] = WeakKeyDictionary()
        self._derived: dict[str, Row] = {}
        self._strategy_seconds, self._last_run = 0.0, time.perf_counter()

    def add_strategy_time(self, seconds: float) -> None:
        self._strategy_seconds += seconds

    def available_parallelism(self) -> int:
        return len(os.sched_getaffinity(0))

    def get_device_info(self) -> Bench:
        return self.dev

    def get_environment(self, tuning_options: Any) -> dict[str, Any]:
        return dict(self.dev.environment)

    def run(self, parameter_space: Iterable[Sequence[Any]], tuning_options: Any) -> list[Row | None]:
        """None stands for a configuration that the budget did not reach. As there, a known one costs budget too."""
        asked, budget = list(parameter_space), tuning_options.budget
        affordable = asked[: min(len(asked), budget.get_evaluations_remaining())]
        configurations = [dict(zip(self._call.tune_params, values, strict=True)) for values in affordable]
        new = {key_of(c.values()): c for c in configurations if key_of(c.values()) not in self.known}
        done: list[Row] = []
        with closing(self._outcomes(list(new.values()), budget)) as outcomes:
            for configuration in configurations:
                if budget.is_done():
                    break
                budget.add_evaluations(1)
                if earlier := self.known.get(key_of(configuration.values())):
                    done.append(self._repeated(configuration, earlier))
                else:
                    done.append(self._recorded(configuration, next(outcomes)))
                    rows.print_row(self._call, done[-1], self.units)
        self._share_overhead(done)
        return [*done, *[None] * (len(asked) - len(done))]

    def confirm(self, results: Sequence[Row]) -> dict[str, Any] | None:
        """Has the leaders timed again, and gives their rows the new times. Says how the first two compare."""
        if not rows.is_ranked_by_time(self._call, results) or (final := self.dev.final()) is None:
            return None
        again = {}
        for instance, outcome in final.outcomes.items():
            configuration = self._configurations[instance]
            again[key_of(configuration.values())] = dict(self._recorded(configuration, outcome))
        for row in results:
            if newer := again.get(key_of(self._call.configuration_of(row).values())):
                kept = {name: value for name, value in row.items() if name in rows.SPENT}
                row.clear()
                row.update(newer | kept)
        if final.runner_up is None:
            return None
        return {
            "winner": self._configurations[final.winner],
            "runner_up": self._configurations[final.runner_up],
            "ratio": final.ratio,
            "interval": final.interval,
            "confirmed": final.is_confirmed,
        }

    def _outcomes(self, configurations: list[Row], budget: Any) -> Generator[Outcome | None, None, None]:
        """None for a block that is too large. All before a configuration that cannot be prepared are measured."""
        done, started = 0, time.perf_counter()
        while done < len(configurations):
            count = _PREPARED_AT_ONCE
            if budget.time_limit:  # or else it could all go on builds that are never run
                fitting = done * budget.get_time_remaining().total_seconds() / (time.perf_counter() - started)
                count = min(count, max(self.available_parallelism(), int(fitting / 2)))
            instances: list[Instance | None] = []
            try:
                for configuration in configurations[done : done + count]:
                    instances.append(self._instance(configuration))
            except UserCodeError:
                yield from self._measured(instances)
                raise
            yield from self._measured(instances)
            done += count

    def _instance(self, configuration: Row) -> Instance | None:
        if threads_per_block(self._call, configuration) > self.dev.max_threads:
            return None
        instance = instance_of(self._call, configuration, self._derived.setdefault(key_of(configuration.values()), {}))
        self._configurations[instance] = configuration
        return instance

    def _measured(self, instances: list[Instance | None]) -> Generator[Outcome | None, None, None]:
        with closing(self.dev.measure([instance for instance in instances if instance])) as outcomes:
            for instance in instances:
                if instance is None:
                    yield None
                    continue
                try:
                    yield next(outcomes)
                except UserCodeError as error:  # of `verify`, which is not told the configuration
                    raise UserCodeError(error.what, error.error, self._configurations[instance]) from error.error

    def _recorded(self, configuration: Row, outcome: Outcome | None) -> Row:
        key = key_of(configuration.values())
        row = configuration | self._derived.get(key, {}) | rows.results_of(outcome)
        log.debug("%s: %s", described(configuration), outcome)
        other = outcome and outcome.disagrees_with
        self.notices.tell(configuration, outcome, self._configurations[other] if other else None)
        try:
            self._complete(row)
        finally:  # a metric can be mended, and is then computed from the stored time
            self.known[key] = row
            if self._cache:
                self._cache.store(key, row)
        return row

    def _repeated(self, configuration: Row, earlier: Row) -> Row:
        row: Row = util.copy_without_benchmark_timings(configuration | earlier | configuration)
        if self._cache and key_of(configuration.values()) in self._cache.earlier:
            self.notices.tell_of_cached(row)
        self._complete(row)
        return row

    def _complete(self, row: Row) -> None:
        if ERROR not in row:
            for name, metric in self._call.metrics.items():
                try:
                    row[name] = metric(row)
                except UserCodeError as error:
                    if self.dev.can_time or not isinstance(error.error, ValueError | ArithmeticError):
                        raise
                    row[name] = math.nan  # it needs a time
            rows.require_objectives(self._call, row)
        row["timestamp"] = str(datetime.now(UTC))

    def _share_overhead(self, done: list[Row]) -> None:
        if not done:
            return
        now, strategy_ms = time.perf_counter(), 1e3 * self._strategy_seconds
        working_ms = sum(row["compile_time"] + row["verification_time"] + row["benchmark_time"] for row in done)
        framework_ms = max(1e3 * (now - self._last_run) - strategy_ms - working_ms, 0)
        self._strategy_seconds, self._last_run = 0.0, now
        for row in done:
            row.update(strategy_time=strategy_ms / len(done), framework_time=framework_ms / len(done))
