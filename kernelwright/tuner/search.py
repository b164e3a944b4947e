"""One call of `tune_kernel`, from its search space to its best configuration."""

from __future__ import annotations

import time
from contextlib import ExitStack, closing
from typing import Any

from kernel_tuner import interface, util

from kernelwright.tuner.bench.bench import Bench
from kernelwright.tuner.cache import CacheFile, has_contents, read_cache
from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.errors import ArgumentError, described
from kernelwright.tuner.instances import instance_of
from kernelwright.tuner.rows import ERROR, Row, best_of, key_of, print_row, say
from kernelwright.tuner.runner import Runner
from kernelwright.tuner.simulation import Simulation
from kernelwright.tuner.space import search_space

_USUAL_MAX_THREADS = 1024


class Environment(dict[str, Any]):
    """Kernel Tuner's `env`, with the same keys."""

    confirmation: dict[str, Any] | None = None
    """How the best compared with the runner-up, when both were timed again."""

    def __missing__(self, key: str) -> Any:
        if key == "best_config":
            raise KeyError("There is no 'best_config': no row has a time. A failed row's '__reason__' says why.")
        raise KeyError(key)


class Search:
    """Raises CannotRunError, before anything is printed or written, if Kernel Tuner's runner is needed."""

    def __init__(self, call: TuningCall, iterations: int | None) -> None:
        """`iterations` is None unless the user chose a number."""
        self._call, self._iterations, self._started = call, iterations, time.perf_counter()

    def run(self) -> tuple[list[Row], Environment]:
        call = self._call
        results, env, units = self._simulate() if call.is_simulated else self._measure()
        best = best_of(call, results)
        if best:
            env["best_config"] = best if len(call.objectives) > 1 else best[0]
        if env.confirmation and env.confirmation["winner"] not in map(call.configuration_of, best):
            env.confirmation = None  # a row of the cache file beats all that were timed now
        if not call.quiet:
            self._print_best(best, units, env.confirmation)
        return results, util.get_total_timings(results, env, 1e3 * (time.perf_counter() - self._started))

    def _simulate(self) -> tuple[list[Row], Environment, dict[str, str]]:
        call = self._call
        if call.cache is None or not call.cache.is_file():
            raise ArgumentError(f"Simulation mode requires an existing cachefile, and `cache` is {call.cache}.")
        contents = read_cache(call.cache, call)
        runner = Simulation(call, contents["device_name"])
        results = self._search(search_space(call, runner.dev.max_threads), runner, contents["cache"])
        return results, Environment(runner.get_environment(None)), runner.units

    def _measure(self) -> tuple[list[Row], Environment, dict[str, str]]:
        call = self._call
        # The bench wants to see a source, and only a configuration that is allowed is sure to have one.
        space = search_space(call, _USUAL_MAX_THREADS)
        with ExitStack() as stack:
            bench = stack.enter_context(closing(self._bench(space)))
            if bench.max_threads != _USUAL_MAX_THREADS:
                space = search_space(call, bench.max_threads)
            if not call.quiet:
                print(f"Using: {bench.name}")
            cache = None
            if not bench.can_time:
                say(
                    "Timing needs a GPU. The virtual GPU only checks configurations: "
                    "each time is nan, none is the best by time, and no cache file is used."
                )
            elif call.cache:
                cache = stack.enter_context(closing(CacheFile(call.cache, call, bench.name)))
            runner = Runner(call, bench, cache)
            results = self._search(space, runner, runner.known, bench.can_time)
            env = Environment(bench.environment)
            env.confirmation = runner.confirm(results)
            if (fatal := runner.notices.fatal) and all(ERROR in row for row in results):
                if cache:  # the fault is likelier in the script than in these
                    cache.forget(fatal)
                raise next(iter(fatal.values()))
            runner.notices.sum_up(results)
            return results, env, bench.units

    def _bench(self, space: Any) -> Bench:
        call = self._call
        needs_all_times = call.cache or call.metrics or call.learns_from_times or self._iterations
        setup = call.setup(
            **call.options(("answer", "atol")),
            verify=call.verify if call.given["verify"] else None,
            iterations=self._iterations,
            least_time_wins=call.least_time_wins,
            may_stop_early=call.least_time_wins and not needs_all_times,
        )
        cached = read_cache(call.cache, call)["cache"] if call.cache and has_contents(call.cache) else {}
        wanted = (values for values in space.list if not cached or key_of(values) not in cached)
        first = min(wanted, key=lambda values: [*map(tuple.index, space.params_values, values)], default=None)
        sample = None if first is None else instance_of(call, dict(zip(call.tune_params, first, strict=True)))
        return Bench(setup, sample)

    def _search(self, space: Any, runner: Any, known: dict[str, Row], can_time: bool = True) -> list[Row]:
        call = self._call
        if call.verbose:
            print(f"Searchspace has {space.size} configurations after restrictions.")
        if not space.size:
            say("The restrictions leave no configuration.")
            return []
        options, strategy = self._tuning_options(space, known), call.strategy
        if call.learns_from_times and not can_time:
            strategy, options.strategy_options = interface.strategy_map["random_sample"], interface.Options(fraction=1)
        return [row for row in strategy.tune(space, runner, options) or () if row]

    def _tuning_options(self, space: Any, known: dict[str, Row]) -> Any:
        """All that a strategy may read of Kernel Tuner's."""
        call = self._call
        options = call.options(interface._tuning_options)
        limits = {
            name: call.strategy_options[name] for name in ("max_fevals", "time_limit") if name in call.strategy_options
        }
        max_fevals, seconds = limits.get("max_fevals"), limits.get("time_limit")
        # The clock starts here, so that opening a sandbox cannot use up a limit that Kernel Tuner would keep.
        budget = util.TuningBudget(seconds, space.size if max_fevals is None else min(max_fevals, space.size))
        options.update(limits, budget=budget, metrics=call.metrics)
        options.update(objective=list(call.objectives), objective_higher_is_better=list(call.objectives.values()))
        # Kernel Tuner sets these as attributes, and leaves the items as they were given.
        options.cache, options.cachefile, options.simulated_time = known, None, 0
        options.restrictions, options.restrictions_unmodified = space._modified_restrictions, call.given["restrictions"]
        options.strategy_options = call.strategy_options if call.strategy_name else call.given["strategy_options"]
        return options

    def _print_best(self, best: list[Row], units: dict[str, str], confirmation: dict[str, Any] | None) -> None:
        names = list(self._call.objectives)
        if not best:
            print("no results to report")
        elif len(names) == 1:
            print(f"\nBEST PERFORMING CONFIGURATION FOR OBJECTIVE {names[0]}:")
        else:
            print(f"\nBEST PERFORMING CONFIGURATIONS FOR OBJECTIVES: {names}:")
        for row in best:
            print_row(self._call, row, units, names)
        if confirmation:
            low, high = confirmation["interval"]
            other, gain = (
                described(confirmation["runner_up"]),
                f"{confirmation['ratio']:.2f}x ({low:.2f} to {high:.2f})",
            )
            if confirmation["confirmed"]:
                say(f"Timed again in turns, the best is {gain} as fast as {other}: confirmed.")
            else:
                say(f"Timed again in turns, the best and {other} cannot be told apart: {gain}.")
