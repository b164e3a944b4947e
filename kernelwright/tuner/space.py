"""Kernel Tuner's search space, under the user's restrictions."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from constraint import Constraint, FunctionConstraint
from kernel_tuner import util
from kernel_tuner.searchspace import Searchspace

from kernelwright.tuner.call import TuningCall
from kernelwright.tuner.errors import ArgumentError, blamed_on, named

_Rule = Callable[[dict[str, Any]], Any]


def search_space(call: TuningCall, max_threads: int) -> Any:
    restrictions = call.given["restrictions"]
    options = call.strategy_options.get("searchspace_construction_options", {})
    # Its solver is quick, and its order decides what a seeded strategy draws. But it reads a lambda from the source
    # text, which loses the variables around it, and its errors name neither restriction nor configuration.
    with suppress(Exception):
        return Searchspace(call.tune_params, restrictions, max_threads, **options)
    for name, values in call.tune_params.items():
        if repeated := [value for value, count in Counter(map(repr, values)).items() if count > 1]:
            raise ArgumentError(f"tune_params['{name}'] has {repeated[0]} more than once.", "List each value once.")
    return Searchspace(call.tune_params, _called_in_turn(restrictions, list(call.tune_params)), max_threads, **options)


def _called_in_turn(restrictions: Any, names: list[str]) -> list[Any]:
    listed = list(restrictions) if isinstance(restrictions, list | tuple) else [restrictions] if restrictions else []
    solved = [r for r in listed if isinstance(r, Constraint) and not isinstance(r, FunctionConstraint)]
    rules = [
        (named(f"Restriction {number}" if len(listed) > 1 else "The restriction", r), _rule(r, names))
        for number, r in enumerate(listed, 1)
        if r not in solved
    ]

    def is_allowed(*values: Any) -> bool:
        configuration = dict(zip(names, values, strict=True))
        for what, rule in rules:
            with blamed_on(what, configuration):
                if not rule(dict(configuration)):
                    return False
        return True

    return [*solved, FunctionConstraint(is_allowed)]


def _rule(restriction: Any, names: Sequence[str]) -> _Rule:
    if isinstance(restriction, str):
        with blamed_on(named("The restriction", restriction)):
            code = compile(restriction.strip(), "<string>", "eval")
        # The user's own text, with the names in scope that Kernel Tuner gives it.
        return lambda values: eval(code, vars(util) | values)
    if isinstance(restriction, FunctionConstraint):
        return lambda values: util.check_restriction(restriction, values)
    if not callable(restriction):
        raise ArgumentError(f"The restriction {restriction!r} is neither a string nor a function.")
    parameters = inspect.signature(restriction).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    if required and set(required) <= set(names):
        return lambda values: restriction(*(values[name] for name in required))
    return restriction if len(required) == 1 else lambda values: restriction(*values.values())
