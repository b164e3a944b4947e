"""Strategies by name. A user's own is named as `module:Class`."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernelwright.errors import InputError, KernelwrightError, suggest

if TYPE_CHECKING:
    from kernelwright.strategies.testing.base import BaseTestingStrategy
    from kernelwright.strategies.tuning.base import BaseTuningStrategy

TESTING = {
    "naive": "kernelwright.strategies.testing.naive:NaiveLLMTester",
    "edge_cases": "kernelwright.strategies.testing.edge_cases:EdgeCaseTester",
}
TUNING = {
    "one_prompt": "kernelwright.strategies.tuning.one_prompt:OnePromptTuningStrategy",
    "explicit": "kernelwright.strategies.tuning.explicit:ExplicitTuningStrategy",
    "autonomous": "kernelwright.strategies.tuning.autonomous:AutonomousTuningStrategy",
    "evolve": "kernelwright.strategies.tuning.evolve:EvolveTuningStrategy",
}
DEFAULT_TESTING, DEFAULT_TUNING = "naive", "autonomous"
DEFAULT_REWRITES = 4


def require_strategy(name: str, bundled: dict[str, str]) -> str:
    if name not in bundled and ":" not in name:
        raise InputError(f"Unknown strategy '{name}'.", suggest(name, bundled) + " Name your own as module:Class.")
    return name


def testing_strategy(name: str, folder: Path = Path(), **options: Any) -> BaseTestingStrategy:
    from kernelwright.strategies.testing.base import BaseTestingStrategy

    strategy: BaseTestingStrategy = _create(name, TESTING, BaseTestingStrategy, folder, options)
    return strategy


def tuning_strategy(name: str, folder: Path = Path(), **options: Any) -> BaseTuningStrategy:
    from kernelwright.strategies.tuning.base import BaseTuningStrategy

    strategy: BaseTuningStrategy = _create(name, TUNING, BaseTuningStrategy, folder, options)
    return strategy


def _create(name: str, bundled: dict[str, str], base: type, folder: Path, options: dict[str, Any]) -> Any:
    """A user's module may lie in `folder`. It is the user's own code, so it runs unconfined."""
    module, _, attribute = bundled.get(require_strategy(name, bundled), name).partition(":")
    if name not in bundled and str(folder.absolute()) not in sys.path:
        sys.path.append(str(folder.absolute()))
    try:
        strategy = getattr(importlib.import_module(module), attribute)(**options)
    except KernelwrightError:
        raise
    except Exception as error:
        raise InputError(
            f"Cannot create the strategy {name}: {type(error).__name__}: {error}",
            f"Its module must be installed, or lie in {folder.absolute()}.",
        ) from None
    if not isinstance(strategy, base):
        raise InputError(f"The strategy {name} does not extend {base.__name__}.")
    return strategy


def stage_name(strategy: object) -> str:
    """What a strategy's replies are filed under in a recording."""
    path = f"{type(strategy).__module__}:{type(strategy).__name__}"
    return next((name for name, known in (TESTING | TUNING).items() if known == path), type(strategy).__name__)
