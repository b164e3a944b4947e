"""Times and speedups that agree with each other: to the last bit as numbers, and to the last digit in print."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

_MAX_DIGITS = 12
_MAX_NUDGES = 1000


def times_in_ratio(ratio: float, faster_ms: float) -> tuple[float, float]:
    """Two times whose quotient is exactly `ratio`."""
    faster_ms = _nudged(faster_ms, lambda ms: ms * ratio / ms == ratio) if faster_ms else faster_ms
    return faster_ms * ratio, faster_ms


def factors(speedup: float, first: float) -> tuple[float, float]:
    """Two gains whose product is exactly `speedup`."""
    first = _nudged(first, lambda gain: gain * (speedup / gain) == speedup)
    return first, speedup / first


def geometric_mean(numbers: Sequence[float]) -> float:
    """Of one number, that number itself."""
    return float(math.prod(number ** (1 / len(numbers)) for number in numbers))


def number_of(value: float, digits: int = 3) -> str:
    """To `digits` significant figures, or whole, and with no exponent: 0.0000125, 12.5 or 12,500."""
    if not 1e-9 <= abs(value) < 1e15:  # nobody counts that many zeros
        return f"{value:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def time_of(ms: float | None, digits: int = 3) -> str:
    """From a second up, in seconds."""
    if not ms:
        return ""
    return f"{number_of(ms / 1e3, digits)} s" if float(f"{ms:.{digits}g}") >= 1e3 else f"{number_of(ms, digits)} ms"


def times_of(baseline_ms: float | None, best_ms: float | None) -> tuple[str, str]:
    """With as many digits as it takes for their quotient to be the speedup that is printed."""
    for digits in range(3, _MAX_DIGITS):
        texts = time_of(baseline_ms, digits), time_of(best_ms, digits)
        if not (baseline_ms and best_ms):
            break
        before, after = map(_milliseconds, texts)
        if f"{before / after:.2f}" == f"{baseline_ms / best_ms:.2f}":
            break
    return texts


def factors_of(first: float, second: float) -> tuple[str, str]:
    """With as many digits as it takes for their product to be the speedup that is printed."""
    for digits in range(2, _MAX_DIGITS):
        texts = f"{first:.{digits}f}", f"{second:.{digits}f}"
        if f"{float(texts[0]) * float(texts[1]):.2f}" == f"{first * second:.2f}":
            break
    return texts


def _milliseconds(text: str) -> float:
    number, unit = text.split()
    return float(number.replace(",", "")) * (1e3 if unit == "s" else 1)


def _nudged(number: float, fits: Callable[[float], bool]) -> float:
    """A float nearby that rounding does not spoil: nearly always `number` itself, or the next."""
    for step in range(1, _MAX_NUDGES):
        if fits(number):
            break
        number += step * step * math.ulp(number)
    return number
