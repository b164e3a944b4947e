"""Our only contact with Kernel Tuner's internals: its search spaces and strategies, on our runner."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from kernelwright.errors import KnobError, suggest
from kernelwright.kernel.knobs import Configuration, Knob
from kernelwright.kernel.results import Measurement

Measure = Callable[[Sequence[Configuration]], list[Measurement]]
_NO_THREAD_LIMIT = 2**62
_IDLE_REQUESTS = 10_000
"""A strategy that asks this often for what it already knows has converged."""


def require_search(name: str) -> None:
    from kernel_tuner.interface import strategy_map

    if name not in strategy_map:
        raise KnobError(f"Unknown search '{name}'.", suggest(name, strategy_map))


class Space:
    """The configurations that the restrictions allow."""

    def __init__(self, knobs: Sequence[Knob], allowed: Callable[[Configuration], bool] | None) -> None:
        from kernel_tuner.searchspace import Searchspace

        self._knobs = knobs
        # Kernel Tuner evaluates text and reserves names such as `time`, so it sees neither names nor
        # words of ours: a knob is k0, k1..., and a value that is not a number is its position.
        self._coded = {f"k{n}": _coded(knob) for n, knob in enumerate(knobs)}
        self._decoders = [
            dict(zip(coded, k.values, strict=True)) for coded, k in zip(self._coded.values(), knobs, strict=True)
        ]

        def restriction(*coded: Any) -> bool:
            row = [coded[0][name] for name in self._coded] if isinstance(coded[0], dict) else coded
            return allowed is None or allowed(self._decode(row))

        self._space = Searchspace(self._coded, [restriction] if allowed else None, _NO_THREAD_LIMIT)
        self.size: int = self._space.size

    def configurations(self) -> list[Configuration]:
        return [self._decode(row) for row in self._space.sorted_list()]

    def search(self, name: str, budget: int, measure: Measure) -> None:
        """Lets one of Kernel Tuner's strategies choose up to `budget` distinct configurations."""
        from kernel_tuner import util
        from kernel_tuner.interface import Options, strategy_map

        require_search(name)
        budget = min(budget, self.size)
        options = Options(
            tune_params=self._coded,
            strategy=name,
            strategy_options=Options({} if name == "brute_force" else {"max_fevals": budget}),
            max_fevals=budget,
            budget=util.TuningBudget(None, budget),
            objective=["time"],
            objective_higher_is_better=[False],
            restrictions=self._space.restrictions,
            restrictions_unmodified=self._space.restrictions or None,
            cache={},
            verbose=False,
            simulation_mode=False,
            seed=None,
        )
        runner = _Runner(list(self._coded), lambda rows: measure([self._decode(row) for row in rows]))
        try:
            with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
                warnings.simplefilter("ignore")
                strategy_map[name].tune(self._space, runner, options)
        except util.StopCriterionReached:
            pass
        except ImportError as error:
            raise KnobError(f"The search '{name}' needs a package that is not installed: {error}") from None

    def _decode(self, row: Iterable[Any]) -> Configuration:
        return {k.name: decoder[value] for k, decoder, value in zip(self._knobs, self._decoders, row, strict=True)}


def _coded(knob: Knob) -> list[Any]:
    return list(knob.values if all(isinstance(v, int) for v in knob.values) else range(len(knob.values)))


class _Runner:
    """What a Kernel Tuner strategy needs of a runner. Only a new configuration costs budget."""

    dev = SimpleNamespace(max_threads=_NO_THREAD_LIMIT)

    def __init__(self, names: list[str], measure: Callable[[list[tuple[Any, ...]]], list[Measurement]]) -> None:
        self._names, self._measure = names, measure
        self._known: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._idle = 0

    def add_strategy_time(self, seconds: float) -> None:
        """Kernel Tuner's accounting of its own time, which we do not use."""

    def run(self, parameter_space: Iterable[Sequence[Any]], options: Any) -> list[dict[str, Any] | None]:
        from kernel_tuner import util

        rows = [tuple(row) for row in parameter_space]
        new = [row for row in dict.fromkeys(rows) if row not in self._known]
        new = new[: options.budget.get_evaluations_remaining()]
        self._idle = 0 if new else self._idle + 1
        if self._idle > _IDLE_REQUESTS:
            raise util.StopCriterionReached("converged")
        options.budget.add_evaluations(len(new))
        for row, measurement in zip(new, self._measure(new), strict=True):
            outcome = {"__error__": util.RuntimeFailedConfig()} if measurement.failed else {"time": measurement.time_ms}
            self._known[row] = {**dict(zip(self._names, row, strict=True)), **outcome}
        return [dict(self._known[row]) if row in self._known else None for row in rows]
