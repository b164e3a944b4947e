"""A kernel's knobs and restrictions as a search space."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kernelwright.common.limits import limit
from kernelwright.errors import KnobError
from kernelwright.kernel.expressions import compile_expression, meaning
from kernelwright.kernel.kernel import Kernel
from kernelwright.kernel.knobs import Configuration, Value
from kernelwright.kernel.results import Measurement
from kernelwright.sweep.guided.grid import Grid
from kernelwright.sweep.guided.outcome import Outcome
from kernelwright.sweep.kernel_tuner_adapter import BRUTE_FORCE, GUIDED, require_search, run_strategy

Measure: TypeAlias = Callable[[Sequence[Configuration]], list[Measurement]]
KnobValues: TypeAlias = Mapping[str, Sequence[Value]]


class Space:
    """The configurations that may be tried."""

    def __init__(self, names: Iterable[str], grid: Grid) -> None:
        self._names, self._grid = list(names), grid
        self.size = grid.size

    @classmethod
    def restricted(cls, knobs: KnobValues, restrictions: Sequence[str] = ()) -> Space:
        """Every combination of the knobs' values that the restrictions allow."""
        if (combinations := math.prod(map(len, knobs.values()))) > (most := limit("COMBINATIONS")).value:
            raise KnobError(f"The knobs make {combinations:,}, over {most}.", f"List fewer values. {most.hint}")
        allowed = np.ones([len(values) for values in knobs.values() if len(values) > 1], bool)
        for text in restrictions:
            allowed &= _passes(text, knobs, allowed)
        if not allowed.any():
            raise KnobError(
                f"No configuration meets the restrictions: {'; '.join(restrictions)}.", "Loosen them, or add values."
            )
        return cls(knobs, Grid.numbered(list(knobs.values()), np.flatnonzero(allowed)))

    @classmethod
    def listing(cls, knobs: KnobValues, configurations: Iterable[Configuration]) -> Space:
        rows = dict.fromkeys(tuple(values[name] for name in knobs) for values in configurations)
        return cls(knobs, Grid.listing(list(knobs.values()), list(rows)))

    def configurations(self) -> list[Configuration]:
        return self._named(range(self.size))

    def search(
        self,
        name: str,
        budget: int,
        measure: Measure,
        *,
        batch: int = 1,
        hints: Sequence[Configuration] = (),
        earlier: Sequence[Measurement] = (),
        stop_early: bool = False,
        seed: int | None = None,
    ) -> None:
        """Hands `measure` up to `budget` distinct configurations, chosen by the search called `name`.

        Only the guided search uses `batch`, `hints`, `earlier` and `stop_early`: see GuidedSearch.
        """
        require_search(name)
        budget = min(budget, self.size)
        if budget < 1:
            return

        def evaluate(rows: Sequence[int]) -> list[Outcome]:
            return [Outcome.of(measurement) for measurement in measure(self._named(rows))]

        if name == GUIDED:
            # It imports scipy, which a check or a brute-force sweep would wait for.
            from kernelwright.sweep.guided.search import search as guided_search

            guided_search(
                self._grid, self._names, budget, evaluate,
                batch=batch, hints=hints, earlier=earlier, stop_early=stop_early, seed=seed,
            )  # fmt: skip
        elif name == BRUTE_FORCE or budget == self.size:
            evaluate(range(budget))
        else:
            run_strategy(name, self._grid, budget, evaluate, seed)

    def _named(self, rows: Iterable[int]) -> list[Configuration]:
        return [dict(zip(self._names, values, strict=True)) for values in self._grid.configurations(rows)]


def space_of(kernel: Kernel) -> Space | None:
    """None for a kernel with no knobs."""
    space = Space.restricted({knob.name: knob.values for knob in kernel.knobs}, kernel.restrictions)
    return space if kernel.knobs else None


def _passes(text: str, knobs: KnobValues, allowed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Evaluates a restriction once per combination of the knobs that it names, where any is still allowed."""
    rule = compile_expression(text, knobs)
    # Python reads identifiers in this normal form.
    words = set(re.findall(r"\w+", unicodedata.normalize("NFKC", text)))
    named = {name: values for name, values in knobs.items() if name in words}
    axes = [name for name, values in knobs.items() if len(values) > 1]
    open_ = np.asarray(allowed.any(tuple(n for n, name in enumerate(axes) if name not in named), keepdims=True))
    meant: dict[Value, Value]
    meant = {value: meaning(value) for values in named.values() for value in values if isinstance(value, str)}

    def holds(combination: tuple[Value, ...]) -> bool:
        values = dict(zip(named, combination, strict=True))
        try:
            return bool(rule({name: meant.get(value, value) for name, value in values.items()} if meant else values))
        except ZeroDivisionError:
            return False
        except (ArithmeticError, TypeError, ValueError) as error:
            raise KnobError(f"The restriction {text!r} fails for {values}: {error}.") from None

    passes = np.zeros_like(open_)
    passes[open_] = np.fromiter(map(holds, itertools.compress(itertools.product(*named.values()), open_.flat)), bool)
    return passes
