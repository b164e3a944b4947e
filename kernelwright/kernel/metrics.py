"""The metrics that a user defines, and the objective among them."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from kernelwright.errors import InputError, KnobError, suggest
from kernelwright.kernel.expressions import FUNCTIONS, compile_expression, names_in

TIME, BYTES_MOVED = "time", "bytes_moved"
BUILD_FACTS = ("registers", "shared_bytes", "spilled_bytes")
MAX_METRICS = 50
_EXAMPLE = "2 * n**3 / time / 1e6"
_NAME = re.compile(r"(?=.*[^\W\d])[\w%][\w/%().:^ -]{0,59}")
_MEMBER = re.compile(r"(?<![\w.])[^\W\d]\w*+(?:(?:\.|->)[^\W\d]\w*+)++(?!\s*\()")
_FUNCTIONS = {
    **FUNCTIONS,
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "log10", "ceil", "floor")},
}
_HIGHER_IS_BETTER = {
    **dict.fromkeys((TIME, "energy", "cost", "loss", *BUILD_FACTS), False),
    **dict.fromkeys(("fitness", "GFLOP/s", "TFLOP/s", "GB/s", "TB/s"), True),
    **dict.fromkeys(("GFLOPS/W", "TFLOPS/W", "GFLOP/J", "TFLOP/J"), True),
}
"""Kernel Tuner's defaults, and what a build uses up."""


@dataclass(frozen=True)
class _Formula:
    function: Callable[[Mapping[str, Any]], Any]
    named: dict[str, str]
    """What each of its identifiers stands for: `GFLOP/s` and `p->n` are none themselves."""
    inputs: frozenset[str]
    """All but metrics that it names, itself or through a metric."""


@dataclass(frozen=True)
class Metrics:
    """What the user wrote. All that can be checked without the kernel has been."""

    definitions: tuple[str, ...] = ()
    """Each as NAME=EXPRESSION."""
    objective: str = TIME
    higher_is_better: bool | None = None

    def __post_init__(self) -> None:
        choices = (TIME, *self.names, *BUILD_FACTS)
        if self.objective not in choices:
            raise InputError(
                f"The objective '{self.objective[:80]}' is not a metric.",
                f"{suggest(self.objective, choices)} Define a metric first, as in --metric 'GFLOP/s={_EXAMPLE}'.",
            )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(_formulas(self.definitions))

    @property
    def direction(self) -> bool | None:
        """Whether higher is better, if the user or the objective's name says."""
        return _HIGHER_IS_BETTER.get(self.objective) if self.higher_is_better is None else self.higher_is_better

    def inputs_of(self, name: str) -> frozenset[str]:
        """What a metric or the objective is computed from."""
        formulas = _formulas(self.definitions)
        return formulas[name].inputs if name in formulas else frozenset([name])

    def require_known(self, known: Collection[str]) -> None:
        """`known` is all that a kernel offers."""
        for name in self.names:
            if name in known:
                raise InputError(f"The metric '{name}' has the name of one of its inputs.", "Call it otherwise.")
        for name in (*self.names, self.objective):
            for word in sorted(self.inputs_of(name).difference(known)):
                what = f"metric '{name}' uses" if name in self.names else "objective is"
                hint = "This kernel's build does not report it. " if word in BUILD_FACTS else ""
                hint += f"{suggest(word, known)} A metric may also use those before it."
                raise InputError(f"The {what} '{word}', which is unknown.", hint)
        if self.direction is None and TIME not in self.inputs_of(self.objective):
            raise self.question()

    def question(self) -> InputError:
        """For an objective whose direction cannot be told."""
        return InputError(
            f"Is a higher or a lower '{self.objective}' better?",
            "Give --higher-is-better or --lower-is-better. Pipelines and the library have objective_higher_is_better.",
        )

    def evaluate(self, inputs: Mapping[str, Any]) -> tuple[dict[str, float], dict[str, str]]:
        """The value of each metric that has one, and why each of the others has none."""
        values: dict[str, float] = {}
        failures: dict[str, str] = {}
        for name, formula in _formulas(self.definitions).items():
            known = {**inputs, **values}
            if absent := set(formula.named.values()) - known.keys():
                failures[name] = f"it needs {min(absent)}"
                continue
            try:
                values[name] = _number(formula.function({word: known[full] for word, full in formula.named.items()}))
            except (ArithmeticError, TypeError, ValueError) as error:
                failures[name] = str(error)
        return values, failures


def definitions_of(metrics: object) -> tuple[str, ...]:
    """From expressions by name, or from NAME=EXPRESSION."""
    if not isinstance(metrics, Mapping):
        return tuple(map(str, metrics if isinstance(metrics, list | tuple) else [metrics] if metrics else ()))
    for name, expression in metrics.items():
        if not isinstance(expression, str | int | float):
            raise InputError(f"The metric '{name}' must be one expression, as text.", f"For example: {_EXAMPLE}")
    return tuple(f"{name}={expression}" for name, expression in metrics.items())


@functools.lru_cache(maxsize=64)
def _formulas(definitions: tuple[str, ...]) -> dict[str, _Formula]:
    if len(definitions) > MAX_METRICS:
        raise InputError(f"There are {len(definitions)} metrics, over the limit of {MAX_METRICS}.")
    formulas: dict[str, _Formula] = {}
    for definition in definitions:
        name, _, text = map(str.strip, definition.partition("="))
        if not text or not _NAME.fullmatch(name):
            raise InputError(
                f"Cannot read the metric {definition[:80]!r}: it needs a name and an expression.",
                f"Write it as 'GFLOP/s={_EXAMPLE}'. A name may hold letters, digits, spaces and _/%().:^-",
            )
        if name in (TIME, *formulas):
            raise InputError(f"There is a metric '{name}' already.", "Give each its own name.")
        formulas[name] = _formula(name, " ".join(text.split()), formulas)
    return formulas


def _formula(name: str, text: str, before: Mapping[str, _Formula]) -> _Formula:
    words = {}
    for number, other in enumerate(sorted([*before, *_MEMBER.findall(text)], key=len, reverse=True)):
        word = other if other.isidentifier() else f"name_{number}_"
        text, words[word] = re.sub(rf"(?<![\w.]){re.escape(other)}(?!\w)", word, text), other
    if "^" in text:
        raise InputError(f"The metric '{name}' uses ^, which is no power in Python.", "Write n**3 for n cubed.")
    named = {word: words.get(word, word) for word in names_in(text)}
    try:
        function = compile_expression(text, named, _FUNCTIONS, _EXAMPLE)
    except KnobError as error:
        message = re.sub(r"\w+", lambda word: words.get(word[0], word[0]), error.message)
        raise InputError(f"The metric '{name}' cannot be used. {message}", error.hint) from None
    inputs = (before[full].inputs if full in before else [full] for full in named.values())
    return _Formula(function, named, frozenset().union(*inputs))


def _number(value: Any) -> float:
    """As a float, so that a chain of metrics cannot grow an integer without bound."""
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{str(value)[:40]!r} is not a finite number")
    return float(value)
