"""A run's limits, and what one kernel spent of them."""

from __future__ import annotations

from kernelwright.kernel.figures import number_of
from kernelwright.tracking.record import Record

_SCOPES = {"rewrites": "model calls for each kernel", "max_configs": "for each sweep"}
"""The other limits are shared by a run's kernels."""


def budget_params(record: Record) -> dict[str, str]:
    return {f"budget.{name}": _limit(name, most).replace(",", "") for name, most in record.budget.items()}


def budget_metrics(record: Record) -> dict[str, float | None]:
    return {f"spent.{name}": used for name, used in _spent(record).items()}


def budget_lines(record: Record) -> dict[str, str]:
    lines, spent = {}, _spent(record)
    for name, most in record.budget.items():
        if name in _SCOPES:
            lines[name] = f"{_limit(name, most)} {_SCOPES[name]}"
        else:
            used = "an unknown amount" if (amount := spent.get(name)) is None else number_of(amount)
            allowed = "with no limit" if most is None else f"of {_limit(name, most)} for the whole run"
            lines[name] = f"{used} spent on this kernel, {allowed}"
    return lines


def _spent(record: Record) -> dict[str, float | None]:
    result, seconds = record.result, record.ended - record.started
    return {"calls": result.model_calls, "tokens": result.tokens, "dollars": result.dollars, "seconds": seconds}


def _limit(name: str, most: float | None) -> str:
    return number_of(most, 12) if most is not None else "default" if name == "max_configs" else "none"
